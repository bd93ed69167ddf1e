"""Each argument of each public call, in turn, gets odd values. The others keep good ones."""

import inspect
from contextlib import AbstractContextManager
from functools import cache
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from damage import Trials, odd_values, some
from rigs import TIR, short_log

import tsim
import tsim.gym
from tsim.gym.environments import RallyEnv, RallyVectorEnv, Shared
from tsim.gym.options import NAMES
from tsim.gym.racing import RaceEnv
from tsim.io.sealing import Sealed
from tsim.scene.description import _OPTIONS
from tsim.vehicle.tyres import tir

CAR, PLANE = tsim.CarSetup.load("rally_awd"), tsim.Stage.plane()
TETRAHEDRON = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)]
UP, BESIDE, ALL = (0, 0, 1), (1, 3, 0.4), {"where": True}
MOTION = {"position": BESIDE, "orientation": (0, 0, 0, 1), "velocity": UP, "angular_velocity": UP}
BODY = MOTION | {"mass": 2.0, "material": tsim.Material(), "active": True, "colour": (1, 0, 0), "group": 1}
JOINT = {"body": 0, "to": None, "car": 0, "breaking_force": 1e4}
LOOSE = {"mass": 1.0, "radius": 0.0, "drag": 0.1, "colour": "red"}
FABRIC = LOOSE | {"compliance": 0.0, "breaking_strain": 2.0}
PUSH = {"force": UP, "torque": UP, "impulse": UP, "point": BESIDE} | ALL
WIND = {"velocity": UP, "gusts": 1.0}
MEMBER = {"world": 1, "car": 0, "body": 0, "particle": 0}
ENVIRONMENT = {"stage": PLANE, "car": CAR, "laps": 1, "frame_skip": 1, "random_start": True, "rays": 2}
ENVIRONMENT |= {"random_setup": {"brakes.bias": (0.4, 0.7)}, "tensors": False, "device": "auto"}
ENVIRONMENT |= {"render_mode": None, "size": (64, 48)}
SENSORS = {"rays": 2, "field_deg": 90, "road_edges": True, "opponents": 1}
ENVIRONMENT |= SENSORS | {"start_speed": (0, 5), "start_offset": 1, "friction": (0.8, 1), "damage": False}
ENVIRONMENT |= {"action_delay": 1, "action_noise": (0, 0.1, 0), "observation_noise": 0.1}
ENVIRONMENT |= {"reward": None, "termination": None}
RACE = {"cars": 2, "worlds": 2, "computers": 1, "skill": 0.5, "place_reward": 1, "max_episode_steps": 2}
RESET = {"seed": 1, "options": None}


@cache
def road():
    return tsim.Stage.generate(3, length=400)


def scene(stage=PLANE, **options):
    made = tsim.Scene(stage, **options)
    made.add_car(CAR)
    made.add_box((1, 1, 1), (2, 3, 0.5))
    made.add_sticks(made.add_particles([(1, 2, 0.1), (1, 3, 0.1), (1, 4, 0.1)], drag=0.1)[:2])
    return made


def simulation():
    return scene(road()).build(worlds=2)


def tyre():
    return tsim.Tyre._of(tir.read(TIR, "my.tir") | {"peak_slip": 0.1, "peak_angle": 0.1}, "my")


def hinged():
    made = scene()
    made.add_hinge(0, BESIDE, UP)
    return made.build(worlds=2)


def recording():
    sim = simulation()
    with sim.record(["speed", "bodies.position", "particles.position"]) as log:
        sim.step(2)
    return log


def begun(environment):
    environment.reset(seed=0)
    return environment


