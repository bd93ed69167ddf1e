"""`python tests/samples.py FOLDER` writes one of each file that tsim stores, for tests/promises/written."""

import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from scene_files import build, load_scene

import tsim
from tsim.game.dash import Dash
from tsim.game.event import Event, Rules
from tsim.game.records import Records
from tsim.game.replay import Replay
from tsim.game.replay_frames import Recorder
from tsim.game.settings import load_settings, save_settings
from tsim.io.presets import CONFIGS
from tsim.lab import stress
from tsim.lab.journal import Journal
from tsim.lab.trials import RESULT
from tsim.render.meshes.mesh import box, solid
from tsim.render.pose_reader import PoseReader
from tsim.render.poses import Cast
from tsim.ui.tuner.draft import Draft

TYPED = Path(__file__).parent / "promises" / "typed"


def write(folder):
    folder.mkdir(parents=True)
    os.environ["TSIM_HOME"] = str(folder / "home")
    setup, stage = tsim.CarSetup.load("rally_awd"), tsim.Stage.load(TYPED / "road.toml")
    setup.save(folder / "setup.toml")
    tsim.CarSetup.load("classic").save(folder / "classic.toml")
    (folder / "stage.toml").write_text(stage._to_text(), encoding="utf-8")

    sim = build(load_scene(TYPED / "scene.toml"), worlds=2, device="cpu")
    sim.cars.drive(speed=8, steer=[[0.1], [-0.2]], gear=2)
    cast = Cast.of(sim.scene)
    cast = replace(cast, cars=(replace(cast.cars[0], model=solid(box((0, 0, 0), (1, 1, 1)), (1, 0, 0))),))
    recorder = Recorder(cast)
    for moment in range(4):  # By hand, so that the samples owe nothing to the physics.
        cars = sim.cars
        dash = Dash(cars.speed[0], cars.gear[0], [0.5], cars.progress[0], [np.nan], [moment / 6], [1])
        recorder.add(PoseReader(sim)(moment / 6), dash)
        cars.place(progress=[moment + 1, moment + 2], offset=1, speed=6)
        sim.bodies.set(position=sim.bodies.position + 0.1, velocity=(1, 2, 3), active=np.arange(7)[None] != 2)
        sim.particles.set(position=sim.particles.position + 0.1, velocity=(3, 2, 1))
    sim.cars.push(force=(100, 0, 0))
    sim.particles._break(np.arange(sim.particles.broken.size).reshape(2, -1) % 16 == 3)
    sim._world_frames[:] = 40
    sim.snapshot().save(folder / "snapshot.npz")
    replay = Replay(stage._to_text(), 2, ("Player 1",), cast, recorder.frames())
    replay.save(folder / "race.replay")

    shutil.copy(CONFIGS / "scenes" / "trailer.toml", folder / "jointed.toml")
    towing = build(load_scene(folder / "jointed.toml"), device="cpu")
    towing.step(30)
    towing.snapshot().save(folder / "jointed.npz")

    fleet = stress.build(stage, [setup], 2, 1, stress.Drivers.RANDOM, 0, "cpu")
    fleet.cars.tune({"brakes.bias": 0.25})
    fleet.cars.place(progress=[[50, 80]], speed=10)
    stress.save_failure(fleet, SimpleNamespace(world=0, snapshot=fleet.snapshot()), folder / "failure.npz")

    save_settings(load_settings([]).replace({"player1.keys.throttle": "t", "race.laps": 3}), [])
    Records(stage, 2, []).offer("rally_awd", 30.5, [10.0, 20.0], replay.of_one_car(0))
    rally = Event(Rules(stages=4, cars=("rally_awd",), players=1, opponents=1, damage=True), [])
    outcome = np.array([100.5, np.nan]), np.array([[0.5, 0, 0, 0.25], [0, 0, 0, 0]])
    rally.conclude(SimpleNamespace(outcome=lambda: outcome, recoveries=[2, 0]))
    rally.tune(0, {"brakes.bias": 0.25})
    rally.keep()
    draft = Draft("rally_awd")
    draft.change({"brakes.bias": 0.25})
    draft.keep_safe()
    kept = draft._safe_place  # It names the preset's file by a path that is this machine's.
    kept.write_text(kept.read_text("utf-8").replace(str(draft.path), draft.path.name), "utf-8")
    (folder / "home" / ".lock").unlink(missing_ok=True)
    results = np.array([(61.5, 1, 0, 40, 0.5), (np.nan, 0.25, 2, 30, 1.5)], RESULT)
    Journal(folder / "journal.partial").add("job", np.array([2, 0]), results)


if __name__ == "__main__":
    write(Path(sys.argv[1]))
