"""Filling in a manifold: keeping its best four points, and taking over the last frame's impulses."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

from tsim.collision.colliders import POINTS, Contacts, Manifold
from tsim.collision.geometry import FAR
from tsim.compute.lanes.arithmetic import Lanes, floor, maximum, minimum, select, whole
from tsim.compute.lanes.flow import Variable, any_lane, as_long_as, fetch, loop, when
from tsim.compute.lanes.vectors import Vec3, cross, square
from tsim.constants import FACE_PREFERENCE, MATCH_DISTANCE, SAME_POINT, SLOP

_BACKSTOP = -1
_NAMES = 1 << 24  # As many as a float32 holds.


@dataclass(frozen=True)
class Touch:
    """The first members of a `Point`."""

    arm_a: Vec3
    arm_b: Vec3
    separation: Any
    feature: Any


@dataclass(frozen=True)
class Patch:
    """What is found anew of a manifold. Its arms are from the shapes' own centres."""

    normal: Vec3
    count: Any
    touches: tuple[Touch, ...]


def _place(manifold: Manifold, place: Lanes, point: Vec3, separation: Lanes, feature: Any) -> None:
    kept = manifold.points[place]
    kept.arm_a, kept.separation, kept.feature = point, separation, feature
    manifold.count = maximum(manifold.count, place + 1)


def add(manifold: Manifold, point: Vec3, separation: Lanes, feature: Lanes) -> None:
    """Add a point to one manifold, which has room for it. It waits in `arm_a`."""
    _place(manifold, manifold.count, point, separation, feature & (_NAMES - 1))


def offered(manifold: Manifold) -> tuple[Lanes, list[tuple[Vec3, Lanes, Lanes]]]:
    """How many points wait in a manifold; and each one, with its separation and its feature."""
    return manifold.count, [(point.arm_a, point.separation, point.feature) for point in manifold.points]


def offer(manifold: Manifold, point: Vec3, separation: Any, feature: Any) -> None:
    """As `add`, unless it is there already. If it makes five, the least useful one goes."""
    count, separation = manifold.count, Lanes(separation)
    place = Variable(count)
    for k in loop(0, count):
        place.value = select(square(manifold.points[k].arm_a - point) < SAME_POINT**2, -1, place.value)
    with when(place.value == POINTS):
        place.value = _least_useful(manifold, point, separation)
    with when((place.value >= 0) & (place.value < POINTS)):
        _place(manifold, place.value, point, separation, Lanes(feature) & (_NAMES - 1))


def _first_by(beats: Any, gaps: list[tuple[Lanes, int]]) -> tuple[Lanes, Lanes]:
    return reduce(lambda best, gap: select(beats(gap[0], best[0]), gap, best), gaps)  # type: ignore[return-value]


def _least_useful(manifold: Manifold, point: Vec3, separation: Lanes) -> Lanes:
    """Of a full manifold's points and a fifth: one that is well clear, or else that adds least area."""
    gaps = [(separation, POINTS), *((kept.separation, k) for k, kept in enumerate(manifold.points))]
    (least, deepest), (most, furthest) = _first_by(Lanes.__lt__, gaps), _first_by(Lanes.__gt__, gaps)
    choice = Variable[Any]((furthest, -1.0))
    with when(most < maximum(least, 0.0) + SLOP):
        next_least = minimum(*(select(deepest == k, FAR, gap) for gap, k in gaps))
        for turn in loop(0, POINTS + 1):
            out = POINTS - turn  # The newcomer first, so that it must do clearly better to get in.
            a, b, c, d = (select(out == k, point, kept.arm_a) for k, kept in enumerate(manifold.points))
            area = maximum(
                square(cross(a - b, c - d)), square(cross(a - c, b - d)), square(cross(a - d, b - c))
            )
            spare = (out != deepest) | (least > next_least - FACE_PREFERENCE)
            choice.value = select((area > choice.value[1] * 1.02) & spare, (out, area), choice.value)
    return choice.value[0]


def add_backstop(manifold: Manifold, point: Vec3, separation: Any) -> None:
    """Add a point under a fast body's centre, if need be in place of the one that is furthest off.

    The solver takes arms to be fixed through a frame. So a hard blow on a corner only sets the body spinning,
    and without this its centre would carry on through.
    """
    gaps, count = [(kept.separation, k) for k, kept in enumerate(manifold.points)], manifold.count
    (least, _), (most, furthest) = _first_by(Lanes.__lt__, gaps), _first_by(Lanes.__gt__, gaps)
    with when((count < POINTS) | (most > least + SLOP)):
        _place(manifold, select(count < POINTS, count, furthest), point, separation, _BACKSTOP)


def find(contacts: Contacts, first: Lanes, count: Lanes, b: Lanes) -> Lanes:
    """Among some rows of one `a`, that of the manifold with `b`, or -1. It serves lanes and scalars."""

    def partner(row: Lanes) -> Lanes:
        return fetch(lambda at: contacts.manifolds.item(whole(at)).b, select(count > 0, row, 0.0))

    search = Variable((first * 1.0, count * 1.0))
    for _ in as_long_as(lambda: any_lane(search.value[1] > 1)):
        row, left = search.value
        half = floor(left * 0.5)
        search.value = select(partner(row + half) <= b, row + half, row), left - half
    row = search.value[0]
    return select((count > 0) & (partner(row) == b), row, -1.0)


def rows_of(contacts: Contacts, mover: Lanes) -> tuple[Lanes, Lanes]:
    """The first row in which a mover is `a`, and how many there are."""
    first = Lanes(contacts.first[mover])
    return first, Lanes(contacts.first[mover + 1]) - first


def inherit(touches: list[Touch], old: Manifold, old_count: Lanes) -> list[Lanes]:
    """For each new point, the impulse of the old one that it follows on from, or 0."""
    olds = [(Touch(was.arm_a, was.arm_b, 0.0, was.feature), was.impulse) for was in old.points]
    barred, impulses = [select(old_count > k, 0.0, FAR) for k in range(POINTS)], []
    for touch in touches:
        nearest: Any = MATCH_DISTANCE**2, -1.0, 0.0
        for k, (was, impulse) in enumerate(olds):
            apart = minimum(square(was.arm_a - touch.arm_a), square(was.arm_b - touch.arm_b))
            apart = select(was.feature == touch.feature, 0.0, apart) + barred[k]
            nearest = select(apart < nearest[0], (apart, float(k), impulse), nearest)
        barred = [select(nearest[1] == float(k), FAR, bar) for k, bar in enumerate(barred)]
        impulses.append(nearest[2])
    return impulses
