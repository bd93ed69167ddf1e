"""The left halves of cars whose wheels stand free: a single-seater, and a model with its sensors."""

import numpy as np

from tsim.render.meshes.car_shape import CarShape
from tsim.render.meshes.mesh import Mesh, ball, box, hull, join, lathe, rgb, solid
from tsim.render.meshes.palette import GLASS, LIVERY, TRIM


def _wishbones(shape: CarShape) -> Mesh:
    arms = [
        hull(
            [
                (x + dx, y, z + dz)
                for dx, y in ((spread, 0.1), (spread + 0.06, 0.1), (0, shape.track / 2))
                for dz in (0, 0.03)
            ]
        )
        for x, z in ((shape.wheelbase / 2, shape.tyres[0, 0]), (-shape.wheelbase / 2, shape.tyres[2, 0]))
        for spread in (-0.3, 0.24)
    ]
    return solid(np.concatenate(arms), TRIM)


def _single_seater(shape: CarShape) -> Mesh:
    half, side, top, floor = shape.length / 2, shape.width / 2, shape.height, shape.ground_clearance
    sections = [
        (0.98, 0.08, 0.2),
        (0.55, 0.24, 0.42),
        (0.15, 0.3, 0.47),
        (-0.35, 0.3, 0.45),
        (-0.88, 0.14, 0.36),
    ]
    tub = [
        (x * half, y, z) for x, wide, high in sections for y in (0, wide * side) for z in (floor, high * top)
    ]
    pod = [
        (x * half, y * side, z)
        for x, wide in ((0.22, 0.6), (-0.3, 0.68))
        for y in (0.25, wide)
        for z in (floor, 0.3 * top)
    ]
    hoop = [
        (x * half, y * side, z * top)
        for x, y, z in ((-0.2, 0.2, 0.45), (-0.6, 0.1, 0.42), (-0.24, 0.05, 0.88))
    ]
    return join(
        solid(hull(tub), paint=1),
        solid(hull(pod), paint=1),
        solid(hull([*hoop, *((x, 0, z) for x, _, z in hoop)]), paint=1),
        solid(box((-0.18 * half, 0, 0.45 * top), (0.14 * half, 0.21 * side, 0.48 * top)), TRIM),
        solid(ball(20) * 0.11 * top + (-0.08 * half, 0, 0.58 * top), LIVERY),
        solid(box((0.78 * half, 0, floor + 0.02), (half, 0.95 * side, floor + 0.06)), LIVERY),
        solid(box((0.76 * half, 0.95 * side, floor), (half, 0.98 * side, floor + 0.16 * top)), paint=1),
        solid(box((-half, 0, 0.88 * top), (-0.72 * half, 0.66 * side, 0.91 * top)), LIVERY),
        solid(box((-half, 0.66 * side, 0.55 * top), (-0.68 * half, 0.69 * side, top)), paint=1),
        solid(box((-0.86 * half, 0, 0.3 * top), (-0.8 * half, 0.04 * side, 0.88 * top)), TRIM),
        _wishbones(shape),
    )


def _model(shape: CarShape) -> Mesh:
    half, side, top, floor = shape.length / 2, shape.width / 2, shape.height, shape.ground_clearance
    outline = [(0.17, 0.64 * top), (0.17, 0.84 * top), (0.13, 0.84 * top), (0.12, top), (0, top)]
    lidar = np.add(lathe(outline, 8), (0.45 * half, 0, 0))
    return join(
        solid(box((-0.87 * half, 0, floor), (0.8 * half, 0.5 * side, 0.36 * top)), TRIM),
        solid(box((0.8 * half, 0, floor), (half, 0.75 * side, 0.34 * top)), TRIM),
        solid(box((-0.7 * half, 0, 0.59 * top), (0.65 * half, 0.52 * side, 0.64 * top)), paint=1),
        *(
            solid(box((x * half, 0.4 * side, 0.36 * top), (x * half + 0.07, 0.46 * side, 0.6 * top)), LIVERY)
            for x in (-0.6, 0.5)
        ),
        solid(box((-0.5 * half, 0, 0.64 * top), (-0.05 * half, 0.36 * side, 0.8 * top)), rgb("8d9099")),
        solid(lidar[:2], rgb("ff8a2b")),
        solid(lidar[2:], GLASS),
        _wishbones(shape),
    )


OPEN_BODIES = {"single_seater": _single_seater, "model": _model}
