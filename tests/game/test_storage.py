"""Nothing that the game saves is lost to a full disk, a home that cannot be written, or a second copy."""

import errno
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from posing import short_stage, steady_run

from tsim.errors import InputError
from tsim.game import storage
from tsim.game.records import Records
from tsim.game.replay import Replay
from tsim.game.settings import Settings, load_settings, save_settings
from tsim.ui.tuner.draft import Draft

RIVAL = """
import sys
from tsim.game.settings import ACTIONS, load_settings, save_settings

settings, seat = load_settings([]), sys.argv[1]
print(flush=True)
sys.stdin.readline()
for action in ACTIONS:
    settings, were = settings.replace({f"player{seat}.keys.{action}": f"f{seat}"}), settings
    save_settings(settings, [], were)
"""


@contextmanager
def full_disk(home):
    """No file can grow past its first bytes."""
    resource = pytest.importorskip("resource")
    usual, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        signal.signal(signal.SIGXFSZ, handler)


@contextmanager
def read_only(home):
    """Permissions would not stop root, so the last step of each write is refused."""
    usual = os.replace

    def refuse(source, target):
        if Path(target).is_relative_to(home.resolve()):
            raise OSError(errno.EROFS, os.strerror(errno.EROFS))
        usual(source, target)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "replace", refuse)
        yield


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def play(time, remarks):
    """Set a best time, and change a setting."""
    Records(short_stage(), 1, remarks).offer("car", time, [], steady_run(seconds=0.2).of_one_car(0))
    were = load_settings(remarks)
    save_settings(were.replace({"race.seed": int(time)}), remarks, were)


def save_replay(home):
    with pytest.raises(InputError, match="cannot be written"):
        storage.keep(home / "replays" / "run.replay", steady_run().save)


@pytest.mark.parametrize("trouble", [full_disk, read_only])
def test_what_could_not_be_saved_harms_no_file_and_is_saved_once_it_can_be(home, trouble):
    play(30.0, remarks := [])
    before = contents(home)
    with trouble(home):
        play(25.0, remarks)
        save_replay(home)
    assert len(remarks) == 2 and contents(home) == before
    assert Records(short_stage(), 1, []).find("car").best.time_s == 25

    assert storage.settle() == []
    assert "time_s = 25" in next(home.glob("best/*.toml")).read_text()
    assert Replay.load(next(home.glob("best/*.replay"))).dash(1).finish_time == [25]
    assert load_settings([]).race.seed == 25
    assert Replay.load(home / "replays" / "run.replay").duration == 2


def test_what_the_home_never_takes_is_left_in_the_temporary_folder(home, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with read_only(home):
        play(25.0, [])
        save_replay(home)
        remarks = storage.settle()
    (refuge,) = tmp_path.glob("tsim-*")
    assert len(remarks) == 3 and all(str(refuge) in remark for remark in remarks)
    assert storage.read(refuge / "settings.toml", Settings).race.seed == 25
    best = refuge / Records(short_stage(), 1, []).path("car").name
    assert "time_s = 25" in best.read_text() and Replay.load(best.with_suffix(".replay"))
    assert Replay.load(refuge / "run.replay").duration == 2


def test_a_late_save_gives_way_to_a_better_time_from_another_copy(home):
    play(20.0, [])
    better = contents(home / "best")
    for path in better:
        path.unlink()
    with read_only(home):
        play(25.0, [])
    for path, data in better.items():
        path.write_bytes(data)
    assert storage.settle() == [] and contents(home / "best") == better


def test_two_copies_that_change_settings_at_once_keep_every_change():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    copies = [subprocess.Popen([sys.executable, "-c", RIVAL, seat], **pipes) for seat in "12"]
    for copy in copies:
        copy.stdout.readline()
    for copy in copies:
        copy.stdin.write(b"\n")
        copy.stdin.flush()
    for copy in copies:
        copy.communicate()
    settings = load_settings([])
    assert [set(vars(settings.player(seat).keys).values()) for seat in (0, 1)] == [{"f1"}, {"f2"}]


def test_two_tuners_of_one_car_keep_both_their_unsaved_changes():
    first, second = Draft("rally_awd"), Draft("rally_awd")
    for draft, changes in ((first, {"chassis.mass": 999.0}), (second, {"brakes.bias": 0.5})):
        draft.change(changes)
        draft.keep_safe()
    assert Draft("rally_awd").unsaved == {"chassis.mass": 999.0, "brakes.bias": 0.5}
    second.undo()
    second.keep_safe()
    assert Draft("rally_awd").unsaved == {"chassis.mass": 999.0}
