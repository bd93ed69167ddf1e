"""Changes to a setup do what the textbooks say, and none does nothing."""

import numpy as np
import pytest
from driving import G
from rigs import bmw, rig, steer_to

import tsim
from tsim.constants import MAX_CAR_SPEED
from tsim.simulation.readings import attitude
from tsim.vehicle.setup import SPECS
from tsim.vehicle.spans import idle_keys

NUMBERS = [spec for spec in map(SPECS.get, tsim.CarSetup.load("rally_awd")) if spec.low is not None]


def cornering(setup, changes, speed, angle):
    sim = rig(setup.without_assists(), changes, speed=speed)
    sim.cars.drive(speed=speed)
    steer_to(sim, angle)
    sim.step(600)
    return sim.cars


def curvature(cars):
    return (cars.angular_velocity[..., 2] / cars.speed)[:, 0]


@pytest.mark.parametrize("car", ["rally_awd", "rally_rwd", "rally_fwd"])
def test_a_stiffer_front_bar_adds_understeer_and_a_stiffer_rear_one_takes_it_away(car):
    bars = {
        "suspension.front.anti_roll": [30000, 8000, 8000],
        "suspension.rear.anti_roll": [8000, 8000, 30000],
    }
    stiff_front, even, stiff_rear = curvature(cornering(tsim.CarSetup.load(car), bars, 20, 0.055))
    assert stiff_front < 0.99 * even
    assert stiff_rear > 1.01 * even


def test_understeer_follows_the_cornering_stiffnesses_as_in_the_bicycle_model():
    front = np.array([10.0, 14.0, 18.0])
    cars = cornering(bmw(), {"tyres.front.cornering_stiffness": front}, 20, 0.015)
    gradient = (1 / front - 1 / 21.92) / G
    assert curvature(cars) == pytest.approx(0.015 / (2.5789 + gradient * 20**2), rel=0.02)


def test_rearward_brake_bias_locks_the_rear_first():
    sim = rig(bmw(), {"brakes.bias": [0.45, 0.9], "brakes.torque": 8000}, speed=45)
    with sim.record("wheel_slip_ratio") as log:
        for pedal in np.linspace(0, 1, 150):
            sim.cars.drive(brake=pedal, gear=0)
            sim.step()
    locked = log["wheel_slip_ratio"][:, :, 0, ::2] < -0.9
    (front, rear), (forward_front, forward_rear) = np.where(locked.any(axis=0), locked.argmax(axis=0), np.inf)
    assert rear < front
    assert forward_front < forward_rear


def test_a_higher_centre_of_mass_moves_more_load():
    heights, setup = np.array([0.3, 0.45, 0.6]), bmw()
    cars = cornering(setup, {"chassis.com_height": heights}, 15, 0.04)
    outwards = cars.wheel_load[:, 0] @ (-0.5, 0.5, -0.5, 0.5)
    # Roll carries the centre of mass outwards, and its weight adds to the moment.
    lateral = curvature(cars) * cars.speed[:, 0] ** 2 + G * attitude(cars.orientation[:, 0])[0]
    assert outwards == pytest.approx(
        setup["chassis.mass"] * lateral * heights / setup["chassis.track"], rel=0.02
    )
    assert (np.diff(outwards) > 0).all()

    sim = rig(setup, {"chassis.com_height": heights}, speed=30)
    at_rest = sim.cars.wheel_load[:, 0, :2].sum(axis=1)
    sim.cars.drive(brake=0.4, gear=0)
    sim.step(180)
    forwards, slowing = sim.cars.wheel_load[:, 0, :2].sum(axis=1) - at_rest, -sim.cars.acceleration[:, 0, 0]
    assert forwards == pytest.approx(
        setup["chassis.mass"] * slowing * heights / setup["chassis.wheelbase"], rel=0.08
    )


def test_a_locked_differential_resists_turning():
    cars = cornering(bmw(), {"drivetrain.rear.preload": [0, 3000]}, 6, 0.25)
    free, locked = curvature(cars)
    assert locked < 0.95 * free
    inner, outer = cars.wheel_spin[:, 0, 2:].T
    assert outer[0] > 1.1 * inner[0]
    assert outer[1] == pytest.approx(inner[1], rel=0.02)


