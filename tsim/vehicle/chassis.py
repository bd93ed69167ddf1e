"""The chassis as a rigid body: one hull for all cars, stretched and shifted to fit each."""

from functools import cache
from typing import Any

import numpy as np

from tsim.collision import shapes
from tsim.collision.material import Material
from tsim.compute.lanes.vectors import Vec3, length
from tsim.vehicle.deriving import Values, body_centre, inertia_of
from tsim.vehicle.setup import ENDS, in_effect

MATERIAL = Material(restitution=0.1, static_friction=0.3, dynamic_friction=0.25)


@cache
def unit_hull() -> shapes.Shape:
    """In a unit cube above the origin. Its ends rise clear of a ramp, and its bumpers are upright."""
    side = [(0.36, 0), (0.5, 0.16), (0.5, 0.5), (0.1, 1), (-0.36, 1), (-0.5, 0.55), (-0.5, 0.16), (-0.36, 0)]
    return shapes.hull([(x, y, z) for x, z in side for y in (-0.5, 0.5)])


def fit(collider: Any, properties: Any, values: Values) -> None:
    """Fill in a chassis's records on the host."""
    floor, centre = values["chassis.ground_clearance"], unit_hull().centre
    depth = np.maximum(values["chassis.height"] - floor, 0.2 * values["chassis.height"])
    size = Vec3(values["chassis.length"], values["chassis.width"], depth)
    collider.scale = size
    collider.shift = body_centre(values) + Vec3(centre[0] * size.x, 0.0, floor + centre[2] * size.z)
    collider.skirt = floor + np.maximum(*(values[f"suspension.{end}.droop_travel"] for end in ENDS))

    radius = np.maximum(*(in_effect(values, f"tyres.{end}.radius") for end in ENDS))
    sticking_out = (
        values["chassis.track"] - size.y + radius,
        values["chassis.wheelbase"] - size.x + 2 * radius,
    )
    collider.wheel_reach = (np.maximum(np.maximum(*sticking_out), 0) + radius) / 2

    inertia = inertia_of(values)
    properties.inertia = inertia
    properties.inverse_mass = 1 / values["chassis.mass"]
    properties.inverse_inertia = 1 / inertia.xx, 1 / inertia.yy, 1 / inertia.zz, 0, 0, 0
    properties.reach = length(size) / 2
    for name, value in vars(MATERIAL).items():
        setattr(properties, name, value)
