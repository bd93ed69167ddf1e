"""The constraint graph: bodies are its nodes, and joints and contact manifolds its edges.

Islands, colouring and the GPU's schedule know constraints only as edges, so they treat both sorts alike.
"""

from dataclasses import dataclass
from typing import Any

from tsim.collision.colliders import Contacts, Mode
from tsim.collision.filtering import Link
from tsim.compute.lanes.arithmetic import Lanes, minimum, select
from tsim.compute.lanes.flow import Variable, when
from tsim.compute.lanes.tables import Table
from tsim.compute.runtime.kernels import Bundle
from tsim.rigid.bodies import Bodies


@dataclass
class ConstraintGraph(Bundle):
    """Edges are numbered with all worlds' joints first, and then the manifolds. Its methods serve kernels."""

    bodies: Bodies
    contacts: Contacts
    links: Table[Link]
    """Each joint's two members."""
    joints_each: Any
    """In one world."""

    @property
    def joint_count(self) -> Any:
        return self.bodies.layout.worlds * self.joints_each

    def edge_count(self) -> Lanes:
        return self.edges_of(0, self.bodies.layout.worlds).count

    def edges_of(self, start: Any, stop: Any) -> "Edges":
        """Those of a range of worlds."""
        first, last = (
            Lanes(self.contacts.first[world * self.bodies.layout.movers]) for world in (start, stop)
        )
        joint, joints = (Lanes(worlds * self.joints_each) for worlds in (start, stop - start))
        return Edges(joint + first, joints + last - first, joint, joints, first + self.joint_count)

    def ends(self, edge: Any) -> tuple[Lanes, Lanes, Lanes]:
        """An edge's world, and its two members. A joint that no longer holds has the ground twice."""
        edge, found = Lanes(edge), Variable[Any]((0, 0, 0))
        with when(edge < self.joint_count):
            link, world, layout = self.links.item(edge), edge // self.joints_each, self.bodies.layout
            modes = [self.bodies.colliders.item(layout.slot(world, end)).mode for end in (link.a, link.b)]
            holds = (link.broken == 0) & (minimum(*modes) != int(Mode.OFF))
            found.value = world, *select(holds, (link.a, link.b), (Lanes(layout.ground),) * 2)
        with when(edge >= self.joint_count):
            manifold = self.contacts.manifolds.item(edge - self.joint_count)
            found.value = manifold.world, manifold.a, manifold.b
        return found.value

    def rank(self, edge: Any) -> Lanes:
        """An edge's place among those of its own world, which no other world can change."""
        world = self.ends(edge)[0]
        own, edge = self.edges_of(world, world + 1), Lanes(edge)
        return select(edge < self.joint_count, edge - own.first_joint, edge - own.first_manifold + own.joints)


@dataclass
class Edges:
    _data_oriented = True
    before: Lanes
    """How many the earlier worlds have."""
    count: Lanes
    first_joint: Lanes
    joints: Lanes
    first_manifold: Lanes

    def at(self, rank: Any) -> Lanes:
        rank = Lanes(rank)
        return rank + select(rank < self.joints, self.first_joint, self.first_manifold - self.joints)
