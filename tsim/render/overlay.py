"""Lines, points and triangles in the world, for one frame."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsim.render.instances import EVERY_VIEW, Instances
from tsim.render.meshes.mesh import Model, Placing, ball, hull, lathe, solid


def _along(starts: NDArray, ends: NDArray, width: ArrayLike) -> NDArray:
    """Axes whose z runs from each start to its end, and whose x and y are `width` long."""
    z = ends - starts
    x = np.cross(
        np.where(np.abs(z[:, 2:]) > np.abs(z[:, :2]).sum(axis=1, keepdims=True), (1, 0, 0), (0, 0, 1)), z
    )
    y = np.cross(z, x)
    x, y = (axis / (np.linalg.norm(axis, axis=1, keepdims=True) + 1e-20) for axis in (x, y))
    thickness = np.reshape(width, (-1, 1))
    return np.stack([x * thickness, y * thickness, z], axis=-1)


class Overlay:
    """What is added here is in the next drawing, and then forgotten.

    Sizes are in metres. A colour is red, green, blue and perhaps opacity: one for all, or one for each.
    `views` has a bit for each view that is to show them. With `on_top` they show through what hides them.
    """

    def __init__(self, register: Callable[[Model], int]) -> None:
        def both(near: NDArray, glow: float, far: NDArray | None = None) -> tuple[int, int]:
            meshes = [None if mesh is None else solid(mesh, paint=1, glow=glow) for mesh in (near, far)]
            assert meshes[0] is not None
            plain, on_top = (
                register(Model(meshes[0], meshes[1], far_from=30, seen_to=4000, placing=placing))
                for placing in (Placing.SOLID, Placing.ON_TOP)
            )
            return plain, on_top

        self._rod = both(lathe([(0.6, 0), (0.6, 1)], 4), 0.6)
        self._head = both(lathe([(0, 0), (0.5, 0), (0, 1)], 6), 0.6)
        self._point = both(ball(14), 0.2, hull(np.concatenate([np.eye(3), -np.eye(3)]) * 1.15))
        sheet = np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0)])
        self._sheet = both(np.array([sheet, sheet[::-1]]), 0.25)
        self._added: list[Instances] = []

    def lines(
        self,
        starts: ArrayLike,
        ends: ArrayLike,
        colour: ArrayLike,
        width: ArrayLike = 0.04,
        *,
        on_top: bool = False,
        views: int = EVERY_VIEW,
    ) -> None:
        a, b = np.reshape(starts, (-1, 3)), np.reshape(ends, (-1, 3))
        self._added.append(Instances.of(self._rod[on_top], a, _along(a, b, width), colour, views))

    def arrows(
        self,
        starts: ArrayLike,
        ends: ArrayLike,
        colour: ArrayLike,
        width: float = 0.05,
        *,
        on_top: bool = False,
        views: int = EVERY_VIEW,
    ) -> None:
        a, b = np.reshape(starts, (-1, 3)), np.reshape(ends, (-1, 3))
        share = np.minimum(5 * width / (np.linalg.norm(b - a, axis=1, keepdims=True) + 1e-9), 0.5)
        necks = b + (a - b) * share
        self.lines(a, necks, colour, width, on_top=on_top, views=views)
        self._added.append(
            Instances.of(self._head[on_top], necks, _along(necks, b, 3.2 * width), colour, views)
        )

    def points(
        self,
        centres: ArrayLike,
        colour: ArrayLike,
        radius: ArrayLike = 0.05,
        *,
        on_top: bool = False,
        views: int = EVERY_VIEW,
    ) -> None:
        axes = np.multiply.outer(radius, np.eye(3))
        self._added.append(Instances.of(self._point[on_top], centres, axes, colour, views))

    def triangles(
        self, corners: ArrayLike, colour: ArrayLike, *, on_top: bool = False, views: int = EVERY_VIEW
    ) -> None:
        """`corners` is (n, 3, 3). They are lit, and seen from both sides."""
        points = np.reshape(corners, (-1, 3, 3))
        axes = (points - points[:, :1])[:, [1, 2, 0]].transpose(0, 2, 1)
        self._added.append(Instances.of(self._sheet[on_top], points[:, 0], axes, colour, views))

    def add(self, *instances: Instances) -> None:
        """What was taken from this overlay, or from a copy of it."""
        self._added += instances

    def take(self) -> list[Instances]:
        added, self._added = self._added, []
        return added
