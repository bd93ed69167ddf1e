"""One frame's collision detection, from colliders to manifolds."""

import numpy as np

from tsim.collision import broad, narrow
from tsim.collision.colliders import Candidates, Collider, Contacts, Layout, Manifold, Mode
from tsim.collision.ground import Cover
from tsim.collision.scenery import SceneryGrid
from tsim.collision.shapes import Shapes
from tsim.collision.solids import Bounds, Proxy, Sweep
from tsim.compute.buffers import Buffer
from tsim.compute.scan import scan_scratch
from tsim.compute.tables import Table
from tsim.constants import FEW_MOVERS
from tsim.ground.query import Ground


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
        self.candidate_count = 0
        drafts = self._drafts = narrow.Drafts(Table(Manifold, movers + 64), integers(movers + 65))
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

        self._survey = broad.survey.bind(search, colliders, shapes, self.scenery, self.cover, contacts)
        self._pair_up = self._draft_pairs = self._draft_ground = None
        if layout.movers > FEW_MOVERS:
            buckets = 2 << movers.bit_length()
            grid = broad.Grid(
                Table(Bounds, movers), integers(movers, 2), integers(buckets + 1), integers(movers, 2)
            )
            self._pair_up = broad.search_grid.bind(search, grid)
        elif layout.movers > 1:
            self._pair_up = broad.try_all_pairs.bind(search)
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
        self._keep_drafts = narrow.keep_drafts.bind(first, drafts, contacts)

    def _place_scenery(self) -> SceneryGrid:
        slots = self.layout.first_scenery + np.arange(self.layout.scenery)
        slots = slots[self.colliders.host(slots).mode != Mode.OFF]
        fixed = self.colliders.host(slots)
        sweep = Sweep(fixed, self.shapes.outlines.host(fixed.shape))
        sweep.describe(self._search.proxies.host(slots))
        return SceneryGrid.of(
            sweep.box().moved(sweep.anchor), slots - self.layout.first_scenery + self.layout.movers
        )

    def detect(self) -> int:
        """Bring `candidates` and `contacts` up to date with the colliders, and count the manifolds."""
        tally = self._find_partners()
        asleep = not (tally[broad.ANY_AWAKE] or tally[broad.ANY_STALE])
        if asleep or not (tally[broad.ANY_FOUND] or tally[broad.ANY_LOW] or tally[broad.ANY_KEPT]):
            if self.candidate_count:
                self.candidates.first.edit()[:], self.candidate_count = 0, 0
            if tally[broad.ROWS] and not asleep:
                self.contacts.first.edit()[:] = 0
            return tally[broad.ROWS] if asleep else 0

        self._sort_candidates()
        if self._draft_pairs and self.candidate_count:
            self._draft_pairs()
        grounded = False
        if self._draft_ground and (tally[broad.ANY_LOW] or tally[broad.ANY_KEPT]):
            self._draft_ground()
            grounded = True
        self._number_drafts[grounded]()
        rows = int(self._search.tally.read()[broad.ROWS])
        if rows > self.contacts.manifolds.count:
            self.contacts.manifolds.resize(_with_room(rows))
        if rows or tally[broad.ROWS]:
            self._keep_drafts()
        return rows

    def _find_partners(self) -> list[int]:
        search = self._search
        while True:
            search.tally.edit()[:] = 0
            self._survey()
            if self._pair_up and search.tally.read()[broad.ANY_AWAKE]:
                self._pair_up()
            tally = search.tally.read().tolist()
            if not tally[broad.ANY_FULL]:
                return tally
            search.found.allocate((self._movers, _with_room(search.found_count.read().max())))

    def _sort_candidates(self) -> None:
        self._list_candidates()
        loose = int(self._search.tally.read()[broad.LOOSE])
        if loose > self.candidates.others.shape[0]:
            room = _with_room(loose)
            self._search.loose.allocate((room, 3))
            self.candidates.owners.allocate(room)
            self.candidates.others.allocate(room)
            self._drafts.manifolds.resize(0)
            self._drafts.manifolds.resize(self._movers + room)
            self._drafts.rows.allocate(self._movers + room + 1)
            self._list_candidates()
        self.candidate_count = int(self._search.tally.read()[broad.PAIRS])


def _with_room(count: int) -> int:
    return count + count // 2