SUBJECTS = {
    "tsim": lambda: tsim,
    "gym": lambda: SimpleNamespace(
        RallyEnv=RallyEnv, RallyVectorEnv=RallyVectorEnv, RaceEnv=RaceEnv, observe=tsim.gym.observe
    ),
    "Stage": road,
    "CarSetup": lambda: CAR,
    "Tyre": tyre,
    "Log": short_log,
    "Scene": scene,
    "Simulation": simulation,
    "cars": lambda: simulation().cars,
    "bodies": lambda: simulation().bodies,
    "joints": lambda: hinged().joints,
    "particles": lambda: simulation().particles,
    "Snapshot": lambda: simulation().snapshot(),
    "Recording": recording,
    "Viewer": lambda: tsim.Viewer(simulation(), size=(64, 48), show=False),
    "RallyEnv": lambda: begun(RallyEnv(stage=PLANE)),
    "RallyVectorEnv": lambda: begun(RallyVectorEnv(2, stage=PLANE)),
}
# fmt: off
CALLS = [
    ("tsim.Material", {"restitution": 0.5, "static_friction": 0.5, "dynamic_friction": 0.4}),
    ("tsim.Scene", {"stage": PLANE, "laps": 1, "props": False, "gravity": UP, "friction_rule": "min",
                    "damage": False}),
    ("tsim.record_replay", {"sim": simulation, "path": "run.replay", "world": 1}),
    ("tsim.Viewer", {"sim": simulation, "world": 1, "camera": [BESIDE, UP], "size": (64, 48), "show": False}),
    ("Stage.load", {"name_or_path": "road.csv", "route": 0, "scale": 1.0, "min_radius": 9, "roughness": "B"}),
    ("Stage.generate", {"seed": 1, "length": 300, "biome": "snow", "closed": False, "roughness": "B"}),
    ("Stage.plane", {"surface": "ice", "slope_deg": 5, "friction": 1.0, "material": tsim.Material(),
                     "roughness": "B", "profile": [(0, 0, 0), (1, 0.1, 0)]}),
    ("Stage.height", {"x": (1, 2), "y": 3}),
    ("Stage.road", {"progress": (1, 2)}),
    ("Tyre.load", {"path": "my.tir"}),
    ("Tyre.forces", {"load": 3000, "slip_ratio": (0, 0.1), "slip_angle": 0.1, "camber": 0}),
    ("Log.load", {"path": "log.csv", "channels": {"speed": "v"}}),
    ("Log.__getitem__", {"channel": "speed"}),
    ("CarSetup.load", {"name_or_path": "classic"}),
    ("CarSetup.save", {"path": "car.toml"}),
    ("CarSetup.replace", {"changes": {"chassis.mass": 1200, "gearbox.gears": 5, "body.model": ""}}),
    ("CarSetup.__getitem__", {"key": "chassis.mass"}),
    ("Scene.add_car", {"setup": CAR, "position": (0, 3), "heading": 1, "speed": 5, "driver": "auto",
                       "skill": 0.5, "colour": "red", "group": 1}),
    ("Scene.add_hinge", JOINT | {"anchor": BESIDE, "axis": UP, "limits": (-1, 1)}),
    ("Scene.add_ball_joint", JOINT | {"anchor": BESIDE, "limits": 1}),
    ("Scene.add_slider", JOINT | {"axis": UP, "limits": (-1, 1)}),
    ("Scene.add_weld", JOINT | {"car": None}),
    ("Scene.add_box", {"size": (1, 1, 1)} | BODY),
    ("Scene.add_sphere", {"radius": 0.5} | BODY),
    ("Scene.add_capsule", {"radius": 0.5, "length": 1} | BODY),
    ("Scene.add_hull", {"points": TETRAHEDRON} | BODY),
    ("Scene.add_particles", {"positions": [UP, BESIDE], "velocities": UP, "friction": 0.5} | LOOSE),
    ("Scene.add_particles", {"positions": UP, "previous_positions": UP}),
    ("Scene.add_sticks", {"pairs": [(1, 2)], "length": 1, "compliance": 0, "breaking_strain": 1,
                          "colour": None}),
    ("Scene.add_sticks", {"pairs": (1, 2), "min_length": 0.5, "max_length": 2}),
    ("Scene.add_rope", {"start": UP, "end": BESIDE, "segments": 3, "length": 5, "pinned": (0,)} | FABRIC),
    ("Scene.add_cloth", {"corner": BESIDE, "u": (1, 0, 0), "v": UP, "shape": (3, 3), "pinned": [(0, 0)],
                         "bending": 1} | FABRIC),
    ("Scene.add_soft_box", {"size": (1, 1, 1), "position": BESIDE, "shape": (2, 2, 2),
                            "velocity": UP} | FABRIC),
    ("Scene.add_ragdoll", {"position": BESIDE, "height": 2, "mass": 70, "heading": 1, "velocity": UP,
                           "colour": None}),
    ("Scene.add_grains", {"count": 5, "position": BESIDE, "radius": 0.1, "mass": 1, "friction": 1,
                          "colour": None}),
    ("Scene.attach", {"particles": (0, 1), "body": 0, "point": UP}),
    ("Scene.attach", {"particles": 0, "car": 0}),
    ("Scene.set_particle_bounds", {"low": (-5, -5, 0), "high": (5, 5)}),
    ("Scene.set_wind", WIND),
    ("Scene.build", {"worlds": 2, "device": "auto", "substeps": 4, "particle_substeps": 8, "seed": (1, 2),
                     "sleep": True}),
    ("Simulation.step", {"frames": 2}),
    ("Simulation.gravity", {"value": UP}),
    ("Simulation.reset", {"worlds": (0, 1), "seed": (1, 2)}),
    ("Simulation.snapshot", {"worlds": (True, False)}),
    ("Simulation.restore", {"snapshot": SUBJECTS["Snapshot"], "worlds": (1, 0)}),
    ("Simulation.raycast", {"origins": [BESIDE], "directions": [(1, 0, -0.1)], "max_distance": np.inf}),
    ("Simulation.record", {"channels": ["speed"]}),
    ("cars.drive", {"throttle": (1, 0), "brake": 0, "steer": 1, "handbrake": 0, "gear": 1, "driver": "manual",
                    "where": (True, False)}),
    ("cars.drive", {"speed": 10}),
    ("cars.tune", {"changes": {"chassis.mass": 1200, "gearbox.gears": 5, "chassis.yaw_inertia": 0}} | ALL),
    ("cars.parameter", {"key": "brakes.bias"}),
    ("cars.place", {"progress": 50, "offset": 1, "heading": 1, "speed": 10, "sideslip": 0.1,
                    "yaw_rate": 1} | ALL),
    ("cars.place", {"position": (5, 5)}),
    ("cars.repair", {"damage": 0} | ALL),
    ("cars.push", PUSH),
    ("bodies.set", MOTION | {"active": True} | ALL),
    ("bodies.set", {"mass": 2, "restitution": 0.5, "static_friction": 1, "dynamic_friction": 1}),
    ("joints.drive", {"speed": 1, "max_force": 10} | ALL),
    ("bodies.push", PUSH),
    ("particles.set", {"position": BESIDE, "velocity": UP, "pinned": False} | ALL),
    ("particles.set_wind", WIND),
    ("Snapshot.save", {"path": "state.npz"}),
    ("Snapshot.load", {"path": "state.npz"}),
    ("Recording.__getitem__", {"name": "speed"}),
    ("Recording.columns", MEMBER),
    ("Recording.to_csv", {"path": "log.csv"} | MEMBER),
    ("Viewer.controls", {"player": 0}),
    ("gym.RallyEnv", ENVIRONMENT),
    ("gym.RallyVectorEnv", {"num_envs": 2, "max_episode_steps": 2, "autoreset_mode": "SameStep"}
                           | ENVIRONMENT),
    ("gym.RaceEnv", RACE | {name: good for name, good in ENVIRONMENT.items() if name != "tensors"}),
    ("gym.observe", {"sim": simulation} | SENSORS),
    ("RallyEnv.reset", RESET),
    ("RallyEnv.step", {"action": (1, 0, 0)}),
    ("RallyVectorEnv.reset", RESET | {"seed": (1, 2)}),
    ("RallyVectorEnv.step", {"actions": [(1, 0, 0)] * 2}),
]
# fmt: on
NEEDY = ("show", "tensors")
"""True is a good value for these, but takes a display or PyTorch."""


