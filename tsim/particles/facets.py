"""Cloth collides by its triangles, and ropes by their segments, so that nothing slips between particles.

A convex body that meets a triangle anywhere but at a particle does so at one of its own corners, or across
an edge. So a triangle looks only for a corner, and its edges are segments like a rope's. Each facet
finds its planes of contact once in a rigid substep. The particle substeps then hold it to those planes.
Facets share particles, so their pushes are summed as integers, each against a share of the particle's
mass that goes by its depth.
"""

from dataclasses import dataclass
from typing import Any

from tsim.compute.lanes.arithmetic import (
    Lanes,
    clamp,
    floor,
    leaves,
    maximum,
    minimum,
    select,
    sign,
    total,
    whole,
    within,
)
from tsim.compute.lanes.flow import Variable, as_long_as, loop, when
from tsim.compute.lanes.tables import fill
from tsim.compute.lanes.vectors import ZERO, Vec3, cross, dot, length, square, unit
from tsim.compute.taichi import ti
from tsim.constants import FACET_PUSH_OUT, FACET_TOUCHES, MARGIN, MAX_PUSH_OUT, TOUCHES
from tsim.particles.coupling import columns, repel, share_body
from tsim.particles.obstacle_shapes import Met, arm_to
from tsim.particles.system import FacetContact, Particle, ParticleSystem

_COUNT, _HITS = FACET_TOUCHES, FACET_TOUCHES + 1  # The last columns of `ParticleSystem.facet_touches`.
_PUSHERS = 3  # A column of `ParticleSystem.pushes`.
_UNIT, _LONGEST = 2.0**-26, 1.0  # Metres: the unit of its others, and their limit.
_CUTS, _CLOSE = 8, 1e-5  # The most steps of the search along a segment, and the metres within which it ends.
_LIGHT, _DEPTH_UNIT = 10.0, 2.0**-24  # A ratio of masses, and metres.
_FAR = 1e9


@dataclass(frozen=True)
class _Nearest:
    """The members of a `FacetContact` but the first, after the gap."""

    gap: Any
    weights: Vec3
    normal: Vec3
    arm: Vec3


_NOWHERE = _Nearest(_FAR, ZERO, ZERO, ZERO)


def corners_of(system: ParticleSystem, facet: Lanes) -> list[Lanes]:
    """The rows of its three particles."""
    world, counts = facet // system.counts.facets, system.counts
    own = facet - world * counts.facets
    return [Lanes(system.weave[own, corner, 0]) + world * counts.particles for corner in range(3)]


def _is_whole(system: ParticleSystem, facet: Lanes) -> Lanes:
    """A facet goes when a stick along its edge breaks."""
    world = facet // system.counts.facets
    own = facet - world * system.counts.facets
    rows = (
        Lanes(system.weave[own, edge, 1]) + world * Lanes(system.weave[own, edge, 2]) for edge in range(3)
    )
    return minimum(*(system.sticks.item(row).intact for row in rows)) > 0


