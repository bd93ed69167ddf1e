"""One frame's collision detection, from colliders to manifolds."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsim.collision.broad_phase import pairing, threats
from tsim.collision.broad_phase.hashed_grid import HashedGrid, search_grid
from tsim.collision.broad_phase.static_grid import StaticGrid
from tsim.collision.broad_phase.survey import survey
from tsim.collision.colliders import Candidates, Collider, Contacts, Layout, Manifold, Mode
from tsim.collision.filtering import Filter
from tsim.collision.ground_bounds import GroundBounds
from tsim.collision.narrow_phase import drafts, seams
from tsim.collision.shapes import Shapes
from tsim.collision.solids import Bounds, Proxy, Sweep
from tsim.compute.lanes.arithmetic import Lanes, select, total
from tsim.compute.lanes.tables import Table, fill
from tsim.compute.overflow import Forecast, OverflowFlag
from tsim.compute.runtime import device
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import Launch, kernel
from tsim.compute.scan import scan_scratch
from tsim.constants import FEW_MOVERS
from tsim.errors import gpu_fault
from tsim.ground.query import Ground

Lap = Callable[[str], None]
"""Is told the name of each part of a frame as it ends, for timing."""
_SIGNS_OF_CONTACT = pairing.ANY_FOUND, pairing.ANY_LOW, pairing.ROWS


def _untimed(part: str) -> None:
    pass


class Collisions:
    """Finds where the colliders touch. The scenery's must be filled in by now, and never change.

    All that it carries from one frame to the next is in `contacts`, which the caller may rewrite or resize.
    Its buffers grow when they must, and every kernel that it will need is compiled here.
    """

    def __init__(
        self,
        layout: Layout,
        colliders: Table[Collider],
        shapes: Shapes,
        ground: Ground | None,
        pair_filter: Filter,
        thinnest: float,
        grips: Buffer,
    ) -> None:
        """`thinnest` is the least inner radius of a loose body, and `grips` has a factor for each surface."""
        self.layout, self.colliders, self.shapes, self.ground = layout, colliders, shapes, ground
        self.filter, self.grips = pair_filter, grips
        movers = self._movers = layout.worlds * layout.movers

        def integers(*shape: int) -> Buffer:
            return Buffer(shape, np.int32)

        self.contacts = Contacts(Table(Manifold, 64), integers(movers + 1))
        self.candidates = Candidates(integers(movers + 1), integers(64), integers(64))
        self.candidate_count = self.manifold_count = 0
        """The most that there can be: exact after a `review`. With no candidates, `candidates` is stale."""
        self.check_room: Callable[[int, int], None] = lambda pairs, other_bytes: None
        """Is asked before buffers grow for so many pairs, and may raise."""
        self.overflow, self._contact, self._in_sight = OverflowFlag(), Forecast(), device.current().is_cpu
        self._status = 0
        drafted = self._drafts = drafts.Drafts(
            Table(Manifold, movers + 64), integers(movers + 65), integers(movers + 64)
        )
        self.proxies = Table(Proxy, layout.slots)
        search = self._search = pairing.BroadPhase(
            layout,
            pair_filter,
            self.proxies,
            Table(Bounds, movers),
            found=integers(movers, 8),
            found_count=integers(movers),
            low=integers(movers),
            loose=integers(64, 3),
            first_loose=integers(movers + 1),
            tally=integers(pairing.TALLIES),
            scratch=scan_scratch(),
        )
        self.scenery, self.ground_bounds = self._place_scenery(), GroundBounds.of(ground)
        contacts, candidates, first = self.contacts, self.candidates, self.candidates.first

        self._survey = survey.bind(search, colliders, shapes, self.scenery, self.ground_bounds, contacts)
        self._pair_up = self._draft_pairs = self._draft_ground = None
        if layout.movers > 1:  # Both are compiled, so that a larger scene later needs no new kernel.
            gridded = layout.movers > FEW_MOVERS
            by_grid = search_grid.bind(search, HashedGrid.of(movers if gridded else 1))
            by_trying = pairing.try_all_pairs.bind(search)
            self._pair_up = by_grid if gridded else by_trying
        self._list_candidates = pairing.list_candidates.bind(search, contacts, candidates)
        if layout.movers > 1 or layout.scenery:
            self._draft_pairs = drafts.draft_pairs.bind(search, shapes, candidates, contacts, drafted)
        if ground:
            surfaces = ground, self.ground_bounds, grips, colliders
            self._draft_ground = drafts.draft_ground.bind(search, shapes, *surfaces, first, contacts, drafted)
        self._find_threats = self._find_fixed = self._hide_seams = None
        solid = pair_filter.fixed_count + layout.scenery
        if solid and layout.movers > 1 and thinnest < math.inf:
            zones = threats.Zones(layout.worlds)
            self._find_threats = threats.find_threats.bind(layout, colliders, shapes, zones, thinnest)
        if pair_filter.fixed_count:
            self._find_fixed = threats.find_fixed.bind(search)
        if solid + bool(ground) > 1:
            footings = seams.Footings.of(movers)
            self._hide_seams = seams.hide_seams.bind(search, shapes, contacts, footings, self.overflow)
        self._number_drafts = [
            drafts.number_drafts.bind(search, first, drafted, with_ground) for with_ground in (0, 1)
        ]
        self._keep_drafts = drafts.keep_drafts.bind(first, drafted, contacts, self.overflow)
        self._judge = [_judge.bind(search, contacts, self.overflow, busy) for busy in (0, 1)]
        idle = self._pair_up, self._list_candidates, self._draft_pairs, self._draft_ground, self._keep_drafts
        rare = self._find_threats, self._find_fixed, self._hide_seams
        for launch in filter(None, (*idle, *rare, self._number_drafts[0], self._judge[0], self._survey)):
            launch.rehearse()

    def fixed_scenery(self) -> tuple[Sweep, NDArray, NDArray]:
        """On the host: the pieces that are switched on, their slots and their member numbers."""
        slots = self.layout.first_scenery + np.arange(self.layout.scenery)
        slots = slots[self.colliders.host(slots).mode != Mode.OFF]
        fixed = self.colliders.host(slots)
        sweep = Sweep(fixed, self.shapes.outlines.host(fixed.shape).form)
        return sweep, slots, slots - self.layout.first_scenery + self.layout.movers

    def _place_scenery(self) -> StaticGrid:
        sweep, slots, members = self.fixed_scenery()
        fill(self.proxies.host(slots), sweep.proxy())
        return StaticGrid.of(sweep.box().moved(sweep.anchor), members)

    def detect(self, lap: Lap = _untimed) -> int:
        """Bring `contacts` and `candidates` up to date with the colliders, and count the manifolds."""
        self.launch(lap)
        while not self.review():
            self.launch(lap)
        return self.manifold_count

    def launch(self, lap: Lap = _untimed) -> None:
        """Try to, without waiting for a GPU. If it fails, it sets `overflow` and leaves `contacts` alone.

        `lap` is told when the broad phase ends.
        """
        for launch in self._launches(self._may_have, lap):
            launch()

    def queued(self) -> list[Launch]:
        """The launches of any frame, for when nobody looks at the counters between them."""
        return list(self._launches(lambda *_: True, _untimed))

    def _launches(self, may: Callable[..., bool], lap: Lap) -> Iterator[Launch]:
        """Each is made before the next is chosen."""
        if self._find_threats:
            yield self._find_threats
        yield self._survey
        if self._pair_up and may(pairing.ANY_AWAKE):
            yield self._pair_up
        if self._find_fixed and may(pairing.ANY_AWAKE):
            yield self._find_fixed
        stirring = may(pairing.ANY_AWAKE, pairing.ANY_STALE) and may(*_SIGNS_OF_CONTACT)
        busy = stirring and (self._in_sight or self._contact.expected > 0)
        if busy:
            yield self._list_candidates
        lap("broad phase")
        if busy:
            yield from self._touch(may)
        elif not self._in_sight or self.overflow.read()[0]:  # A refused frame leaves it set.
            yield self._judge[False]
        self.candidate_count = busy * self.candidates.others.shape[0]
        self.manifold_count = busy * self.contacts.manifolds.count

    def _touch(self, may: Callable[..., bool]) -> Iterator[Launch]:
        had_rows, grounded = may(pairing.ROWS), False
        if self._draft_pairs and may(pairing.PAIRS):
            yield self._draft_pairs
        if self._draft_ground and may(pairing.ANY_LOW, pairing.ANY_KEPT):
            yield self._draft_ground
            grounded = True
        yield self._number_drafts[grounded]
        yield self._judge[True]
        if had_rows or may(pairing.ROWS):
            yield self._keep_drafts
        if self._hide_seams and may(pairing.PAIRS):
            yield self._hide_seams

    def _may_have(self, first: int, *others: int) -> bool:
        """Whether one of these counters may be above zero. A CPU looks, since that is free."""
        if not self._in_sight:
            return True
        tally = self._search.tally.read()
        return bool(tally[first]) or any(tally[counter] for counter in others)

    def review(self) -> bool:
        """Whether the last `launch` succeeded. If not, there is now more room for the next."""
        search, tally = self._search, self._search.tally.read().tolist()
        self.candidate_count, self.manifold_count = tally[pairing.PAIRS], tally[pairing.ROWS]
        if not self._in_sight:
            if tally[pairing.STATUS] == self._status:
                raise gpu_fault("it takes kernels, but computes nothing")
            self._status = tally[pairing.STATUS]
            self._contact.note(int(any(tally[sign] for sign in _SIGNS_OF_CONTACT)))
        if not tally[pairing.STATUS] & 1:
            return True
        if tally[pairing.ANY_FULL]:
            partners = search.found_count.read()
            shape = self._movers, _with_room(int(partners.max()))
            self.check_room(int(partners.sum()), 4 * shape[0] * shape[1])
            search.found.allocate(shape)
        if tally[pairing.LOOSE] > search.loose.shape[0]:
            self.check_room(tally[pairing.LOOSE], 0)
            room = _with_room(tally[pairing.LOOSE])
            search.loose.allocate((room, 3))
            self.candidates.owners.allocate(room)
            self.candidates.others.allocate(room)
            self._drafts.manifolds.resize(0)
            self._drafts.manifolds.resize(self._movers + room)
            self._drafts.rows.allocate(self._movers + room + 1)
            self._drafts.sources.allocate(self._movers + room)
        if self.manifold_count > self.contacts.manifolds.count:
            self.contacts.manifolds.resize(_with_room(self.manifold_count))
        return False


@kernel
def _judge(search: pairing.BroadPhase, contacts: Contacts, overflow: OverflowFlag, busy: Any) -> None:
    """Set the flag if something did not fit, or if there is work for the kernels that were left out."""

    def count(counter: int) -> Lanes:
        return Lanes(search.tally[counter])

    too_many = count(pairing.ROWS) > contacts.manifolds.shape[0] // contacts.manifolds.slots
    overflowed = (count(pairing.ANY_FULL) > 0) | (count(pairing.LOOSE) > search.loose.shape[0]) | too_many
    missed = (total(map(count, _SIGNS_OF_CONTACT)) > 0) & (Lanes(busy) == 0)
    halted = overflow[0] = select(overflowed | missed, 1, 0)
    search.tally[pairing.STATUS] = ((count(pairing.STATUS) + 2) & 0xFFFFFE) + halted


def _with_room(count: int) -> int:
    return count + count // 2
