"""`tsim.record_replay`: any run of a script as a replay."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from tsim.constants import FRAME
from tsim.errors import InputError
from tsim.game.dash import Dash, places
from tsim.game.replay import Replay
from tsim.game.replay_frames import RECORD_EVERY, Recorder
from tsim.io.arguments import whole_number
from tsim.io.files import PathLike, try_folder
from tsim.render.pose_reader import PoseReader
from tsim.render.poses import Cast
from tsim.simulation.simulation import Simulation


class _Taker:
    def __init__(self, sim: Simulation, world: int) -> None:
        self.cast, self._sim, self._world, self._frame = Cast.of(sim.scene), sim, world, -1
        self.recorder, self._read_poses = Recorder(self.cast), PoseReader(sim, world)
        self._limits = np.array([look.engine.limit_rpm for look in self.cast.cars])
        self._take()

    def _take(self) -> None:
        self._frame += 1
        if self._frame % RECORD_EVERY == 0:
            cars, world, poses = self._sim.cars, self._world, self._read_poses(self._frame * FRAME)
            progress, finish, clock = (
                cars.progress[world],
                cars.finish_time[world],
                self._sim.world_time[world],
            )
            gauges = poses.own_velocity[:, 0], cars.gear[world], poses.engine_rpm / self._limits
            self.recorder.add(poses, Dash(*gauges, progress, finish, clock, places(finish, -progress)))


@contextmanager
def record_replay(sim: Simulation, path: PathLike, *, world: int = 0) -> Iterator[None]:
    """Save the cars and bodies of one world through a `with` block, for `tsim replay`.

        with tsim.record_replay(sim, "run.replay"):
            sim.step(600)

    Args:
        sim: A simulation that has a stage and at least one car.
        path: The file. It is written however the block ends.
        world: The index of the world.
    """
    if not isinstance(sim, Simulation):
        raise InputError(f"record_replay takes a Simulation, as Scene.build gives, not {sim!r:.60}")
    if not (stage := sim.scene.stage) or not len(sim.cars):
        raise InputError("a replay needs a stage, such as Stage.plane(), and a car to follow")
    try:
        try_folder(Path(path).absolute().parent)
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"{path!s:.200}: cannot be written: {getattr(error, 'strerror', error)}") from None
    with sim._turn:
        sim._recordings.append(taker := _Taker(sim, whole_number("world", world, 0, sim.worlds - 1)))
    try:
        yield
    finally:
        with sim._turn:
            sim._recordings.remove(taker)
        names = tuple(f"Car {car + 1}" for car in range(len(sim.cars)))
        laps = sim.scene.laps if stage.closed else 1
        Replay(stage._to_text(), laps, names, taker.cast, taker.recorder.frames()).save(path)
