"""The models of a car: a body built to its measurements, its wheels and its brake lights."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from tsim.render.meshes.car_shape import CarShape
from tsim.render.meshes.mesh import WHITE, Mesh, Model, box, fan, hull, join, lathe, loft, rgb, solid
from tsim.render.meshes.open_cars import OPEN_BODIES
from tsim.render.meshes.palette import GLASS, LIVERY, RUBBER, TRIM

BONNET, WAIST = 0.57, 0.64
"""The heights of the bonnet's front and of the windows' lower edge, as shares of the roof's."""


CABINS = {
    "hatchback": (0.44, 0.12, -0.7, -0.95),
    "saloon": (0.38, 0.08, -0.42, -0.7),
    "pickup": (0.46, 0.26, -0.2, -0.24),
}
"""Where the windscreen and the rear window meet the waist and the roof, from the front, in half lengths."""


def body_model(shape: CarShape, own: Mesh | None = None) -> Model:
    """The body about its centre of mass. `own` is the user's mesh, which is fitted to the car's length."""
    at, size, shape = shape.middle, shape.size, shape.of_size_one()
    if own is None and shape.style in OPEN_BODIES:
        body = OPEN_BODIES[shape.style](shape).with_mirror_image().moved(at, size)
        return Model(body, shadow=solid(hull(body.corners.reshape(-1, 3)[::5])))
    half, side, roof = shape.length / 2, shape.width / 2, shape.height
    shape = replace(shape, width=min(shape.width, shape.track + shape.tyre_width - 0.1))  # The tyres show.
    outline = [(half, side, 0.1), (-half, side, 0.1), (half, side, BONNET), (-half, side, WAIST)]
    outline += [(x, 0.75 * side, 1) for x in _cabin_ends(shape)[1:3]]
    shadow = solid(hull([(x, y * sign, z * roof) for x, y, z in outline for sign in (1, -1)]))
    if own is None:
        near, far = join(_shell(shape), _cabin(shape), _fittings(shape)).with_mirror_image(), _plain(shape)
    else:
        low, high = own.corners.min(axis=(0, 1)), own.corners.max(axis=(0, 1))
        fit = np.array([shape.length, 2 * side, roof - shape.ground_clearance]) / (high - low)
        base = np.array([(low[0] + high[0]) / 2, (low[1] + high[1]) / 2, low[2]])
        near, far = own.moved(-base).moved((0, 0, shape.ground_clearance), fit), _plain(shape)
    near, far, shadow = (mesh.moved(at, size) for mesh in (near, far, shadow))
    return Model(near, far, far_from=24 if own is None else 40, shadow=shadow)


def _cabin_ends(shape: CarShape) -> list[float]:
    return [share * shape.length / 2 for share in CABINS.get(shape.style, CABINS["hatchback"])]


def _shell(shape: CarShape) -> Mesh:
    """The left half of the body below the windows, with an arch over each wheel."""
    half, side, floor = shape.length / 2, shape.width / 2, shape.ground_clearance
    waist, axle = WAIST * shape.height, min(shape.wheelbase / 2, 0.8 * half)
    reach = min(1.22 * shape.tyre_radius, 0.9 * (half - axle), 0.9 * axle)
    arch = np.clip(2.2 * shape.tyre_radius, floor, 0.82 * waist)
    over_wheel = [(-reach, floor), (-0.55 * reach, arch), (0.55 * reach, arch), (reach, floor)]
    sills = [(centre + x, z) for centre in (-axle, axle) for x, z in over_wheel]
    rows = []
    for x, sill in [(-half, floor + 0.17), *sills, (half, floor + 0.02)]:
        deck = np.interp(x / half, [0.4, 0.8, 1], [waist, 0.95 * waist, BONNET * shape.height * 0.92])
        y = side * np.interp(abs(x), [axle + reach, half], [1, 0.9])
        shoulder = max(0.8 * deck, min(sill + 0.03, deck))
        rows.append([(x, y, sill), (x, y, shoulder), (x, 0.88 * y, deck), (x, 0.26 * side, deck + 0.02)])
        rows[-1] += [(x, 0.06 * side, deck + 0.02), (x, 0, deck + 0.02)]
    skin = loft(rows)
    tail, nose = ([*row, (row[0][0], 0, row[0][2])] for row in (rows[0], rows[-1]))
    return join(
        solid(skin[:, [0, 1, 2, 4]], paint=1),
        solid(skin[:, 3], LIVERY),
        solid([fan(tail[::-1]), fan(nose)], paint=1),
        solid(
            box((-half + 0.05, 0, floor), (half - 0.05, shape.track / 2 - shape.tyre_width, arch + 0.03)),
            TRIM,
        ),
    )


def _cabin(shape: CarShape) -> Mesh:
    """The left half of the roof, and the windows set into their pillars."""
    ends, side, waist, roof = _cabin_ends(shape), shape.width / 2, WAIST * shape.height, shape.height
    foot_front, foot_back = (ends[0], 0.87 * side, waist), (ends[3], 0.83 * side, waist)
    top_front, top_back = (ends[1], 0.7 * side, roof), (ends[2], 0.7 * side, roof - 0.02)

    def across(point: tuple[float, float, float], y: float = 0.0) -> tuple[float, float, float]:
        return point[0], y, point[2]

    flank = [foot_front, foot_back, top_back, top_front]
    screen = [across(foot_front), foot_front, top_front, across(top_front)]
    hatch = [foot_back, across(foot_back), across(top_back), top_back]
    lanes = [0, 0.06 * side, 0.26 * side, 0.7 * side]
    top = loft([[across(end, y) for y in lanes] for end in (top_front, top_back)])
    windows = [_inset(flank, 0.05, 0.5), _inset(flank, 0.55, 0.9), _inset(screen, 0, 0.92)]
    windows.append(_inset(hatch, 0.12, 1, bottom=0.25))
    return join(
        solid([fan(flank), fan(screen), fan(hatch)], paint=1),
        solid(top[:, [0, 2]], paint=1),
        solid(top[:, 1], LIVERY),
        solid(windows, GLASS),
    )


