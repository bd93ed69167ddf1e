"""A collider together with its shape: its bounds, and its corners, faces and edges at their true size."""

from dataclasses import dataclass
from typing import Any

from tsim.collision import space
from tsim.collision.colliders import Collider
from tsim.collision.shapes import Form, Shapes
from tsim.collision.space import Scalar, Vector
from tsim.compute import ti
from tsim.compute.lanes import Lanes, clamp, leaves, map_leaves, maximum, minimum, select
from tsim.compute.tables import Index, Record
from tsim.compute.vectors import Axes, Quat, Vec3, cross, length
from tsim.constants import FRAME, MARGIN, MAX_SLACK, WHEEL_REACH


class Proxy(Record):
    """What the narrow phase needs of a collider, whose own row spans twenty cache lines."""

    block = 1
    anchor: Vec3
    offset: Vec3
    orientation: Quat
    travel: Vec3
    """Velocity times a frame, as `turn` is the angular velocity's."""
    turn: Vec3
    scale: Vec3
    """The collider's scale times its shape's stretch."""
    middle: Vec3
    """This and `half` give the box around the core, in its own axes."""
    half: Vec3
    radius: Lanes
    reach: Lanes
    """No point of the core is further from the centre of mass."""
    inner: Lanes
    """All within this of the centre of mass is inside the shape."""
    slack: Lanes
    """How far off its course a blow could send it in this frame, beyond what it can safely overlap."""
    shift: Vec3
    """The collider's, in world axes. `offset` and `travel` are those of the shape's own centre."""
    shape: Index
    kind: Index
    mode: Index


def relative_motion(one: Proxy, two: Proxy) -> Scalar:
    """In a `func`: at most how far the points of two cores move against each other in this frame."""
    spin = space.length(one.turn) * one.reach + space.length(two.turn) * two.reach
    return space.length(two.travel - one.travel) + spin


class Bounds(Record):
    """A box in world axes around all that a collider may touch in this frame."""

    block = 1
    low: Vec3
    high: Vec3
    mode: Index
    index: Index
    """Whose they are."""


def _times(a: Vec3, b: Vec3) -> Vec3:
    return Vec3(a.x * b.x, a.y * b.y, a.z * b.z)


class Sweep:
    """A collider's course through a frame. It serves lanes in a kernel, or arrays of them on the host."""

    _data_oriented = True

    def __init__(self, collider: Collider, outline: Form) -> None:
        self.collider, self.shape, self.kind, self.mode = (
            collider,
            collider.shape,
            outline.kind,
            collider.mode,
        )
        self.anchor, self.orientation = collider.anchor, collider.orientation
        self.axes: Axes = self.orientation.axes()
        self.shift, self.turn = self.axes.to_world(collider.shift), collider.angular_velocity * FRAME
        self.offset = collider.offset + self.shift
        self.travel = collider.velocity * FRAME + cross(self.turn, self.shift)
        scale = collider.scale
        self.scale, self.radius = _times(scale, outline.stretch), outline.radius * scale.x
        self.middle, self.half = _times(outline.middle, self.scale), _times(outline.half, self.scale)
        self.reach = length(map_leaves(abs, self.middle) + self.half)
        self.inner = outline.inner * minimum(scale.x, scale.y, scale.z) + self.radius
        # A car is too long for that to matter, and passes too many trees.
        self.slack = select(collider.skirt > 0, 0.0, clamp(length(self.travel) - self.inner, 0.0, MAX_SLACK))
        self.padding = self.radius + self.slack + self.reach * minimum(length(self.turn), 2.0)
        """How far past its core's box, moved but not turned, the shape may get."""

    def proxy(self) -> list:
        """The members of its `Proxy`."""
        return [getattr(self, name) for name in Proxy.__annotations__]

    def box(self, *, wheels: bool = False) -> "Box":
        """Around the whole course, from the anchor. With `wheels`, a car's includes where those may stand."""
        middle, half, padding = self.middle, self.half, self.padding + MARGIN / 2
        if wheels:
            skirt = self.collider.skirt
            middle, half = (
                Vec3(middle.x, middle.y, middle.z - skirt / 2),
                Vec3(half.x, half.y, half.z + skirt / 2),
            )
            padding = padding + select(skirt > 0, WHEEL_REACH, 0.0)
        half = map_leaves(abs, self.axes).to_world(half) + Vec3(padding, padding, padding)
        middle = self.offset + self.axes.to_world(middle)
        back, on = (map_leaves(lambda step: limit(step, 0.0), self.travel) for limit in (minimum, maximum))  # noqa: B023
        return Box(middle - half + back, middle + half + on)


@dataclass(frozen=True)
class Box:
    low: Vec3
    high: Vec3

    def moved(self, by: Vec3) -> "Box":
        """Rounding keeps order, so boxes that overlap still do when moved far from the origin."""
        return Box(self.low + by, self.high + by)

    def overlaps(self, other: "Box | Bounds") -> Lanes:
        return maximum(*leaves((other.low - self.high, self.low - other.high))) <= 0


class Solid:
    """In a `func`: a shape at its true size, in its own axes. Its features are numbered from zero."""

    _data_oriented = True

    def __init__(self, shapes: Shapes, shape: Scalar, scale: Vector, radius: Scalar) -> None:
        hold = ti.lang.impl.expr_init
        self.shapes, self.outline = shapes, shapes.outlines[shape]
        self.scale, self.radius = hold(scale), hold(radius)
        self.shrink = hold(1 / self.scale)
        """What stretching does to a normal."""

    @classmethod
    def of(cls, shapes: Shapes, proxy: Any) -> "Solid":
        return cls(shapes, proxy.shape, proxy.scale, proxy.radius)

    def point(self, index: Scalar) -> Vector:
        return self.corner(self.outline.first_point + index)

    def corner(self, row: Scalar) -> Vector:
        return self.shapes.corners[row].point * self.scale

    def face(self, index: Scalar) -> Any:
        """Its row, which is not stretched."""
        return self.shapes.faces[self.outline.first_face + index]

    def edge(self, index: Scalar) -> Any:
        """Its row, which is not stretched."""
        return self.shapes.edges[self.outline.first_edge + index]

    def normal(self, face: Any) -> Vector:
        return space.unit(face.normal * self.shrink)

    def height(self, face: Any, point: Vector) -> Scalar:
        """How far a point is outside a face's plane."""
        slant = ti.lang.impl.expr_init(face.normal * self.shrink)
        return (space.dot(slant, point) - face.distance) / space.length(slant)
