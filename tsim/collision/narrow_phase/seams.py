"""Hiding the seams between fixed things that lie flush with each other.

A body that rolls or slides from one onto the next meets that one's edge, or its side, which is buried. Such a
contact is known by another of the same body: a face of the buried thing continues the plane on which that
one rests, and so the body cannot reach past it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tsim.collision.broad_phase.pairing import AWAKE, BroadPhase
from tsim.collision.colliders import Contacts, Manifold
from tsim.collision.geometry import FAR
from tsim.collision.shapes import Kind, Shapes
from tsim.collision.solids import Proxy, Solid
from tsim.compute.lanes.arithmetic import Lanes, minimum, select
from tsim.compute.lanes.flow import Variable, loop, parallel, when
from tsim.compute.lanes.vectors import Vec3, dot, square
from tsim.compute.overflow import OverflowFlag
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import Bundle, kernel
from tsim.compute.taichi import ti
from tsim.constants import FLUSH, FLUSH_SHARE

_MOST = 12  # Contacts of one body with fixed things. One that has more is wedged in, and is left alone.
_LEVEL = 0.04  # Radians within which a face continues a plane.
_ROUND_TILT, _FLAT_TILT = 2e-4, 0.02  # Radians off that face within which a contact is a true one on it.


@dataclass
class Footings(Bundle):
    """Each awake mover's manifolds with fixed things."""

    counts: Buffer
    """(movers,): zero between frames."""
    rows: Buffer
    """(movers, _MOST): in any order."""

    @classmethod
    def of(cls, movers: int) -> "Footings":
        return cls(Buffer(movers, np.int32), Buffer((movers, _MOST), np.int32))


@dataclass(frozen=True)
class _Footing:
    """One of those manifolds, as the mover sees it."""

    fixed: Proxy
    normal: Vec3
    """Towards the mover."""
    point: Vec3
    """On the fixed thing, from the mover's anchor."""

    @classmethod
    def of(cls, search: BroadPhase, manifold: Manifold, member: Lanes, body: Proxy) -> "_Footing":
        turned, first = manifold.a != member, manifold.points[0]
        other, normal = select(turned, (manifold.a, manifold.normal), (manifold.b, -manifold.normal))
        fixed = search.proxies.item(search.layout.slot(manifold.world, other))
        on_fixed = (fixed.anchor - body.anchor) + fixed.offset + select(turned, first.arm_a, first.arm_b)
        on_ground = body.offset + first.arm_a - body.shift - normal * first.separation
        return cls(fixed, normal, select(other == search.layout.ground, on_ground, on_fixed))


def _buries(shapes: Shapes, body: Proxy, rest: _Footing, met: _Footing) -> Lanes:
    """Whether a face of what is `met` continues the plane of `rest`, and is met from some other direction."""
    solid, axes, found = Solid.of(shapes, met.fixed), met.fixed.orientation.axes(), Variable[Any](0)
    point = axes.to_local(rest.point - (met.fixed.anchor - body.anchor) - met.fixed.offset)
    resting, meeting = axes.to_local(rest.normal), axes.to_local(met.normal)
    tilt = select(body.kind == int(Kind.ROUND), _ROUND_TILT, _FLAT_TILT)
    for index in loop(0, solid.outline.faces):
        normal, distance = solid.plane(solid.face(index))
        flush = abs(dot(normal, point) - distance) < minimum(FLUSH, FLUSH_SHARE * body.inner)
        # Of two edges that face each other across a groove, neither is clearly the more level.
        askew = square(meeting - normal) > 4 * square(resting - normal) + tilt * tilt
        found.value = select(flush & askew & (square(resting - normal) < _LEVEL**2), 1, found.value)
    # A fast body also has contacts with what it would meet later, and is not yet in front of.
    return (found.value > 0) & (dot(rest.normal, body.offset - rest.point) > body.inner / 2)


@kernel
def hide_seams(
    search: BroadPhase, shapes: Shapes, contacts: Contacts, footings: Footings, overflow: OverflowFlag
) -> None:
    """Take the points from each manifold with something buried. The next frame looks at that pair afresh."""
    layout, movers = search.layout, Lanes(search.layout.worlds * search.layout.movers)
    for row in parallel(0, overflow.unless_set(Lanes(contacts.first[movers])), 1024):
        manifold = contacts.manifolds.item(row)
        a_fixed, b_fixed = (search.filter.is_fixed(member) for member in (manifold.a, manifold.b))
        mover = manifold.world * layout.movers + select(a_fixed, manifold.b, manifold.a)
        with when(a_fixed | b_fixed), when(search.bounds.item(mover).mode == AWAKE):
            footings.rows[mover, minimum(Lanes(ti.atomic_add(footings.counts[mover], 1)), _MOST - 1)] = row
    for mover in parallel(0, movers, 1024):
        count, world = Lanes(footings.counts[mover]), mover // layout.movers
        footings.counts[mover] = 0
        for one in loop(0, select((count > 1) & (count <= _MOST), count, 0)):
            member, manifold = (
                mover - world * layout.movers,
                contacts.manifolds.item(footings.rows[mover, one]),
            )
            body = search.proxies.item(layout.slot(world, member))
            met = _Footing.of(search, manifold, member, body)
            for other in loop(0, select(manifold.b == layout.ground, 0, count)):
                rest = _Footing.of(search, contacts.manifolds.item(footings.rows[mover, other]), member, body)
                with when(_buries(shapes, body, rest, met)):
                    manifold.count, manifold.drift = 0, FAR  # type: ignore[assignment]
