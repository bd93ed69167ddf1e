"""The benchmark's scenes: what each holds, how long it runs, and how its outcome is judged."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from tsim.apps.bench import quality
from tsim.apps.bench.layout import LINK, Engine, Hills, Layout, Racer, Wall, square
from tsim.constants import FRAME
from tsim.io.arguments import Array
from tsim.stage.stage import Stage

Figures = dict[str, float]


class Trial(ABC):
    """A scene at one size."""

    title: ClassVar[str]
    """With a place for the number of items."""
    unit: ClassVar[str]
    size: ClassVar[int]
    """The full one."""
    peers: ClassVar[tuple[str, ...]] = ()
    seconds: ClassVar[int] = 10
    warm_up: ClassVar[int] = 1
    """Frames before the clock starts."""
    stride: ClassVar[int] = 20
    """Frames in each call of `step`."""
    look_every: ClassVar[int] = 0
    """Frames between calls of `look`, if any."""
    controls_timed: ClassVar[bool] = True
    layout: Layout

    def __init__(self, size: int, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self.layout = self.lay_out(size)

    @abstractmethod
    def lay_out(self, size: int) -> Layout: ...

    def controls(self, frame: int) -> tuple[float, Array] | None:
        """The throttle, and each car's steer."""
        return None

    def look(self, engine: Engine) -> None:
        """Take notes for `judge` on the way, off the clock."""
        raise NotImplementedError

    @abstractmethod
    def judge(self, engine: Engine) -> Figures:
        """At the end."""


class Fleet(Trial):
    """The cars start all along the stage, so that they do not share a few cache lines of it."""

    title, unit, size = "{:,} worlds of one computer-driven car on forest", "car", 16_384
    peers, warm_up = ("jolt", "rapier"), 30
    car, stage = "rally_awd", "forest"

    def lay_out(self, size: int) -> Layout:
        stage = Stage.load(self.stage)
        furthest = stage.length - (0 if stage.closed else 50 * self.seconds)
        return Layout(size, racer=Racer(self.car, self.stage, self.random.uniform(0, max(furthest, 0), size)))

    def judge(self, engine: Engine) -> Figures:
        end = engine.state()
        return {"mean_speed": quality.mean_speed(end), "overturned": quality.overturned(end)}


class Alone(Fleet):
    title, size = "{:,} computer-driven car on forest, stepped frame by frame", 1
    peers, seconds, stride = (), 60, 1  # type: ignore[assignment]


class Million(Fleet):
    size, peers = 1_000_000, ()  # type: ignore[assignment]


class Classic(Fleet):
    title, size = "{:,} worlds of one computer-driven classic car on tiles", 100_000
    peers, seconds = (), 3  # type: ignore[assignment]
    car, stage = "classic", "tiles"


class Crowd(Trial):
    """Rows of cars weave from a standing start, each at its own phase, so that neighbours meet."""

    title, unit, size = "{:,} colliding cars in one world, controls set each frame", "car", 4096
    peers, warm_up, stride, look_every = ("jolt", "rapier"), 30, 1, 60
    pitch = (8.0, 3.5)
    hills: ClassVar[Hills | None] = None

    def lay_out(self, size: int) -> Layout:
        self._phase, self._touched = self.random.uniform(0, math.tau, size), np.zeros(size, bool)
        return Layout(cars=square(size, self.pitch), hills=self.hills)

    def controls(self, frame: int) -> tuple[float, Array]:
        return 0.5, 0.1 * np.sin(self._phase + 2 * FRAME * frame)

    def look(self, engine: Engine) -> None:
        self._touched[quality.touching(engine.state(), engine.car_size)] = True

    def judge(self, engine: Engine) -> Figures:
        end = engine.state()
        return {
            "mean_speed": quality.mean_speed(end),
            "overturned": quality.overturned(end),
            "cars_touched": int(self._touched.sum()),
        }


class Convoy(Crowd):
    """What the peers run in place of `Fleet`, since they have neither worlds nor a driver.

    The cars are too far apart to meet, and their controls are free.
    """

    sizes = (64, 256, 1024)
    """Each peer takes the one that it runs fastest. Beyond these, both slow down."""
    pitch, hills, controls_timed = (20.0, 20.0), Hills(), False


