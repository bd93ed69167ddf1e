"""From a scene to the arrays that kernels work on."""

import math
import threading
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from tsim.collision.colliders import Layout, Mode
from tsim.collision.filtering import Filter
from tsim.collision.material import Material
from tsim.collision.pipeline import Collisions
from tsim.collision.shapes import Shape, Shapes
from tsim.compute.lanes.tables import Table
from tsim.compute.lanes.vectors import Vec3, unstack
from tsim.compute.runtime.buffers import Buffer
from tsim.constants import BLOCK, FULL_SIZE, MAX_BODIES, POST_STRENGTH
from tsim.driving.course import Course, FleetOnCourse
from tsim.engine import joint_model, memory_use
from tsim.engine.fixed_obstacles import Obstacles
from tsim.engine.particle_model import ParticleModel, Rows, check_counts
from tsim.errors import InputError
from tsim.ground.query import Ground
from tsim.ground.surfaces import SURFACES
from tsim.ground.terrain import Terrain
from tsim.rigid.bodies import Bodies, anchored
from tsim.rigid.constraints import Constraint
from tsim.rigid.contacts import FRICTION_RULES
from tsim.rigid.joint_frames import Joint, JointRows
from tsim.rigid.solver import Solver
from tsim.scene import scenery_colliders
from tsim.scene.description import Description
from tsim.scene.entries import BodyEntry
from tsim.stage.scenery import FIXED_KINDS
from tsim.stage.stage import Stage
from tsim.vehicle import chassis
from tsim.vehicle.parameters import Parameters
from tsim.vehicle.state import CarState, Controls, Formulas, Touches
from tsim.vehicle.tyres import magic_formula

_grounds: WeakKeyDictionary[Terrain, Ground] = WeakKeyDictionary()
_NEVER = 1e12  # A finish line that no car reaches, or ground that no wheel does.


