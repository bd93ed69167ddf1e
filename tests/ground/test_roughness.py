import numpy as np
import pytest
from driving import bare
from scipy.signal import welch

import tsim


@pytest.mark.parametrize(("name", "level"), [("A", 16e-6), ("C", 256e-6), ("E", 4096e-6)])
@pytest.mark.parametrize("heading", [0, 0.46, 1.1, np.pi / 2])
def test_the_spectrum_is_that_of_iso_8608(name, level, heading):
    along = np.arange(0, 4000, 0.05)
    heights = tsim.Stage.plane(roughness=name).height(along * np.cos(heading), along * np.sin(heading))
    cycles, power = welch(heights, 20, nperseg=8192)
    for low in 0.04 * 2.0 ** np.arange(6):
        octave = (cycles > low) & (cycles < 2 * low)
        assert np.mean(power[octave] * (cycles[octave] / 0.1) ** 2) == pytest.approx(level, rel=0.25)


def test_the_plane_is_smooth_unless_asked():
    assert not tsim.Stage.plane("gravel").height(np.arange(100.0), 3).any()


def test_a_generated_road_is_rough_unless_asked():
    def ripple(**options):
        stage = tsim.Stage.generate(1, length=400, **options)
        return np.abs(np.diff(stage.height(*stage.road(np.arange(0, 100, 0.25)).position[:, :2].T), 2)).mean()

    assert ripple() > 10 * ripple(roughness="smooth")


def test_a_profile_has_a_height_for_each_side():
    stage = tsim.Stage.plane(profile=[(0, 0, 0), (1, 0, 0), (1, 0.1, 0.2), (3, 0, 0)])
    assert stage.height([-1, 1.001, 2, 2, 9], [1, 1, 1, -1, 1]) == pytest.approx(
        [0, 0.1, 0.05, 0.1, 0], abs=1e-3
    )


def test_rays_meet_the_rough_ground():
    stage, x = tsim.Stage.plane(roughness="E"), np.linspace(10, 60, 50)
    scene = tsim.Scene(stage)
    scene.add_car(bare())
    hits = scene.build().raycast(np.c_[x, x, 0 * x + 2], (0, 0, -1))
    assert 2 - hits.distance[0] == pytest.approx(stage.height(x, x), abs=0.01)
