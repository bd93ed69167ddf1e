"""How near the computer driver gets to its car's limit, and whether its times say something of the car."""

import numpy as np
import pytest
from driving import PRESETS, each_preset, race, trace

import tsim
from tsim.driving import racing_line
from tsim.lab import trials
from tsim.lab.handling import envelope, lap, lap_bound
from tsim.lab.significance import standard_error
from tsim.lab.slices import Sliced

CAR = tsim.CarSetup.load("rally_awd")


def drive(name, stage, laps=1, **options):
    """Gives the simulation, and the share of the time that it was off the road."""
    scene = tsim.Scene(stage, laps=laps)
    scene.add_car(tsim.CarSetup.load(name), driver="auto", **options)
    sim, off = scene.build(), []
    while np.isnan(sim.cars.finish_time) and sim.time < 400:
        sim.step(6)
        off.append(~sim.cars.on_road[0, 0])
    return sim, np.mean(off)


def test_the_line_round_a_ring_is_its_inside(tmp_path):
    """A lap at the limit takes a time that goes with the root of the radius."""
    turn = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    np.savetxt(
        tmp_path / "ring.csv",
        np.c_[40 * np.cos(turn), 40 * np.sin(turn), 0 * turn + 10],
        delimiter=",",
        header="x,y,width",
    )
    line = racing_line.racing_line(tsim.Stage.load(tmp_path / "ring.csv")._road, 1)
    assert line.offset == pytest.approx(5 - 1.2, abs=0.15) and line.curvature == pytest.approx(
        1 / 36.2, rel=0.02
    )


@pytest.mark.parametrize("name", PRESETS)
def test_a_flying_lap_is_within_three_percent_of_a_point_mass_on_tu_munichs_line(public_data, name):
    stage, theirs = (
        tsim.Stage.load(public_data / "roads" / f"tum_Norisring{end}.csv") for end in ("", "_raceline")
    )
    limits, road = Sliced(envelope.measuring(tsim.CarSetup.load(name))).finish(), theirs._road
    line = racing_line.beside(road, 0 * road.heading)
    bound = Sliced(lap_bound.bounding(road, line, {road.surface[0]: limits})).finish()
    (one, _), (two, off) = drive(name, stage), drive(name, stage, 2)
    assert two.cars.finish_time - one.cars.finish_time < 1.03 * bound.seconds and off == 0


@pytest.mark.parametrize(("name", "stage"), [("formula_student", "autocross"), ("rally_awd", "forest")])
def test_the_envelopes_lap_is_a_bound_and_the_driver_is_near_it(name, stage):
    driven = lap.measure(tsim.CarSetup.load(name), tsim.Stage.load(stage), "auto", 0)
    assert 1 < driven.seconds / driven.bound.seconds < 1.07
    assert driven.unused[-1] == pytest.approx(driven.seconds - driven.bound.seconds, abs=0.15)


def test_the_envelope_of_a_plain_car_is_its_tyres_friction():
    plain = {
        "tyres.load_sensitivity": 0,
        "aerodynamics.drag_area": 0,
        "chassis.com_height": 0.3,
        "assists.abs": 1,
    }
    plain |= {f"aerodynamics.{end}_downforce_area": 0 for end in ("front", "rear")}
    limits = Sliced(envelope.measuring(CAR.replace(plain), "wet_tarmac")).finish()
    friction = 0.8 * 1.05 * 9.81
    assert limits.lateral[1:] == pytest.approx(friction, rel=0.07)
    assert np.hypot(limits.braking[2], limits.lateral[2] * envelope.SHARES) == pytest.approx(
        friction, rel=0.1
    )
    assert limits.moment == pytest.approx(-limits.moment[::-1, ::-1], abs=0.01)


@pytest.mark.parametrize(
    "name", ["bmw_320i", "bmw_e90", "electric_saloon", "formula_student", "model_car", "pickup"]
)
def test_it_drives_every_preset(name):
    small, road = name in ("formula_student", "model_car"), tsim.Stage.generate(7, length=900, biome="tarmac")
    for stage in (road, tsim.Stage.load("autocross") if small else tsim.Stage.generate(7, length=900)):
        sim, off = drive(name, stage)
        assert np.isfinite(sim.cars.finish_time) and not sim.cars.recoveries and off < 0.02


def test_the_model_car_laps_a_model_track(public_data):
    stage = tsim.Stage.load(public_data / "roads" / "f1tenth_Oschersleben_centerline.csv")
    sim, off = drive("model_car", stage, 2)
    assert (
        stage.length == pytest.approx(261, rel=0.02)
        and sim.time < 70
        and not sim.cars.recoveries
        and off == 0
    )


def test_on_gravel_it_drives_sideways_and_is_no_slower_for_it():
    stage, times = tsim.Stage.load("forest"), []
    for flair in (1, 0):
        sim = each_preset(stage)
        sim._model.fleet.controls.host().flair = flair
        with sim.record(["sideslip", "controls"]) as log:
            race(sim, 200)
        times.append(sim.cars.finish_time[:, 0])
        racing = log.time[:, None] < times[0]
        if flair:
            assert (
                (np.abs(log["sideslip"][..., 0]) > np.radians(10)).mean(axis=0, where=racing) > 0.05
            ).all()
            assert (log["controls"][..., 0, 3].max(axis=0) > 0.2).all()
    assert (times[0] <= times[1]).all()


def test_it_does_not_saw_at_the_wheel():
    sim = each_preset(tsim.Stage.generate(4, length=1500, biome="tarmac", closed=True))
    turns = np.degrees(np.diff(trace(sim, 3600, lambda: sim.cars.steer_angle[:, 0]), axis=0))
    assert ((turns[1:] * turns[:-1] < 0) & (np.abs(turns[1:]) > 0.1)).mean(axis=0).max() < 0.01


def test_skill_spans_a_beginner_to_the_limit():
    stage = tsim.Stage.generate(6, length=1200, biome="tarmac")
    times = [drive("rally_awd", stage, skill=skill)[0].cars.finish_time[0, 0] for skill in (0, 0.3, 0.6, 1)]
    assert (np.diff(times) < 0).all() and times[0] > 1.12 * times[-1]


def swept(stage, keys, factors):
    """(keys, factors, drivers) times."""
    scales = np.where(np.eye(len(keys), dtype=bool)[:, None], np.array(factors)[:, None], 1).reshape(
        -1, len(keys)
    )
    runs = trials.Runs.crossed(scales * [CAR[key] for key in keys], np.arange(4))
    return trials.drive(trials.Trial.of(tsim.Stage.load(stage), CAR, keys), runs, "auto")["time"].reshape(
        len(keys), -1, 4
    )


def test_each_spring_and_damper_has_a_best_value_and_gravel_wants_softer_springs():
    names = "wheel_rate", "bump_damping", "rebound_damping"
    keys, factors = (
        tuple(f"suspension.{end}.{name}" for name in names for end in ("front", "rear")),
        (0.2, 0.45, 1, 2.2, 5),
    )
    runs = swept("forest", keys, factors)
    times = runs.mean(axis=-1)
    cost = times[:, [0, -1]].max(axis=1) - times.min(axis=1)
    assert set(times.argmin(axis=1)) <= {1, 2, 3}
    assert (cost > 0.005 * times.min()).all() and cost.min() > 4 * np.median(standard_error(runs))
    assert (swept("tarmac", keys[:2], factors).mean(axis=-1).argmin(axis=1) > times[:2].argmin(axis=1)).all()
