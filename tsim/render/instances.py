"""Instances: a model, where it stands, and its colour. All that is drawn but the ground is one."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

EVERY_VIEW = 0xFFFF
POSITION, AXES, COLOUR, MODEL, VIEWS, SLOTS = slice(0, 3), slice(3, 12), slice(12, 16), 16, 17, 18


@dataclass(frozen=True, eq=False)
class Instances:
    rows: NDArray[np.float32]
    """(n, SLOTS), as the kernel's `Instance` record has them."""

    @staticmethod
    def of(
        model: ArrayLike,
        position: ArrayLike,
        axes: ArrayLike,
        colour: ArrayLike = (1.0, 1.0, 1.0),
        views: ArrayLike = EVERY_VIEW,
    ) -> "Instances":
        """One for each of the (n, 3) positions; the rest broadcast.

        The columns of each 3 × 3 `axes` are the model's x, y and z in the world. A colour may have an
        opacity. `views` has a bit for each view that shows the instance.
        """
        places, colours = np.asarray(position).reshape(-1, 3), np.asarray(colour)
        rows = np.empty((len(places), SLOTS), np.float32)
        rows[:, POSITION], rows[:, AXES] = places, np.asarray(axes).reshape(-1, 9)
        rows[:, COLOUR.stop - 1] = 1
        rows[:, COLOUR.start : COLOUR.start + colours.shape[-1]] = colours
        rows[:, MODEL], rows[:, VIEWS] = model, views
        return Instances(rows)

    @staticmethod
    def join(parts: Iterable["Instances"]) -> "Instances":
        return Instances(np.concatenate([np.zeros((0, SLOTS), np.float32), *(part.rows for part in parts)]))

    def __len__(self) -> int:
        return len(self.rows)


def upright(heading: ArrayLike, size: ArrayLike) -> NDArray[np.float64]:
    """Axes that are turned about z and stretched to a size."""
    cos, sin = np.cos(heading), np.sin(heading)
    turned = np.zeros((*cos.shape, 3, 3))
    turned[..., 0, 0] = turned[..., 1, 1] = cos
    turned[..., 0, 1], turned[..., 1, 0], turned[..., 2, 2] = -sin, sin, 1
    return turned * np.asarray(size)[..., None, :]


def _quadratic_form() -> NDArray[np.float64]:
    """R = (w² − v·v) I + 2 v vᵀ + 2 w [v]×, as weights on the sixteen products of a quaternion's parts."""
    form, unit = np.zeros((4, 4, 3, 3)), np.eye(3)
    form[3, 3] = unit
    for i in range(3):
        form[i, i] -= unit
        form[3, i] = 2 * np.cross(unit, unit[i])
        for j in range(3):
            form[i, j, i, j] += 2
    return form.reshape(16, 9)


_FORM = _quadratic_form()


def rotations(quaternions: NDArray) -> NDArray[np.float64]:
    """Unit quaternions (..., 4) as axes (..., 3, 3). Unlike SciPy's, it lets NaN pass through."""
    products = quaternions[..., :, None] * quaternions[..., None, :]
    return (products.reshape(-1, 16) @ _FORM).reshape(*quaternions.shape[:-1], 3, 3)
