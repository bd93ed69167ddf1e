"""Poses made by hand, for tests of what only looks at them."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

import tsim
from tsim.game.dash import Dash
from tsim.game.replay import Replay
from tsim.game.replay_frames import Recorder
from tsim.render.meshes.car_shape import CarShape
from tsim.render.poses import CarLook, Cast, Poses

RED, BLUE = (1.0, 0.0, 0.0), (0.0, 0.0, 1.0)


@cache
def short_stage(biome="forest"):
    return tsim.Stage.generate(3, length=600, biome=biome)


def cast_of(*colours):
    return Cast(tuple(CarLook(CarShape(), colour) for colour in colours))


def standing(places, heading=0.0, time=0.0, **changes):
    """Cars on their wheels, with these points of the ground under their centres of mass."""
    places = np.reshape(places, (-1, 3))
    count, turn = len(places), Rotation.from_euler("z", heading)
    poses = Poses(
        time,
        places + np.array([0, 0, CarShape().com_height]),
        np.tile(turn.as_quat(), (count, 1)),
        np.zeros((count, 3)),
        np.tile(turn.apply(CarShape().hubs), (count, 1, 1)),
        np.tile(turn.as_quat(), (count, 4, 1)),
        np.zeros((count, 4)),
        np.zeros((count, 4), int),
        np.zeros(count, bool),
        np.zeros((count, 4)),
        np.full(count, 3000.0),
        np.ones(count),
        np.zeros((count, 4)),
        np.zeros((0, 3)),
        np.zeros((0, 4)),
        np.zeros(0, bool),
    )
    return replace(poses, **changes)


def steady_run(speed=20.0, seconds=2.0, cast=None):
    """A replay of two cars that go along the short stage, the second 8 m behind."""
    stage, cast = short_stage(), cast or cast_of(RED, BLUE)
    recorder, two = Recorder(cast), np.ones(2)
    for time in np.arange(round(seconds * 30) + 1) / 30:
        progress = speed * time - np.array([0, 8])
        road = stage.road(progress)
        dash = Dash(speed * two, 3 * two, 0.5 * two, progress, np.nan * two, time * two, [1, 2])
        recorder.add(standing(road.position, road.heading[0], time), dash)
    return Replay(stage._to_text(), 1, ("First", "Second"), cast, recorder.frames())


def straight_road(folder, metres=90):
    """A wide, level road that a held throttle finishes."""
    path = folder / "straight.csv"
    path.write_text("x,y,width\n" + "".join(f"{x},0,14\n" for x in range(0, metres + 1, 5)))
    return path
