"""Wheels with mass on tyres that are springs, and what they meet: edges, bodies, scenery and moving decks."""

import math

import numpy as np
import pytest
from driving import G, bare, on_plane, seconds, trace
from rigs import bmw, both, rig

import tsim

KINDS = pytest.mark.parametrize("kind", ["box", "profile"])
SLICK = {"aerodynamics.drag_area": 0, "tyres.rolling_resistance": 0}


def kerb(kind, setup, height, length=400, *, worlds=1):
    """Across the road, from x = 10."""
    rows = [(10, 0, 0), (10, height, height), (10 + length, height, height), (10 + length, 0, 0)]
    scene = tsim.Scene(tsim.Stage.plane(profile=rows if kind == "profile" else None))
    if kind == "box":
        scene.add_box((length, 20, 2 * height), (10 + length / 2, 0, 0), mass=math.inf)
    scene.add_car(setup, position=(0, 0))
    sim = scene.build(worlds=worlds)
    sim.cars.drive(gear=0)
    return sim


def staggered(sim, start, speed):
    """Each world meets the kerb at another moment of a frame."""
    x = start - np.arange(sim.worlds) / sim.worlds * speed / 60
    sim.cars.place(position=np.c_[x, 0 * x], speed=speed)


def energy(cars, setup):
    spinning = setup["tyres.inertia"] * (cars.wheel_spin**2).sum(axis=-1) / 2
    return (
        setup["chassis.mass"] * ((cars.velocity**2).sum(axis=-1) / 2 + G * cars.position[..., 2]) + spinning
    )[:, 0]


@KINDS
@pytest.mark.parametrize("name", ["rally_awd", "pickup"])
def test_a_slow_car_stops_at_a_kerb(kind, name):
    setup = bare(name).replace(SLICK)
    sim, ahead = (
        kerb(kind, setup, 0.15),
        setup["chassis.wheelbase"] * (1 - setup["chassis.front_weight_fraction"]),
    )
    sim.cars.place(position=(9.2 - ahead, 0), speed=0.6)
    hubs = trace(sim, seconds(4), lambda: sim.cars.wheel_position[0, 0, 0])
    assert 9.6 < hubs[:, 0].max() < 9.9 and sim.cars.speed <= 0.01
    assert hubs[:, 2].max() - setup["tyres.radius"] < 0.6**2 / (2 * G) * 2  # Only the front is lifted.


@KINDS
def test_a_short_kerb_is_always_felt(kind):
    sim = kerb(kind, bare(), 0.04, 0.4, worlds=16)
    staggered(sim, 0, 40)
    highest = trace(sim, 30, lambda: sim.cars.wheel_travel[:, 0, 0]).max(axis=0)
    assert highest.min() > 0.04 / 2 and highest.max() < 1.4 * highest.min()


@KINDS
def test_a_firm_damper_jolts_the_body_harder(kind):
    sim = kerb(kind, bare(), 0.04, worlds=2)
    sim.cars.tune(both("suspension.{}.bump_damping", [300, 15000]))
    sim.cars.place(position=(0, 0), speed=20)
    soft, firm = trace(sim, 50, lambda: sim.cars.acceleration[:, 0, 2]).max(axis=0)
    assert firm > 2 * soft


@KINDS
@pytest.mark.parametrize("height", [0.1, 0.2, 0.3])
def test_a_high_step_costs_speed_and_gives_no_energy(kind, height):
    setup = bare().replace(SLICK)
    sim = kerb(kind, setup, height, worlds=8)
    staggered(sim, 0, 30)
    before = energy(sim.cars, setup)
    energies = trace(sim, seconds(3), lambda: energy(sim.cars, setup))
    assert (energies < 1.001 * before).all() and (sim.cars.velocity[:, 0, 0] < 29.9).all()


@pytest.mark.parametrize("kind", ["rock", "barrier"])
def test_a_wheel_does_not_pass_through_scenery(tmp_path, kind):
    """The car is a monster truck, whose body clears what its left wheels meet."""
    text = f'scenery = 0\nroughness = "smooth"\n[[object]]\nkind = "{kind}"\nx = 100\ny = 0.8\n'
    (tmp_path / "road.toml").write_text(text + "[road]\npoints = [[0, 0], [400, 0]]")
    scene = tsim.Scene(tsim.Stage.load(tmp_path / "road.toml"))
    scene.add_car(
        bare().replace({"chassis.width": 0.5, "chassis.ground_clearance": 0.8, "chassis.height": 1.6})
    )
    sim = scene.build()
    sim.cars.place(position=(95, 0), heading=0, speed=4)
    hubs = trace(sim, seconds(2), lambda: sim.cars.wheel_position[0, 0, 0])
    within = (np.abs(hubs[:, 0] - 100) < 0.5) & (np.abs(hubs[:, 1] - 0.8) < 0.15)
    assert not (within & (hubs[:, 2] < 0.9)).any() and sim.cars.speed < 3


def test_a_wheel_that_slides_sideways_into_a_kerb_is_tripped():
    scene = tsim.Scene(tsim.Stage.plane(friction=0), friction_rule="min")
    scene.add_box((40, 2, 0.36), (0, 3, 0), mass=math.inf)
    scene.add_car(bare(), position=(0, 0))
    sim = scene.build()
    sim.cars.push(impulse=(0, 1.5 * bare()["chassis.mass"], 0))
    hubs = trace(sim, seconds(3), lambda: sim.cars.wheel_position[0, 0, 0])
    assert 1.85 < hubs[:, 1].max() < 2 and hubs[:, 2].max() < 0.4