class Pile(Trial):
    """Ten layers of tumbled cubes fall into a bin. Level ones would land as a neat wall, which is cheaper."""

    title, unit, size = "{:,} boxes fall into a bin", "box", 4000
    peers, seconds = ("jolt", "rapier"), 5

    def lay_out(self, size: int) -> Layout:
        pitch, side = 1.9, math.ceil(math.sqrt(size / 10))
        layer, place = np.divmod(np.arange(size), side * side)
        cubes = np.column_stack([square(side * side, (pitch, pitch))[place], pitch * (layer + 0.5)])
        turns = self.random.normal(size=(size, 4))
        self._reach = reach = side * pitch / 2
        out, long = reach + 1, 2 * reach + 4
        walls = [Wall((x, 0, 10), (2, long, 20)) for x in (-out, out)]
        walls += [Wall((0, y, 10), (long, 2, 20)) for y in (-out, out)]
        return Layout(
            cubes=cubes + self.random.uniform(-0.08, 0.08, cubes.shape),
            turns=turns / np.linalg.norm(turns, axis=1, keepdims=True),
            walls=tuple(walls),
        )

    def judge(self, engine: Engine) -> Figures:
        end = engine.state()
        across, height = end.position[..., :2], end.position[..., 2]
        return {
            "escaped": int(((np.abs(across) > self._reach).any(axis=-1) | (height < 0)).sum()),
            "mean_speed": quality.mean_speed(end),
            "mean_height_m": float(height.mean()),
            "penetration_m": quality.penetration(end),
        }


class Pyramids(Trial):
    """Rows of four, three, two and one cubes start in exact contact, and should not move."""

    title, unit, size = "{:,} boxes, in pyramids of ten", "box", 1024
    peers = ("jolt", "rapier")

    def lay_out(self, size: int) -> Layout:
        cubes = [(0, place + row / 2 - 1.5, row + 0.5) for row in range(4) for place in range(4 - row)]
        return Layout(size, cubes=np.array(cubes), turns=np.tile((0.0, 0, 0, 1), (len(cubes), 1)))

    def judge(self, engine: Engine) -> Figures:
        end = engine.state()
        drift = np.linalg.norm(end.position[:, -1] - self.layout.cubes[-1], axis=1)
        return {
            "top_drift_m": float(drift.max()),
            "mean_speed": quality.mean_speed(end),
            "penetration_m": quality.penetration(end),
        }


class Chains(Trial):
    """Each is let go from the horizontal, and whips about."""

    title, unit, size = "{:,} links, in chains of 20 on ball joints", "link", 1024
    peers, seconds, stride, look_every = ("jolt", "rapier"), 5, 10, 10

    def lay_out(self, size: int) -> Layout:
        self._stretches: list[float] = []
        return Layout(size, links=20)

    def look(self, engine: Engine) -> None:
        self._stretches.append(quality.chain_stretch(engine.state(), LINK[0]))

    def judge(self, engine: Engine) -> Figures:
        return {"mean_stretch": float(np.mean(self._stretches)), "greatest_stretch": max(self._stretches)}


class Cloth(Trial):
    """A square sheet swings from the horizontal, pinned at two neighbouring corners."""

    title, unit, size = "A cloth of {:,} particles swings from two corners", "particle", 128 * 128
    peers, seconds, stride, look_every = ("jolt",), 5, 5, 5
    pitch = 0.02

    def lay_out(self, size: int) -> Layout:
        side = max(round(math.sqrt(size)), 2)
        self._stretches: list[tuple[float, float]] = []
        self._grid = self.pitch * np.indices((side, side, 1)).reshape(3, side, side).transpose(1, 2, 0)
        return Layout(cloth=self._grid)

    def look(self, engine: Engine) -> None:
        strains = quality.strains(engine.state().position.reshape(self._grid.shape), self.pitch)
        self._stretches.append((np.abs(strains).mean(), strains.max()))

    def judge(self, engine: Engine) -> Figures:
        means, peaks = np.transpose(self._stretches)
        return {"mean_stretch": float(means.mean()), "greatest_stretch": float(peaks.max())}


class Cloud(Trial):
    title, unit, size = "{:,} free particles in bounds", "particle", 1_000_000
    seconds = 1

    def lay_out(self, size: int) -> Layout:
        shape = (max(size, 2), 3)
        self._start = self.random.uniform(0, 100, shape)
        return Layout(cloud=np.stack([self._start, self.random.normal(size=shape)]))

    def judge(self, engine: Engine) -> Figures:
        return {"mean_fall_m": float((self._start - engine.state().position[0])[:, 2].mean())}


SCENES: dict[str, type[Trial]] = {
    scene.__name__.lower(): scene
    for scene in (Fleet, Crowd, Pile, Pyramids, Chains, Cloth, Alone, Classic, Cloud, Million)
}
