"""One race: its grid, countdown, splits, results and recording. It knows nothing of windows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tsim.compute.runtime import progress
from tsim.constants import FRAME, FRAME_RATE
from tsim.game.controls import Hands, Intent
from tsim.game.dash import Dash, places
from tsim.game.intervals import COUNTDOWN, Intervals
from tsim.game.plan import Plan, driver_names
from tsim.game.policy import PolicySeat
from tsim.game.replay import Replay
from tsim.game.replay_frames import RECORD_EVERY, Recorder
from tsim.io.arguments import Array
from tsim.render.pose_reader import PoseReader
from tsim.render.poses import CarLook, Cast, EngineNote, Poses
from tsim.simulation.simulation import Scene
from tsim.vehicle.setup import CarSetup

SECTORS = 3
"""In a lap, or in an open stage."""
RUN_OUT = 4.0
"""s that a replay goes on after the race is over."""
CRAWL, GRACE = 2.5, 120.0
"""m/s and s. A computer driver that is slower than this over the whole race is not going to finish."""
LOST = 30.0
"""m from the road."""
RECOVERY_GAP = 7.0
"""m that a recovered car is set down from any other."""


@dataclass(frozen=True)
class Result:
    position: int
    name: str
    car: str
    finished: bool
    time_s: float
    """NaN for a car that has not finished."""
    recoveries: int


class Race:
    dash: Dash

    def __init__(
        self, plan: Plan, *, driverless: bool = False, recorded: bool = True, watched: bool = True
    ) -> None:
        """With `driverless`, the computer drives the players' cars too, and there are no loose props.

        A race that is neither `recorded` nor `watched` loads no car's own body.
        """
        self.plan, self._recorded = plan, recorded
        self.players = 0 if driverless else plan.players
        self.names = driver_names(plan.players, plan.opponents, plan.policy.name if plan.policy else "")
        self.setups = [plan.setups[car % len(plan.setups)] for car in range(len(self.names))]
        self.distance = plan.laps * plan.stage.length
        self.gates = np.linspace(0, self.distance, SECTORS * plan.laps + 1)[1:-1]
        """The progress at which each split is taken."""
        self._cars = np.arange(len(self.names))
        self._computers = (self._cars >= self.players) & ((self._cars != plan.players) | (not plan.policy))
        scene = Scene(plan.stage, laps=plan.laps, props=not driverless, damage=plan.damage)
        for setup, skill, computer in zip(self.setups, plan.skills, self._computers, strict=True):
            # Against the clock, cars pass through each other.
            scene.add_car(
                setup, driver="auto" if computer else "manual", skill=skill, group=int(bool(plan.leg))
            )
        self.cast = Cast.of(scene) if watched or recorded else Cast()
        self.sim = scene.build(device=plan.device, seed=plan.seed + (plan.leg.number if plan.leg else 0))
        self._seat = PolicySeat(plan.policy, self.sim, plan.players) if plan.policy else None
        self._original, self._read_poses = list(self.setups), PoseReader(self.sim)
        self._limits = np.array([_value(setup, "engine.limit_rpm") for setup in self.setups])
        self.sim.step()  # Whatever is still to be compiled, let it be now and not at the green light.
        self.restart()

    def restart(self) -> None:
        """Back to the grid. Tuning stays."""
        self.sim.reset()
        self._intervals = None
        self._starts = np.zeros(len(self.names), int)
        if self.plan.leg:
            self._intervals = Intervals(self.plan, self.sim, self._computers)
            self._starts = self._intervals.starts
            self.sim.cars.repair(self.plan.leg.damage[None] * self.plan.damage)
        self.frame = -COUNTDOWN
        self.splits = np.full((len(self.names), len(self.gates)), np.nan)
        self.tuned = [now != was for now, was in zip(self.setups, self._original, strict=True)]
        """Whether each car has differed from its file at any time in this race."""
        self._hands = [Hands() for _ in range(self.players)]
        self._gears: list[int | None] = [None] * self.players
        self._asked_back = np.zeros(len(self.names), int)
        self._handed_over = np.zeros(len(self.names), bool)
        self.retired = np.zeros(len(self.names), bool)
        self._over_at = math.inf
        self._recorder = Recorder(self.cast)
        self._observe()
        self._before = self._poses
        while self.players and self.frame + COUNTDOWN < self._starts[: self.players].min():
            self.step()
            if self.frame % FRAME_RATE == 0:
                progress.tick()

    @property
    def time(self) -> float:
        """Seconds since the first green light; negative in the countdown."""
        return self.frame * FRAME

    @property
    def over(self) -> bool:
        """Whether every player has finished; or with no players, every car that is going to."""
        return self._over_at < math.inf

    def poses(self, share: float = 1.0) -> Poses:
        """Everything as it was a share of the way through the last frame."""
        return self._before.toward(self._poses, share)

    def step(self, intents: Sequence[Intent] = (), manual: Sequence[bool] = ()) -> None:
        """One frame, with what each player holds down and whether each shifts by hand."""
        self.frame += 1
        if self.frame <= 0:
            self.dash = replace(self.dash, clock=(self.frame - self._starts) * FRAME)
            return
        if self._intervals:
            self._intervals.marshal(self.frame - 1)
        if intents:
            self._drive(intents, manual)
        self._advance(self.frame)
        self._before, was = self._poses, self.dash.progress
        self._observe()
        self._take_splits(was, self.dash.progress)
        ended = np.isfinite(self.dash.finish_time) | self.retired
        if (done := ended & ~self._computers & ~self._handed_over).any():
            self.sim.cars.drive(driver="auto", gear="auto", where=done)
            self._handed_over |= done
        hopeless = not self.players and self.frame > self._patience
        if not self.over and (ended[: self.players or None].all() or hopeless):
            self._over_at = self.time

    def _advance(self, frame: int) -> None:
        if (seat := self._seat) and frame > self._starts[seat.car] and not self._handed_over[seat.car]:
            self._asked_back[seat.car] += seat.drive(frame - 1 - self._starts[seat.car])
        self.sim.step()

    @property
    def _patience(self) -> float:
        """The frame by which all that are going to finish have."""
        return self._starts.max() + (self.distance / CRAWL + GRACE) * FRAME_RATE

    def _finish_times(self) -> Array:
        return np.where(self.retired, np.nan, self.sim.cars.finish_time[0] - self._starts * FRAME)

    def _observe(self) -> None:
        cars, clock = self.sim.cars, (self.frame - self._starts) * FRAME
        poses = self._poses = self._read_poses(max(self.time, 0))
        reached, finish = cars.progress[0], self._finish_times()
        place = (
            self._intervals.places(clock, reached, finish) if self._intervals else places(finish, -reached)
        )
        revs = poses.engine_rpm / self._limits
        self.dash = Dash(poses.own_velocity[:, 0], cars.gear[0], revs, reached, finish, clock, place)
        if self._recorded and self.frame % RECORD_EVERY == 0 and self.time < self._over_at + RUN_OUT:
            self._recorder.add(self._poses, self.dash)

    def retire(self) -> None:
        """The players who are still on the road give up."""
        self.retired |= (self._cars < self.players) & np.isnan(self.dash.finish_time)

    def outcome(self) -> tuple[Array, Array]:
        """Once it is over: each car's time or NaN, and its damage. Those still running are run on, unseen."""
        now, asked_back, frame = self.sim.snapshot(), self._asked_back.copy(), self.frame
        while np.isnan(self._finish_times()[~self.retired]).any() and frame < self._patience:
            for _ in range(FRAME_RATE):
                if self._intervals:
                    self._intervals.marshal(frame)
                self._advance(frame := frame + 1)
        found = self._finish_times(), self.sim.cars.damage[0]
        self.sim.restore(now)
        self._asked_back = asked_back
        return found

    def _drive(self, intents: Sequence[Intent], manual: Sequence[bool]) -> None:
        velocities, wanted = self._poses.own_velocity.tolist(), []
        for player, (hands, intent, by_hand) in enumerate(zip(self._hands, intents, manual, strict=True)):
            if by_hand != (self._gears[player] is not None):
                self._hold(player, max(int(np.nan_to_num(self.dash.gear[player])), 1) if by_hand else None)
            speed, aside, _ = velocities[player]
            wanted.append(
                hands.controls(intent, math.atan2(aside, speed), FRAME, speed=speed, manual=by_hand)
            )
        rest = [0.0] * (len(self.names) - len(wanted))
        pedals: Any = {name: [controls[name] for controls in wanted] + rest for name in wanted[0]}
        self.sim.cars.drive(**pedals, where=(self._cars < self.players) & (self.frame > self._starts))

    def _hold(self, player: int, gear: int | None) -> None:
        self._gears[player] = gear
        self.sim.cars.drive(gear="auto" if gear is None else gear, where=self._cars == player)

    def shift(self, player: int, by: int) -> None:
        """Go up or down a gear, if the player shifts by hand and the car has that gear."""
        gear = self._gears[player]
        if (
            gear is not None
            and not self._handed_over[player]
            and -1 <= gear + by <= _value(self.setups[player], "gearbox.gears")
        ):
            self._hold(player, gear + by)

    def _take_splits(self, was: np.ndarray, now: np.ndarray) -> None:
        for car, gate in zip(*np.nonzero((now[:, None] >= self.gates) & np.isnan(self.splits)), strict=True):
            past = (now[car] - self.gates[gate]) / (now[car] - was[car])
            self.splits[car, gate] = self.dash.clock[car] - FRAME * past

    def driving(self, player: int) -> bool:
        """Whether a player has started, and not yet finished."""
        return bool(self.frame > self._starts[player] and not self._handed_over[player])

    def upright(self, car: int) -> bool:
        return self._poses.axes[car, 2, 2] > 0.5

    def lost(self, car: int) -> bool:
        """Whether a car is a long way from its place on the road."""
        return math.dist(self._road_at(car)[0], self._poses.position[car]) > LOST

    def wrong_way(self, car: int) -> bool:
        heading, velocity = self._road_at(car)[1], self._poses.velocity[car]
        return (
            self.dash.speed[car] > 0
            and velocity[0] * math.cos(heading) + velocity[1] * math.sin(heading) < -4
        )

    def _road_at(self, car: int) -> tuple[np.ndarray, float]:
        road, progress = self.plan.stage._road, float(self.dash.progress[car])
        assert road
        sample = round((progress + road.start) / road.spacing) if math.isfinite(progress) else 0
        count = len(road.heading)
        sample = sample % count if road.closed else min(max(sample, 0), count - 1)
        return road.position[sample], road.heading[sample]

    def recover(self, player: int) -> None:
        """Set a player's car back on the road, at rest, no further along and clear of the others."""
        if self.frame <= self._starts[player] or self._handed_over[player]:
            return
        spots = np.nan_to_num(self.dash.progress[player]) - 2 - RECOVERY_GAP * np.arange(8)
        others = np.delete(self._poses.position, player, axis=0)
        apart = np.linalg.norm(self.plan.stage.road(spots).position[:, None] - others, axis=-1)
        clear = (apart > RECOVERY_GAP).all(axis=1)
        self.sim.cars.place(progress=spots[clear.argmax()], where=self._cars == player)
        self._asked_back[player] += 1
        self._hands[player] = Hands()
        if self._gears[player] is not None:
            self._hold(player, 1)

    def tune(self, car: int, changes: dict[str, Any]) -> None:
        """Change one car's setup from the next frame on."""
        setup = self.setups[car].replace(changes)
        self.sim.cars.tune(changes, where=self._cars == car)
        self.setups[car], self.tuned[car], self._limits[car] = setup, True, _value(setup, "engine.limit_rpm")
        look = self.cast.cars[car]
        if (changed := replace(look, shape=CarLook.shape_of(setup), engine=EngineNote.of(setup))) != look:
            cars = (*self.cast.cars[:car], changed, *self.cast.cars[car + 1 :])
            self.cast = replace(self.cast, cars=cars)

    def original(self, car: int) -> CarSetup:
        """A car's setup before any tuning."""
        return self._original[car]

    def car_name(self, car: int) -> str:
        return self.setups[car].name + " (tuned)" * self.tuned[car]

    @property
    def recoveries(self) -> np.ndarray:
        return self.sim.cars.recoveries[0] + self._asked_back

    def results(self) -> list[Result]:
        """From first to last, as things stand."""
        recoveries, times = self.recoveries, self.dash.finish_time.tolist()
        finished = np.isfinite(times).tolist()
        return [
            Result(
                place, self.names[car], self.car_name(car), finished[car], times[car], int(recoveries[car])
            )
            for place, car in enumerate(self.dash.order(), 1)
        ]

    def replay(self) -> Replay:
        stage, frames = self.plan.stage._to_text(), self._recorder.frames()
        return Replay(stage, self.plan.laps, tuple(self.names), self.cast, frames)


def _value(setup: CarSetup, key: str) -> float:
    """NaN for a kind of car that has no such part."""
    return setup[key] if key in set(setup) else math.nan
