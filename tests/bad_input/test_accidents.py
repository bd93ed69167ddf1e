"""Ctrl-C, a full disk, a home that cannot be written, and two copies at once."""

import errno
import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from driving import on_plane, state_of
from fleets import SHORT_STAGE, count_batches, rows_of

import tsim
from tsim.compute.runtime import memory
from tsim.lab import trials
from tsim.lab.journal import Journal
from tsim.lab.sweep import Sweep

SWEEP = ["sweep", "--stage", "short.toml", "--vary"]


def press_ctrl_c(sim, frame, times=1):
    """In the middle of that frame, counted from 0."""
    pending = [signal.SIGINT] * times

    def lap(stage):
        while pending and round(sim.time * 60) == frame:
            signal.raise_signal(pending.pop())

    sim._stepper.lap = lap


def test_ctrl_c_ends_a_step_as_if_it_had_been_shorter():
    stopped, plain = on_plane(speed=10), on_plane(speed=10)
    for sim in (stopped, plain):
        sim.cars.push(force=(0, 5000, 0))
    press_ctrl_c(stopped, 6)
    with stopped.record("speed") as log, pytest.raises(KeyboardInterrupt):
        stopped.step(10**9)
    assert (stopped.time, stopped.world_time[0], len(log)) == (7 / 60, 7 / 60, 7)
    plain.step(7)
    for sim in (stopped, plain):
        sim.step(20)
    assert np.array_equal(state_of(stopped), state_of(plain))
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_second_ctrl_c_does_not_wait():
    sim = on_plane()
    press_ctrl_c(sim, 2, times=2)
    with pytest.raises(KeyboardInterrupt):
        sim.step(10)
    assert sim.time == 2 / 60


def test_a_programs_own_handler_hears_between_frames_and_the_step_goes_on():
    sim, heard = on_plane(), []
    press_ctrl_c(sim, 2)
    usual = signal.signal(signal.SIGINT, lambda *_: heard.append(sim.time))
    try:
        sim.step(10)
    finally:
        signal.signal(signal.SIGINT, usual)
    assert (heard, sim.time) == ([3 / 60], 10 / 60)


@pytest.fixture
def short(command, monkeypatch):
    Path("short.toml").write_text(SHORT_STAGE)
    monkeypatch.setattr(Sweep, "plot", lambda *_: None)


def full(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize(
    "accident", [full, lambda _: signal.raise_signal(signal.SIGINT)], ids=["full", "ctrl-c"]
)
def test_a_write_that_fails_leaves_the_old_file_and_no_other(command, short, monkeypatch, accident):
    Path("old.toml").write_text("an earlier one")
    before = set(os.listdir())
    monkeypatch.setattr(os, "fsync", accident)
    status, _, errors = command("stage", "short.toml", "--out", "old.toml")
    assert (status, "No space" in errors) == ((2, True) if accident is full else (130, False))
    assert (Path("old.toml").read_text(), set(os.listdir())) == ("an earlier one", before)


def test_a_sweep_whose_table_finds_no_room_need_not_drive_again(command, short, monkeypatch):
    with monkeypatch.context() as disk:
        disk.setattr(os, "replace", full)
        status, _, errors = command(*SWEEP, "brakes.bias=0.5,0.6")
    assert (status, "resumes" in errors, list(Path().glob("*.csv"))) == (2, True, [])
    driven = count_batches(monkeypatch)
    assert command(*SWEEP, "brakes.bias=0.5,0.6")[0] == 0
    assert (driven, len(rows_of("sweep.csv"))) == ([], 2)


@pytest.mark.parametrize("theirs", ["0.5,0.6", "0.7,0.8"], ids=["the same", "another"])
def test_two_sweeps_at_once_both_keep_their_results(command, short, monkeypatch, theirs):
    drive = trials.drive

    def overtaken(*arguments):
        monkeypatch.setattr(trials, "drive", drive)
        assert command(*SWEEP, f"brakes.bias={theirs}")[0] == 0
        return drive(*arguments)

    monkeypatch.setattr(trials, "drive", overtaken)
    assert command(*SWEEP, "brakes.bias=0.5,0.6")[0] == 0
    tried = [",".join(row["brakes.bias"] for row in rows_of(name)) for name in ("sweep.csv", "sweep-2.csv")]
    assert (tried, list(Path().glob("*partial*"))) == ([theirs, "0.5,0.6"], [])


def test_two_writers_share_a_journal(tmp_path):
    def write(first):
        journal = Journal(tmp_path / "job.partial")
        for start in range(first, first + 5000, 500):
            journal.add("job", start + np.arange(500), np.ones(500, trials.RESULT))

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(write, (0, 4000)))
    journal = Journal(tmp_path / "job.partial")
    assert (len(journal), journal.recall("job", 9000)[1].all()) == (9000, True)


