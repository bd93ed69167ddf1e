import json
import math
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from tsim.apps.bench import fresh, plot, quality, report, rounds, timing
from tsim.apps.bench.command import choose
from tsim.apps.bench.layout import State
from tsim.apps.bench.peers import PEERS
from tsim.apps.bench.scenes import SCENES, Cloth, Convoy, Crowd, Fleet, Pile, Pyramids
from tsim.apps.bench.timing import time_peer, time_tsim
from tsim.compute.runtime import device
from tsim.errors import InputError, TsimError

LEVEL, EIGHTH_TURN = (0, 0, 0, 1), (0, 0, math.sin(math.pi / 8), math.cos(math.pi / 8))
engines = pytest.mark.parametrize("engine", ["tsim", *PEERS])


def needs(peer):
    if not PEERS[peer].version():
        pytest.skip(f"needs {PEERS[peer].package}")


@cache
def run(engine, scene, size):
    if engine == "tsim":
        return time_tsim(scene, size, 0, "auto")
    needs(engine)
    return time_peer(engine, scene, size, 0, 1)


def poses(centres, turns):
    return State(np.array([centres], float), orientation=np.array([turns], float))


def test_penetration_is_the_deepest_overlap_with_a_cube_or_the_ground():
    assert quality.penetration(poses([(0, 0, 0.5), (0, 0, 1.4)], [LEVEL] * 2)) == pytest.approx(0.1)
    assert quality.penetration(poses([(0, 0, 0.3), (0, 0, 1.4)], [LEVEL] * 2)) == pytest.approx(0.2)
    corner_first = poses([(0, 0, 2), (1.1, 0, 2)], [LEVEL, EIGHTH_TURN])
    assert quality.penetration(corner_first) == pytest.approx(0.5 + math.sqrt(0.5) - 1.1)


def test_cubes_that_cross_edge_to_edge_are_judged_by_those_edges():
    about_y = (0, EIGHTH_TURN[2], 0, EIGHTH_TURN[3])
    crossed = poses([(0, 0, 2), (1.4, 0, 2)], [EIGHTH_TURN, about_y])
    assert quality.penetration(crossed) == pytest.approx(math.sqrt(2) - 1.4)


def test_cubes_of_different_worlds_do_not_overlap():
    twins = State(np.full((2, 1, 3), 0.5), orientation=np.tile(LEVEL, (2, 1, 1)))
    assert quality.penetration(twins) == 0


def test_only_cars_that_meet_are_touching():
    row = poses([(0, 0, 1), (0, 1.71, 1), (0, 3.6, 1)], [LEVEL] * 3)
    assert set(quality.touching(row, (4, 1.7, 1.3))) == {0, 1}


@engines
def test_every_engine_keeps_the_pyramids_standing(engine):
    found = run(engine, Pyramids, 4)
    assert found["items"] == 40
    assert found["quality"]["top_drift_m"] < 0.01


@engines
def test_every_engine_drops_the_pile_into_its_bin(engine):
    found = run(engine, Pile, 90)["quality"]
    assert found["escaped"] == 0
    assert found["mean_speed"] < 0.5
    assert found["penetration_m"] < 0.05


@pytest.mark.parametrize("peer", PEERS)
def test_our_pile_ends_as_high_as_the_peers(peer):
    theirs, ours = (run(engine, Pile, 90)["quality"]["mean_height_m"] for engine in (peer, "tsim"))
    assert ours == pytest.approx(theirs, rel=0.15)


@engines
def test_every_engines_cars_drive_off_and_meet(engine):
    found = run(engine, Crowd, 36)
    assert found["quality"]["mean_speed"] > 8
    assert found["quality"]["cars_touched"] > 0
    assert found["quality"]["overturned"] == 0
    assert sum(found["stages_ms"].values()) <= found["frame_ms"] * (1 + 1e-9) or not device.current().is_cpu
    assert "controls" in found["stages_ms"]


@pytest.mark.parametrize("peer", PEERS)
def test_the_peers_separate_cars_never_meet_nor_pay_for_controls(peer):
    found = run(peer, Convoy, 16)
    assert found["quality"]["mean_speed"] > 8
    assert found["quality"]["cars_touched"] == 0
    assert list(found["stages_ms"]) == ["step"]


@pytest.mark.parametrize("peer", PEERS)
def test_the_peers_cars_stand_on_the_hills_and_turn_left(peer):
    needs(peer)
    layout = Convoy(16, 0).layout
    engine = PEERS[peer](layout, 1)
    engine.drive(0.5, np.full(16, 0.2))
    engine.step(240)
    x, y, z = engine.state().position[0].T
    assert np.ptp(z - layout.hills.height(x, y)) < 0.1 < np.ptp(z)
    assert (x > layout.cars[:, 0] + 5).all()
    assert (y > layout.cars[:, 1]).all()


