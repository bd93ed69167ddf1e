import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pytest
from fleets import SHORT_STAGE, count_batches, rows_of
from PIL import Image

import tsim
from tsim.lab import cluster, ranges, trials
from tsim.lab.handling.manoeuvres import measure
from tsim.lab.journal import Journal
from tsim.lab.sampling import sobol
from tsim.lab.sweep import Sweep

GRID = "--vary engine.max_power_kw=40:200:5 --vary chassis.com_height=0.4,0.5,0.6"


@pytest.fixture
def sweep(command, tmp_path):
    (tmp_path / "short.toml").write_text(SHORT_STAGE)
    return lambda arguments: command("sweep", "rally_awd", "--stage", "short.toml", *arguments.split())


@pytest.fixture
def unplotted(monkeypatch):
    monkeypatch.setattr(Sweep, "plot", lambda *_: None)


def test_a_grid_gives_what_driving_each_setup_gives(sweep, tmp_path):
    (tmp_path / "sweep.csv").write_text("an earlier one")
    status, out, _ = sweep(f"{GRID} --seed 3 --json")
    found, rows = json.loads(out), rows_of("sweep-2.csv")
    assert (status, found["finished"], len(rows)) == (0, 15, 15)
    assert (tmp_path / "sweep.csv").read_text() == "an earlier one"
    assert Image.open("sweep-2.png").width > 600
    assert not list(tmp_path.glob("*partial*"))
    times = np.array([float(row["time_s"]) for row in rows]).reshape(5, 3)
    assert (times[0] > times[1]).all()
    assert found["best"][0]["time_s"] == times.min()

    scene, changes = (
        tsim.Scene(tsim.Stage.load("short.toml")),
        {"engine.max_power_kw": 80, "chassis.com_height": 0.6},
    )
    scene.add_car(tsim.CarSetup.load("rally_awd").replace(changes), driver="auto")
    sim, speeds = scene.build(worlds=4, seed=(3 << 30) + np.arange(4)), []
    trials.practise(sim)
    while np.isnan(sim.cars.finish_time).any():
        sim.step()
        speeds.append(np.linalg.norm(sim.cars.velocity, axis=-1) * np.isnan(sim.cars.finish_time))
    assert {key: float(rows[5][key]) for key in changes} == changes
    assert times[1, 2] == pytest.approx(sim.cars.finish_time.mean(), abs=1e-3)
    assert float(rows[5]["time_error_s"]) == pytest.approx(sim.cars.finish_time.std(ddof=1) / 2, abs=1e-3)
    assert float(rows[5]["top_speed_m_s"]) == pytest.approx(np.max(speeds, axis=0).mean(), abs=0.3)


def test_only_a_real_gain_is_called_clear(sweep, unplotted):
    assert (
        json.loads(sweep("--vary engine.max_power_kw=215,400 --vary tyres.front.grip=1.05,1.3 --json")[1])[
            "clear"
        ]
        is True
    )
    assert json.loads(sweep("--vary gearbox.reverse=2,3,4 --json")[1])["clear"] is False


def test_the_best_rear_bar_does_not_spin(sweep, unplotted):
    best = json.loads(sweep("--vary suspension.rear.anti_roll=0:100000:11 --json")[1])["best"][0]
    rows, key = rows_of("sweep.csv"), "suspension.rear.anti_roll"
    assert (rows[0]["spins"], rows[-1]["spins"]) == ("False", "True")
    assert not measure([tsim.CarSetup.load("rally_awd").replace({key: best[key]})])[0].spins


def test_stragglers_that_move_to_a_smaller_simulation_give_the_same_results(tmp_path):
    (tmp_path / "short.toml").write_text(SHORT_STAGE)
    stage, setup = tsim.Stage.load(tmp_path / "short.toml"), tsim.CarSetup.load("rally_awd")
    trial = trials.Trial.of(stage, setup, ("tyres.front.grip",))
    runs = trials.Runs(np.linspace(0.4, 1.2, 80)[:, None], np.arange(80))
    together = trials.drive(trial, runs, "auto")
    assert np.ptp(together["time"]) > 3
    assert together[:16].tobytes() == trials.drive(trial, runs[:16], "auto").tobytes()


def test_a_car_that_cannot_finish_is_listed_last(sweep):
    status, out, _ = sweep("--vary gearbox.gears=1,6 --vary gearbox.final_drive=8,4 --vary tyres.radius=0.2 "
                           "--vary gearbox.ratio_1=6 --vary engine.limit_rpm=3500 --plot a.svg")  # fmt: skip
    rows = rows_of("sweep.csv")
    assert (status, rows[0]["finished"], rows[0]["time_s"], rows[3]["finished"]) == (0, "False", "", "True")
    assert out.splitlines()[-2].split()[:2] == ["1", "8"]


def test_sobol_points_fill_the_ranges_evenly():
    varied = ranges.parse(
        ["brakes.bias=0.2:0.8", "gearbox.gears=3:6", "tyres.studs=0,1"], tsim.CarSetup.load("rally_awd")
    )
    bias, gears, studs = sobol(varied, 64, 0).T
    assert np.histogram(bias, 8, (0.2, 0.8))[0].tolist() == [8] * 8
    assert np.bincount(gears.astype(int)).tolist() == [0, 0, 0, 16, 16, 16, 16]
    assert studs.sum() == 32


