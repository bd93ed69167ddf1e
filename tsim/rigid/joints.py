"""The joint solver: hinges, ball joints, sliders and welds, one in each lane.

All six rows of a joint are solved together, so a long arm or a light body costs it no accuracy. Its own
freedom is the last row. Once the other five are eliminated that row has its true mass, and so the motor and
the limits are exact too.
"""

from typing import Any

from tsim.compute.lanes.arithmetic import Lanes, clamp, maximum, minimum, select, total, whole, within
from tsim.compute.lanes.flow import any_lane, gather, scatter, when, widen
from tsim.compute.lanes.vectors import ZERO, Vec3, cross, dot, length
from tsim.constants import FRAME, JOINT_FIRMNESS, JOINT_PULL, MAX_JOINT_PULL
from tsim.rigid.bodies import Bodies
from tsim.rigid.constraints import Pair
from tsim.rigid.joint_frames import ROWS, Joint, JointKind, JointRows, Stance, in_order
from tsim.rigid.solver import Solver

_OWN = ROWS - 1
_BELOW = [(row, column) for row in range(ROWS) for column in range(row)]
_LEAST_PIVOT = 2e-6  # Of its diagonal: what is left of a pivot below that is rounding.


def _rows(solver: Solver, group: Lanes) -> JointRows:
    assert solver.joint_rows
    return solver.joint_rows.group(group)


def _carried(source: Joint | JointRows) -> list[Lanes]:
    """What one substep hands on to the next."""
    return [*source.impulses, *source.drifts]


def _carry(target: Joint | JointRows, values: list[Lanes]) -> None:
    for index, value in enumerate(values):
        (target.impulses if index < ROWS else target.drifts)[index % ROWS] = value