@pytest.mark.parametrize("engine", ["tsim", "jolt"])
def test_the_cloth_hangs_from_its_pins(engine):
    found = run(engine, Cloth, 144)["quality"]
    assert 0 < found["mean_stretch"] < 0.01
    assert found["mean_stretch"] < found["greatest_stretch"] < 0.2


def test_a_second_size_of_fleet_compiles_nothing():
    found = run("tsim", Fleet, 200)
    assert found["new_compiles"] == 0
    assert found["quality"]["mean_speed"] > 10


def test_on_a_gpu_the_stages_come_from_a_second_run(monkeypatch):
    gpu = SimpleNamespace(start=lambda name: device.Device("cuda", 1, 1), parallel_clock=lambda: None)
    monkeypatch.setattr(timing, "devices", gpu)
    found = time_tsim(Pyramids, 1, 0, "cuda")
    assert found["stages_ms"].keys() == run("tsim", Pyramids, 4)["stages_ms"].keys() != set()


def test_the_cloud_falls():
    assert run("tsim", SCENES["cloud"], 500)["quality"]["mean_fall_m"] == pytest.approx(9.81 / 2, rel=0.1)


def test_ratios_are_taken_within_each_round_against_the_faster_peer(tmp_path, capsys):
    def timed(rate, items=100, **more):
        frame_ms = 1000 * items / rate / 60
        return {"items": items, "rate": rate, "frame_ms": frame_ms, "stages_ms": {}, "quality": {}} | more

    def ours(rate, items=100):
        return timed(rate, items, memory_bytes=50 * items, process_bytes=10**6, new_compiles=0)

    summary = rounds.summarise(
        [
            {
                "tsim": ours(rate),
                "jolt": timed(jolt),
                "rapier": timed(rapier),
                "size_x10": ours(rate / 2, 1000),
            }
            for rate, jolt, rapier in ((60.0, 10.0, 20.0), (10.0, 5.0, 1.0), (40.0, 4.0, 5.0))
        ]
    )
    assert summary["speedup"] == {"median": 3, "low": 2, "high": 8}
    assert summary["runs"]["jolt"]["tsim_speedup"] == {"median": 6, "low": 2, "high": 10}
    assert (summary["tenfold"]["time"]["median"], summary["tenfold"]["memory"]) == pytest.approx((20, 10))

    scene = summary | {"title": "Boxes", "unit": "box", "sim_seconds": 5, "real_time": 0.4}
    report.show_scene("pile", scene)
    assert "Against the faster peer: 3.00× (2.00 to 8.00)" in capsys.readouterr().out
    plot.draw({"pile": scene}, "a $machine$", tmp_path / "plot.png")
    assert len(Image.open(tmp_path / "plot.png").getcolors(10**6)) > 10


def test_measures_go_with_the_scenes_that_are_named_or_else_their_own():
    assert choose(["pile", "cores"], False) == ({"pile": {"peers", "cores"}}, [])
    assert choose(["lanes", "roads"], False) == ({"fleet": {"lanes"}}, ["roads"])
    usual = choose([], True)[0]
    assert list(usual) == ["fleet", "crowd", "pile", "pyramids", "chains", "cloth", "alone"]
    assert [name for name in usual if "scaling" in usual[name]] == ["fleet", "pile", "cloth"]
    assert list(choose(["all"], False)[0]) == [name for name in SCENES if name != "million"]
    assert list(choose(["all", "million"], False)[0]) == list(SCENES)


def test_a_fresh_process_gives_its_errors_back():
    with pytest.raises(InputError, match='unknown device "cdua"'):
        fresh.call(device.start, "cdua")
    with pytest.raises(TsimError, match="ValueError: math domain error"):
        fresh.call(math.sqrt, -1)


def test_the_command_prints_one_document_and_says_what_it_could_not_run(command, running_device):
    status, out, err = command(
        "bench", "alone", "roads", "start", "--quick", "--json", "--device", running_device.name
    )
    found = json.loads(out)
    assert status == 0
    assert found["scenes"]["alone"]["runs"]["tsim"]["quality"]["mean_speed"] > 5
    assert found["others"]["roads"][0]["km"] == pytest.approx(3, rel=0.03)
    assert "display" in found["not_run"]["start"]
    assert "alone: tsim, round 1 of 1" in err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["pyramid"], 'Did you mean "pyramids"'), (["--plot", "a.doc"], ".png"), (["--seed", "-1"], "--seed")],
)
def test_bad_input_exits_2(command, arguments, words):
    status, out, err = command("bench", *arguments)
    assert (status, out) == (2, "")
    assert words in err