def _inset(panel: list, start: float, end: float, bottom: float = 0.12) -> NDArray:
    """A pane that lies just proud of a four-cornered panel, between two shares of its width."""
    a, b, c, d = np.array(panel)
    normal = np.cross(c - a, d - b)
    shares = [(start, bottom), (end, bottom), (end, 0.9), (start, 0.9)]
    pane = [(a + (b - a) * u) * (1 - v) + (d + (c - d) * u) * v for u, v in shares]
    return fan(pane + 0.015 * normal / np.linalg.norm(normal))


def _plate(x: float, y: tuple[float, float], z: tuple[float, float]) -> NDArray:
    """A rectangle that faces away from the middle of the car, along its length."""
    outline = [(x, y[0], z[0]), (x, y[1], z[0]), (x, y[1], z[1]), (x, y[0], z[1])]
    return fan(outline if x > 0 else outline[::-1])


def _tail_light(shape: CarShape, proud: float) -> NDArray:
    side, waist = shape.width / 2, WAIST * shape.height
    return _plate(-shape.length / 2 - proud, (0.42 * side, 0.84 * side), (0.72 * waist, 0.9 * waist))


def _fittings(shape: CarShape) -> Mesh:
    """The left half of a wing or a load bed, and the lamps, bumpers and door number."""
    half, side, roof, floor = shape.length / 2, shape.width / 2, shape.height, shape.ground_clearance
    waist, nose = WAIST * roof, BONNET * roof * 0.92
    door = [(0.3, 0.42), (-0.2, 0.42), (-0.2, 0.76), (0.3, 0.76)]
    back = _cabin_ends(shape)[3] - 0.08
    extras = {
        "hatchback": [
            solid(box((-1.02 * half, 0, 0.95 * roof), (-0.83 * half, 0.84 * side, 0.98 * roof)), LIVERY),
            solid(box((-half, 0.8 * side, waist), (-0.86 * half, 0.85 * side, roof)), paint=1),
        ],
        "pickup": [
            solid(box((-0.97 * half, 0, waist), (back, 0.76 * side, waist + 0.03)), TRIM),
            solid(box((-half, 0.76 * side, waist - 0.1), (back, 0.86 * side, waist + 0.16)), paint=1),
            solid(box((-half, 0, waist), (-0.97 * half, 0.76 * side, waist + 0.16)), paint=1),
        ],
    }
    return join(
        *extras.get(shape.style, []),
        solid(_tail_light(shape, 0.01), rgb("8f1d1d")),
        solid(_plate(-half - 0.01, (0, 0.9 * side), (floor + 0.17, 0.58 * waist)), TRIM),
        solid(_plate(-half - 0.01, (0, 0.24 * side), (0.66 * waist, 0.8 * waist)), LIVERY),
        solid(_plate(half + 0.01, (0, 0.86 * side), (0.66 * nose, 0.92 * nose)), TRIM),
        solid(_plate(half + 0.01, (0, 0.9 * side), (floor + 0.02, 0.46 * nose)), TRIM),
        solid(
            _plate(half + 0.02, (0.5 * side, 0.8 * side), (0.7 * nose, 0.88 * nose)), rgb("fff3c4"), glow=1
        ),
        solid(
            _plate(half + 0.03, (0.08 * side, 0.28 * side), (0.6 * nose, 0.86 * nose)), rgb("ffd95e"), glow=1
        ),
        solid(fan([(x, side + 0.01, z * waist) for x, z in door]), LIVERY),
    )


def _plain(shape: CarShape) -> Mesh:
    """The whole car in two dozen triangles, for the distance."""
    half, side, waist, roof = shape.length / 2, shape.width / 2, WAIST * shape.height, shape.height

    def ring(back: float, front: float, y: float, z: float) -> list[tuple[float, float, float]]:
        return [(back, -y, z), (front, -y, z), (front, y, z), (back, y, z), (back, -y, z)]

    ends = _cabin_ends(shape)
    top = ring(ends[2], ends[1], 0.7 * side, roof)
    return join(
        solid(box((-half, -0.96 * side, shape.ground_clearance + 0.1), (half, 0.96 * side, waist)), paint=1),
        solid(loft([ring(ends[3], ends[0], 0.86 * side, waist), top]), GLASS),
        solid(fan(top[:4]), paint=1),
    )


def brake_light_model(shape: CarShape) -> Model:
    plain = shape.of_size_one()
    lamp = _tail_light(plain, 0.02)
    if shape.style in OPEN_BODIES:
        lamp = _plate(-0.44 * plain.length, (0, 0.07), (plain.tyre_radius, plain.tyre_radius + 0.12))
    return Model(
        solid(lamp, rgb("ff3b2b"), glow=1).with_mirror_image().moved(shape.middle, shape.size), seen_to=60
    )


def wheel_model() -> Model:
    """A wheel of unit radius and width whose axle is y. Its spokes show that it turns."""
    drum = lathe([(0, -0.5), (0.62, -0.5), (1, -0.5), (1, 0.5), (0.62, 0.5), (0, 0.5)], 10)[..., [1, 2, 0]]
    rim = drum[[0, 4]]
    near = solid(drum[1:4], RUBBER) + solid(rim[:, ::2], WHITE) + solid(rim[:, 1::2], rgb("8d9099"))
    far = solid(box((-0.8, -0.5, -0.8), (0.8, 0.5, 0.8)), RUBBER)
    return Model(near, far, far_from=90, seen_to=400)
