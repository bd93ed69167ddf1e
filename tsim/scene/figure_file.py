"""The tables of a scene file that make things out of particles. Keys are the builders' own arguments."""

import math
from typing import Annotated, Any

from pydantic import Field

from tsim.constants import MAX_SCENE_PARTICLES
from tsim.errors import InputError
from tsim.io.values import Section, option
from tsim.scene.description import Description

Triple = tuple[float, float, float]
Count = Annotated[int, Field(ge=1, le=MAX_SCENE_PARTICLES, strict=True)]


class _Figure(Section):
    """What is left out takes the builder's default."""

    mass: float | None = option(None, "kg, in all.")
    colour: str | None = option(None, 'A CSS name, or like "#e0482c".')

    def _build(self, scene: Description, builder: str, particles: int, **changes: Any) -> Any:
        if scene._particle_count + particles > MAX_SCENE_PARTICLES:
            raise InputError(f"it takes the scene past its limit of {MAX_SCENE_PARTICLES:,} particles")
        options = {key: value for key, value in (dict(self) | changes).items() if value is not None}
        return getattr(scene, builder)(**options)


class _Fabric(_Figure):
    compliance: float | None = option(None, "m/N, of each stick.")
    breaking_strain: float | None = option(None, "The share of its length by which a stick can stretch.")
    radius: float | None = option(None, "Of each particle.")
    drag: float | None = option(None, "1/s at which it takes on the wind's velocity.")


class Host(Section):
    body: int | None = option(None, "Counting from 0, through every group.")
    car: int | None = option(None, "Counting from 0.")


class RopeTable(_Fabric):
    start: Triple = option(..., "One end.")
    end: Triple = option(..., "The other.")
    segments: Count = option(20, "Sticks.")
    length: float | None = option(None, "By default, it has no slack.")
    pinned: list[int] = option([], "Particles along it: 0 is the start and -1 the end.")
    start_on: Host | None = option(None, "What the start is attached to, such as { car = 0 }.")
    end_on: Host | None = option(None, "The same for the end.")

    def add_to(self, scene: Description) -> None:
        rope = self._build(scene, "add_rope", self.segments + 1, start_on=None, end_on=None)
        for particle, host in ((rope[0], self.start_on), (rope[-1], self.end_on)):
            if host:
                scene.attach(particle, body=host.body, car=host.car)


class ClothTable(_Fabric):
    corner: Triple = option(..., "Where both edges start.")
    u: Triple = option(..., "One edge.")
    v: Triple = option(..., "The other.")
    shape: tuple[Count, Count] = option(..., "Particles along each.")
    pinned: list[tuple[int, int]] = option([], "Places in that grid; -1 is the last.")
    bending: float | None = option(None, "The compliance of sticks against folding.")

    def add_to(self, scene: Description) -> None:
        self._build(scene, "add_cloth", math.prod(self.shape))


class SoftBoxTable(_Fabric):
    size: Triple = option(..., "Its full extent.")
    position: Triple = option(..., "Its middle.")
    shape: tuple[Count, Count, Count] = option((4, 4, 4), "Particles along each side.")
    velocity: Triple | None = option(None, "m/s.")

    def add_to(self, scene: Description) -> None:
        self._build(scene, "add_soft_box", math.prod(self.shape))


class RagdollTable(_Figure):
    position: Triple = option(..., "Between its feet.")
    height: float | None = option(None, "m.")
    heading_deg: float = option(0.0, "From x, anticlockwise.")
    velocity: Triple | None = option(None, "m/s.")

    def add_to(self, scene: Description) -> None:
        self._build(scene, "add_ragdoll", 1, heading=math.radians(self.heading_deg), heading_deg=None)


class GrainsTable(_Figure):
    count: Count = option(..., "Grains.")
    position: Triple = option(..., "The middle of the heap's base.")
    radius: float | None = option(None, "Of the largest.")
    friction: float | None = option(None, "Between grains.")

    def add_to(self, scene: Description) -> None:
        self._build(scene, "add_grains", self.count)


FIGURES: dict[str, type[Section]] = {
    "cloths": ClothTable,
    "ropes": RopeTable,
    "soft_boxes": SoftBoxTable,
    "ragdolls": RagdollTable,
    "grains": GrainsTable,
}
