"""Choosing the substeps from the scene.

A contact or a joint is a spring whose frequency is a share of the substep rate, so under gravity it gives by
g·h² times the load that it bears, counted in its own body's weight. That must stay a small part of the body's
size. So the substeps needed go as the root of load over size, and each function here gives their square.
"""

import math
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from tsim.constants import FRAME, GRAVITY, MAX_PARTICLE_SUBSTEPS, MAX_SUBSTEPS, PARTICLE_SUBSTEPS, SUBSTEPS
from tsim.io.arguments import whole_number
from tsim.scene.description import Description
from tsim.scene.particle_entries import column

_MOST, _MOST_FOR_PARTICLES = 64, 128
_USUAL_STACK, _TALLEST_STACK = 12, 40
"""Bodies. Any scene is ready for the first, if it has as many: they may be stacked once it runs."""
_LINK, _TAUT = 2.0, 3.0
"""The first holds a chain's stretch to 0.2% at rest, and 1% as it swings. One that is moored at both ends
pulls on itself by the second times its load."""
_SPREAD = 0.25
"""What a chain's weight counts for if no body is much of it: most joints then bear little."""
_STRAIN, _THINNESS = 0.01, 0.05
"""How far a stick may stretch, as shares of its length and of the thinnest body's inner radius."""
_HEAVY = 100  # The ratio of masses past which substeps share the work with mass scaling.


