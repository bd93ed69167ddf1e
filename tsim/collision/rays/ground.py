"""Where rays meet the ground, with all its relief."""

from dataclasses import replace
from typing import Any

from tsim.collision.rays.canopy import Canopy
from tsim.collision.rays.walk import Ray
from tsim.compute.lanes.arithmetic import Lanes, clamp, maximum, minimum, select
from tsim.compute.lanes.flow import Variable, any_lane, as_long_as, items_of, loop, lowest_bit, when, widen
from tsim.compute.lanes.picking import bits_of, lanes_where
from tsim.compute.lanes.vectors import Vec3, dot
from tsim.compute.runtime import device
from tsim.ground.query import Ground

_PROBES = 8  # In a row along one ray.
_ROW = 2**_PROBES - 1  # A bit for each.
_SPACING = 0.1, 0.8  # Metres between those of a first row: less than a cell of the terrain.
_PROFILE_SPACING = 1e-3  # Over a profile, which may have narrow cleats: the most, as a share of the distance.
_FINEST = 2e-3  # Metres between those of the last row, where a ray grazes a crest.
_ROUNDING = 1e-6  # Of the distance. Any closer, a row would get no further.
_ZOOM = (_PROBES - 1) / 2
_TRIES, _NEWTONS = 26, 4
_CLEAR, _MET, _BURIED = 0.0, 1.0, 2.0


def to_ground(ground: Ground, canopy: Canopy, ray: Ray, reach: Lanes, close: float) -> tuple[Lanes, Vec3]:
    """For a lane group: the distance to the ground, or `reach`; and which way is up there, at any length.

    The ray is then within `close` of the ground. One that starts under it misses.
    """
    left, bracket = Variable[Any](reach), Variable((reach, reach))
    for under, start, stop in canopy.stretches_under(ground, ray, left):
        for lane in lanes_where(under):
            outcome, before, after = _search(ground, *lane.of((ray, start, stop)))
            with when(outcome != _CLEAR):
                lane.put(left, 0.0)
                with when(outcome == _MET):
                    lane.put(bracket, (before, after))
    distance, up = _close_in(ground, ray, *bracket.value, close)
    return minimum(distance, reach), up


def _probe(ground: Ground, ray: Ray, along: Lanes) -> tuple[Lanes, Lanes, Vec3]:
    """A ray's height over the ground, how quickly that grows, and which way is up."""
    point = ray.at(along)
    under = ground.under(ray.anchor, point.x, point.y)
    up = Vec3(-under.slope_x, -under.slope_y, 1.0)
    return point.z - under.height, dot(up, ray.direction), up


def _search(ground: Ground, ray: Ray, start: Lanes, stop: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """For one ray, with a probe in each lane: the outcome, and distances to either side of the meeting.

    Where a probe's slope says that the ground may reach the ray before the next, a closer row follows.
    """
    wanted = (stop - start) * (1.001 / (_PROBES - 1))
    widest = clamp(select(ground.has_profile(), minimum(wanted, start * _PROFILE_SPACING), wanted), *_SPACING)
    row, outcome = Variable((start, widest)), Variable[Any](_CLEAR)
    for _ in as_long_as(lambda: (outcome.value == _CLEAR) & (row.value[0] <= stop)):
        first, spacing = row.value
        under, near, rising = _probe_row(ground, ray, first, spacing)
        closer = first + maximum(near - rising, 0) * spacing, spacing * (1 / _ZOOM)
        onward = first + spacing * (_PROBES - 1), minimum(spacing * _ZOOM, widest)
        row.value = select(near < _PROBES, closer, onward)
        with when((under < _PROBES) & (under <= near + 1)):
            outcome.value = select((under == 0) & (first == 0), _BURIED, _MET)
            row.value = first + (under - 1) * spacing, spacing
    before, spacing = row.value
    return outcome.value, maximum(before, 0.0), before + spacing


def _probe_row(ground: Ground, ray: Ray, first: Lanes, spacing: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The first probe under the ground and the first near it, or _PROBES; and 1 if the ray rises there."""
    width, bits = device.current().width, Variable[Any]([0, 0, 0])
    unseen = select(spacing > maximum(first * _ROUNDING, _FINEST), spacing, 0.0)
    for group in loop(0, -(-_PROBES // width)):
        height, climb, _ = _probe(replace(ground, lanes=_ROW), ray, items_of(group) * spacing + first)
        masks = height < 0, height < abs(climb) * unseen, climb > 0
        bits.value = [
            old | (bits_of(mask) << (group * width)) for old, mask in zip(bits.value, masks, strict=True)
        ]
    under, near = (lowest_bit(found | (_ROW + 1)) for found in bits.value[:2])
    return under, near, (bits.value[2] >> near) & 1


def _close_in(ground: Ground, ray: Ray, before: Lanes, after: Lanes, close: float) -> tuple[Lanes, Vec3]:
    """By Newton's steps while they serve, and else by halves: a profile may have steps."""
    state, going = Variable((before, after, (before + after) * 0.5)), Variable(after > before)
    found, tries = Variable(Vec3(widen(0.0), widen(0.0), widen(1.0))), Variable[Any](0)
    for _ in as_long_as(lambda: any_lane(going.value) & (tries.value < _TRIES)):
        before, after, along = state.value
        height, climb, up = _probe(replace(ground, lanes=bits_of(going.value)), ray, along)
        before, after = select(height > 0, (along, after), (before, along))
        newton = along - height / minimum(climb, -1e-9)
        serves, apart = (before <= newton) & (newton <= after), abs(height) > close
        halfway = select(apart, (before + after) * 0.5, along)
        step = select(serves & (widen(tries.value) < select(apart, _NEWTONS, _TRIES)), newton, halfway)
        state.value, found.value = select(
            going.value, ((before, after, step), up), (state.value, found.value)
        )
        going.value &= apart
        tries.value += 1
    return state.value[2], found.value
