"""How much memory a simulation will take, and how much it holds."""

import gc
from typing import Any

import numpy as np

from tsim.collision.colliders import Collider, Manifold
from tsim.collision.filtering import Link
from tsim.collision.solids import Bounds, Proxy
from tsim.compute.lanes.tables import slots_in
from tsim.compute.runtime.memory import require, require_on_gpu
from tsim.constants import CONTACTS_EACH
from tsim.driving.course import Course
from tsim.engine.particle_model import padded
from tsim.engine.weave import weave_of
from tsim.ground.query import Ground
from tsim.particles.system import Facet, Floor, Grain, Obstacle, Particle, Stick, StickProperties
from tsim.rigid.bodies import BodyProperties, Motion
from tsim.rigid.constraints import Constraint
from tsim.rigid.joint_frames import Joint, JointRows
from tsim.scene.description import Description
from tsim.stage.stage import Stage
from tsim.vehicle.parameters import Parameters
from tsim.vehicle.state import CarState, Controls, Formulas, Touches

_INDICES = 160  # Bytes for each body, of small integer arrays on the device and the host.
_PARTICLE_INDICES = 48  # Bytes for each particle or stick, of the same.
_CAR_SCRATCH = 1400  # Bytes for each car, of NumPy's temporaries while it is set down.


def _bytes(*records: Any) -> int:
    return 4 * sum(map(slots_in, records))


_CONTACT = _bytes(Manifold, Manifold, Constraint)


def of_world(cars: int, bodies: int = 0) -> int:
    """Bytes at the peak, with room for the contacts of a pile. The stage, which worlds share, is apart."""
    movers = cars + bodies
    each = _bytes(Collider, BodyProperties, Motion, Proxy, Bounds, Manifold) + _INDICES
    car = _bytes(Parameters, Controls, CarState, Touches) + _CAR_SCRATCH
    return movers * each + cars * car + min(movers * (movers - 1), CONTACTS_EACH * bodies) * _CONTACT + 32


def of_scene(scene: Description, worlds: int) -> tuple[int, str]:
    """Bytes, and what they are for."""
    what = f"{worlds:,} worlds of {len(scene.cars):,} cars and {len(scene.bodies):,} bodies"
    what += f" and {scene._particle_count:,} particles" * bool(scene._clouds)
    joints = len(scene._joints) * (_bytes(Joint, Link) + 2 * _bytes(Constraint, JointRows))
    tyres = len(scene.cars) * 3 * _bytes(Formulas) * any(any(car.setup._tyres) for car in scene.cars)
    return worlds * (
        of_world(len(scene.cars), len(scene.bodies)) + joints + tyres + _of_particles(scene)
    ), what


def check_pairs(pairs: int, other_bytes: int) -> None:
    """Before room is made for their contacts. Bodies that all start in one spot ask for most."""
    for check in (require, require_on_gpu):
        check(pairs * _CONTACT + other_bytes, f"{pairs:,} pairs of bodies touch or nearly do. Their contacts")


def _of_particles(scene: Description) -> int:
    if not scene._clouds:
        return 0
    grainy = any(cloud.radius.any() for cloud in scene._clouds)
    each = _bytes(Particle, Floor) + _PARTICLE_INDICES + _bytes(Grain) * grainy
    obstacles = (5 * len(scene.cars) + len(scene.bodies)) * (_bytes(Obstacle) + _INDICES)
    sticks = padded(scene._stick_count) * (_bytes(Stick, StickProperties) + _PARTICLE_INDICES)
    solid = bool(scene.cars or scene.bodies or (scene.stage and len(scene.stage._scenery)))
    facets = solid and len(weave_of(scene)[0]) * (_bytes(Facet) + 2 * _PARTICLE_INDICES)
    return padded(scene._particle_count) * each + sticks + obstacles + facets


def held_by(owner: object) -> int:
    """Bytes of the arrays that a simulation holds now, without the stage's."""
    pending, seen, total = [owner], set(), 0
    while pending:
        if id(item := pending.pop()) in seen or isinstance(item, Stage | Ground | Course):
            continue
        seen.add(id(item))
        if isinstance(item, np.ndarray):
            total += item.nbytes if item.base is None else 0
            pending.append(item.base)
        elif isinstance(item, dict | list | tuple) or type(item).__module__.startswith("tsim."):
            pending += gc.get_referents(item)
    return total
