"""A car that is tuned as it drives, can be rewound or looped, and may have a rival. It knows no window."""

import math
from dataclasses import dataclass

import numpy as np

from tsim.constants import FRAME, FRAME_RATE, MAX_LAPS, SHORTEST_SECTION, SNAPSHOT_EVERY
from tsim.errors import InputError
from tsim.io.files import PathLike
from tsim.lab.history import COMPUTER, History, Inputs, Moment, Section, drive, numbers, take_up, when_passed
from tsim.lab.log_on_stage import LogOnStage
from tsim.render.pose_reader import PoseReader
from tsim.simulation.recording import TELEMETRY, Channel, write_csv
from tsim.simulation.simulation import Scene, Simulation
from tsim.stage.stage import Stage
from tsim.vehicle.setup import CarSetup

USUAL_SECTION = 10 * FRAME_RATE
"""Frames, where the user has not rewound to the start of one."""


@dataclass(frozen=True)
class Pass:
    """Once through a looped section."""

    seconds: float
    """NaN if the car never got there."""
    setup: CarSetup


def _tunable(one: CarSetup, other: CarSetup) -> bool:
    """Whether a running car can become the other: the two differ in no word or file that moves them."""
    words = ("engine.kind", "engine.torque_curve")
    return one._tyres == other._tyres and all(one._values.get(key) == other._values.get(key) for key in words)