@pytest.mark.parametrize("stop", [KeyboardInterrupt, MemoryError])
def test_a_stopped_sweep_resumes_with_the_same_rows(sweep, unplotted, monkeypatch, tmp_path, stop):
    sweep(f"{GRID} --out whole.csv")
    count_batches(monkeypatch, 1, stop)
    if stop is KeyboardInterrupt:
        status, _, err = sweep(f"{GRID} --out a.csv --batch 32")
        assert (status, "resumes" in err) == (130, True)
        assert rows_of("a.partial.csv") == [row | {"spins": ""} for row in rows_of("whole.csv")[:8]]
    else:
        status, _, err = sweep(f"{GRID} --out a.csv --batch 32")
        assert (status, "out of memory" in err) == (1, True)
    (journal,) = tmp_path.glob("*.partial")
    journal.write_bytes(journal.read_bytes() + journal.read_bytes()[:90])  # As if cut off while writing.

    driven = count_batches(monkeypatch)
    assert sweep(f"{GRID} --out a.csv")[0] == 0
    assert driven == [32, 128]
    assert rows_of("a.csv") == rows_of("whole.csv")
    assert not list(tmp_path.glob("*partial*"))


@pytest.fixture
def scheduler():
    distributed = pytest.importorskip("distributed")
    silent = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", **silent) as local:
        yield local


def test_a_cluster_gives_the_same_rows_though_a_worker_is_killed(sweep, unplotted, scheduler, monkeypatch):
    sweep(f"{GRID} --out here.csv")
    address, add, kept = scheduler.scheduler_address, Journal.add, []
    start = [
        sys.executable,
        "-m",
        "dask",
        "worker",
        address,
        "--nthreads",
        "1",
        "--no-nanny",
        "--host",
        "127.0.0.1",
    ]
    start += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--local-directory", "."]
    with ExitStack() as stack:
        workers = []
        for _ in range(2):
            worker = subprocess.Popen(
                start, env=os.environ | {"TSIM_THREADS": "1"}, stderr=subprocess.DEVNULL
            )
            workers.append(stack.enter_context(worker))
            stack.callback(worker.kill)
        scheduler.wait_for_workers(2, timeout=240)

        def kill_halfway(journal, *entry):
            add(journal, *entry)
            kept.append(entry)
            if len(kept) == 3:
                workers[0].kill()

        monkeypatch.setattr(Journal, "add", kill_halfway)
        status, _, err = sweep(f"{GRID} --out there.csv --batch 2 --scheduler {address}")
        assert (status, "2 Dask workers" in err) == (0, True)
        assert workers[0].wait(60) != 0
    assert rows_of("there.csv") == rows_of("here.csv")


def test_a_scheduler_that_cannot_work_is_refused(sweep, scheduler, monkeypatch):
    monkeypatch.setattr(cluster, "CLUSTER_TIMEOUT", 0.5)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        status, _, err = sweep(f"{GRID} --scheduler 127.0.0.1:{closed.getsockname()[1]}")
    assert (status, "no Dask scheduler answers" in err) == (2, True)
    monkeypatch.setattr(cluster, "CLUSTER_TIMEOUT", 2)
    status, _, err = sweep(f"{GRID} --scheduler {scheduler.scheduler_address}")
    assert (status, "no workers" in err) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--vary brakes.bais=0:1:3", 'Did you mean "brakes.bias"'),
        ("--vary brakes.bias=0:2:3", "from 0 to 1"),
        ("--vary brakes.bias=nan:1:3", "from 0 to 1"),
        ("--vary brakes.bias=0.8:0.2:3", "backwards"),
        ("--vary brakes.bias=0:1:0", "COUNT"),
        ("--vary brakes.bias=0:1:2.5", "COUNT"),
        ("--vary brakes.bias=0:1", "needs a count"),
        ("--vary brakes.bias=0,4:0,8:3", "point for decimals"),
        ("--vary gearbox.gears=1:6:4", "whole numbers"),
        ("--vary body.model=1,2", "not a number"),
        ("--vary brakes.bias=0,1 --vary brakes.bias=0.5", "twice"),
        ("--vary brakes.bias=0:1:100000 --vary tyres.studs=0:1:100000", "not 10,000,000,000"),
        (f"{GRID} --samples 0", "from 1 to"),
        (f"{GRID} --laps 2", "not a circuit"),
        (f"{GRID} --batch 0", "--batch"),
        (f"{GRID} --out nowhere/a.csv", "no folder"),
        (f"{GRID} --out folder.csv", "is a folder"),
        (f"{GRID} --plot a.txt", ".png"),
    ],
)
def test_bad_input_is_refused_before_any_work(sweep, monkeypatch, tmp_path, arguments, cause):
    (tmp_path / "folder.csv").mkdir()
    driven = count_batches(monkeypatch)
    status, out, err = sweep(arguments)
    assert (status, out, driven) == (2, "", [])
    assert cause in err
