import subprocess
import sys

import numpy as np
import pytest
from desktop import App

import tsim

SCRIPT = """
import tsim
from tsim.render.presenters.opengl import GlPresenter


def through_both_presenters():
    window, images = viewer._window, [viewer.image()]
    ggui, window.display_target._presenter = window.display_target.presenter, GlPresenter()
    images.append(viewer.image())
    window.display_target._presenter = ggui
    return [image[::2, ::2] for image in images]


scene = tsim.Scene(tsim.Stage.load("forest"))
scene.add_car(tsim.CarSetup.load("rally_awd"))
sim = scene.build()
with tsim.Viewer(sim, size=(400, 300)) as viewer:
    viewer._window.through_both_presenters = through_both_presenters
    while viewer.draw():
        sim.cars.drive(**viewer.controls())
        sim.step()
print("closed", viewer.draw())
"""


@pytest.fixture(scope="module")
def sim():
    scene = tsim.Scene(tsim.Stage.plane())
    scene.add_car(tsim.CarSetup.load("rally_awd"), colour=(1, 0, 0))
    scene.add_box((1, 1, 1), (6, 3, 0.5), colour=(0, 0, 1))
    scene.add_sphere(0.5, (6, -3, 0.5), colour=(0, 1, 0))
    return scene.build(worlds=2)


def middle_of(image, channel):
    """The mean row and column of the pixels of one pure colour."""
    pure = (image[..., channel] > 100) & (np.delete(image, channel, axis=-1).max(axis=-1) < 40)
    return np.argwhere(pure).mean(axis=0) if pure.any() else None


def test_importing_tsim_loads_no_window_library():
    script = "import sys, tsim; tsim.Viewer; print({'glfw', 'OpenGL', 'imgui_bundle'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@pytest.mark.parametrize("camera", ["auto", "high", ((-10, 0, 5), (3, 0, 0))])
def test_a_picture_needs_no_display_and_has_left_on_the_left(sim, vulkan, monkeypatch, camera):
    monkeypatch.delenv("DISPLAY", raising=False)
    with tsim.Viewer(sim, camera=camera, size=(240, 160), show=False) as viewer:
        image = viewer.image()
        assert viewer.draw() and set(viewer.controls().values()) == {0}
    assert (image.shape, image.dtype) == ((160, 240, 3), np.uint8)
    car, sphere, box = (middle_of(image, channel) for channel in range(3))
    assert box[1] < car[1] < sphere[1] and car[0] > box[0]
    assert not viewer.draw() and sim.time == 0


def test_viewers_of_two_worlds_and_sizes_live_side_by_side(sim, vulkan):
    sim.bodies.set(active=False, where=[[False, False], [True, False]])
    first = tsim.Viewer(sim, camera="orbit", size=(200, 100), show=False)
    second = tsim.Viewer(sim, world=1, size=(120, 160), show=False)
    before = first.image()
    assert middle_of(before, 2) is not None and middle_of(second.image(), 2) is None
    assert (first.image() == before).all()
    sim.reset()


def test_a_scene_with_nothing_in_it_is_sky(vulkan):
    image = tsim.Viewer(tsim.Scene().build(), size=(64, 48), show=False).image()
    assert image.min() > 100


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"world": 2}, "from 0 to 1"),
        ({"camera": "orbt"}, 'Did you mean "orbit"'),
        ({"camera": (1, 2, 3)}, "two points"),
        ({"camera": ((1, 2, 3), (1, 2, 3))}, "apart"),
        ({"size": (0, 100)}, "16 to 8192"),
        ({"size": 500}, "width and a height"),
    ],
)
def test_bad_arguments_are_refused_before_a_window_opens(sim, options, cause):
    with pytest.raises(tsim.InputError, match=cause):
        tsim.Viewer(sim, **options)


def test_a_script_is_driven_in_real_time_and_both_presenters_show_one_picture(display, vulkan, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    clocks = "[sim.time, __import__('time').perf_counter()]"
    with App(display, tmp_path / "script.py") as app:
        began = app.ask(clocks)
        app.hold("w")
        app.until("sim.cars.speed[0, 0] > 9")
        simulated, passed = np.subtract(app.ask(clocks), began)
        assert simulated < passed + 0.3

        ggui, opengl = np.array(app.ask("window.through_both_presenters()"))
        assert ggui.std() > 20
        assert (np.abs(ggui - opengl).max(axis=-1) > 4).mean() < 0.005
        app.xdotool("key", "Escape")
        assert app.exit_code() == 0 and "closed False" in app.output