class Workbench:
    """Car A has `setup`. Car B, the `rival`, is in a simulation of its own and gets the same inputs."""

    def __init__(
        self,
        stage: Stage,
        setup: CarSetup,
        device: str = "auto",
        seed: int = 0,
        log: LogOnStage | None = None,
    ) -> None:
        self.log = log
        self.stage, self.setup, self.device, self._seed = stage, setup, device, seed
        self.sim = self._build(setup)
        self.rival: CarSetup | None = None
        self._rival_sim: Simulation | None = None
        self._connect()
        units = {name: each.unit for each in self._channels[0] for name in each.columns}
        self._units = {"time": "s"} | units
        self._rival_units = {f"b_{name}": unit for name, unit in units.items()} | {"gap": "s"}
        self.history = History([*self._units, *self._rival_units])
        self.cursor: int | None = None
        """The moment that is shown while the drive is held."""
        self.loop: Section | None = None
        self.passes: list[Pass] = []
        self.start = float(self.sim.cars.progress[0, 0])
        """The progress at which a drive begins."""
        self.sim.step()  # Whatever is still to be compiled, let it be now.
        self.restart()

    def _build(self, setup: CarSetup) -> Simulation:
        scene = Scene(self.stage, laps=MAX_LAPS if self.stage.closed else 1, props=True)
        scene.add_car(setup)
        return scene.build(device=self.device, seed=self._seed)

    def _connect(self) -> None:
        self._pose_readers = [PoseReader(sim) for sim in self._sims]
        self._channels = [[Channel(sim, name) for name in TELEMETRY] for sim in self._sims]

    @property
    def _sims(self) -> list[Simulation]:
        return [self.sim, self._rival_sim] if self._rival_sim else [self.sim]

    @property
    def shown(self) -> int:
        """The index in the history of the moment to draw."""
        return len(self.history) - 1 if self.cursor is None else self.cursor

    # ---- Setups ----

    def tune(self, setup: CarSetup) -> None:
        """From the next frame on."""
        if setup is self.setup:
            return
        if not _tunable(self.setup, setup):
            snapshot, self.sim = self.sim.snapshot(), self._build(setup)
            take_up(self.sim, snapshot, self.setup, numbers(setup))
            self._connect()
        elif changes := numbers(setup, unlike=self.setup):
            self.sim.cars.tune(changes)
        self.setup = setup

    def compare(self, rival: CarSetup | None) -> None:
        """Give car B a setup, and start it from where A is. None takes it away."""
        if rival and set(rival) != set(self.setup):
            raise InputError(f'"{rival.name}" is another kind of car, so it cannot start from the same state')
        if not (rival and self.rival and _tunable(self.rival, rival)):
            self._rival_sim = self._build(rival) if rival else None
        self.rival = rival
        self._connect()
        self.line_up()

    def line_up(self) -> None:
        """Put B where A is, moving as A does."""
        if self.rival and self._rival_sim:
            take_up(self._rival_sim, self.sim.snapshot(), self.setup, numbers(self.rival))
        self._lined_up = self._frame

    # ---- Driving ----

    def step(self, inputs: Inputs) -> None:
        """One frame. A drive that was held goes on from the moment shown, and a loop has its own driver."""
        self.resume()
        inputs = COMPUTER if self.loop else inputs
        for sim in self._sims:
            drive(sim, inputs)
            sim.step()
        self._frame += 1
        self._observe(inputs)
        if self.loop:
            self._time_pass(self.loop)

    def _observe(self, inputs: Inputs) -> None:
        time, sim = self._frame * FRAME, self.sim
        poses = tuple(read_poses(time) for read_poses in self._pose_readers)
        snapshot = None if self._frame % SNAPSHOT_EVERY else sim.snapshot()
        moment = Moment(self._frame, float(sim.cars.progress[0, 0]), poses, inputs, self.setup, snapshot)
        readings = [channel.read().ravel() for channels in self._channels for channel in channels]
        rest = [math.nan] * len(self._rival_units)
        if other := self._rival_sim:
            rest = [self._gap(time, moment.progress, float(other.cars.progress[0, 0]))]
        self.history.add(moment, np.concatenate([[time], *readings, rest]))

    def _gap(self, time: float, a: float, b: float) -> float:
        """How long after B car A passed the place that the one behind has reached."""
        since = slice(-(self._frame - self._lined_up), None)
        if self._frame == self._lined_up or abs(a - b) < 1e-3:
            return 0.0
        leader = np.append(self.history["progress" if a > b else "b_progress"][since], max(a, b))
        passed = when_passed(np.append(self.history["time"][since], time), leader, min(a, b))
        return math.copysign(time - passed, b - a)

    def restart(self) -> None:
        self.sim.reset()
        self._frame, self.cursor, self.loop = 0, None, None
        self.line_up()
        self.history.clear()
        self._observe(COMPUTER)

    def recover(self) -> None:
        """Set the car back on the road, at rest."""
        self.resume()
        self.sim.cars.place()
        self.line_up()

    # ---- Rewinding ----

    def hold(self, index: int | None = None) -> None:
        """Stop, and show that moment of the history; by default the one that is shown already."""
        self.cursor = self.history.resumable(self.shown if index is None else index)

    def resume(self) -> None:
        """Go on from the moment shown, with the present setup. What came after it is forgotten."""
        if self.shown < len(self.history) - 1:
            self._go_to(self.history.moments[self.shown])
            self.loop = self.loop if self.loop and self.loop.start.frame <= self._frame else None
        self.cursor = None

    def _go_to(self, moment: Moment) -> None:
        assert moment.snapshot
        take_up(self.sim, moment.snapshot, moment.setup, numbers(self.setup))
        self._frame = moment.frame
        self.line_up()
        self.history.cut(moment.frame)
        self._observe(moment.inputs)

    def section(self) -> Section:
        """That of the loop; else from the moment shown to the latest; else the last ten seconds."""
        if self.loop:
            return self.loop
        last = len(self.history) - 1
        first = self.shown if self.shown < last else self.history.resumable(last - USUAL_SECTION)
        section = Section(self.history.moments[first:])
        if not section.length >= SHORTEST_SECTION:
            raise InputError(
                f"A section must cover {SHORTEST_SECTION:g} m of road: drive on, or rewind further"
            )
        return section

    def start_loop(self) -> None:
        """The computer drives the section over and over, until `loop` is set to None."""
        self.loop, self.passes, self.cursor = self.section(), [], None
        self._go_to(self.loop.start)

    def _time_pass(self, loop: Section) -> None:
        times = self.history["time"][-2:] - loop.start.frame * FRAME
        if self.history.moments[-1].progress >= loop.goal or not 0 <= times[-1] <= loop.patience:
            seconds = when_passed(times, self.history["progress"][-2:], loop.goal)
            self.passes = [*self.passes[:1], *self.passes[1:][-98:], Pass(seconds, self.setup)]
            self._go_to(loop.start)

    def export(self, path: PathLike) -> None:
        """The history's telemetry, in the form of `Recording.to_csv`."""
        units = self._units | (self._rival_units if self.rival else {})
        write_csv(path, {name: self.history[name] for name in units}, units)
