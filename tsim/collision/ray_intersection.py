"""A ray against one collider."""

from tsim.collision.colliders import Collider
from tsim.collision.geometry import (
    FAR,
    TINY,
    Frame,
    Scalar,
    Vector,
    dot,
    native,
    square,
    traced,
    unit,
    vector,
    within,
)
from tsim.collision.shapes import Shapes
from tsim.collision.solids import Solid
from tsim.compute.runtime.kernels import func
from tsim.compute.taichi import ti


@func
def cast(shapes: Shapes, collider: Collider, origin: Vector, direction: Vector, reach: Scalar) -> Vector:
    """The outward normal where a ray enters a collider, then the distance, which is `reach` for a miss.

    `origin` is from the collider's centre of mass and `direction` is a unit vector, both in world axes.
    A ray that starts inside misses.
    """
    solid, frame = Solid.sized(shapes, collider.shape, traced(collider.scale)), Frame(collider.orientation)
    normal, distance = pierce(solid, frame.inward(origin) - collider.shift, frame.inward(direction), reach)
    normal = frame.outward(normal)
    return vector(normal.x, normal.y, normal.z, distance)


@func
def pierce(solid: Solid, origin: Vector, direction: Vector, reach: Scalar) -> tuple[Vector, Scalar]:
    """As `cast`, in the solid's own axes."""
    enter, leave, normal = -FAR, reach, vector(0, 0, 0)
    if solid.radius > 0:
        half = -solid.point(0).z
        # The ray enters the endless tube around the core, and then the ball around the core's nearest point.
        flat = vector(1, 1, 0)
        tube = _enter_ball(origin * flat, direction * flat, solid.radius)
        height = origin.z + ti.select(tube > -FAR, tube, 0.0) * direction.z
        centre = vector(0, 0, within(height, -half, half))
        enter = _enter_ball(origin - centre, direction, solid.radius)
        if tube > -FAR and ti.abs(height) < half:
            enter = tube
        normal = origin + direction * ti.max(enter, 0.0) - centre
    else:
        # Stretching keeps a ray straight, and the fraction of the way along it.
        shrink = native(solid.shrink)
        start, along = origin * shrink, direction * shrink
        for index in range(solid.outline.faces):
            face = solid.face(index)
            outward = native(face.normal)
            height, climb = dot(outward, start) - face.distance, dot(outward, along)
            if climb < -TINY:
                if -height / climb > enter:
                    enter, normal = -height / climb, outward * shrink
            elif climb > TINY:
                leave = ti.min(leave, -height / climb)
            elif height > 0:
                leave = -FAR
    return unit(normal), ti.select(0 <= enter <= leave, enter, reach)


@func
def _enter_ball(origin: Vector, direction: Vector, radius: Scalar) -> Scalar:
    """How far along a line, in either direction, it enters a ball at zero; or -FAR."""
    speed, distance = square(direction), -FAR
    if speed > 1e-12:
        nearest = -dot(origin, direction) / speed
        inside = radius * radius - square(origin + direction * nearest)
        if inside >= 0:
            distance = nearest - ti.sqrt(inside / speed)
    return distance
