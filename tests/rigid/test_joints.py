import math

import jointed
import numpy as np
import pytest
from elsewhere import elsewhere
from scene_files import build, load_scene
from scipy.spatial.transform import Rotation

import tsim


def track(sim, read, frames):
    return np.array([(sim.step(), read())[1] for _ in range(frames)])


@pytest.mark.parametrize(("length", "pivot"), [(1, (0, 0, 0)), (0.05, (0, 0, 0)), (3, (9000, -7000, 50))])
def test_a_hinged_rod_has_the_period_of_a_physical_pendulum_and_keeps_swinging(length, pivot):
    scene, turn = tsim.Scene(), Rotation.from_rotvec((0, 0.1, 0))
    rod = scene.add_box(
        np.array([0.01, 0.01, 1]) * length,
        pivot + turn.apply((0, 0, -length / 2)),
        orientation=turn.as_quat(),
    )
    scene.add_hinge(rod, pivot, (0, 1, 0))
    sim = scene.build()
    with sim.record(["joints.position", "joints.force"]) as log:
        sim.step(1200)
    angle = log["joints.position"][:, 0, 0] + 0.1
    rising = np.flatnonzero((angle[:-1] < 0) & (angle[1:] >= 0))
    assert np.diff(rising).mean() / 60 == pytest.approx(math.tau * math.sqrt(2 * length / 3 / 9.81), rel=0.01)
    assert angle[-200:].max() == pytest.approx(0.1, rel=0.03)
    assert log["joints.force"].mean() == pytest.approx(9.81, rel=0.01)


def test_a_small_bob_on_a_long_arm_swings_back_to_its_height():
    scene = tsim.Scene()
    scene.add_ball_joint(scene.add_sphere(0.03, (2, 0, 0)), (0, 0, 0))
    sim = scene.build()
    sim.step(1200)
    path = track(sim, lambda: sim.bodies.position[0, 0], 200)
    assert path[:, 2].max() == pytest.approx(0, abs=0.01)
    assert np.linalg.norm(path, axis=1) == pytest.approx(2, abs=0.002)


def test_a_motor_stalls_at_its_torque():
    """A level arm of 2 kg at 0.5 m needs 9.81 N m."""
    scene = tsim.Scene()
    scene.add_hinge(scene.add_box((0.1,) * 3, (0.5, 0, 0), mass=2), (0, 0, 0), (0, -1, 0))
    sim, torques = scene.build(worlds=3), np.array([0.98, 1.02, 2]) * 9.81
    sim.joints.drive(speed=0.5, max_force=torques)
    sim.step(6)
    inertia = 2 * (0.5**2 + 0.1**2 / 6)
    sinks, rises, turns = sim.joints.velocity[:, 0]
    assert 9.81 + inertia * np.array([sinks, rises]) / sim.time == pytest.approx(torques[:2], rel=0.002)
    assert sinks < 0 < rises and turns == pytest.approx(0.5, rel=0.001)


def test_a_hinge_counts_its_turns_and_a_slow_motor_never_sleeps():
    scene = tsim.Scene()
    scene.add_hinge(scene.add_box((1, 1, 0.1), (0, 0, 0)), (0, 0, 0), (0, 0, -3))
    sim, speeds = scene.build(worlds=3), np.array([40, -3, 0.005])
    sim.joints.drive(speed=speeds)
    sim.step(600)
    assert sim.joints.position[:, 0] == pytest.approx(10 * speeds, rel=1e-3)
    assert sim.bodies.angular_velocity[:, 0, 2] == pytest.approx(-speeds, rel=1e-3)
    sim.joints.drive(speed=0)
    sim.step(60)
    assert sim.bodies.asleep.all()
    sim.joints.drive(speed=1)
    sim.step(2)
    assert sim.joints.velocity == pytest.approx(1, rel=1e-3)


def test_a_slider_runs_down_its_slope_to_its_limit():
    scene = tsim.Scene()
    scene.add_slider(
        scene.add_box((1, 1, 1), (0, 0, 0), angular_velocity=(3, 2, 1)), (3, 0, -4), limits=(-1, 6)
    )
    sim = scene.build()
    sim.step(60)
    assert (sim.joints.position[0, 0], sim.joints.velocity[0, 0]) == pytest.approx((3.924, 7.848), rel=0.01)
    assert sim.joints.force[0, 0] == pytest.approx(0.6 * 9.81, rel=0.01)
    sim.step(60)
    assert sim.bodies.position[0, 0] == pytest.approx([3.6, 0, -4.8], abs=1e-3)
    assert sim.bodies.orientation[0, 0] == pytest.approx([0, 0, 0, 1], abs=1e-4)


