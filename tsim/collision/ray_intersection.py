"""One ray against one solid."""

from typing import Any

from tsim.collision.geometry import FAR, TINY
from tsim.collision.solids import Solid
from tsim.compute.lanes.arithmetic import Lanes, maximum, minimum, select, sqrt, within
from tsim.compute.lanes.flow import Variable, loop, when
from tsim.compute.lanes.vectors import ZERO, Vec3, dot, square, unit


def pierce(solid: Solid, origin: Vec3, direction: Vec3, reach: Any) -> tuple[Vec3, Lanes]:
    """The outward normal where a ray enters a solid, and the distance, which is `reach` for a miss.

    All are scalars in the solid's own axes. `direction` is a unit vector. A ray that starts inside misses.
    """
    entry, leave = Variable[Any]((ZERO, -FAR)), Variable[Any](reach)
    with when(solid.radius > 0):
        entry.value = enter_capsule(-solid.point(0).z, solid.radius, origin, direction)
    with when(solid.radius == 0):
        # Stretching keeps a ray straight, and the fraction of the way along it.
        start, along = origin.stretched(solid.shrink), direction.stretched(solid.shrink)
        for index in loop(0, solid.outline.faces):
            face = solid.face(index)
            height, climb = dot(face.normal, start) - face.distance, dot(face.normal, along)
            crossing = -height / select(abs(climb) > TINY, climb, TINY)
            entered = (climb < -TINY) & (crossing > entry.value[1])
            entry.value = select(entered, (face.normal.stretched(solid.shrink), crossing), entry.value)
            leaves = (climb > TINY) | ((climb >= -TINY) & (height > 0))
            leave.value = select(leaves, minimum(leave.value, crossing), leave.value)
    normal, distance = entry.value
    return unit(normal), select((distance >= 0) & (distance <= leave.value), distance, reach)


def enter_capsule(half: Lanes, radius: Lanes, origin: Vec3, direction: Vec3) -> tuple[Vec3, Lanes]:
    """For one along z: which way is out where a line enters it, and how far along that is, or -FAR."""
    # It enters the endless tube around the core, and then the ball around the core's nearest point.
    tube = _enter_ball(Vec3(origin.x, origin.y, 0.0), Vec3(direction.x, direction.y, 0.0), radius)
    height = origin.z + select(tube > -FAR, tube, 0.0) * direction.z
    start, enter = origin - Vec3(0.0, 0.0, within(height, half)), Variable(tube)
    with when((tube == -FAR) | (abs(height) >= half)):
        enter.value = _enter_ball(start, direction, radius)
    return start + direction * maximum(enter.value, 0.0), enter.value


def _enter_ball(origin: Vec3, direction: Vec3, radius: Lanes) -> Lanes:
    """How far along a line, in either direction, it enters a ball at zero; or -FAR."""
    speed = square(direction)
    slowness = 1 / maximum(speed, 1e-12)
    nearest = -dot(origin, direction) * slowness
    inside = radius * radius - square(origin + direction * nearest)
    return select((speed > 1e-12) & (inside >= 0), nearest - sqrt(maximum(inside, 0.0) * slowness), -FAR)
