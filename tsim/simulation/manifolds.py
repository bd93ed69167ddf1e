"""Last frame's manifolds, on the host: for the user to read, and for snapshots to carry."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsim.collision.colliders import Layout, Manifold
from tsim.compute.tables import slot_of
from tsim.compute.vectors import stack
from tsim.simulation.arguments import Array
from tsim.simulation.model import Model

KINDS = np.array(["car", "body", "scenery", "ground"])
_WORLD, _A = slot_of(Manifold, "world"), slot_of(Manifold, "a")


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
    """The slots of whatever shares a manifold with one of these."""
    manifold = _all(model)
    pairs = model.layout.slot(manifold.world, np.stack([manifold.a, manifold.b]))
    return pairs[::-1][np.isin(pairs, slots)]


def _rows(model: Model) -> NDArray[np.float32]:
    contacts = model.collisions.contacts
    return contacts.manifolds.blocks()[: contacts.first.read()[-1], :, 0]


def _regrouped(rows: NDArray[np.float32], sources: NDArray[np.intp], targets: NDArray) -> NDArray[np.float32]:
    """A copy of each source world's rows, which are in order, renumbered as its target."""
    start, stop = (np.searchsorted(rows[:, _WORLD], sources, side) for side in ("left", "right"))
    counts = stop - start
    picked = rows[np.repeat(start - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())]
    picked[:, _WORLD] = np.repeat(targets, counts)
    return picked


def copy_out(model: Model, worlds: NDArray[np.intp]) -> NDArray[np.float32]:
    """These worlds' rows, with the worlds numbered from 0 in the order given."""
    return _regrouped(_rows(model), worlds, np.arange(len(worlds)))


def copy_in(
    model: Model, worlds: NDArray[np.intp], saved: NDArray[np.float32], sources: NDArray[np.intp]
) -> None:
    """Replace each world's rows with those that its source has in `saved`."""
    contacts, present = model.collisions.contacts, _rows(model)
    if not len(present) and not len(saved):
        return
    rows = np.concatenate([present[~np.isin(present[:, _WORLD], worlds)], _regrouped(saved, sources, worlds)])
    rows = rows[np.argsort(rows[:, _WORLD], kind="stable")]
    if len(rows) > contacts.manifolds.count:
        contacts.manifolds.resize(len(rows))
    contacts.manifolds.blocks(edit=True)[: len(rows), :, 0] = rows
    owners = rows[:, _WORLD].astype(int) * model.layout.movers + rows[:, _A].astype(int)
    contacts.first.edit()[1:] = np.cumsum(np.bincount(owners, minlength=contacts.first.shape[0] - 1))


def forget(model: Model, worlds: NDArray[np.intp]) -> None:
    copy_in(model, worlds, _rows(model)[:0], worlds)