@dataclass(frozen=True)
class Model:
    """A simulation's memory. Cars and bodies are yet to be put in their places when it is made."""

    bodies: Bodies
    fleet: FleetOnCourse | None
    collisions: Collisions
    solver: Solver
    particles: ParticleModel | None
    car_kind: str | None
    """That of all the cars, or "mixed", or None."""
    obstacles: Obstacles
    turn: "threading.RLock" = field(default_factory=threading.RLock)
    """Held by the thread that is using it."""

    @property
    def layout(self) -> Layout:
        return self.bodies.layout

    def slots(self, worlds: NDArray[np.intp], members: range | Rows) -> NDArray[np.intp]:
        """Of shape (worlds, members)."""
        if isinstance(members, Rows):
            return members.of(worlds)
        return self.layout.slot(worlds[:, None], np.arange(members.start, members.stop))

    def state(self) -> dict[str, tuple[Table, range | Rows]]:
        """Each table that holds state, with its rows in one world. The manifolds are apart."""
        movers, cars = range(self.layout.movers), range(self.layout.cars)
        tables: dict[str, Any] = {
            "colliders": (self.bodies.colliders, movers),
            "motions": (self.bodies.motions, movers),
        }
        if self.fleet:
            tables |= {"controls": (self.fleet.controls, cars), "cars": (self.fleet.states, cars)}
        if self.solver.joints:
            rows = Rows.in_order(self.solver.joints_each)
            tables |= {"links": (self.solver.links, rows), "joints": (self.solver.joints, rows)}
        return tables | (self.particles.state() if self.particles else {})

    def finite(self) -> NDArray[np.bool_]:
        """For each world, whether all that state is free of NaN and infinity."""
        worlds, finite = np.arange(self.layout.worlds), np.ones(self.layout.worlds, bool)
        for table, members in self.state().values():
            with np.errstate(all="ignore"):  # One such value spoils its record's sum, and no mask is made.
                records = np.isfinite(table.blocks().sum(axis=1)).reshape(-1)
            finite &= records[self.slots(worlds, members)].all(axis=1)
        return finite

    @classmethod
    def of(cls, scene: Description, worlds: int, substeps: int, particle_substeps: int) -> "Model":
        stage, entries = scene.stage, scene.bodies
        layout = Layout.of(worlds, len(scene.cars), len(entries), len(stage._scenery) if stage else 0)
        if layout.slots > MAX_BODIES:
            raise InputError(
                f"{worlds:,} worlds of {layout.movers:,} exceed the limit of {MAX_BODIES:,} bodies"
            )
        check_counts(scene, worlds)
        bodies = Bodies.of(layout, substeps)
        bodies.conditions.host().gravity = Vec3(*scene._gravity)
        bodies.colliders.host().orientation = 0, 0, 0, 1
        bodies.colliders.host().scale = Vec3(1, 1, 1)

        listed = [chassis.unit_hull()] if layout.cars else []  # So a chassis has shape 0.
        listed += [scenery_colliders.unit_shapes()[kind] for kind in FIXED_KINDS] if layout.scenery else []
        numbers = {
            shape: number for number, shape in enumerate(dict.fromkeys(listed + [e._shape for e in entries]))
        }
        if entries:
            slots = layout.slot(np.arange(worlds)[:, None], layout.cars + np.arange(layout.bodies))
            _fill_bodies(bodies, slots, entries, numbers)
        _fill_stage(bodies, stage, numbers)

        ground = _ground_of(stage._terrain) if stage else None
        is_fixed = np.array([False] * layout.cars + [entry.mass == math.inf for entry in entries], bool)
        groups = np.array([car.group for car in scene.cars] + [entry.group for entry in entries], int)
        pair_filter = Filter.of(layout, groups, is_fixed, joint_model.ends_of(scene._joints, layout))
        thinnest = min({entry._shape.inner for entry in entries if entry.mass < math.inf}, default=math.inf)
        shapes = Shapes.of(list(numbers))
        collisions = Collisions(
            layout, bodies.colliders, shapes, ground, pair_filter, thinnest, _grips(stage)
        )
        collisions.check_room = memory_use.check_pairs
        solver = _solver_of(scene, bodies, collisions)
        fleet = _fleet_of(solver, shapes, scene, ground) if layout.cars else None
        particles = (
            ParticleModel(scene, bodies, fleet, collisions, particle_substeps) if scene._clouds else None
        )
        kinds = {car.setup.kind for car in scene.cars}
        kind = "mixed" if len(kinds) > 1 else next(iter(kinds), None)
        obstacles = Obstacles(bodies, list(numbers), np.flatnonzero(is_fixed), groups)
        return cls(bodies, fleet, collisions, solver, particles, kind, obstacles)


def _solver_of(scene: Description, bodies: Bodies, collisions: Collisions) -> Solver:
    links, count = collisions.filter.links, len(scene._joints)
    joints = (Table(Joint, links.count), Table(JointRows, BLOCK)) if count else (None, None)
    rule = list(FRICTION_RULES).index(scene._friction_rule)
    return Solver(bodies, collisions.contacts, links, count, Table(Constraint, BLOCK), rule, *joints)


def _grips(stage: Stage | None) -> Buffer:
    """Friction with the ground follows each surface's grip, unless the ground is given a material."""
    peaks = np.array([surface.peak for surface in SURFACES.values()]) / SURFACES["tarmac"].peak
    return Buffer.of(np.ones_like(peaks) if stage and stage._material else peaks, constant=True)


def _ground_of(terrain: Terrain) -> Ground:
    if terrain not in _grounds:
        _grounds[terrain] = Ground.of(terrain)
    return _grounds[terrain]


def set_material(properties: Any, materials: list[Material]) -> None:
    for name in vars(materials[0]):
        setattr(properties, name, np.array([getattr(material, name) for material in materials]))


