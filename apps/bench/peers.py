"""A layout in Jolt and in Rapier, each at its default solver settings and one step a frame.

Their vehicles and height fields expect y to be up, so their x, y and z are tsim's y, z and x.
"""

from abc import ABC, abstractmethod
from importlib import metadata
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tsim.apps.bench.layout import CLOTH_DRAG, FRICTION, LINK, Hills, Layout, State, Wall
from tsim.constants import FRAME, GRAVITY
from tsim.io.arguments import Array
from tsim.io.extras import need

_FLOOR = Wall((0, 0, -1), (1200, 1200, 2))
_LEVEL = (0.0, 0.0, 0.0, 1.0)


class _Car(NamedTuple):
    """A box on four rays, in kg and m."""

    mass: float = 1200.0
    size: tuple[float, float, float] = (4.0, 1.7, 1.3)
    dropped_from: float = 1.15
    mounts: tuple = ((1.3, 0.8, -0.45), (1.3, -0.8, -0.45), (-1.3, 0.8, -0.45), (-1.3, -0.8, -0.45))
    wheel_radius: float = 0.33
    travel: float = 0.3


_CAR = _Car()


def _theirs(vector: ArrayLike) -> tuple[float, ...]:
    """A vector or a quaternion, in their axes."""
    x, y, z, *w = np.asarray(vector, float).tolist()
    return (y, z, x, *w)


def _ours(rows: ArrayLike) -> Array:
    found = np.asarray(rows, float)
    return found[:, [2, 0, 1, 3][: found.shape[1]]]


class Peer(ABC):
    """An engine with one world, in which a layout's copies stand side by side."""

    package: str
    car_size = _CAR.size
    most_joints = 2**31

    def __init__(self, layout: Layout, threads: int) -> None:
        self._library, self._origins = need(self.package, "peers"), layout.origins()
        self._world = self._make_world(layout, threads)
        if layout.hills:
            self._add_hills(layout.hills)
        for wall in (
            *layout.walls,
            *[_FLOOR] * (layout.hills is None and layout.cloth is None and not layout.links),
        ):
            self._add_wall(_theirs(wall.centre), _theirs(np.divide(wall.size, 2)))
        self._bodies = [
            self._add_body(_theirs(origin + centre), (0.5, 0.5, 0.5), _theirs(turn), 1.0)
            for origin in self._origins
            for centre, turn in zip(layout.cubes, layout.turns, strict=True)
        ]
        for origin in self._origins if layout.links else ():
            self._add_chain(origin, layout.link_centres())
        ground = layout.hills.height(*layout.cars.T) if layout.hills else np.zeros(len(layout.cars))
        chassis = [
            self._add_body(_theirs(centre), _theirs(np.divide(_CAR.size, 2)), _LEVEL, _CAR.mass)
            for centre in np.column_stack([layout.cars, ground + _CAR.dropped_from])
        ]
        self._bodies += chassis
        self._commit()
        self._cars = [self._add_wheels(body) for body in chassis]

    def _add_chain(self, origin: Array, centres: Array) -> None:
        half, step = _theirs(np.divide(LINK, 2)), np.array([LINK[0] / 2, 0, 0])
        last = self._add_hook(_theirs(origin - step))
        for centre in origin + centres:
            self._bodies.append(link := self._add_link(_theirs(centre), half))
            self._join(last, link, _theirs(centre - step), _theirs(step))
            last = link

    def _add_link(self, centre: tuple, half: tuple) -> Any:
        return self._add_body(centre, half, _LEVEL, 1.0)

    @classmethod
    def version(cls) -> str | None:
        """None if it is not installed."""
        try:
            return metadata.version(cls.package)
        except metadata.PackageNotFoundError:
            return None

    def wait(self) -> None:
        """A step is done when it returns."""
        return

    def state(self) -> State:
        position, *rest = (_ours(rows).reshape(len(self._origins), -1, len(rows[0])) for rows in self._read())
        return State(position - self._origins[:, None], *rest)

    @abstractmethod
    def _make_world(self, layout: Layout, threads: int) -> Any: ...

    @abstractmethod
    def _add_hills(self, hills: Hills) -> None: ...

    @abstractmethod
    def _add_wall(self, centre: tuple, half: tuple) -> None: ...

    @abstractmethod
    def _add_body(self, centre: tuple, half: tuple, turn: tuple, mass: float) -> Any: ...

    @abstractmethod
    def _add_hook(self, centre: tuple) -> Any:
        """A fixed body that nothing collides with."""

    @abstractmethod
    def _join(self, one: Any, two: Any, point: tuple, arm: tuple) -> None:
        """By a ball joint at a `point`, which is `arm` past the first's centre and short of the second's."""

    @abstractmethod
    def _commit(self) -> None:
        """Make the bodies known to queries."""

    @abstractmethod
    def _add_wheels(self, body: Any) -> Any: ...

    @abstractmethod
    def _read(self) -> tuple[Any, ...]:
        """A `State` of one world, in their axes."""