@pytest.mark.parametrize("kind", ["hinge", "ball", "slider"])
def test_a_limit_holds_under_a_blow(kind):
    scene = tsim.Scene(gravity=(0, 0, 0))
    door = scene.add_box((1, 0.05, 2), (0.5, 0, 0), mass=10)
    if kind == "hinge":
        scene.add_hinge(door, (0, 0, 0), (0, 0, 1), limits=(-0.1, 0.5))
    elif kind == "ball":
        scene.add_ball_joint(door, (0, 0, 0), limits=0.5)
    else:
        scene.add_slider(door, (0, 1, 0), limits=(-0.1, 0.5))
    sim = scene.build(worlds=3)
    sim.bodies.push(impulse=np.outer([20, 100, 400], (0, 1, 0)))
    assert track(sim, lambda: sim.joints.position, 40).max(axis=0) == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("link", [0.1, 1])
@pytest.mark.parametrize("lean", [0, 0.8])
def test_a_chain_of_twenty_carries_a_hundred_links_weight(link, lean):
    scene, turn = tsim.Scene(), Rotation.from_rotvec((0, lean, 0))
    down = turn.apply((0, 0, -link))
    for place in range(21):
        size, mass = ((0.2, 0.2, 1), 1) if place < 20 else ((1, 1, 1), 100)
        body = scene.add_box(
            np.multiply(size, link), down * (place + 0.5), mass=mass, orientation=turn.as_quat()
        )
        scene.add_ball_joint(body, down * place, to=body - 1 if place else None)
    sim = scene.build()

    def length():
        tops = sim.bodies.position[0] + Rotation.from_quat(sim.bodies.orientation[0]).apply((0, 0, link / 2))
        return np.linalg.norm(np.diff(tops, axis=0, prepend=[(0, 0, 0)]), axis=1).sum()

    assert track(sim, length, 300).max() < 1.01 * 20 * link
    if not lean:
        assert sim.joints.force[0, [0, -1]] == pytest.approx([120 * 9.81, 100 * 9.81], rel=0.01)


def test_welded_bodies_fly_as_one_and_keep_their_momentum():
    scene = tsim.Scene(gravity=(0, 0, 0))
    one, two = scene.add_box((1, 1, 1), [(0, 0, 0), (0.8, 0.5, 0)], mass=[1, 30])  # They overlap.
    scene.add_weld(two, to=one)
    sim = scene.build()
    sim.bodies.push(impulse=(0, 31, 10), where=[[True, False]])
    sim.step(300)
    position, turns = sim.bodies.position[0], Rotation.from_quat(sim.bodies.orientation[0])
    assert turns[0].inv().apply(position[1] - position[0]) == pytest.approx([0.8, 0.5, 0], abs=1e-3)
    assert (turns[0].inv() * turns[1]).magnitude() < 1e-3
    assert [1, 30] @ sim.bodies.velocity[0] == pytest.approx([0, 31, 10], abs=0.01)


def test_a_joint_breaks_at_its_force_takes_no_more_and_is_mended_by_a_reset():
    scene = tsim.Scene()
    shelf, weight = scene.add_box((1, 1, 1), [(0, 0, 0), (0, 0, 1.5)], mass=[math.inf, 10])
    scene.add_weld(weight, to=shelf, breaking_force=100)
    sim = scene.build(worlds=3)
    sim.bodies.set(mass=[[math.inf, 10], [math.inf, 10.4], [math.inf, 1]])
    sim.bodies.push(impulse=[[(0, 0, 0)], [(0, 0, 0)], [(20, 0, 0)]])
    sim.step(60)
    assert sim.joints.broken[:, 0].tolist() == [False, True, True]
    assert sim.joints.force[:, 0] == pytest.approx([98.1, 0, 0], rel=1e-3)
    assert sim.bodies.position[:2, 1, 2] == pytest.approx([1.5, 1], abs=0.002), "once broken, the two collide"
    assert sim.bodies.velocity[2, 1, 0] == pytest.approx(20 - 100 / 60 / sim.substeps, abs=0.05)
    sim.reset()
    assert not sim.joints.broken.any()


def test_joined_bodies_sleep_and_wake_together_and_one_that_is_switched_off_lets_go():
    scene = tsim.Scene()
    upper, lower = scene.add_box((0.2, 0.2, 1), [(0, 0, -0.5), (0, 0, -1.5)])
    scene.add_ball_joint(upper, (0, 0, 0))
    scene.add_ball_joint(lower, (0, 0, -1), to=upper)
    sim = scene.build(worlds=2)
    sim.step(60)
    assert sim.bodies.asleep.all()
    sim.bodies.push(impulse=(1, 0, 0), where=[[False, True], [False, False]])
    sim.bodies.set(active=False, where=[[False, False], [True, False]])
    sim.step(60)
    assert not sim.bodies.asleep.any()
    assert sim.bodies.velocity[1, 1, 2] == pytest.approx(-9.81, rel=1e-3)


