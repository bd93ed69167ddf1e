"""The chassis as a rigid body: one hull for all cars, stretched and shifted to fit each."""

from functools import cache
from typing import Any

import numpy as np

from tsim.collision import shapes
from tsim.collision.material import Material
from tsim.compute.lanes.vectors import Vec3, length
from tsim.vehicle.parameters import Values, body_centre, inertia_of

MATERIAL = Material(restitution=0.1, static_friction=0.3, dynamic_friction=0.25)


@cache
def unit_hull() -> shapes.Shape:
    """In a unit cube above the origin. Its ends rise clear of a ramp, and its bumpers are upright."""
    side = [(0.36, 0), (0.5, 0.16), (0.5, 0.5), (0.1, 1), (-0.36, 1), (-0.5, 0.55), (-0.5, 0.16), (-0.36, 0)]
    return shapes.hull([(x, y, z) for x, z in side for y in (-0.5, 0.5)])


def fit(collider: Any, properties: Any, values: Values) -> None:
    """Fill in a chassis's records on the host."""
    floor, centre = values["chassis.ground_clearance"], unit_hull().centre
    size = Vec3(values["chassis.length"], values["chassis.width"], values["chassis.height"] - floor)
    collider.scale = size
    collider.shift = body_centre(values) + Vec3(centre[0] * size.x, 0.0, floor + centre[2] * size.z)
    collider.skirt = floor + np.maximum(
        *(values[f"suspension.{end}.droop_travel"] for end in ("front", "rear"))
    )

    inertia = inertia_of(values)
    # No real body has one inertia above the sum of the other two, but sliders can ask for it. The gyroscopic
    # term, which alone reads `build.inertia`, would then diverge: so it is scaled back, which keeps energy.
    least, middle, most = np.sort(np.broadcast_arrays(inertia.xx, inertia.yy, inertia.zz), axis=0)
    tamed = 1 / np.maximum((most - middle) / (2 * least), 1)
    properties.inertia = inertia.xx * tamed, inertia.yy * tamed, inertia.zz * tamed, 0, 0, 0
    properties.inverse_mass = 1 / values["chassis.mass"]
    properties.inverse_inertia = 1 / inertia.xx, 1 / inertia.yy, 1 / inertia.zz, 0, 0, 0
    properties.reach = length(size) / 2
    for name, value in vars(MATERIAL).items():
        setattr(properties, name, value)
