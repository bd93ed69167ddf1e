"""From a scene's particles to the arrays that kernels work on."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tsim.collision.pipeline import Collisions
from tsim.compute.buffers import Buffer
from tsim.compute.tables import Table, slot_of
from tsim.compute.vectors import Vec3
from tsim.constants import FRAME, MAX_COORDINATE, MAX_PARTICLES, NEIGHBOUR_REACH, TOUCHES
from tsim.errors import InputError
from tsim.ground.query import Ground
from tsim.ground.terrain import Terrain
from tsim.particles import obstacles
from tsim.particles.figures import Ragdoll
from tsim.particles.relations import colours_of
from tsim.particles.swarm import (
    LIMBS,
    Clock,
    Counts,
    Grain,
    Hinge,
    Obstacle,
    Particle,
    Stick,
    Surroundings,
    Swarm,
    Tie,
)
from tsim.rigid.bodies import Bodies, anchored
from tsim.simulation.particle_entries import Cloud, Indices, Links, joined

if TYPE_CHECKING:
    from tsim.simulation.scene import Scene

_ENDLESS = 1e30


def field(table: Table, name: str, worlds: int, size: int = 0, *, edit: bool = True) -> NDArray[np.float32]:
    """One member of a table's records, as a view of shape (worlds, count), or (worlds, count, size).

    Unlike `Table.host` it makes no copies, which for a million particles would double their memory.
    """
    rows, at = (
        table.blocks(edit=edit)[: table.count].reshape(worlds, -1, table.slots),
        slot_of(table.record, name),
    )
    return rows[..., at : at + size] if size else rows[..., at]


@dataclass(frozen=True)
class Rows:
    """Where a table keeps each world's records. Both arrays have a value for each record of one world."""

    first: Indices
    stride: Indices

    @classmethod
    def in_order(cls, count: int) -> "Rows":
        return cls(np.arange(count), np.broadcast_to(count, count))

    def __len__(self) -> int:
        return len(self.first)

    def of(self, worlds: Indices) -> Indices:
        """Of shape (worlds, records)."""
        return self.first + worlds[:, None] * self.stride


def check_counts(scene: "Scene", worlds: int) -> None:
    limits = (
        ("particles", scene._particle_count, MAX_PARTICLES),
        ("sticks", scene._stick_count, 8 * MAX_PARTICLES),
    )
    for noun, number, most in limits:
        if worlds * number > most:
            raise InputError(f"{worlds:,} worlds of {number:,} exceed the limit of {most:,} {noun}")