def parameters(function):
    listed = inspect.signature(function).parameters.values()
    names = {each.name for each in listed if each.kind is not each.VAR_KEYWORD} - {"self"}
    if any(each.kind is each.VAR_KEYWORD for each in listed):
        names |= set(NAMES if inspect.isclass(function) else _OPTIONS)
    return names - {"tensors"} if function is RaceEnv else names


def public_calls():
    """Each with the names of its parameters. What Gymnasium's base classes bring is not ours."""
    made_elsewhere = ("Simulation", "Snapshot")
    for owner, make in SUBJECTS.items():
        subject = make()
        for name in tsim.__all__ if subject is tsim else dir(subject):
            if (name.startswith("_") and name != "__getitem__") or name in (*made_elsewhere, "close_extras"):
                continue
            found = getattr(type(subject), name, None)
            found = found.fset if isinstance(found, property) else getattr(subject, name)
            ours = (inspect.isroutine(found) or inspect.isclass(found)) and "tsim" in str(found.__module__)
            if ours and not (inspect.isclass(found) and issubclass(found, Exception)) and parameters(found):
                yield f"{owner}.{name}", parameters(found)


def test_every_argument_of_every_public_call_has_a_case():
    covered = {call: set() for call, _ in CALLS}
    for call, good in CALLS:
        covered[call] |= set(good)
    assert covered == dict(public_calls())
    classes = {name for name in tsim.__all__ if inspect.isclass(getattr(tsim, name))}
    assert {name for name in classes if not name.endswith("Error")} - set(SUBJECTS) == {"Material"}


def state_of(subject):
    """All that a refused call must leave alone."""
    if isinstance(subject, tsim.Scene):
        return {
            name: len(part) if isinstance(part, list) else id(part) for name, part in vars(subject).items()
        }
    if not isinstance(sim := getattr(subject, "sim", subject), tsim.Simulation):
        return None
    snapshot = sim.snapshot()
    arrays = [table.blocks() for table in (*snapshot._content.tables.values(), sim._model.fleet.parameters)]
    arrays += [snapshot._content.clocks.seeds, sim.world_time, sim.gravity, *sim.cars._tuning.values.values()]
    return [array.tobytes() for array in arrays]


