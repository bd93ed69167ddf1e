"""What the sound of eight cars costs in each frame: in the game, and in the process that plays it."""

import pickle
import time
from typing import Any

import numpy as np

import tsim
from tsim.constants import FRAME_RATE
from tsim.game.hearing import Hearing
from tsim.game.plan import Plan
from tsim.game.race import Race
from tsim.sound.soundscape import Ear, Volumes
from tsim.sound.synthesiser import Synthesiser


def measure(device: str, quick: bool) -> list[dict[str, Any]]:
    stage, rows = tsim.Stage.load("forest"), []
    race = Race(Plan(stage, (tsim.CarSetup.load("rally_awd"),), 0, 8, device=device), recorded=False)
    for listeners in (1, 4):
        hearing, synthesiser, volumes, times = Hearing(stage, 1), Synthesiser(), Volumes(), []
        ears = [Ear(np.array([0, -1.0, 0]), car) for car in range(listeners)]
        race.restart()
        race.frame = 0
        for _ in range(FRAME_RATE * (2 if quick else 30)):
            clock = [time.perf_counter()]
            race.step()
            poses = race.poses()
            clock.append(time.perf_counter())
            sent = pickle.dumps(hearing.score(race.cast, poses, race.dash, ears, volumes, listeners))
            clock.append(time.perf_counter())
            synthesiser.play(pickle.loads(sent))
            synthesiser.render()
            times.append(np.diff([*clock, time.perf_counter()]))
        physics, game, synthesis = 1e3 * np.median(times, axis=0)
        row = {"in_the_game_ms": game, "synthesis_ms": synthesis, "sound_ms": game + synthesis}
        rows.append({"listeners": listeners} | row | {"physics_ms": physics})
    return rows