def workout(sim):
    """Every control at speed, reverse, and a fall onto the roof's edge. Gives all that was felt."""
    cars, felt = sim.cars, []

    def hold(frames, **controls):
        cars.drive(**({"throttle": 0, "brake": 0, "steer": 0, "handbrake": 0} | controls))
        for _ in range(frames // 15):
            sim.step(15)
            felt.append(np.concatenate([cars.velocity[:, 0], cars.angular_velocity[:, 0]], axis=1))

    hold(150, throttle=1, steer=0.5)
    cars.place(position=(0, 0), speed=20)
    hold(45, throttle=0.5, steer=1, handbrake=1)
    hold(45, throttle=1, steer=-1)
    for speed in (30, 38, 45):
        cars.place(position=(0, 0), speed=speed)
        hold(60, throttle=1, steer=0.2)
    hold(120, brake=1)
    hold(30, throttle=1)
    cars.place(position=(0, 0))
    hold(90, throttle=-1)
    for spin in ((0, 0, 0), (36, 18, 0)):
        cars.push(impulse=cars.parameter("chassis.mass")[..., None] * (0, 0, 7))
        mass, track, wheelbase = (cars.parameter(f"chassis.{key}") for key in ("mass", "track", "wheelbase"))
        cars.push(torque=np.stack([mass * track**2, mass * wheelbase**2, mass], -1) * spin)
        sim.step()
        hold(150)
    return np.concatenate(felt, axis=1)


def test_every_slider_changes_something():
    """Of those that the car has. The first world is left alone, and so is the last.

    The preset's rear wheels hang on their springs short of the stop, so here they have less travel.
    """
    setup = tsim.CarSetup.load("rally_awd").replace({"suspension.rear.droop_travel": 0.06})
    moved = [spec for spec in NUMBERS if spec.key not in {*idle_keys(setup), "engine.cylinders"}]
    changes = {spec.key: np.full(len(moved) + 2, float(setup._values[spec.key])) for spec in moved}
    for world, spec in enumerate(moved, 1):
        value = setup[spec.key]
        changes[spec.key][world] = spec.kind(max(0.5 * value, spec.low) if value else 0.5 * spec.high)
    felt = np.concatenate([workout(rig(setup, changes, surface=s)) for s in ("tarmac", "snow")], axis=1)
    difference = np.abs(felt[1:] - felt[0]).max(axis=1)
    assert difference[-1] == 0
    assert [spec.key for spec, change in zip(moved, difference, strict=False) if not change > 0.02] == []


def any_setups(seed, count):
    """Half of the values lie at an end of their range, where trouble does."""
    random = np.random.default_rng(seed)
    shares = {spec: np.clip(random.uniform(-0.5, 1.5, count), 0, 1) for spec in NUMBERS}
    values = {spec: np.interp(share, (0, 1), (spec.low, spec.high)) for spec, share in shares.items()}
    return {spec.key: np.rint(value) if spec.kind is int else value for spec, value in values.items()}


@pytest.mark.parametrize("controls", [{}, {"brake": 1, "handbrake": 1}, {"steer": 1}], ids=str)
def test_any_setup_stays_at_rest_when_parked(controls):
    sim = rig(tsim.CarSetup.load("rally_awd"), any_setups(1, 512))
    sim.cars.drive(**controls)
    start = sim.cars.position
    sim.step(1200)
    assert np.abs(sim.cars.position - start).max() < 1e-3
    assert np.abs(sim.cars.velocity).max() < 1e-3
    assert np.abs(sim.cars.angular_velocity).max() < 1e-3


def test_any_setup_stays_finite_however_it_is_driven():
    felt = workout(rig(tsim.CarSetup.load("rally_awd"), any_setups(2, 1024)))
    assert np.abs(felt).max() < MAX_CAR_SPEED  # The ranges allow a megawatt in a car of 2 kg.
