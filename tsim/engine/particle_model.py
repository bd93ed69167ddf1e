"""From a scene's particles to the arrays that kernels work on."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from tsim.collision.colliders import Layout
from tsim.collision.pipeline import Collisions
from tsim.compute.lanes.tables import Table
from tsim.compute.lanes.vectors import Vec3
from tsim.compute.runtime import device
from tsim.compute.runtime.buffers import Buffer
from tsim.constants import (
    BLOCK,
    FACET_TOUCHES,
    FRAME,
    MAX_COORDINATE,
    MAX_PARTICLES,
    NEIGHBOUR_REACH,
    TOUCHES,
)
from tsim.engine.weave import weave_of
from tsim.engine.wheel_obstacles import place_wheels
from tsim.errors import InputError
from tsim.ground.query import Ground
from tsim.ground.terrain import Terrain
from tsim.particles import obstacles, stick_batches
from tsim.particles.figures import Ragdoll
from tsim.particles.system import (
    LIMBS,
    Clock,
    Counts,
    Facet,
    Floor,
    Form,
    Grain,
    Hinge,
    Obstacle,
    Particle,
    ParticleSystem,
    Stick,
    StickBatch,
    StickProperties,
    Surroundings,
    Tie,
)
from tsim.rigid.bodies import Bodies, anchored
from tsim.scene.description import Description
from tsim.scene.particle_entries import Cloud, Indices, Links, joined
from tsim.vehicle.state import Fleet

_ENDLESS = 1e30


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


def padded(particles: int) -> int:
    """The rows that a world of so many takes."""
    return -(-particles // BLOCK) * BLOCK


def check_counts(scene: Description, worlds: int) -> None:
    limits = (
        ("particles", scene._particle_count, padded(scene._particle_count), MAX_PARTICLES),
        ("sticks", scene._stick_count, scene._stick_count, 8 * MAX_PARTICLES),
    )
    for noun, number, rows, most in limits:
        if worlds * rows > most:
            room = f", since each takes the room of {rows:,}" * (worlds * number <= most)
            raise InputError(f"{worlds:,} worlds of {number:,} exceed the limit of {most:,} {noun}{room}")


def _integers(*shape: int) -> Buffer:
    return Buffer((max(shape[0], 1), *shape[1:]), np.int32)


def _counts(scene: Description, cloud: Cloud, layout: Layout, facets: int) -> Counts:
    particles = padded(len(cloud))
    groups = particles // device.current().width
    grains = particles if np.count_nonzero(cloud.radius) > 1 else 0
    return Counts(
        particles=particles,
        groups=groups,
        confined=groups if scene.stage or scene._bounds else 0,
        touchers=particles if layout.movers + layout.scenery else 0,
        facets=facets,
        woven=particles if facets else 0,
        grains=grains,
        buckets=1 << grains.bit_length() if grains else 0,
        ragdolls=len(scene._ragdolls),
        ties=len(scene._attachments),
        movers=layout.movers,
    )


class ParticleModel:
    """A simulation's particles. They are yet to be put in their places when it is made."""

    def __init__(
        self, scene: Description, bodies: Bodies, fleet: Fleet | None, collisions: Collisions, substeps: int
    ) -> None:
        layout, inner = bodies.layout, -(-substeps // bodies.substeps)
        worlds = self.worlds = layout.worlds
        self.cloud: Cloud = joined(scene._clouds)
        weave = weave_of(scene) if layout.movers + layout.scenery else None
        counts = _counts(scene, self.cloud, layout, len(weave[0]) if weave else 0)
        self.system = ParticleSystem(
            bodies=bodies,
            shapes=collisions.shapes,
            counts=counts,
            particles=Table(Particle, worlds * counts.particles),
            floors=Table(Floor, worlds * counts.particles if collisions.ground else 0),
            surroundings=Table(Surroundings, 1),
            clocks=Table(Clock, worlds),
            stick_batches=Table(StickBatch, 0),
            colour_first=_integers(1),
            sticks=Table(Stick, 0),
            stick_ends=_integers(0, 2),
            stick_properties=Table(StickProperties, 0),
            hinges=Table(Hinge, worlds * counts.ragdolls * LIMBS),
            ties=Table(Tie, worlds * counts.ties),
            obstacles=Table(Obstacle, worlds * (layout.movers + 4 * layout.cars) + layout.scenery),
            reactions=_integers(worlds * layout.movers, 16),
            touches=_integers(worlds * counts.touchers, TOUCHES + 2),
            facets=Table(Facet, worlds * counts.facets),
            facet_touches=_integers(worlds * counts.facets, FACET_TOUCHES + 2),
            weave=_integers(counts.facets, 3, 3),
            pushes=_integers(worlds * counts.woven, 4),
            grains=Table(Grain, worlds * counts.grains),
            buckets=_integers(worlds * counts.buckets, 2),
            filed=_integers(worlds * counts.grains),
            filled=_integers(worlds),
            cell=2 * NEIGHBOUR_REACH * float(self.cloud.radius.max()),
            substeps=inner,
            h=FRAME / (inner * bodies.substeps),
        )
        words = -(-layout.movers // obstacles.WORD)
        self.search = obstacles.ObstacleSearch(
            ground=collisions.ground or Ground.of(Terrain.plane(0)),
            grips=collisions.grips,
            scenery=collisions.scenery,
            slabs=_integers(worlds * words, 3, obstacles.SLABS),
            words=words,
            hosts=Buffer.of(np.full(max(counts.touchers, 1), -1), constant=True),
            particles=len(self.cloud),
        )

        links = joined(scene._links) if scene._links else None
        movable = self.cloud.mass < math.inf
        movable[[tie.particle for tie in scene._attachments]] = True
        pairs = links.pairs if links else np.zeros((0, 2), np.intp)
        rows = stick_batches.arrange([len(cloud) for cloud in scene._clouds], pairs, movable)
        self.rows = Rows(rows, np.broadcast_to(counts.particles, len(rows)))
        """Of the particles, and of their grains."""
        self.stick_rows = Rows.in_order(0)
        self._fill_particles(scene)
        self._fill_surroundings(scene, collisions.ground is not None)
        if links:
            self._fill_sticks(links, stick_batches.bind(pairs, rows, movable))
        if weave and counts.facets:
            rows_of = (
                self.rows.first[weave[0]],
                self.stick_rows.first[weave[1]],
                self.stick_rows.stride[weave[1]],
            )
            self.system.weave = Buffer.of(np.stack(rows_of, axis=-1), constant=True)
        if counts.grains:
            self._fill_grains(links)
        self._fill_ties(scene)
        surveys = [obstacles.survey_bodies] if layout.movers else []
        surveys += [obstacles.survey_particles] if counts.touchers or collisions.ground else []
        surveys += [obstacles.survey_facets] if counts.facets else []
        self._surveys = [place_wheels.bind(self.system, fleet)] if fleet else []
        self._surveys += [survey.bind(self.system, self.search) for survey in surveys]

    def survey(self) -> None:
        """Before a frame: see `obstacles`."""
        for launch in self._surveys:
            launch()

    def rows_of(self, particles: Any = slice(None), worlds: Any = None) -> Indices:
        """The rows of some of the scene's particles, with a new first axis for some worlds, or all."""
        worlds = np.arange(self.worlds) if worlds is None else worlds
        return np.add.outer(worlds * self.system.counts.particles, self.rows.first[particles])

    def state(self) -> dict[str, tuple[Table, Rows]]:
        """As `Model.state`."""
        return {
            "particles": (self.system.particles, self.rows),
            "sticks": (self.system.sticks, self.stick_rows),
            "grains": (self.system.grains, self.rows if self.system.counts.grains else Rows.in_order(0)),
            "particle_clocks": (self.system.clocks, Rows.in_order(1)),
        }

    def keep_velocities(self, worlds: Indices) -> None:
        """After a restore, which may have brought the steps of a simulation with other substeps."""
        system, clocks = self.system, self.system.clocks.host(worlds)
        if (other := (clocks.h != np.float32(system.h)) & (clocks.h > 0)).any():
            particles = system.particles.host(self.rows.of(worlds[other]))
            change = particles.step * (system.h / clocks.h[other, None] - 1)
            particles.step += change
            particles.previous -= change
            clocks.h = system.h

    def _fill_particles(self, scene: Description) -> None:
        system, particles = self.system, self.system.particles.host(self.rows_of())
        particles.radius, particles.damping = self.cloud.radius, 1 - 1 / (1 + self.cloud.drag * system.h)
        if scene._ragdolls:
            hinges = system.hinges.host()
            joints = self.rows_of(np.add.outer(scene._ragdolls, Ragdoll.hinges)).reshape(-1, 5)
            for part, column in enumerate(joints.T):
                hinges.particles[part] = column
            hinges.alignment = np.resize(Ragdoll.alignments, len(joints))
        system.hinges.constant = True

    def _fill_surroundings(self, scene: Description, grounded: bool) -> None:
        self.system.surroundings.constant = True
        around = self.system.surroundings.host()
        around.grounded = grounded
        around.wind, around.gusts = Vec3(*scene._wind[0]), scene._wind[1]
        if scene._bounds:
            low, high = (
                Vec3(*np.clip(side, -4 * MAX_COORDINATE, 4 * MAX_COORDINATE)) for side in scene._bounds
            )
            around.bounded = 1
            (around.low_anchor, around.low), (around.high_anchor, around.high) = anchored(low), anchored(high)

    def _fill_sticks(self, links: Links, bound: stick_batches.StickBatches) -> None:
        system, worlds = self.system, np.arange(self.worlds)
        sizes = np.bincount(bound.colour)
        first = np.concatenate([[0], np.cumsum(sizes)])
        system.colour_first = Buffer.of(first * (BLOCK // device.current().width), constant=True)
        # Each colour holds the first world's batches, then the second's, and so on.
        rows = Rows(np.arange(first[-1]) + first[bound.colour] * (self.worlds - 1), sizes[bound.colour])
        batch, lane = np.divmod(bound.stick_rows, BLOCK)
        self.stick_rows = Rows(rows.first[batch] * BLOCK + lane, rows.stride[batch] * BLOCK)

        system.stick_batches.resize(self.worlds * len(rows))
        system.sticks.resize(system.stick_batches.count * BLOCK)
        system.stick_ends.allocate((system.sticks.count, 2))
        starts = worlds[:, None, None] * system.counts.particles
        system.stick_ends.edit()[self.stick_rows.of(worlds)] = starts + bound.stick_ends
        (a, b), every = np.moveaxis(starts + bound.ends, -1, 0), system.stick_batches.host(rows.of(worlds))
        every.form, every.a, every.b = bound.form, a // BLOCK, np.where(bound.form == Form.FAN, b, b // BLOCK)
        every.properties = self._fill_stick_properties(links, bound)
        system.stick_batches.constant = system.stick_ends.constant = system.stick_properties.constant = True

    def _fill_stick_properties(self, links: Links, bound: stick_batches.StickBatches) -> Indices:
        """Gives each batch's block of them."""
        table = self.system.stick_properties
        table.resize(len(bound.form) * BLOCK)
        stick_properties = table.host(bound.stick_rows)
        longest, strain = (
            np.minimum(values, math.sqrt(_ENDLESS)) for values in (links.longest, links.breaking_strain)
        )
        stick_properties.shortest, stick_properties.longest = links.shortest, longest
        stick_properties.softness = links.compliance / self.system.h**2
        stick_properties.breaking_length = np.where(
            links.breaking_strain < math.inf, longest * (1 + strain), _ENDLESS
        )
        known: dict[bytes, int] = {}
        chosen = np.array([known.setdefault(block.tobytes(), len(known)) for block in table.blocks()])
        table.resize(len(known) * BLOCK)
        table.edit()[:] = np.frombuffer(b"".join(known), np.float32)
        return chosen

    def _fill_grains(self, links: Links | None) -> None:
        grains, count = self.system.grains.host(self.rows_of()), len(self.cloud)
        family, closest = np.arange(count), np.full(count, _ENDLESS)
        if links:
            from scipy.sparse import coo_array, csgraph

            graph = coo_array((np.ones(len(links)), tuple(links.pairs.T)), (count, count))
            family = csgraph.connected_components(graph, directed=False)[1]
            # A fabric's particles may be larger than its mesh, and must not fight their own sticks.
            np.minimum.at(closest, links.pairs, 0.9 * np.minimum(links.longest, _ENDLESS)[:, None])
        grains.friction, grains.family, grains.closest = self.cloud.friction, family, closest

    def _fill_ties(self, scene: Description) -> None:
        system, layout, worlds = self.system, self.system.bodies.layout, np.arange(self.worlds)[:, None]
        movers = layout.slot(worlds, np.arange(layout.movers)).ravel()
        every = system.obstacles.host()
        slots = np.concatenate([movers, layout.first_scenery + np.arange(layout.scenery)])
        cars = (worlds * layout.movers + np.arange(layout.cars)).ravel()
        every.owner = owners = np.concatenate([np.arange(len(slots)), np.repeat(cars, 4)])
        every.slot = slots[owners]
        if layout.scenery:
            obstacles.describe_scenery(system)
        if scene._attachments:
            particles = [tie.particle for tie in scene._attachments]
            members = np.array([tie.index + (0 if tie.on_car else layout.cars) for tie in scene._attachments])
            self.search.hosts.edit()[self.rows.first[particles]] = members
            hosts = (worlds * layout.movers + members).ravel()
            system.ties.host().particle, system.ties.host().obstacle = self.rows_of(particles).ravel(), hosts
            every.ties = np.bincount(hosts, minlength=system.obstacles.count)