TINY = """
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import kernel
def put(into):
    into[0] = 7.0
seven = Buffer(1)
kernel(put)(seven)
print(seven.read().tolist())
"""


def run_a_kernel(cache):
    settings = os.environ | {"TSIM_CACHE": str(cache), "TSIM_HOME": str(cache)}
    done = subprocess.run([sys.executable, "-c", TINY], env=settings, capture_output=True, check=True)
    assert json.loads(done.stdout) == [7]


def test_the_kernel_cache_recovers_from_a_kill_and_a_full_disk(tmp_path):
    run_a_kernel(tmp_path)
    (kernel,) = tmp_path.glob("kernels/*.tic")
    whole, lock = kernel.stat().st_size, kernel.with_name("ticache.lock")
    os.truncate(kernel, whole - 1)
    lock.touch()
    os.utime(lock, (time.time() - 60,) * 2)
    run_a_kernel(tmp_path)
    assert (kernel.stat().st_size, lock.exists()) == (whole, False)


def test_nothing_needs_a_cache_or_a_home_that_can_be_written(command, short, tmp_path, monkeypatch):
    nowhere = tmp_path / "short.toml" / "under a file"
    run_a_kernel(nowhere)
    monkeypatch.setattr("tsim.constants.SLOW_BUILD", 0)
    for variable in ("TSIM_CACHE", "TSIM_HOME"):
        monkeypatch.setenv(variable, str(nowhere))
    assert command(*SWEEP, "brakes.bias=0.5")[0] == 0


def test_bodies_in_one_spot_are_refused_before_their_contacts_fill_the_memory(monkeypatch):
    scene = tsim.Scene()
    scene.add_box((1, 1, 1), np.zeros((1000, 3)))
    sim = scene.build()
    monkeypatch.setattr(memory, "available", lambda: 10**8)
    with pytest.raises(tsim.InputError, match="499,500 pairs of bodies"):
        sim.step()
    assert (sim.time, sim.bodies.position.any()) == (0, False)
    sim.bodies.set(position=np.outer(2.0 * np.arange(1000), (1, 0, 0)))
    sim.step(60)
    assert sim.bodies.velocity[..., 2] == pytest.approx(-9.81, rel=1e-4)


def test_a_figure_or_rays_that_cannot_fit_are_refused(monkeypatch):
    monkeypatch.setattr(memory, "available", lambda: 10**9)
    with pytest.raises(tsim.InputError, match="GB of memory"):
        tsim.Scene().add_soft_box((1, 1, 1), (0, 0, 0), shape=(256, 256, 256))
    with pytest.raises(tsim.InputError, match="GB of memory"):
        on_plane(worlds=1000).raycast(np.ones((100_000, 3)), (0, 0, -1))


@pytest.mark.parametrize("pattern", ["ticache.tcb", "*.tic", "*.code"])
def test_any_damage_to_the_kernel_cache_heals(tmp_path, pattern):
    def zeroed(data):
        return data[: len(data) // 2].ljust(len(data) // 2 + 512, b"\0") + data[len(data) // 2 + 512 :]

    run_a_kernel(tmp_path)
    for damage in (zeroed, lambda data: np.random.default_rng(0).bytes(len(data)), None):
        for path in list(tmp_path.glob(f"kernels/{pattern}")):
            if damage:
                path.write_bytes(spoilt := damage(path.read_bytes()))
            else:
                path.unlink()
                path.mkdir()
        run_a_kernel(tmp_path)
        assert all(path.read_bytes() != spoilt for path in tmp_path.glob(f"kernels/{pattern}"))
