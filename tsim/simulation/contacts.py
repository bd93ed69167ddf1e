"""Last frame's manifolds, on the host, for the user to read."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsim.collision.colliders import Layout
from tsim.compute.lanes.vectors import stack
from tsim.engine.model import Model
from tsim.io.arguments import Array

KINDS = np.array(["car", "body", "scenery", "ground"])


class ContactPoints(NamedTuple):
    """One row for each point that pushed in the last frame."""

    world: NDArray[np.intp]
    kind_a: NDArray[np.str_]
    """"car" or "body"; `kind_b` may also be "scenery" or "ground"."""
    a: NDArray[np.intp]
    """The index among its kind."""
    kind_b: NDArray[np.str_]
    b: NDArray[np.intp]
    point: Array
    normal: Array
    """From a to b."""
    impulse: Array
    """N s along the normal, over the frame."""


def name_members(layout: Layout, members: NDArray) -> tuple[NDArray[np.str_], NDArray[np.intp]]:
    """Each member's kind, and its index among that kind."""
    starts = np.array([0, layout.cars, layout.movers, layout.ground])
    kind = np.searchsorted(starts, members, side="right") - 1
    return KINDS[kind], members - starts[kind]


def _all(model: Model) -> Any:
    contacts = model.collisions.contacts
    return contacts.manifolds.host(np.arange(contacts.first.read()[-1]))


def contact_points(model: Model) -> ContactPoints:
    manifold, layout = _all(model), model.layout
    impulse = np.stack([point.frame_impulse for point in manifold.points], axis=1)
    row, index = np.nonzero((np.arange(impulse.shape[1]) < manifold.count[:, None]) & (impulse > 0))
    world, a, b = manifold.world[row], manifold.a[row], manifold.b[row]
    body = model.bodies.colliders.host(layout.slot(world, a))
    arms = np.stack([stack(point.arm_a) for point in manifold.points], axis=1)[row, index]
    point, normal = stack(body.anchor + body.offset) + arms, stack(manifold.normal)[row]
    return ContactPoints(
        world, *name_members(layout, a), *name_members(layout, b), point, normal, impulse[row, index]
    )


def partners(model: Model, slots: NDArray[np.intp]) -> NDArray[np.intp]:
    """The slots of whatever shares a manifold or a joint with one of these."""
    manifold, solver = _all(model), model.solver
    link, worlds = solver.links.host(), np.repeat(np.arange(model.layout.worlds), solver.joints_each)
    ends = np.concatenate([(manifold.a, manifold.b), (link.a, link.b)], axis=1)
    pairs = model.layout.slot(np.append(manifold.world, worlds), ends)
    return pairs[::-1][np.isin(pairs, slots)]