class SwarmModel:
    """A simulation's particles. They are yet to be put in their places when it is made."""

    def __init__(self, scene: "Scene", bodies: Bodies, collisions: Collisions, substeps: int) -> None:
        layout, count, sticks = bodies.layout, scene._particle_count, scene._stick_count
        worlds = self.worlds = layout.worlds
        self.cloud: Cloud = joined(scene._clouds)
        grains = count if np.count_nonzero(self.cloud.radius) > 1 else 0
        buckets = 1 << grains.bit_length() if grains else 0
        confined = count if scene.stage or scene._bounds else 0
        touchers = count if layout.movers + layout.scenery else 0
        ragdolls, ties, inner = len(scene._ragdolls), len(scene._attachments), -(-substeps // bodies.substeps)

        def integers(*shape: int) -> Buffer:
            return Buffer((max(shape[0], 1), *shape[1:]), np.int32)

        self.swarm = Swarm(
            bodies,
            collisions.shapes,
            Counts(count, confined, touchers, grains, buckets, ragdolls, ties, layout.movers),
            Table(Particle, worlds * count),
            Table(Surroundings, 1),
            Table(Clock, worlds),
            Table(Stick, worlds * sticks),
            integers(1),
            Table(Hinge, worlds * ragdolls * LIMBS),
            Table(Tie, worlds * ties),
            Table(Obstacle, worlds * layout.movers + layout.scenery),
            integers(worlds * layout.movers, 16),
            integers(worlds * touchers, TOUCHES + 2),
            Table(Grain, worlds * grains),
            integers(worlds * buckets, 2),
            integers(worlds * grains),
            integers(worlds),
            2 * NEIGHBOUR_REACH * float(self.cloud.radius.max()),
            inner,
            FRAME / (inner * bodies.substeps),
        )
        words = -(-layout.movers // obstacles.WORD)
        self.search = obstacles.Search(
            collisions.ground or Ground.of(Terrain.plane(0)),
            int(collisions.ground is not None),
            collisions.scenery,
            integers(worlds * words, 3, obstacles.SLABS),
            words,
            Buffer.of(np.full(max(touchers, 1), -1), constant=True),
        )
        self.stick_rows = Rows.in_order(0)
        links = joined(scene._links) if sticks else None
        self._fill_particles(scene)
        if links:
            self._fill_sticks(links, [tie.particle for tie in scene._attachments])
        if grains:
            self._fill_grains(links)
        self._fill_ties(scene)
        surveys = [obstacles.survey_bodies.bind(self.swarm, self.search)] if layout.movers else []
        self._surveys = [*surveys, obstacles.survey_particles.bind(self.swarm, self.search)]

    def survey(self) -> None:
        for launch in self._surveys:
            launch()

    def numbers(self, particles: Any) -> Indices:
        """Those of one world's particles in every world, with a new first axis."""
        return np.add.outer(np.arange(self.worlds) * len(self.cloud), particles)

    def state(self) -> dict[str, tuple[Table, Rows, int]]:
        """Each table that a snapshot copies, its rows, and how many slots are state."""
        swarm = self.swarm
        return {
            "particles": (swarm.particles, Rows.in_order(len(self.cloud)), slot_of(Particle, "radius")),
            "sticks": (swarm.sticks, self.stick_rows, slot_of(Stick, "a")),
            "grains": (swarm.grains, Rows.in_order(swarm.counts.grains), slot_of(Grain, "friction")),
            "particle_clocks": (swarm.clocks, Rows.in_order(1), swarm.clocks.slots),
        }

    def keep_velocities(self, worlds: Indices) -> None:
        """After a restore, which may have brought the steps of a simulation with other substeps."""
        swarm, clocks = self.swarm, self.swarm.clocks.host(worlds)
        if (other := (clocks.h != np.float32(swarm.h)) & (clocks.h > 0)).any():
            previous, step = (field(swarm.particles, name, self.worlds, 3) for name in ("previous", "step"))
            change = step[worlds[other]] * (swarm.h / clocks.h[other, None, None] - 1)
            step[worlds[other]] += change
            previous[worlds[other]] -= change
            clocks.h = swarm.h

    def _fill_particles(self, scene: "Scene") -> None:
        swarm, cloud = self.swarm, self.cloud
        field(swarm.particles, "radius", self.worlds)[:] = cloud.radius
        field(swarm.particles, "damping", self.worlds)[:] = 1 - 1 / (1 + cloud.drag * swarm.h)
        field(swarm.particles, "floor_level", self.worlds)[:] = -_ENDLESS
        around = swarm.surroundings.host()
        around.wind, around.gusts = Vec3(*scene._wind[0]), scene._wind[1]
        if scene._bounds:
            low, high = (
                Vec3(*np.clip(side, -4 * MAX_COORDINATE, 4 * MAX_COORDINATE)) for side in scene._bounds
            )
            around.bounded = 1
            (around.low_anchor, around.low), (around.high_anchor, around.high) = anchored(low), anchored(high)
        if scene._ragdolls:
            hinges = swarm.hinges.host()
            joints = np.add.outer(self.numbers(scene._ragdolls), Ragdoll.hinges).reshape(-1, 5)
            for part, column in enumerate(joints.T):
                hinges.particles[part] = column
            hinges.alignment = np.resize(Ragdoll.alignments, len(joints))
        swarm.surroundings.constant = swarm.hinges.constant = True

    def _fill_sticks(self, links: Links, attached: list[int]) -> None:
        movable = self.cloud.mass < math.inf
        movable[attached] = True
        swarm, colours = self.swarm, colours_of(links.pairs, movable)
        sizes = np.bincount(colours)
        first = np.concatenate([[0], np.cumsum(sizes)])
        swarm.colour_first = Buffer.of(first, constant=True)
        # In the order of their particles, so that each thread of a crew keeps to its own part of a cloth.
        a, b = np.where(movable[links.pairs[:, :1]], links.pairs, links.pairs[:, ::-1]).T
        rank = np.argsort(np.lexsort((a, colours)))
        self.stick_rows = Rows(rank + first[colours] * (self.worlds - 1), sizes[colours])
        sticks = swarm.sticks.host(self.stick_rows.of(np.arange(self.worlds)))
        sticks.a, sticks.b = self.numbers(a), self.numbers(b)
        longest, strain = (
            np.minimum(values, math.sqrt(_ENDLESS)) for values in (links.longest, links.breaking_strain)
        )
        sticks.shortest, sticks.longest, sticks.softness = (
            links.shortest,
            longest,
            links.compliance / swarm.h**2,
        )
        sticks.breaking_length = np.where(links.breaking_strain < math.inf, longest * (1 + strain), _ENDLESS)

    def _fill_grains(self, links: Links | None) -> None:
        grains, count = self.swarm.grains, len(self.cloud)
        family, closest = np.arange(count), np.full(count, _ENDLESS)
        if links:
            from scipy.sparse import coo_array, csgraph

            graph = coo_array((np.ones(len(links)), tuple(links.pairs.T)), (count, count))
            family = csgraph.connected_components(graph, directed=False)[1]
            np.minimum.at(closest, links.pairs, 0.9 * np.minimum(links.longest, _ENDLESS)[:, None])
        for name, values in (("friction", self.cloud.friction), ("family", family), ("closest", closest)):
            field(grains, name, self.worlds)[:] = values

    def _fill_ties(self, scene: "Scene") -> None:
        swarm, layout, worlds = self.swarm, self.swarm.bodies.layout, np.arange(self.worlds)[:, None]
        movers = layout.slot(worlds, np.arange(layout.movers)).ravel()
        every = swarm.obstacles.host()
        every.slot = np.concatenate([movers, layout.first_scenery + np.arange(layout.scenery)])
        if layout.scenery:
            obstacles.describe_scenery(swarm)
        if scene._attachments:
            particles = [tie.particle for tie in scene._attachments]
            members = np.array([tie.index + (0 if tie.on_car else layout.cars) for tie in scene._attachments])
            self.search.hosts.edit()[particles] = members
            hosts = (worlds * layout.movers + members).ravel()
            swarm.ties.host().particle, swarm.ties.host().obstacle = self.numbers(particles).ravel(), hosts
            every.ties = np.bincount(hosts, minlength=swarm.obstacles.count)