def go_on_with(thing):
    """What was accepted must run."""
    if isinstance(thing, tsim.Material):
        thing = tsim.Stage.plane(material=thing)
    if isinstance(thing, tsim.Stage):
        thing = scene(thing)
    if isinstance(thing, tsim.Scene):
        thing = thing.build()
    if isinstance(thing, tsim.Simulation):
        thing.step(4)
        thing.contacts()
    if isinstance(thing, AbstractContextManager) and not isinstance(thing, Sealed | Shared):
        with thing:
            pass
    if isinstance(thing, RaceEnv):
        thing.reset()
        thing.step({agent: thing.action_space(agent).sample() for agent in thing.agents})
    if isinstance(thing, gymnasium.Env | gymnasium.vector.VectorEnv):
        thing.reset()
        for _ in range(3):
            assert np.isfinite(thing.step(thing.action_space.sample())[0]).all()


@pytest.mark.parametrize(("call", "good"), CALLS, ids=[call for call, _ in CALLS])
def test_an_odd_argument_gives_a_result_or_changes_nothing(call, good, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "log.csv").write_text("time,v\n0,1\n1,2\n")
    (tmp_path / "my.tir").write_text(TIR)
    (tmp_path / "road.csv").write_text("x,y\n0,0\n40,0\n80,5\n")
    owner, name = call.split(".")
    part = owner in ("cars", "bodies", "joints", "particles")
    make = hinged if owner == "joints" else simulation if part else SUBJECTS[owner]
    good = {key: value() if inspect.isfunction(value) else value for key, value in good.items()}
    if call == "Snapshot.load":
        make().save(good["path"])

    def apply(subject, arguments):
        target = getattr(subject, owner) if part else subject
        if isinstance(getattr(type(target), name, None), property):
            return setattr(target, name, arguments["value"])
        result = getattr(target, name)(**arguments)
        return scene(**arguments) if call == "tsim.Scene" else result

    subject, trials = make(), Trials()
    apply(make(), good)
    cases = [(key, odd) for key in good for odd in odd_values(good[key])]
    for key, odd in some(cases, 12):
        if key in NEEDY and odd is True:
            continue
        before = state_of(subject)
        with trials.of((key, odd)):
            go_on_with(apply(subject, good | {key: odd}))
            go_on_with(subject if before else None)
        if trials.refused and state_of(subject) != before:
            trials.faults.append(f"{key} = {odd!a:.100} was refused too late")
        if before and state_of(subject) != before:
            subject = make()
    trials.check()


@pytest.mark.parametrize("seed", some(range(1000), 3))
def test_extremes_that_are_each_accepted_also_step_together(seed):
    """The first world may well blow up. The second, which is left alone, must not notice."""
    random, made = np.random.default_rng(seed), scene(road())

    def either(*magnitudes, size=()):
        return random.choice(magnitudes, size) * random.choice([-1, 1], size)

    for _ in range(random.choice([2, 28])):  # Either way of searching for pairs.
        size, mass = abs(either(1e-4, 1, 1, 30, 1e5, size=3)), abs(either(1e-12, 1, 1e12))
        add = random.choice(
            [made.add_box, lambda size, *more, **own: made.add_capsule(*size[:2], *more, **own)]
        )
        add(size, (0, 0, 0), mass=mass, active=False)
    sim, calm = made.build(worlds=2), made.build()
    first, each = [[True], [False]], (len(sim.bodies), 3)
    for _ in range(3):
        motion = {name: either(0, 3, 1e4, size=(1, *each)) for name in ("velocity", "angular_velocity")}
        sim.bodies.set(position=either(0, 5, 5, 1e7, size=(1, *each)), **motion, active=True, where=first)
        sim.cars.place(position=either(0, 50, 1e7, size=2), speed=either(0, 210), where=first)
        sim.particles.set(velocity=either(0, 1e4, size=3), where=first)
        for view in (sim.cars, sim.bodies):
            view.push(
                **{random.choice(["force", "torque", "impulse"]): either(0, 1e6, 1e15, size=3)}, where=first
            )
        sim.step(5)
        sim.raycast(either(0, 1e7, size=(4, 3)), either(1e-30, 1, size=(4, 3)))
    sim.reset(0)
    sim.step(5)
    calm.step(20)
    assert sim.finite.all()
    assert np.array_equal(sim.cars.position[1], calm.cars.position[0])
