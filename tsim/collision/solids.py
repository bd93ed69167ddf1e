"""A collider together with its shape: its bounds, and its corners, faces and edges at their true size."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tsim.collision.colliders import Collider, Mode
from tsim.collision.shapes import Edge, Face, Form, Shapes
from tsim.compute.lanes.arithmetic import Lanes, clamp, leaves, map_leaves, maximum, minimum, select, whole
from tsim.compute.lanes.flow import Variable, loop, widen
from tsim.compute.lanes.tables import Index, Record
from tsim.compute.lanes.vectors import Axes, Quat, Vec3, cross, dot, length, square
from tsim.constants import FRAME, MARGIN, MAX_SLACK

DRIVEN = Mode.AWAKE + 1
"""The mode of the proxy of a fixed body that is moving."""


class Proxy(Record):
    """What the narrow phase needs of a collider, in two cache lines. Its own row spans twenty."""

    block = 1
    anchor: Vec3
    offset: Vec3
    orientation: Quat
    travel: Vec3
    """Velocity times a frame, as `turn` is the angular velocity's."""
    turn: Vec3
    scale: Vec3
    """The collider's scale times its shape's stretch."""
    half: Vec3
    """Of the box around the core, in its own axes."""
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
    """The collider's, or DRIVEN."""


def relative_motion(one: Proxy, two: Proxy) -> Lanes:
    """At most how far the points of two cores move against each other in this frame."""
    return length(two.travel - one.travel) + (length(one.turn) * one.reach + length(two.turn) * two.reach)


class Bounds(Record):
    """A box in world axes around all that a collider may touch in this frame, without its slack."""

    block = 1
    low: Vec3
    high: Vec3
    mode: Index
    index: Index
    """Whose they are."""


class Sweep:
    """A collider's course through a frame. It serves lanes in a kernel, or arrays of them on the host."""

    _data_oriented = True

    def __init__(self, collider: Collider, outline: Form) -> None:
        self.collider = collider
        self.shape = collider.shape
        self.kind = outline.kind
        self.anchor, self.orientation = collider.anchor, collider.orientation
        self.axes: Axes = self.orientation.axes()
        self.shift, self.turn = self.axes.to_world(collider.shift), collider.angular_velocity * FRAME
        self.offset = collider.offset + self.shift
        self.travel = collider.velocity * FRAME + cross(self.turn, self.shift)
        fixed = collider.mode == Mode.FIXED
        self.mode = select(fixed & (square(self.travel) + square(self.turn) > 0), DRIVEN, collider.mode)
        scale = collider.scale
        self.scale, self.radius = scale.stretched(outline.stretch), outline.radius * scale.x
        self.middle, self.half = outline.middle.stretched(self.scale), outline.half.stretched(self.scale)
        self.reach = length(map_leaves(abs, self.middle) + self.half)
        self.inner = outline.inner * minimum(scale.x, scale.y, scale.z) + self.radius
        # A car is too long for that to matter, and passes too many trees.
        astray = maximum(length(self.travel), collider.threat) - self.inner
        self.slack = select((collider.skirt > 0) | fixed, 0.0, clamp(astray, 0.0, MAX_SLACK))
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
            middle = Vec3(middle.x, middle.y, middle.z - skirt / 2)
            half = Vec3(half.x, half.y, half.z + skirt / 2)
            padding = padding + self.collider.wheel_reach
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

    def grown(self, by: Lanes) -> "Box":
        return Box(self.low - Vec3(by, by, by), self.high + Vec3(by, by, by))

    def overlaps(self, other: Any) -> Lanes:
        return maximum(*leaves((other.low - self.high, self.low - other.high))) <= 0


@dataclass(frozen=True)
class Segment:
    start: Vec3
    along: Vec3

    def at(self, fraction: Lanes) -> Vec3:
        return self.start + self.along * fraction


@dataclass(frozen=True)
class Placement:
    """Where one solid lies in the axes of another."""

    axes: Axes
    position: Vec3

    def of_point(self, point: Vec3) -> Vec3:
        return self.position + self.axes.to_world(point)

    def of_segment(self, segment: Segment) -> Segment:
        return Segment(self.of_point(segment.start), self.axes.to_world(segment.along))

    def inverse(self) -> "Placement":
        return Placement(self.axes.inverse(), -self.axes.to_local(self.position))


class Solid:
    """In a kernel: one shape at its true size, in its own axes. Its features are numbered from zero.

    Its tables are not stretched. The methods that take a row of them take a lane group of rows too.
    """

    _data_oriented = True

    def __init__(self, shapes: Shapes, shape: Lanes, scale: Vec3, radius: Lanes) -> None:
        self.shapes, self.outline = shapes, shapes.outlines.item(whole(shape))
        self.scale, self.radius = scale, radius
        self.shrink = map_leaves(lambda factor: 1 / factor, scale)
        """What stretching does to a normal."""

    @classmethod
    def of(cls, shapes: Shapes, proxy: Proxy) -> "Solid":
        return cls(shapes, proxy.shape, proxy.scale, proxy.radius)

    @classmethod
    def sized(cls, shapes: Shapes, shape: Lanes, scale: Vec3) -> "Solid":
        """From a collider's shape and scale."""
        form = shapes.outlines.item(shape).form
        return cls(shapes, shape, scale.stretched(form.stretch), form.radius * scale.x)

    def middle(self) -> Vec3:
        """This and `half` give the box around the core."""
        return self.outline.form.middle.stretched(self.scale)

    def half(self) -> Vec3:
        return self.outline.form.half.stretched(self.scale)

    def corner(self, index: Any) -> Vec3:
        """As its table has it."""
        return self.shapes.corners.item(self.outline.first_point + index).point

    def point(self, index: Any) -> Vec3:
        return self.corner(index).stretched(self.scale)

    def face(self, index: Any) -> Face:
        return self.shapes.faces.item(self.outline.first_face + index)

    def edge(self, index: Any) -> Edge:
        return self.shapes.edges.item(self.outline.first_edge + index)

    def faces(self) -> Iterator[tuple[Face, Lanes, Lanes]]:
        return self.shapes.faces.abreast(self.outline.first_face, self.outline.faces)

    def edges(self) -> Iterator[tuple[Edge, Lanes, Lanes]]:
        return self.shapes.edges.abreast(self.outline.first_edge, self.outline.edges)

    def segment(self, edge: Edge) -> Segment:
        return Segment(edge.start.stretched(self.scale), edge.along.stretched(self.scale))

    def plane(self, face: Face) -> tuple[Vec3, Lanes]:
        """Its outward normal, and its distance from the centre."""
        slant = face.normal.stretched(self.shrink)
        scale = 1 / length(slant)
        return slant * scale, face.distance * scale

    def reach(self, corner: Any, direction: Vec3) -> Lanes:
        """How far one corner lies in a direction."""
        return dot(self.corner(corner), direction.stretched(self.scale))

    def support(self, direction: Vec3) -> tuple[Lanes, Lanes]:
        """How far the core reaches in each lane's direction, and the first corner that does."""
        start = self.reach(0, direction)
        best = Variable[Any]((start, widen(0.0) if start.is_tensor() else 0.0))
        for index in loop(1, self.outline.points):
            distance, (furthest, which) = self.reach(index, direction), best.value
            best.value = maximum(distance, furthest), select(distance > furthest, index, which)
        return best.value