def choose_substeps(scene: Description, rigid: int | None, particle: int | None) -> tuple[int, int]:
    """Those of bodies and of particles, for a frame. A number that is given is obeyed."""
    if particle is not None:
        particle = whole_number("particle_substeps", particle, 1, MAX_PARTICLE_SUBSTEPS)
    if rigid is None:
        gravity = max(float(np.linalg.norm(scene._gravity)) / GRAVITY, 1)
        needed = math.sqrt(gravity * max(_for_stacks(scene), _for_joints(scene)))
        rigid = min(max(math.ceil(needed - 1e-6), SUBSTEPS), _MOST)
        if particle and scene._clouds:  # They nest, so take the nearest that divides the particles'.
            dividing = [count for count in range(SUBSTEPS, _MOST + 1) if particle % count == 0]
            rigid = next((count for count in dividing if count >= rigid), max(dividing, default=SUBSTEPS))
    rigid = whole_number("substeps", rigid, 1, MAX_SUBSTEPS)
    if particle is None:
        particle = min(max(math.ceil(math.sqrt(_for_sticks(scene))), PARTICLE_SUBSTEPS), _MOST_FOR_PARTICLES)
    return rigid, -(-particle // rigid) * rigid


def _sizes(bodies: list) -> NDArray[np.float64]:
    """The side of a cube as large as the box round each."""
    shapes = {body._shape for body in bodies}
    sides = {shape: np.cbrt(np.prod(np.ptp(shape.points, axis=0) + 2 * shape.radius)) for shape in shapes}
    return np.array([sides[body._shape] for body in bodies])


def _for_stacks(scene: Description) -> float:
    """A column on soft contacts buckles as a rod does, by the cube of its height."""
    if len(loose := [body for body in scene._bodies if body.mass < math.inf]) < 2:
        return 0
    sizes, masses = _sizes(loose), np.array([body.mass for body in loose])
    # A body can be stacked only with those that are not far larger, and not with the links of a chain.
    ends = Counter(end for each in scene._joints for end in (each.body, None if each.on_car else each.to))
    linked = np.array([ends[index] > 1 for index, body in enumerate(scene._bodies) if body.mass < math.inf])
    peers = np.searchsorted(np.sort(sizes[~linked]), 3 * sizes)
    heights = np.maximum(np.minimum(peers, _USUAL_STACK), _column_heights(scene, loose, sizes))
    loads = np.minimum(masses.max() / masses, 4 * _HEAVY) / _HEAVY
    return float((np.maximum(64 * (heights / 20) ** 3, 16 * loads) / sizes).max())


def _column_heights(scene: Description, loose: list, sizes: NDArray[np.float64]) -> NDArray | int:
    """How many bodies start in line with each, as gravity sees them."""
    if len(loose) <= _USUAL_STACK or not scene._gravity.any():
        return 0
    from scipy.spatial import KDTree

    down, places = (
        scene._gravity / np.linalg.norm(scene._gravity),
        np.array([body.position for body in loose]),
    )
    depths = places @ down
    plan = places - np.outer(depths, down)
    counts = KDTree(plan).query_ball_point(plan, sizes / 3, return_length=True)
    return np.minimum(np.minimum(counts, np.ptp(depths) / sizes + 1), _TALLEST_STACK)


def _for_joints(scene: Description) -> float:
    """A link may have to bear all that is joined to it, and whatever is heaviest in the scene. One joint is
    exact whatever the masses, so a link is a body with two or more."""
    if not scene._joints:
        return 0
    from scipy.sparse import coo_array, csgraph

    bodies, world = scene._bodies, len(scene._bodies)
    masses = np.array([body.mass for body in bodies] + [math.inf])
    ends = np.array(
        [(each.body, world if each.on_car or each.to is None else each.to) for each in scene._joints]
    )
    loose = masses[ends] < math.inf
    graph = coo_array((np.ones(loose.all(axis=1).sum()), ends[loose.all(axis=1)].T), (world + 1, world + 1))
    assembly = csgraph.connected_components(graph, directed=False)[1]
    masses[masses == math.inf] = 0
    heaviest = max([masses.max(), *(car.setup["chassis.mass"] for car in scene.cars)])
    loads = np.bincount(assembly, masses)
    loads = np.clip(2 * masses.max(), _SPREAD * loads, loads)
    loads = loads + heaviest if scene.cars else np.maximum(loads, heaviest)
    moorings = np.bincount(assembly[ends[loose & ~loose[:, ::-1]]], minlength=len(loads))
    loads *= np.where(moorings > 1, _TAUT, 1)

    anchors = np.repeat([each.anchor for each in scene._joints], 2, axis=0)
    low, high = np.full((world + 1, 3), np.inf), np.full((world + 1, 3), -np.inf)
    np.minimum.at(low, ends.ravel(), anchors)
    np.maximum.at(high, ends.ravel(), anchors)
    links = np.flatnonzero((np.bincount(ends.ravel(), minlength=world + 1) > 1) & (masses > 0))
    lengths = np.maximum(
        np.linalg.norm((high - low)[links], axis=1), _sizes([bodies[link] for link in links])
    )
    return float((_LINK * loads[assembly[links]] / masses[links] / lengths).max(initial=0))


def _for_sticks(scene: Description) -> float:
    """A stick is as stiff as its particles are heavy, and may have to bear every loose body in the scene.

    A sheet spreads that over many strands, but one body that lands on it strikes only a few.
    """
    if not scene._links:
        return 0
    cars = {tie.index for tie in scene._attachments if tie.on_car}
    loose = [body.mass for body in scene._bodies if body.mass < math.inf and body.active]
    thinnest = min((body._shape.inner for body in scene._bodies if body.mass < math.inf), default=math.inf)
    bodies, heaviest = sum(loose), max(loose, default=0)
    bodies += sum(scene.cars[car].setup["chassis.mass"] for car in cars) * (bodies == 0)
    masses, needs = column(scene._clouds, "mass"), [0.0]
    for links in scene._links:
        ends = masses[np.unique(links.pairs)]
        if (links.shortest > 0).any() and len(ends := ends[ends < math.inf]):
            strands = math.sqrt(len(ends)) if len(links) > 1.5 * len(ends) else 1
            force = (
                max((bodies + ends.max() - ends.min()) / strands, min(heaviest * strands, 3 * heaviest))
                * GRAVITY
            )
            allowed = min(_STRAIN * float(np.median(links.shortest)), _THINNESS * thinnest)
            stretch = max(allowed, force * float(links.compliance.min()), 1e-9)
            needs.append(2 * force * FRAME**2 / (ends.min() * stretch))
    return max(needs)