class Jolt(Peer):
    package = "culverin"
    most_joints = 256
    """The binding takes no more."""
    _CLOTH_STEPS = 4
    """In a frame. With one, the sheet stretches several times as far as tsim's."""
    _CLOTH_COMPLIANCE = 3e-6 / _CLOTH_STEPS**2
    """m/N. About the stiffest at which a sheet of 128 × 128 stays stable."""

    def __init__(self, layout: Layout, threads: int) -> None:
        super().__init__(layout, threads)
        self._cloth = None if layout.cloth is None else self._add_cloth(layout.cloth)

    def _make_world(self, layout: Layout, threads: int) -> Any:
        most = 1000 + (layout.items if layout.cloth is None else 0)
        capacities = {"max_bodies": most, "max_pairs": 32 * most, "max_contact_constraints": 16 * most}
        workers = max(threads - 1, 1)  # The caller works too, and 0 would ask for a worker on every core.
        settings = {"gravity": _theirs((0, 0, -GRAVITY)), "num_threads": workers}
        return self._library.PhysicsWorld(settings | capacities | {"temp_allocator_size": 2**29})

    def _add_hills(self, hills: Hills) -> None:
        corner, scale = (-hills.span / 2, 0, -hills.span / 2), (hills.cell, 1, hills.cell)
        samples = hills.heights().astype(np.float32).tobytes()
        self._world.create_heightfield(corner, _LEVEL, scale, samples, hills.corners, friction=FRICTION)

    def _add_wall(self, centre: tuple, half: tuple) -> None:
        self._world.create_body(centre, _LEVEL, half, motion=self._library.MOTION_STATIC, friction=FRICTION)

    def _add_body(self, centre: tuple, half: tuple, turn: tuple, mass: float) -> Any:
        return self._world.create_body(centre, turn, half, mass=mass, friction=FRICTION)

    def _add_link(self, centre: tuple, half: tuple) -> Any:
        """The binding cannot spare just the joined pair, so these collide with nothing at all."""
        return self._world.create_body(centre, _LEVEL, half, mass=1.0, category=0, mask=0)

    def _add_hook(self, centre: tuple) -> Any:
        return self._world.create_body(
            centre, _LEVEL, (0.01,) * 3, motion=self._library.MOTION_STATIC, mask=0
        )

    def _join(self, one: Any, two: Any, point: tuple, arm: tuple) -> None:
        self._world.create_constraint(self._library.CONSTRAINT_POINT, one, two, (point,))

    def _commit(self) -> None:
        self._world.step(0.0)

    def _add_wheels(self, body: Any) -> Any:
        wheel = {"radius": _CAR.wheel_radius, "suspension": _CAR.travel}
        wheels = [wheel | {"pos": _theirs(mount)} for mount in _CAR.mounts]
        engine, gearbox = self._library.Engine(max_torque=150.0), self._library.Automatic()
        return self._world.create_vehicle(body, wheels, drive="AWD", engine=engine, transmission=gearbox)

    def _add_cloth(self, grid: Array) -> Any:
        rows, columns, _ = grid.shape
        weights = np.ones((rows, columns), np.float32)
        weights[0, [0, -1]] = 0
        cells = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
        triangles = cells + np.array([0, 1, columns + 1, 0, columns + 1, columns])
        sheet = self._library.SoftBodySharedSettings()
        sheet.add_vertices(np.roll(grid, -1, axis=2).astype(np.float32).tobytes(), weights.tobytes())
        sheet.add_faces(triangles.astype(np.uint32).tobytes())
        sheet.create_constraints(self._CLOTH_COMPLIANCE, self._library.BEND_NONE)
        sheet.optimize()
        self._bodies.append(self._world.create_soft_body(sheet, (0, 0, 0), _LEVEL, linear_damping=CLOTH_DRAG))
        return self._bodies[-1]

    def drive(self, throttle: float, steer: Array) -> None:
        for car, right in zip(self._cars, (-steer).tolist(), strict=True):
            car.set_input(throttle, right)

    def step(self, frames: int) -> None:
        steps = 1 if self._cloth is None else self._CLOTH_STEPS
        for _ in range(frames * steps):
            self._world.step(FRAME / steps)

    def rouse(self) -> None:
        """The binding cannot turn sleep off, which comes after 30 frames at rest."""
        for body in self._bodies:
            self._world.activate(body)

    def _read(self) -> tuple[Any, ...]:
        def rows(memory: memoryview, kind: type = np.float32) -> Array:
            return np.frombuffer(memory, kind).reshape(-1, 4)

        world, precise = self._world, np.float64 if self._library.USE_DOUBLE_PRECISION else np.float32
        if self._cloth is not None:
            return (rows(world.get_soft_body_vertices(self._cloth), precise)[:, :3],)
        own = list(map(world.get_index, self._bodies))
        position = rows(world.positions, precise)[own, :3]
        return position, rows(world.velocities)[own, :3], rows(world.rotations)[own]