def _fill_bodies(
    bodies: Bodies, slots: NDArray, entries: tuple[BodyEntry, ...], numbers: dict[Shape, int]
) -> None:
    shape = np.array([numbers[entry._shape] for entry in entries])
    mass = np.array([entry.mass for entry in entries])
    unit_inertia = np.array([known.unit_inertia for known in numbers])
    properties = bodies.properties.host(slots)
    bodies.colliders.host(slots).shape = shape

    def packed(tensors: NDArray, factor: NDArray) -> list[NDArray]:
        return [tensors[shape, i, j] * factor for i, j in ((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2))]

    properties.inverse_mass = 1 / mass
    properties.inertia = packed(unit_inertia, np.where(mass == math.inf, 0, mass))
    properties.inverse_inertia = packed(np.linalg.inv(unit_inertia), 1 / mass)
    properties.reach = np.array(
        [np.linalg.norm(known.points, axis=1).max() + known.radius for known in numbers]
    )[shape]
    inner = np.array([known.inner for known in numbers])[shape]
    properties.smallness = np.where(mass < math.inf, np.maximum(FULL_SIZE / inner - 1, 0), 0)
    properties.capsule_radius = np.array([known.radius * (known.length > 0) for known in numbers])[shape]
    set_material(properties, [entry.material for entry in entries])


def _fill_stage(bodies: Bodies, stage: Stage | None, numbers: dict[Shape, int]) -> None:
    layout = bodies.layout
    slots = np.arange(layout.first_scenery, layout.slots)
    bodies.colliders.host(slots).mode = Mode.FIXED
    # The ground bounces as well as whatever lands on it, unless it is given a material.
    set_material(
        bodies.properties.host(slots[-1:]), [(stage and stage._material) or Material(restitution=1.0)]
    )
    if stage and layout.scenery:
        objects = stage._scenery
        fixed = bodies.colliders.host(slots[:-1])
        centre, scale = scenery_colliders.fixed_solids(objects)
        fixed.anchor, fixed.offset = anchored(unstack(centre))
        fixed.orientation, fixed.scale = unstack(scenery_colliders.about_z(objects.heading)), unstack(scale)
        fixed.shape = np.array([numbers[scenery_colliders.unit_shapes()[kind]] for kind in FIXED_KINDS])[
            objects.kind
        ]
        set_material(bodies.properties.host(slots[:-1]), [scenery_colliders.MATERIAL])
        bodies.properties.host(slots[:-1]).strength = POST_STRENGTH * (
            objects.kind == FIXED_KINDS.index("post")
        )


def _formulas_of(scene: Description, worlds: int) -> Table[Formulas] | None:
    tyres = [tyre for car in scene.cars for tyre in car.setup._tyres]
    if not any(tyres):
        return None
    rows = [[tyre._formula[name] if tyre else 0.0 for name in magic_formula.NUMBERS] for tyre in tyres]
    return Table.of_rows(Formulas, np.tile(np.array(rows, np.float32), (worlds, 1)))


def _fleet_of(solver: Solver, shapes: Shapes, scene: Description, ground: Ground | None) -> FleetOnCourse:
    bodies, layout = solver.bodies, solver.bodies.layout
    stage, count = scene.stage, layout.worlds * layout.cars
    width = max(car.setup["chassis.width"] for car in scene.cars)
    if ground is None:
        abyss = Terrain.plane(0)
        abyss.coarse[:] = -_NEVER
        ground = Ground.of(abyss)
    if stage and (road := stage._road):
        course = Course.along(road, width)
        finish = (road.start + road.length * (scene.laps if road.closed else 1)) / road.spacing
    else:
        course, finish = Course.plane(ground.slope, width), _NEVER
    friction = -1.0 if stage is None or stage._friction is None else float(stage._friction)
    tables = Table(Parameters, count), Table(Controls, count), Table(CarState, count)
    tables[0].constant = tables[1].constant = True
    extras = Table(Touches, count * bool(layout.bodies + layout.scenery)), _formulas_of(scene, layout.worlds)
    return FleetOnCourse(
        bodies, ground, *tables, shapes, *extras, friction, solver.friction_rule, course, float(finish)
    )