def _on_segment(met: Met, start: Vec3, end: Vec3, enough: Lanes) -> _Nearest:
    """Its nearest point to an obstacle, or its deepest, unless that is one of its ends or is `enough` away.

    The distance is convex along it. So the tangents on either side of the least cross close to that and under
    it, and there the normal is the blend of theirs that is square to the segment.
    """
    along, found = end - start, Variable(_NOWHERE)
    ends = Variable[Any]([(0.0, 0.0, ZERO)] * 2)
    step, place, bound = Variable[Any](0), Variable[Any](0.0), Variable[Any](-_FAR)
    for _ in as_long_as(lambda: (step.value < _CUTS + 2) & (bound.value < enough)):
        gap, way = met.surface(start + along * place.value, enough)
        slope, here, first = dot(way, along), (place.value, gap, way), step.value == 0
        later = select(step.value < 2, place.value, slope) > 0
        ends.value = select(later, [ends.value[0], here], [here, ends.value[1]])
        (low, low_gap, low_way), (high, high_gap, high_way) = ends.value
        falling, rising = dot(low_way, along), dot(high_way, along)
        crossing = (low_gap - high_gap + rising * high - falling * low) / (rising - falling + 1e-12)
        step.value = select(gap < bound.value + _CLOSE, _CUTS + 2, step.value + 1)
        place.value = select(first, 1.0, clamp(crossing, low, high))
        at_an_end = (step.value <= 2) & (select(first, slope, -slope) > -1e-7)
        bound.value = select(at_an_end, _FAR, select(first, -_FAR, low_gap + falling * (place.value - low)))
    (_, _, low_way), (_, _, high_way) = ends.value
    falling, rising = dot(low_way, along), dot(high_way, along)
    blend = (low_way * rising - high_way * falling) * (1 / (rising - falling + 1e-12))
    # With no blend it runs straight through, and no way out is better than another.
    with when((bound.value < enough) & (square(blend) > 1e-4)):
        normal, gap, share = unit(blend), bound.value / length(blend), place.value
        found.value = _Nearest(gap, Vec3(1 - share, share, 0.0), normal, start + along * share - normal * gap)
    return found.value


def _on_triangle(met: Met, a: Vec3, b: Vec3, c: Vec3) -> _Nearest:
    """Where an obstacle's furthest corner meets it. The obstacle belongs on the side where its centre is."""
    centre, area = met.body.axes.to_world(met.shape.shift), cross(b - a, c - a)
    normal = unit(area) * sign(dot(area, a - centre))
    corner = met.furthest(normal)
    gap, height = dot(normal, a - corner), dot(normal, a - centre)
    # One that is through must have come through this triangle, on its way from the centre.
    point = select(gap > 0, corner, centre + (corner - centre) * (height / (height - gap + 1e-12)))
    shares = [
        dot(cross(one - point, two - point), area) / (square(area) + 1e-30)
        for one, two in ((b, c), (c, a), (a, b))
    ]
    inside = (minimum(*shares) >= 0) & (square(area) > 1e-20)
    return _Nearest(select(inside, gap, _FAR), Vec3(*shares), normal, corner)


def find_contacts(system: ParticleSystem, index: Lanes) -> None:
    """As a rigid substep begins: keep the nearest planes that a facet could reach within it."""
    facet, count = system.facets.item(index), Lanes(system.facet_touches[index, _COUNT])
    facet.count = 0  # type: ignore[assignment]
    with when(count > 0), when(_is_whole(system, index)):
        rows = corners_of(system, index)
        corners = [system.particles.item(row) for row in rows]
        gaps = Variable[Any]([_FAR] * TOUCHES)
        for column in loop(0, count):
            number = Lanes(system.facet_touches[index, column])
            met = Met(system, number)
            a, b, c = places = [arm_to(met.body, corner) + corner.step for corner in corners]
            middle = (a + b + c) * (1 / 3)
            travel = maximum(*(length(corner.step - met.step_at(middle)) for corner in corners))
            enough = corners[0].radius + MARGIN + 2 * travel * Lanes(system.substeps)
            reach = enough + maximum(*(length(place - middle) for place in places))
            with when(met.surface(middle, reach)[0] < reach):
                nearest = Variable(_NOWHERE)
                with when(rows[1] == rows[2]):
                    nearest.value = _on_segment(met, a, b, enough)
                with when(rows[1] != rows[2]):
                    nearest.value = _on_triangle(met, a, b, c)
                found, widest = nearest.value, maximum(*gaps.value)
                with when(found.gap < minimum(enough, widest)):
                    place = Variable[Any](0)
                    for at in reversed(range(TOUCHES)):
                        place.value = select(gaps.value[at] == widest, at, place.value)
                    gaps.value = [
                        select(place.value == at, found.gap, gap) for at, gap in enumerate(gaps.value)
                    ]
                    fill(facet.contacts[place.value], [number, found.weights, found.normal, found.arm, 0.0])
                    facet.count = maximum(facet.count, place.value + 1)


