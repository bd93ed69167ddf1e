"""The shape of an obstacle, as particles and facets ask about it."""

from dataclasses import dataclass
from typing import Any

from tsim.collision.solids import Solid
from tsim.compute.lanes.arithmetic import Lanes, leaves, map_leaves, maximum, minimum, select, sign, whole
from tsim.compute.lanes.flow import Variable, as_long_as, when
from tsim.compute.lanes.vectors import Vec3, cross, dot, length, square, unit
from tsim.particles.system import Obstacle, Particle, ParticleSystem

_FAR = 1e9


@dataclass(frozen=True)
class Spot:
    """A point, as a particle has it."""

    anchor: Vec3
    previous: Vec3


def arm_to(obstacle: Obstacle, particle: Particle | Spot) -> Vec3:
    """From the centre of mass, as the substep began."""
    return (particle.anchor - obstacle.anchor) + (particle.previous - obstacle.offset)


class Met:
    """An obstacle's shape, with the obstacle whose pose and motion it has."""

    def __init__(self, system: ParticleSystem, number: Lanes) -> None:
        self._system, self.shape = system, system.obstacles.item(number)
        self.owner = self.shape.owner
        self.body = system.obstacles.item(self.owner)

    def step_at(self, arm: Vec3) -> Vec3:
        """How far a point of it goes in a substep."""
        body, shape = self.body, self.shape
        velocity = Variable(body.velocity + cross(body.spin, arm))
        with when(shape.rolling != 0):
            hub, axle = map(body.axes.to_world, (shape.shift, shape.axle))
            velocity.value += cross(axle, arm - hub) * shape.rolling
        return velocity.value * self._system.h

    def surface(self, arm: Vec3, enough: Any) -> tuple[Lanes, Vec3]:
        """How far a point is outside, and the way out. Beside a hull's edge the distance errs short.

        A point that is further than `enough` from a hull gets the first plane that shows it to be so.
        """
        shape, axes = self.shape, self.body.axes
        point, enough = axes.to_local(arm) - shape.shift, enough + shape.radius
        nearest = Variable[Any](_from_box(point, shape.half))
        with when(square(shape.axle) > 0):  # Through its axle, a wheel is a rectangle.
            along = dot(point, shape.axle)
            outward = point - shape.axle * along
            distance, way = _from_box(Vec3(length(outward), along, 0.0), shape.half)
            nearest.value = distance, unit(outward) * (way.x + way.z) + shape.axle * way.y
        with when((shape.faces > 0) & (nearest.value[0] <= enough)):
            nearest.value, shrink = (-_FAR, nearest.value[1]), map_leaves(lambda part: 1 / part, shape.scale)
            stretched = square(shape.scale - Vec3(1.0, 1.0, 1.0)) > 0
            row, stop = Variable(shape.first_face), shape.first_face + shape.faces
            for _ in as_long_as(lambda: (row.value < stop) & (nearest.value[0] <= enough)):
                plane = self._system.shapes.faces.item(row.value)
                row.value += 1
                normal, scale = plane.normal.stretched(shrink), Variable[Any](1.0)
                with when(stretched):
                    scale.value = 1 / length(normal)
                height = (dot(normal, point) - plane.distance) * scale.value
                with when(height > nearest.value[0]):
                    nearest.value = height, normal * scale.value
        distance, way = nearest.value
        return distance - shape.radius, axes.to_world(way)

    def furthest(self, direction: Vec3) -> Vec3:
        """The arm to its point that lies furthest along a unit vector."""
        shape, axes = self.shape, self.body.axes
        way = axes.to_local(direction)
        point = Variable(shape.half.stretched(map_leaves(sign, way)))
        with when(square(shape.axle) > 0):
            along = dot(way, shape.axle)
            point.value = unit(way - shape.axle * along) * shape.half.x + shape.axle * (
                shape.half.y * sign(along)
            )
        with when(shape.faces > 0):
            body = self._system.bodies.colliders.item(shape.slot)
            solid = Solid(self._system.shapes, body.shape, shape.scale, shape.radius)
            point.value = solid.point(whole(solid.support(way)[1]))
        return axes.to_world(point.value + shape.shift) + direction * shape.radius


def _from_box(point: Vec3, half: Vec3) -> tuple[Lanes, Vec3]:
    beyond = map_leaves(abs, point) - half
    outside, most = map_leaves(lambda part: maximum(part, 0.0), beyond), maximum(*leaves(beyond))
    on_z, on_y = beyond.z >= most, beyond.y >= most
    face = select(on_z, Vec3(0.0, 0.0, 1.0), select(on_y, Vec3(0.0, 1.0, 0.0), Vec3(1.0, 0.0, 0.0)))
    way = select(most > 1e-6, unit(outside), face).stretched(map_leaves(sign, point))
    return length(outside) + minimum(most, 0.0), way
