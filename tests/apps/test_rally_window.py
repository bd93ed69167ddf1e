"""`tsim rally` in a window, with real key presses and clicks."""

import json
import signal

import numpy as np
from desktop import SCREEN, App
from PIL import Image
from posing import straight_road

from tsim.game.replay import Replay
from tsim.game.settings import load_settings

SPEED, HEADING = "sim.cars.speed[0]", "sim.cars.heading[0]"
GREEN = "screen.race.time > 0"


def seconds_to_reach(app, speed):
    """From the green light, for each player. Each sample is one picture, so the time is interpolated."""
    samples = [(0.0, 0.0, 0.0)]
    while min(samples[-1][1:]) < speed:
        samples.append(app.until(f"{GREEN} and [screen.race.time, *{SPEED}]"))
    time, *speeds = np.transpose(samples)
    return [np.interp(speed, np.maximum.accumulate(own), time) for own in speeds]


def test_two_players_drive_and_a_slider_changes_one_car(display, vulkan, tmp_path):
    road = straight_road(tmp_path, 600)
    with App(display, "rally", "--stage", road, "--opponents", 0, "--json") as app:
        assert app.ask("type(window.display_target.presenter).__name__") == "GguiPresenter"
        app.hold("w")
        assert app.ask(f"screen.race.time < 0 and {SPEED}.tolist()") == [0, 0], "the countdown holds them"
        app.until(f"{SPEED}[0] > 4")
        assert abs(app.ask(SPEED)[1]) < 0.1
        app.hold("Up", "Right")
        app.until(f"{HEADING}[1] < -0.15")
        app.release("Right")
        assert abs(app.ask(HEADING)[0]) < 0.05
        app.hold("a")
        app.until(f"{HEADING}[0] > 0.15")
        app.release("a")

        app.drag("tyres.front.grip", 0.5, 0.02)
        app.drag("tyres.rear.grip", 0.5, 0.02)
        assert app.ask("screen.input.poll()[0].throttle") == 1, "a drag does not lift the throttle"
        grip = app.ask("sim.cars.parameter('tyres.rear.grip')[0]")
        assert grip[0] < 0.3 < 1 <= grip[1]
        app.press("F5")
        app.until("screen.race.time < 0")
        slippery, standard = seconds_to_reach(app, 8)
        assert slippery > 1.5 * standard

        app.xdotool("windowsize", app.id, 500, 420)
        app.until("window.display_target.size[1] <= 420 and imgui.get_io().display_size.x == 500")
        app.press("F11")
        app.until(f"tuple(imgui.get_io().display_size) == {SCREEN}")
        app.press("F11")
        app.until("imgui.get_io().display_size.x == 500")
        app.xdotool("windowminimize", app.id)
        app.until("window.minimised and screen.paused")
        paused_at = app.ask("screen.race.time")
        app.xdotool("windowactivate", app.id)
        app.until("not window.minimised and glfw.get_window_attrib(window._handle, glfw.FOCUSED)")
        assert app.ask("screen.race.time") == paused_at
        app.click_to_quit("Quit")
        assert app.exit_code() == 0
        assert len(json.loads(app.output[app.output.index("{") :])["results"]) == 2


def test_from_the_menu_to_the_results_and_again_with_a_ghost(display, tmp_path, home):
    with App(display, "rally", "--renderer", "gl", "--players", 1, "--opponents", 1) as app:
        app.click("Controls")
        app.click("player1.keys.throttle")
        app.press("t", "Escape")
        app.click("Stage")
        app.press("End", "Return")
        app.click("Browse…")
        app.click("Folder")
        app.xdotool("type", straight_road(tmp_path).parent)
        app.press("Return")
        app.click("straight.csv")
        app.until("screen.stage.name == 'straight'")
        app.click("Start")
        app.hold("t")
        app.until(f"{SPEED}[0] > 3")
        app.press("Escape")
        app.until("screen.paused and 'Resume' in widgets")
        app.press("Return")
        app.until("'Race again' in widgets")
        time = app.ask("screen.race.dash.finish_time[0]")
        assert f"time_s = {time}" in next(home.glob("best/*.toml")).read_text()

        app.click("Save replay")
        app.click("Watch replay")
        app.until("screen.time > 0.2")
        app.press("Escape")
        app.until("'Race again' in widgets")
        app.press("Return")
        app.until("screen.race.time < 0")
        assert app.ask("screen._to_beat[0].ghost.duration") >= time - 0.05
        assert len(list(home.glob("replays/*.replay"))) == 1
    settings = load_settings([])
    assert (settings.player1.keys.throttle, settings.race.players) == ("t", 1)
    assert settings.race.stage == str(tmp_path / "straight.csv")


def test_without_vulkan_and_with_damaged_settings_opengl_draws_until_ctrl_c(display, tmp_path, home):
    home.mkdir()
    (home / "settings.toml").write_bytes(b"\0\xff[")
    no_driver = dict.fromkeys(("VK_ICD_FILENAMES", "VK_DRIVER_FILES"), str(tmp_path / "none.json"))
    shot = tmp_path / "shot.png"
    files = "--screenshot", shot, "--record", tmp_path / "run.replay"
    with App(display, "rally", "--stage", "snow", "--players", 3, *files, **no_driver) as app:
        assert app.ask("type(window.display_target.presenter).__name__") == "GlPresenter"
        app.until("screen.race.time > 0.2")
        app.process.send_signal(signal.SIGINT)
        assert app.exit_code() == 0
        assert "Drawing with OpenGL instead" in app.output
    assert Replay.load(tmp_path / "run.replay").duration >= 0.15, "Ctrl-C lost nothing"
    pixels = np.asarray(Image.open(shot))
    assert np.median(pixels[:, : pixels.shape[1] // 2]) > 150, "snow"
