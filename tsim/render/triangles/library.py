"""The models that instances refer to, packed for the kernel."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from tsim.compute.lanes.arithmetic import Lanes
from tsim.compute.lanes.tables import Index, Many, Record, Table
from tsim.compute.lanes.vectors import Vec3
from tsim.compute.runtime.kernels import Bundle
from tsim.render.meshes.mesh import Model, join, normals
from tsim.render.triangles.canvas import Vec4

NEAR, FAR, SHADOW = range(3)


class Face(Record):
    block = 1
    plane: Vec4
    """Its normal, and that dotted with any of its points."""
    corner: Annotated[Many[Vec3], 3]
    colour: Annotated[Many[Vec4], 3]
    paint: Lanes
    glow: Lanes


class Entry(Record):
    """One `Model`."""

    block = 1
    first_face: Annotated[Many[Index], 3]
    """Of its near, far and shadow meshes."""
    last_face: Annotated[Many[Index], 3]
    extent: Vec3
    """How far it reaches from its origin along each axis."""
    far_from: Lanes
    seen_to: Lanes
    placing: Index


class Instance(Record):
    block = 1
    position: Vec3
    axes_row: Annotated[Many[Vec3], 3]
    colour: Vec4
    model: Index
    views: Index


@dataclass
class Library(Bundle):
    faces: Table[Face]
    entries: Table[Entry]


def pack(models: Sequence[Model]) -> Library:
    meshes = [mesh for model in models for mesh in (model.near, model.far or model.near, model.shadow)]
    ends = np.cumsum([0, *map(len, meshes)])
    whole = join(*meshes)
    normal = normals(whole.corners.astype(np.float64))
    normal /= np.linalg.norm(normal, axis=1, keepdims=True) + 1e-30
    plane = normal, (normal * whole.corners[:, 0]).sum(axis=1)
    faces = np.column_stack(
        [*plane, whole.corners.reshape(-1, 9), whole.colours.reshape(-1, 12), whole.paint, whole.glow]
    )
    reaches = [np.abs(model.near.corners).max(axis=(0, 1), initial=0) for model in models]
    traits = np.column_stack([reaches, [(each.far_from, each.seen_to, each.placing) for each in models]])
    entries = np.column_stack([ends[:-1].reshape(-1, 3), ends[1:].reshape(-1, 3), traits])
    return Library(Table.of_rows(Face, faces), Table.of_rows(Entry, entries))
