"""One frame's collision detection, from colliders to manifolds."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tsim.collision import broad, narrow
from tsim.collision.colliders import Candidates, Collider, Contacts, Layout, Manifold, Mode
from tsim.collision.grid import Grid, search_grid
from tsim.collision.ground import Cover
from tsim.collision.scenery import SceneryGrid
from tsim.collision.shapes import Shapes
from tsim.collision.solids import Bounds, Proxy, Sweep
from tsim.collision.survey import survey
from tsim.compute import device
from tsim.compute.buffers import Buffer
from tsim.compute.gate import Forecast, Gate
from tsim.compute.kernels import kernel
from tsim.compute.lanes import Lanes, select, total
from tsim.compute.scan import scan_scratch
from tsim.compute.tables import Table, fill
from tsim.constants import FEW_MOVERS
from tsim.errors import gpu_fault
from tsim.ground.query import Ground

Lap = Callable[[str], None]
"""Is told the name of each stage of a frame as it ends, for timing."""
_SIGNS_OF_CONTACT = broad.ANY_FOUND, broad.ANY_LOW, broad.ROWS


def _untimed(stage: str) -> None:
    pass


class Collisions:
    """Finds where the colliders touch. The scenery's must be filled in by now, and never change.

    All that it carries from one frame to the next is in `contacts`, which the caller may rewrite or resize.
    Its buffers grow when they must, and every kernel that it will need is compiled here.
    """

    def __init__(
        self, layout: Layout, colliders: Table[Collider], shapes: Shapes, ground: Ground | None
    ) -> None:
        self.layout, self.colliders, self.shapes, self.ground = layout, colliders, shapes, ground
        movers = self._movers = layout.worlds * layout.movers

        def integers(*shape: int) -> Buffer:
            return Buffer(shape, np.int32)

        self.contacts = Contacts(Table(Manifold, 64), integers(movers + 1))
        self.candidates = Candidates(integers(movers + 1), integers(64), integers(64))
        self.candidate_count = self.manifold_count = 0
        """The most that there can be: exact after a `review`. With no candidates, `candidates` is stale."""
        self.check_room: Callable[[int, int], None] = lambda pairs, other_bytes: None
        """Is asked before buffers grow for so many pairs, and may raise."""
        self.gate, self._contact, self._in_sight = Gate(), Forecast(), device.current().is_cpu
        self._status = 0
        drafts = self._drafts = narrow.Drafts(
            Table(Manifold, movers + 64), integers(movers + 65), integers(movers + 64)
        )
        search = self._search = broad.Search(
            layout,
            Table(Proxy, layout.slots),
            Table(Bounds, movers),
            found=integers(movers, 8),
            found_count=integers(movers),
            low=integers(movers),
            loose=integers(64, 3),
            first_loose=integers(movers + 1),
            tally=integers(broad.TALLIES),
            scratch=scan_scratch(),
        )
        self.scenery, self.cover = self._place_scenery(), Cover.of(ground)
        contacts, candidates, first = self.contacts, self.candidates, self.candidates.first

        self._survey = survey.bind(search, colliders, shapes, self.scenery, self.cover, contacts)
        self._pair_up = self._draft_pairs = self._draft_ground = None
        if layout.movers > 1:  # Both are compiled, so that a larger scene later needs no new kernel.
            gridded = layout.movers > FEW_MOVERS
            by_grid = search_grid.bind(search, Grid.of(movers if gridded else 1))
            by_trying = broad.try_all_pairs.bind(search)
            self._pair_up = by_grid if gridded else by_trying
        self._list_candidates = broad.list_candidates.bind(search, contacts, candidates)
        if layout.movers > 1 or layout.scenery:
            self._draft_pairs = narrow.draft_pairs.bind(search, shapes, candidates, contacts, drafts)
        if ground:
            self._draft_ground = narrow.draft_ground.bind(
                search, shapes, ground, self.cover.relief, first, contacts, drafts
            )
        self._number_drafts = [
            narrow.number_drafts.bind(search, first, drafts, drafted) for drafted in (0, 1)
        ]
        self._keep_drafts = narrow.keep_drafts.bind(first, drafts, contacts, self.gate)
        self._judge = [_judge.bind(search, contacts, self.gate, busy) for busy in (0, 1)]
        idle = self._pair_up, self._list_candidates, self._draft_pairs, self._draft_ground, self._keep_drafts
        for launch in filter(None, (*idle, self._number_drafts[0], self._judge[0], self._survey)):
            launch.rehearse()

    def _place_scenery(self) -> SceneryGrid:
        slots = self.layout.first_scenery + np.arange(self.layout.scenery)
        slots = slots[self.colliders.host(slots).mode != Mode.OFF]
        fixed = self.colliders.host(slots)
        sweep = Sweep(fixed, self.shapes.outlines.host(fixed.shape).form)
        fill(self._search.proxies.host(slots), sweep.proxy())
        return SceneryGrid.of(
            sweep.box().moved(sweep.anchor), slots - self.layout.first_scenery + self.layout.movers
        )

    def detect(self, lap: Lap = _untimed) -> int:
        """Bring `contacts` and `candidates` up to date with the colliders, and count the manifolds."""
        self.launch(lap)
        while not self.review():
            self.launch(lap)
        return self.manifold_count

    def launch(self, lap: Lap = _untimed) -> None:
        """Try to, without waiting for a GPU. If it fails, it shuts `gate` and leaves `contacts` as they were.

        `lap` is told when the broad phase ends.
        """
        may = self._may_have
        self._survey()
        if self._pair_up and may(broad.ANY_AWAKE):
            self._pair_up()
        stirring = may(broad.ANY_AWAKE, broad.ANY_STALE) and may(*_SIGNS_OF_CONTACT)
        busy = stirring and (self._in_sight or self._contact.expected > 0)
        if busy:
            self._list_candidates()
        lap("broad phase")
        if busy:
            self._touch()
        elif not self._in_sight:
            self._judge[False]()
        self.candidate_count = busy * self.candidates.others.shape[0]
        self.manifold_count = busy * self.contacts.manifolds.count

    def _touch(self) -> None:
        may = self._may_have
        had_rows, grounded = may(broad.ROWS), False
        if self._draft_pairs and may(broad.PAIRS):
            self._draft_pairs()
        if self._draft_ground and may(broad.ANY_LOW, broad.ANY_KEPT):
            self._draft_ground()
            grounded = True
        self._number_drafts[grounded]()
        self._judge[True]()
        if had_rows or may(broad.ROWS):
            self._keep_drafts()

    def _may_have(self, first: int, *others: int) -> bool:
        """Whether one of these counters may be above zero. A CPU looks, since that is free."""
        if not self._in_sight:
            return True
        tally = self._search.tally.read()
        return bool(tally[first]) or any(tally[counter] for counter in others)

    def review(self) -> bool:
        """Whether the last `launch` succeeded. If not, there is now more room for the next."""
        search, tally = self._search, self._search.tally.read().tolist()
        self.candidate_count, self.manifold_count = tally[broad.PAIRS], tally[broad.ROWS]
        if not self._in_sight:
            if tally[broad.STATUS] == self._status:
                raise gpu_fault("it takes kernels, but computes nothing")
            self._status = tally[broad.STATUS]
            self._contact.note(int(any(tally[sign] for sign in _SIGNS_OF_CONTACT)))
        if not tally[broad.STATUS] & 1:
            return True
        if tally[broad.ANY_FULL]:
            partners = search.found_count.read()
            shape = self._movers, _with_room(int(partners.max()))
            self.check_room(int(partners.sum()), 4 * shape[0] * shape[1])
            search.found.allocate(shape)
        if tally[broad.LOOSE] > search.loose.shape[0]:
            self.check_room(tally[broad.LOOSE], 0)
            room = _with_room(tally[broad.LOOSE])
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
def _judge(search: broad.Search, contacts: Contacts, gate: Gate, busy: Any) -> None:
    """Shut the gate if something did not fit, or if there is work for the stages that were left out."""

    def count(counter: int) -> Lanes:
        return Lanes(search.tally[counter])

    too_many = count(broad.ROWS) > contacts.manifolds.shape[0] // contacts.manifolds.slots
    overflowed = (count(broad.ANY_FULL) > 0) | (count(broad.LOOSE) > search.loose.shape[0]) | too_many
    missed = (total(map(count, _SIGNS_OF_CONTACT)) > 0) & (Lanes(busy) == 0)
    halted = gate[0] = select(overflowed | missed, 1, 0)
    search.tally[broad.STATUS] = ((count(broad.STATUS) + 2) & 0xFFFFFE) + halted


def _with_room(count: int) -> int:
    return count + count // 2
