"""Which pairs pass through each other: those of one group, those that are joined, and two fixed bodies."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsim.collision.colliders import Layout
from tsim.compute.lanes.arithmetic import Lanes, minimum, select
from tsim.compute.lanes.flow import Variable, loop, when
from tsim.compute.lanes.tables import Index, Record, Table
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import Bundle

_GROUP, _IS_FIXED, _FIRST_JOINT = range(3)


class Link(Record):
    """What collision and the constraint graph know of a joint."""

    parameters = "a", "b"
    a: Index
    """A member, as is `b`. The ground's number stands for the world."""
    b: Index
    broken: Lanes


@dataclass
class Filter(Bundle):
    members: Buffer
    """(movers + 1, 3): each one's group, whether it is fixed, and where its rows of `joined` begin."""
    joined: Buffer
    """(joints, 2): the greater member of each, and its index, in order of the lesser member."""
    links: Table[Link]
    """Each world's joints in turn."""
    joints_each: Any
    fixed: Buffer
    """The members that are fixed bodies. There are `fixed_count`."""
    fixed_count: Any
    needed: Any
    """0 if every pair collides."""

    @classmethod
    def of(cls, layout: Layout, groups: NDArray, fixed: NDArray[np.bool_], ends: NDArray) -> "Filter":
        """`groups` and `fixed` have a value for each mover, and `ends` the two members of each joint."""
        order = np.argsort(ends.min(axis=1), kind="stable")
        first = np.searchsorted(ends.min(axis=1)[order], np.arange(layout.movers + 1))
        members = np.column_stack([np.append(groups, 0), np.append(fixed, True), first])
        joined = np.vstack([np.column_stack([ends.max(axis=1)[order], order]), (0, 0)])
        links = Table(Link, layout.worlds * len(ends))
        links.host().a, links.host().b = np.tile(ends.T, layout.worlds)
        listed = np.append(np.flatnonzero(fixed), 0)
        buffers = [Buffer.of(rows, constant=True) for rows in (members, joined, listed)]
        needed = int(groups.any() or fixed.any() or len(ends) > 0)
        return cls(buffers[0], buffers[1], links, len(ends), buffers[2], int(fixed.sum()), needed)

    def _of(self, member: Lanes, column: int) -> Lanes:
        """The last row stands for all the scenery and the ground."""
        return Lanes(self.members[minimum(member, Lanes(self.members.shape[0]) - 1), column])

    def is_fixed(self, member: Lanes) -> Lanes:
        return self._of(member, _IS_FIXED) > 0

    def lets_collide(self, world: Any, a: Any, b: Any) -> Lanes:
        """In a kernel, for two members of which `a` is the lesser."""
        world, a, b, passes = Lanes(world), Lanes(a), Lanes(b), Variable[Any](0)
        with when(Lanes(self.needed) > 0):
            grouped = (self._of(a, _GROUP) > 0) & (self._of(a, _GROUP) == self._of(b, _GROUP))
            passes.value = select(grouped | (self.is_fixed(a) & self.is_fixed(b)), 1, 0)
            for row in loop(self._of(a, _FIRST_JOINT), self._of(a + 1, _FIRST_JOINT)):
                link = self.links.item(world * self.joints_each + self.joined[row, 1])
                passes.value = select((Lanes(self.joined[row, 0]) == b) & (link.broken == 0), 1, passes.value)
        return passes.value == 0