def test_a_car_tows_a_trailer_whose_wheels_roll():
    sim = build(load_scene("trailer"))
    sim.cars.drive(speed=8)
    sim.step(480)
    assert sim.cars.position[0, 0, 0] - sim.bodies.position[0, 0, 0] == pytest.approx(4.3, abs=0.25)
    assert sim.joints.velocity[0, 1:] * 0.3 == pytest.approx([8, 8], rel=0.02)
    assert sim.bodies.position[0, 3:, 2].min() > 0.7


def test_a_car_drives_over_the_bridge():
    sim = build(load_scene("bridge"))
    sim.cars.drive(speed=9)
    path = track(sim, lambda: sim.cars.position[0, 0], 330)
    sag = 2.5 - path[np.abs(path[:, 0]) < 2, 2].min()
    assert path[-1, 0] > 15 and 0 < 2 * (sag / 11.2) ** 2 < 0.01, "that is the stretch of a V"


def test_equal_worlds_give_equal_bits_in_any_slot_and_on_any_threads():
    alone, many = jointed.run("auto", frames=60), jointed.run("auto", 37, frames=60)
    assert (many == alone).all() and alone[0, -5]
    for worlds, links in ((37, 4), (1, 600)):
        runs = [
            elsewhere({"TSIM_THREADS": threads}, jointed.run, "cpu", worlds, links, 20, 4) for threads in "12"
        ]
        np.testing.assert_array_equal(*runs)


@pytest.mark.parametrize("links", [4, 30])
def test_software_vulkan_agrees_with_the_cpu(vulkan, links):
    arguments = 1, links, 12, 4
    there = elsewhere({}, jointed.run, "vulkan", *arguments)
    np.testing.assert_allclose(there, jointed.run("auto", *arguments), atol=0.01)


def test_a_snapshot_and_its_file_keep_motors_turns_and_breaks(tmp_path):
    sim = jointed.contraption().build(worlds=2)
    sim.joints.drive(speed=9, max_force=40)
    sim.step(50)
    kept = sim.snapshot([1])
    kept.save(tmp_path / "joints.npz")
    sim.step(30)
    for snapshot in (kept, tsim.Snapshot.load(tmp_path / "joints.npz")):
        other = jointed.contraption().build()
        other.restore(snapshot)
        other.step(30)
        np.testing.assert_array_equal(jointed.state(other)[0], jointed.state(sim)[1])
    unlike = jointed.contraption()
    unlike.add_weld(0)
    with pytest.raises(tsim.InputError, match="its joints differ"):
        unlike.build().restore(snapshot)


@pytest.mark.parametrize(
    ("call", "arguments", "words"),
    [
        ("hinge", {"to": 0}, "joined to itself"),
        ("hinge", {"axis": (0, 0, 0)}, "no direction"),
        ("hinge", {"limits": (1, -1)}, "wrong way round"),
        ("slider", {"limits": (1, 2)}, "must include 0"),
        ("slider", {"limits": 1}, "two numbers"),
        ("hinge", {"to": 1, "car": 0}, "not both"),
        ("hinge", {"car": 0}, "has none yet"),
        ("hinge", {"to": 2}, "to must be"),
        ("hinge", {"anchor": (0, math.nan, 0)}, "anchor"),
        ("ball_joint", {"limits": (0, 1)}, "one angle"),
        ("weld", {"body": 1}, "is fixed"),
        ("weld", {"breaking_force": 0}, "above 0"),
    ],
)
def test_a_joint_that_makes_no_sense_is_refused(call, arguments, words):
    scene = tsim.Scene()
    scene.add_box((1, 1, 1), [(0, 0, 0), (5, 0, 0)], mass=[1, math.inf])
    usual = {"body": 0}
    usual |= {"anchor": (0, 0, 0)} if call in ("hinge", "ball_joint") else {}
    usual |= {"axis": (1, 0, 0)} if call in ("hinge", "slider") else {}
    with pytest.raises(tsim.InputError, match=words):
        getattr(scene, f"add_{call}")(**usual | arguments)
    assert not scene._joints


def test_only_hinges_and_sliders_have_motors():
    sim = jointed.contraption().build()
    with pytest.raises(tsim.InputError, match="joint 0 is a ball joint"):
        sim.joints.drive(speed=1, where=np.ones((1, 7), bool))