def test_seams_between_flush_boxes_go_unfelt():
    scene = tsim.Scene(tsim.Stage.plane())
    scene.add_box((1, 6, 1), [(x, 0, 0.5) for x in range(-4, 60)], mass=math.inf)
    scene.add_car(
        bare().replace(SLICK | both("aerodynamics.{}_downforce_area", 0)), position=(0, 0), speed=15
    )
    sim = scene.build()
    sim.cars.drive(gear=0)
    loads = trace(sim, seconds(3), lambda: sim.cars.wheel_load[0, 0])[30:]
    assert (np.ptp(loads, axis=0) < 0.02 * loads.mean(axis=0)).all()


def on_deck(velocity, material=None, **options):
    scene = tsim.Scene(tsim.Stage.plane(), **options)
    scene.add_box((400, 20, 1), (0, 0, 1), mass=math.inf, velocity=(velocity, 0, 0), material=material)
    air = {"aerodynamics.drag_area": 0} | both("aerodynamics.{}_downforce_area", 0)
    scene.add_car(tsim.CarSetup.load("rally_awd").replace(air), position=(0, 0), speed=velocity)
    return scene.build()


@pytest.mark.parametrize("velocity", [10, -10])
def test_a_car_drives_on_a_moving_deck_as_on_a_still_one(velocity):
    gains = []
    for sim in (on_deck(0), on_deck(velocity)):
        before = sim.cars.speed[0, 0]
        sim.cars.drive(throttle=0.7)
        sim.step(seconds(3))
        gains.append((sim.cars.speed[0, 0] - before, sim.cars.gear[0, 0]))
    assert gains[0][0] > 10 and gains[1] == pytest.approx(gains[0], rel=0.01)


def test_grip_on_a_body_follows_its_material():
    def launch(friction):
        sim = on_deck(0, tsim.Material(0, friction, friction), friction_rule="min")
        sim.cars.tune({"assists.traction_control": 0})
        sim.cars.drive(throttle=1)
        sim.step(seconds(2))
        return sim.cars.speed[0, 0], sim.cars.wheel_spin.min()

    (still, spin), (slow, _) = launch(0), launch(0.2)
    assert abs(still) < 0.05 and spin > 30
    assert 0.5 * 0.2 * G * 2 < slow < 1.05 * 0.2 * G * 2


def test_a_shaken_corner_is_the_two_mass_model():
    """The car's axles are alike, and its pitch inertia is such that each moves on its own."""
    sprung, wheel, spring, damper, tyre, length = 280.0, 40.0, 25000.0, 900.0, 200000.0, 2.5
    changes = {
        "chassis.mass": 4 * (sprung + wheel),
        "chassis.wheelbase": length,
        "chassis.front_weight_fraction": 0.5,
    }
    changes |= {"chassis.pitch_inertia": (sprung + wheel) * length**2, "chassis.yaw_inertia": 2100}
    changes |= {"tyres.vertical_stiffness": tyre, "tyres.vertical_damping": 0.01}
    for key, value in {
        "unsprung_mass": wheel,
        "wheel_rate": spring,
        "bump_damping": damper,
        "rebound_damping": damper,
    }.items():
        changes |= both("suspension.{}." + key, value)
    hertz, size = np.r_[np.linspace(0.5, 2, 16), np.linspace(3, 20, 35)], 0.002
    x = np.arange(-10, 1100, 0.04)
    heights = size * np.sin(2 * np.pi * x / length)
    sim = rig(bmw(), changes, speed=hertz * length, profile=np.c_[x, heights, heights])
    sim.cars.drive(speed=hertz * length)
    sim.step(seconds(8))
    body, hub = trace(
        sim, seconds(12), lambda: (sim.cars.position[:, 0, 2], sim.cars.wheel_position[:, 0, 0, 2])
    ).swapaxes(0, 1)

    s = 2j * np.pi * hertz
    strut = spring + damper * s
    of_wheel = tyre / (wheel * s**2 + tyre + strut - strut**2 / (sprung * s**2 + strut))
    for found, expected in ((body, of_wheel * strut / (sprung * s**2 + strut)), (hub, of_wheel)):
        gain = found.std(axis=0) * math.sqrt(2) / size
        for band in (hertz <= 2, hertz > 6):
            assert gain[band].max() == pytest.approx(np.abs(expected)[band].max(), rel=0.1)
        assert hertz[gain.argmax()] == pytest.approx(hertz[np.abs(expected).argmax()], rel=0.1)


def test_a_steady_push_goes_wholly_through_the_springs():
    setup = bmw().replace({"chassis.front_weight_fraction": 0.5} | both("suspension.{}.wheel_rate", 25000))
    sim = on_plane(setup)
    sim.cars.push(force=(0, 0, -4000))
    sim.step(seconds(4))
    assert sim.cars.wheel_travel == pytest.approx(1000 / 25000, rel=0.005)


def test_a_parked_car_stands_on_the_rough_ground():
    stage = tsim.Stage.plane(roughness="D")
    scene = tsim.Scene(stage)
    scene.add_car(bare(), position=(0, 0))
    sim = scene.build(worlds=16)
    sim.cars.place(position=np.random.default_rng(0).uniform(-5000, 5000, (16, 2)))
    sim.cars.drive(brake=1)
    sim.step(seconds(4))
    x, y, z = np.moveaxis(sim.cars.wheel_position, -1, 0)
    assert z - stage.height(x, y) == pytest.approx(bare()["tyres.radius"], abs=0.006)
    assert np.abs(sim.cars.velocity).max() < 1e-3
