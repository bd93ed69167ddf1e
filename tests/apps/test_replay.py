import imageio_ffmpeg
import numpy as np
import pytest
from desktop import App
from posing import steady_run


@pytest.fixture
def run(tmp_path):
    steady_run(seconds=20).save(tmp_path / "run.replay")
    return tmp_path / "run.replay"


def test_a_video_needs_no_display_and_shows_the_chosen_car(command, vulkan, run, tmp_path):
    options = "--size", "160x90", "--start", 2, "--end", 3, "--follow", 1
    assert command("replay", run, "--video", "run.mp4", *options)[0] == 0
    about, *frames = imageio_ffmpeg.read_frames(str(tmp_path / "run.mp4"))
    assert (about["size"], about["fps"], len(frames)) == ((160, 90), 30, 30)
    red, _, blue = np.frombuffer(frames[-1], np.uint8).reshape(90, 160, 3)[66:80, 76:84].mean(axis=(0, 1))
    assert blue > red + 30
    assert frames[0] != frames[-1]
    assert {path.name for path in tmp_path.iterdir()} == {"run.replay", "run.mp4"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--follow", 2], "no car 2"),
        (["--camera", "bonet"], 'Did you mean "bonnet"'),
        (["--start", 99], "0 to 20.0 s"),
        (["--video", "a.mp4", "--end", 0], "--end"),
        (["--video", "a.txt"], "must end in"),
        (["--video", "a.mp4", "--size", "big"], "1280x720"),
        (["--video", "a.mp4", "--size", "161x90"], "even"),
        (["--video", "nowhere/a.mp4"], "cannot be written"),
    ],
)
def test_bad_input_exits_2_with_its_cause(command, run, arguments, cause):
    status, _, err = command("replay", run, *arguments)
    assert status == 2 and cause in err


def test_a_replay_is_scrubbed_and_its_camera_changed(display, run):
    with App(display, "replay", run, "--renderer", "gl") as app:
        app.until("screen.time > 0.1")
        app.press("space")
        app.drag("time", 0.2, 0.75)
        assert app.ask("screen.time") == pytest.approx(15, abs=0.5)
        app.press("Left", "c", "Down")
        app.until("screen.director.car == 1 and screen.director.camera == 'high'")
        assert app.ask("screen.time") == pytest.approx(10, abs=0.5)
        app.xdotool("key", "Escape")
        assert app.exit_code() == 0