def prepare(solver: Solver, group: Lanes) -> None:
    """Fill a lane group from its joints and their bodies. Any other lane joins the ground to itself."""
    bodies, layout, rows, table = solver.bodies, solver.bodies.layout, _rows(solver, group), solver.joints
    edge = solver.constraints.group(group).edge
    rows.edge = edge = select(edge < widen(solver.joint_count), edge, -1.0)
    rows.holds, rows.stale, rows.frame_impulse = select(edge >= 0, 1.0, 0.0), 1.0, ZERO  # type: ignore[assignment]

    def read(edge: Lanes) -> tuple:
        assert table
        number, ends = maximum(whole(edge), 0), []
        joint, link = table.item(number), solver.links.item(number)
        for member, mount in zip((link.a, link.b), joint.mounts, strict=True):
            slot = layout.slot(number // solver.joints_each, select(edge < 0, layout.ground, member))
            body, properties = bodies.colliders.item(slot), bodies.properties.item(slot)
            inverses = properties.inverse_inertia, properties.inverse_mass
            ends.append((slot, mount.arm, mount.frame, inverses, body.anchor, body.offset))
        return ends, joint.terms, joint.speed, joint.max_force, joint.position, _carried(joint)

    ends, terms, rows.speed, rows.max_force, rows.errors[_OWN], carried = gather(read, edge)
    for end, found in zip((rows.a, rows.b), ends, strict=True):
        end.slot, end.mount.arm, end.mount.frame, (inverse_inertia, inverse_mass) = found[:4]
        end.own_inverse_inertia = inverse_inertia * (1 / (inverse_mass + 1e-30))
    (*_, anchor_a, offset_a), (*_, anchor_b, offset_b) = ends
    rows.terms, rows.apart = terms, (anchor_b - anchor_a - terms.origin) + (offset_b - offset_a)
    _carry(rows, [value * rows.holds for value in carried])


def _linearise(bodies: Bodies, rows: JointRows) -> None:
    """Find the stance as the bodies lie now, and factorise the rows' inverse effective mass."""

    def read(slot: Lanes) -> tuple:
        motion = bodies.motions.item(whole(slot))
        return bodies.colliders.item(whole(slot)).orientation, motion.moved, motion.inverse_mass

    ends, kind = (rows.a, rows.b), rows.terms.kind
    orientations, moved, inverse_masses = zip(*(gather(read, end.slot) for end in ends), strict=True)
    stance = Stance.of(kind, [end.mount for end in ends], orientations, rows.apart + (moved[1] - moved[0]))
    rows.stance, rows.stale = stance, 0.0  # type: ignore[assignment]
    for index, error in enumerate(stance.errors(kind, rows.errors[_OWN])):
        rows.errors[index] = error

    directions, levers = stance.directions(), []
    for end, arm, turn, inverse_mass in zip(
        ends, (stance.arm_a, stance.arm_b), orientations, inverse_masses, strict=True
    ):
        end.inverse_mass = inverse_mass
        end.inverse_inertia = inertia = turn.axes().tensor_to_world(end.own_inverse_inertia) * inverse_mass
        moments = in_order(kind, [cross(arm, push) for push in directions[:3]] + directions[3:])
        levers.append([(moment, inertia @ moment) for moment in moments])
    straight = in_order(kind, [total(inverse_masses)] * 3 + [widen(0.0)] * 3)

    lower: dict[tuple[int, int], Lanes] = {}
    masses: list[Lanes] = []
    for row in range(ROWS):
        entries: list[Lanes] = []  # Of L·D.
        for column in range(row + 1):
            entry = total(dot(lever[row][0], lever[column][1]) for lever in levers)
            entry = whole_entry = entry + straight[row] if column == row else entry
            for earlier in range(column):
                entry -= entries[earlier] * lower[column, earlier]
            entries.append(entry)
            if column < row:
                rows.lower[_BELOW.index((row, column))] = lower[row, column] = entry * masses[column]
        # A row with no mass is not there: a ball joint has no twists but that of its limit.
        absent = (whole_entry < 1e-25) | (kind == (JointKind.BALL if row in (3, 4) else -1))
        masses.append(select(absent, 0.0, 1 / maximum(entries[row], whole_entry * _LEAST_PIVOT)))
        rows.masses[row] = masses[row]


def _force(rows: JointRows, impulses: list[Lanes]) -> tuple[Vec3, Vec3]:
    """Some impulses along the rows, as a push and a twist in world axes."""
    parts = list(map(Vec3.__mul__, rows.stance.directions(), in_order(rows.terms.kind, impulses)))
    return total(parts[:3]), total(parts[3:])


def _push(pair: Pair, rows: JointRows, impulses: list[Lanes]) -> None:
    (push, twist), stance = _force(rows, impulses), rows.stance
    pair.push(push, cross(stance.arm_a, push) + twist, cross(stance.arm_b, push) + twist)
    pair.save()


def warm_start(solver: Solver, group: Lanes) -> None:
    rows = _rows(solver, group)
    with when(any_lane(rows.stale + Lanes(solver.bodies.scaled[0]) > 0)):
        _linearise(solver.bodies, rows)
    _push(Pair(solver.bodies, rows.a, rows.b), rows, list(rows.impulses))


def _solve_rows(pair: Pair, rows: JointRows, drifts: list[Any], pull: float, firmness: float) -> Lanes:
    """Bring the rows' speeds, with their `drifts`, to what removes a share `pull` of their errors.

    It gives whether that would take more than the breaking force, in which case it stops at that.
    """
    h, terms, before, masses = pair.bodies.h, rows.terms, list(rows.impulses), list(rows.masses)
    speeds, lower = rows.stance.speeds(terms.kind, pair.a, pair.b), dict(zip(_BELOW, rows.lower, strict=True))
    excess: list[Lanes] = []
    for row, (speed, drift, error) in enumerate(zip(speeds, drifts, rows.errors, strict=True)):
        speed += drift + (within(error * (pull / h), MAX_JOINT_PULL) if pull and row < _OWN else 0.0)
        excess.append(total([speed, *(-lower[row, column] * excess[column] for column in range(row))]))

    # With the other rows held, this is how fast the joint would move if its own row gave no impulse.
    mass, position = masses[_OWN], rows.errors[_OWN]
    yielding = select(mass > 0, 1 / mass, 0.0)
    free = excess[_OWN] - before[_OWN] * yielding
    motor = within((rows.speed - free) * mass, rows.max_force * h)
    driven = free + motor * yielding
    least, most = (
        select(room > 0, -room * (1 / h), minimum(-room * (pull / h), MAX_JOINT_PULL))
        for room in (position - terms.low, terms.high - position)
    )
    changes = {_OWN: motor + (clamp(driven, least, -most) - driven) * mass - before[_OWN]}
    for row in reversed(range(_OWN)):
        later = total(lower[other, row] * change for other, change in changes.items())
        changes[row] = -excess[row] * masses[row] - later

    after = [(before[row] + changes[row]) * (firmness if row < _OWN else 1.0) for row in range(ROWS)]
    size, strength = length(Vec3(*in_order(terms.kind, after)[:3])), terms.breaking_force * h
    share = select(size > strength, strength / size, 1.0) * rows.holds
    for row in range(ROWS):
        rows.impulses[row] = after[row] * share
    _push(pair, rows, [now - was for now, was in zip(rows.impulses, before, strict=True)])
    return size > strength


def solve(solver: Solver, group: Lanes) -> None:
    """Aim the bodies so that the joint is still closed once they have moved. As they swing on curved paths,
    aiming along the tangent would open it, and closing it again would drain a pendulum's energy."""
    rows = _rows(solver, group)
    _solve_rows(Pair(solver.bodies, rows.a, rows.b), rows, [*rows.drifts, 0.0], JOINT_PULL, JOINT_FIRMNESS)


def relax(solver: Solver, group: Lanes) -> None:
    """Once they have moved, leave them only the velocities that the joint allows."""
    rows = _rows(solver, group)
    _linearise(solver.bodies, rows)
    pair = Pair(solver.bodies, rows.a, rows.b)
    breaks = _solve_rows(pair, rows, [0.0] * ROWS, 0.0, 1.0)
    rows.frame_impulse += _force(rows, list(rows.impulses))[0]
    rows.holds = select(breaks, 0.0, rows.holds)
    curving = rows.stance.curving(rows.terms.kind, pair.a, pair.b)[:_OWN]
    drifts = [within(each * (0.5 * solver.bodies.h), MAX_JOINT_PULL) for each in curving]
    _carry(rows, [value * rows.holds for value in (*rows.impulses, *drifts)])


def store(solver: Solver, group: Lanes) -> None:
    rows, table = _rows(solver, group), solver.joints

    def write(edge: Lanes, holds: Lanes, position: Lanes, force: Lanes, carried: list, ends: list) -> None:
        assert table
        with when(edge >= 0):
            joint = table.item(whole(edge))
            joint.position, joint.force = position, force * holds
            solver.links.item(whole(edge)).broken = select(holds > 0, 0.0, 1.0)
            _carry(joint, carried)
            for slot, inverse_mass in ends:  # However slow a motor is, its bodies must not fall asleep.
                with when((inverse_mass > 0) & (joint.speed * joint.max_force != 0)):
                    solver.bodies.motions.item(whole(slot)).rest_time = 0.0  # type: ignore[assignment]

    force, ends = (
        length(rows.frame_impulse) * (1 / FRAME),
        [(end.slot, end.inverse_mass) for end in (rows.a, rows.b)],
    )
    scatter(write, rows.edge, rows.holds, rows.errors[_OWN], force, _carried(rows), ends)
