"""A Formula Student course: blue cones on its left and yellow ones on its right, in any order."""

from collections import defaultdict

import numpy as np
from scipy.spatial import Delaunay, KDTree, QhullError

from tsim.errors import InputError
from tsim.stage.curves import LEFT, RIGHT, Floats
from tsim.stage.trace import Trace, padded

_WIDEST = 3.0  # The longest way across between two cones, over the usual one.


def between_cones(cones: Trace, tags: list[str], notes: list[str]) -> Trace | None:
    """None unless the tags name both colours."""
    plan, placed = cones.points[:, :2], np.isfinite(cones.points[:, 0])
    blue, yellow, start = (
        plan[placed & [any(word in tag for word in names) for tag in tags]]
        for names in (["blue"], ["yellow"], ["start", "big"])
    )
    if not (len(blue) and len(yellow)):
        return None
    if cones.geographic:
        raise InputError("gives its cones in degrees. Give them as x and y in metres")
    gates, closed = _gates(blue, yellow)
    left, right = blue[gates[:, 0]], yellow[gates[:, 1]]
    middle, along = (left + right) / 2, np.gradient((left + right) / 2, axis=0)
    aside = (along[:, 0] * (left - right)[:, 1] - along[:, 1] * (left - right)[:, 0]) / np.hypot(*along.T)
    # The line between two middles runs along one row of cones, half a road from it.
    points = padded(middle)
    points[:, LEFT] = points[:, RIGHT] = np.abs(aside) / 2
    points = points[:: 1 if aside.sum() > 0 else -1]
    if closed:
        first = start.mean(axis=0) if len(start) else (blue[0] + yellow[KDTree(yellow).query(blue[0])[1]]) / 2
        points = np.roll(points, -int(np.linalg.norm(points[:, :2] - first, axis=1).argmin()), axis=0)
    notes.append(
        f"The road has {len(blue)} blue cones on its left, and {len(yellow)} yellow ones on its right."
    )
    return Trace(points, False, closed=closed)


def _gates(blue: Floats, yellow: Floats) -> tuple[np.ndarray, bool]:
    """Pairs of a blue and a yellow cone in order along the course, and whether that is a loop.

    In a Delaunay triangulation, each triangle on the course leads from one such pair to the next.
    """
    unclear = InputError("its cones do not mark out one course. Each side needs a cone at least every 10 m")
    cones = np.concatenate([blue, yellow])
    try:
        triangles = np.sort(Delaunay(cones).simplices, axis=1)
    except QhullError:
        raise unclear from None
    longest, links = _WIDEST * np.median(KDTree(yellow).query(blue)[0]), defaultdict(list)
    for a, b, c in triangles.tolist():
        across = [(one, other) for one, other in ((a, b), (a, c), (b, c)) if one < len(blue) <= other]
        if across and all(np.linalg.norm(cones[one] - cones[other]) < longest for one, other in across):
            links[across[0]].append(across[1])
            links[across[1]].append(across[0])
    chains, seen = [], set()
    for gate in sorted(links, key=lambda gate: len(links[gate])):  # The ends of open chains come first.
        chain = []
        while gate and gate not in seen:
            seen.add(gate)
            chain.append(gate)
            gate = next((other for other in links[gate] if other not in seen), None)  # type: ignore[assignment]
        chains.append(chain)
    best = max(chains, key=len, default=[])
    if len(best) < max(0.7 * len(cones), 4):
        raise unclear
    return np.array(best) - (0, len(blue)), len(links[best[0]]) == 2