class Rapier(Peer):
    """Its car has no engine and no tyre slip."""

    package = "rapier3d"
    _PULL, _LOCK = 1000.0, 0.5
    """N at each wheel under full throttle, and rad at full steer: about what Jolt's car has."""

    def _make_world(self, layout: Layout, threads: int) -> Any:
        world = self._library.PhysicsWorld(_theirs((0, 0, -GRAVITY)))
        world.integration_parameters.dt = FRAME
        world.set_num_threads(threads)
        world.physics_pipeline.counters.disable()
        return world

    def _add_hills(self, hills: Hills) -> None:
        field = self._library.Collider.heightfield(hills.heights(), (hills.span, 1, hills.span))
        self._world.add_collider(field.friction(FRICTION))

    def _box(self, half: tuple) -> Any:
        return self._library.Collider.cuboid(*half).friction(FRICTION)

    def _add_wall(self, centre: tuple, half: tuple) -> None:
        self._world.add_collider(self._box(half).translation(centre))

    def _add_body(self, centre: tuple, half: tuple, turn: tuple, mass: float) -> Any:
        pose = self._library.Isometry3(centre, self._library.Rotation3.from_quaternion(turn[3], *turn[:3]))
        body = self._library.RigidBody.dynamic().can_sleep(False).position(pose)
        return self._world.add_body(body, [self._box(half).mass(mass)])

    def _add_hook(self, centre: tuple) -> Any:
        return self._world.add_body(self._library.RigidBody.fixed().translation(centre), [])

    def _join(self, one: Any, two: Any, point: tuple, arm: tuple) -> None:
        joint = (
            self._library.SphericalJointBuilder()
            .local_anchor1(arm)
            .local_anchor2(tuple(-part for part in arm))
        )
        self._world.impulse_joints.insert(one, two, joint.contacts_enabled(False), True)

    def _commit(self) -> None:
        self._world.update_query_pipeline()

    def _add_wheels(self, body: Any) -> Any:
        self._world.rigid_bodies[body].linear_damping = 0.05  # What Jolt gives every body.
        springs = {"suspension_stiffness": 22.0, "suspension_compression": 2.4, "suspension_damping": 2.4}
        tuning = self._library.WheelTuning(**springs, max_suspension_force=3e4, friction_slip=1.0)
        car = self._library.DynamicRayCastVehicleController(body)
        car.index_forward_axis, car.index_up_axis = 2, 1
        down, axle = _theirs((0, 0, -1)), _theirs((0, -1, 0))
        for mount in _CAR.mounts:
            car.add_wheel(_theirs(mount), down, axle, _CAR.travel, _CAR.wheel_radius, tuning)
        return car

    def drive(self, throttle: float, steer: Array) -> None:
        pull = self._PULL * throttle
        for car, angle in zip(self._cars, (self._LOCK * steer).tolist(), strict=True):
            for wheel in (0, 1):
                car.set_steering(wheel, angle)
                car.apply_engine_force(wheel, pull)
                car.apply_engine_force(wheel + 2, pull)

    def step(self, frames: int) -> None:
        world = self._world
        for _ in range(frames):
            bodies, colliders, rays = world.rigid_bodies, world.colliders, world.query_pipeline
            for car in self._cars:
                car.update_vehicle(FRAME, bodies, colliders, rays)  # Unpacking a tuple here would slow it.
            world.step()

    def rouse(self) -> None:
        """Sleep is off."""

    def _read(self) -> tuple[Any, ...]:
        bodies = map(self._world.rigid_bodies.__getitem__, self._bodies)
        states = [(b.translation.to_tuple(), b.linvel.to_tuple(), b.rotation.quaternion) for b in bodies]
        return tuple(zip(*states, strict=True))


PEERS: dict[str, Any] = {"jolt": Jolt, "rapier": Rapier}