def _approach(system: ParticleSystem, corners: list[Particle], contact: FacetContact, met: Met) -> tuple:
    """As `coupling._approach`, for the point of a facet."""
    shares, normal, arm = (
        list(zip(corners, leaves(contact.weights), strict=True)),
        contact.normal,
        contact.arm,
    )
    point = total(arm_to(met.body, corner) * weight for corner, weight in shares)
    step = total(corner.step * weight for corner, weight in shares) - met.step_at(arm)
    gap = dot(normal, point - arm - cross(met.body.turned, arm)) - corners[0].radius
    # A facet far lighter than the body takes all of a push-out, and must not lag behind what pulls it in.
    own = maximum(*(corner.inverse_mass for corner in corners))
    fastest = select(own > _LIGHT * met.body.inverse_mass, FACET_PUSH_OUT, MAX_PUSH_OUT)
    return -(maximum(gap, -fastest * system.h) + dot(normal, step)), normal, arm, step


def count_hits(system: ParticleSystem, index: Lanes) -> None:
    """Note which of its planes a facet would cross, so that bodies and particles know how many share them."""
    facet, hits = system.facets.item(index), Variable[Any](0)
    with when(facet.count > 0):
        rows = corners_of(system, index)
        corners = [system.particles.item(row) for row in rows]
        for column, bit in columns(facet.count):
            contact = facet.contacts[column]
            met = Met(system, contact.obstacle)
            depth = contact.depth = minimum(_approach(system, corners, contact, met)[0], _LONGEST)
            with when(depth > _DEPTH_UNIT):
                hits.value |= bit
                share_body(system, met)
                for row, weight in zip(rows, leaves(contact.weights), strict=True):
                    Lanes(
                        ti.atomic_add(
                            system.pushes[row, _PUSHERS], whole(weight * depth * (1 / _DEPTH_UNIT) + 1)
                        )
                    )
    system.facet_touches[index, _HITS] = hits.value


def collide(system: ParticleSystem, index: Lanes) -> None:
    facet, hits = system.facets.item(index), Lanes(system.facet_touches[index, _HITS])
    with when(hits != 0):
        rows = corners_of(system, index)
        corners = [system.particles.item(row) for row in rows]
        sharers = [Lanes(system.pushes[row, _PUSHERS]) * _DEPTH_UNIT for row in rows]
        for column, bit in columns(facet.count):
            with when((hits & bit) != 0):
                contact = facet.contacts[column]
                met, weights = Met(system, contact.obstacle), leaves(contact.weights)
                moves = [
                    corner.inverse_mass * weight for corner, weight in zip(corners, weights, strict=True)
                ]
                own = total(move * share for move, share in zip(moves, sharers, strict=True)) / contact.depth
                # Right beside a pin it would act as a lever, and throw the far end.
                own = maximum(own, 0.05 * maximum(*(corner.inverse_mass for corner in corners)))
                approach = _approach(system, corners, contact, met)
                with when((approach[0] > 0) & (own + met.body.inverse_mass > 0)):
                    push = repel(system, met, own, *approach)
                    for row, move in zip(rows, moves, strict=True):
                        for axis, part in enumerate(leaves(push * move)):
                            units = floor(within(part, _LONGEST) * (1 / _UNIT) + 0.5)
                            Lanes(ti.atomic_add(system.pushes[row, axis], whole(units)))


def take_pushes(system: ParticleSystem, index: Lanes) -> None:
    sums = [Lanes(system.pushes[index, column]) for column in range(_PUSHERS + 1)]
    with when((sums[0] | sums[1] | sums[2] | sums[3]) != 0):
        system.particles.item(index).step += Vec3(*sums[:3]) * _UNIT
        for column in range(_PUSHERS + 1):
            system.pushes[index, column] = 0
