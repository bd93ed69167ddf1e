"""Cars and bodies as instances: their models, and their places at one moment."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsim.render.instances import EVERY_VIEW, Instances, rotations
from tsim.render.meshes.car import body_model, brake_light_model, wheel_model
from tsim.render.meshes.dents import dented
from tsim.render.meshes.mesh import Mesh, Model, ball, hull, solid
from tsim.render.meshes.scenery_meshes import scenery_models
from tsim.render.poses import BodyLook, Cast, Poses


def _rounded(look: BodyLook, points: int) -> NDArray:
    if look.radius == 0:
        return hull(look.points)
    around = np.unique(ball(points).reshape(-1, 3), axis=0) * look.radius
    return hull((look.points[:, None] + around).reshape(-1, 3))


def _two_tone(triangles: NDArray) -> Mesh:
    """One half is darker, so that a round thing is seen to roll."""
    shade = np.where(triangles[..., 0].sum(axis=1) > 0, 1.0, 0.8)
    return solid(triangles, shade[:, None, None] * np.ones(3), paint=1)


def _shape_model(look: BodyLook) -> Model:
    if look.prop_kind:
        prop, low, high = scenery_models()[look.prop_kind], look.points.min(axis=0), look.points.max(axis=0)
        size = high - low + 2 * look.radius
        near, shadow = (mesh.moved((0, 0, low[2] - look.radius), size) for mesh in (prop.near, prop.shadow))
        return Model(near, shadow=shadow)
    if look.radius < 0.05 * np.abs(look.points).max():
        plain = solid(_rounded(look, 12), paint=1)
        return Model(plain, seen_to=2000, shadow=plain)
    far = _two_tone(_rounded(look, 16))
    return Model(_two_tone(_rounded(look, 90)), far, far_from=25, seen_to=2000, shadow=far)


_body = lru_cache(16)(body_model)


class Figures:
    def __init__(self, cast: Cast, register: Callable[[Model], int], dents: NDArray | None = None) -> None:
        """`register` adds a model to the library and gives its number. `dents` has four for each car."""
        kinds = dict.fromkeys((look.shape, look.model) for look in cast.cars)
        built = {kind: (register(_body(*kind)), register(brake_light_model(kind[0]))) for kind in kinds}
        self._whole, self._lights = np.reshape(
            [built[look.shape, look.model] for look in cast.cars], (-1, 2)
        ).T
        self._body, self._lit = self._whole.copy(), np.ones(len(cast.cars), bool)
        for car, own in enumerate([] if dents is None else dents):
            if own.any():
                shape, model = cast.cars[car].shape, cast.cars[car].model
                self._body[car] = register(dented(_body(shape, model), shape, own))
                self._lit[car] = own[2:].max() < 0.3
        self._wheel = register(wheel_model())
        self._paint = np.reshape([look.colour for look in cast.cars], (-1, 3))
        self._wheel_size = np.reshape([look.shape.tyres[:, [0, 1, 0]] for look in cast.cars], (-1, 4, 1, 3))
        hubs = {shape: shape.hubs for shape, _ in kinds}
        self._hubs = np.reshape([hubs[look.shape] for look in cast.cars], (-1, 4, 3))

        # Spheres of every size share one model, as do boxes and hulls that differ only in their proportions.
        shapes: dict[tuple, int] = {}
        self._shape = np.zeros(len(cast.bodies), int)
        self._stretch = np.ones((len(cast.bodies), 1, 3))
        for index, look in enumerate(cast.bodies):
            stretch = np.full(3, look.radius) if look.radius else np.abs(look.points).max(axis=0)
            unit = BodyLook(look.points / stretch, float(look.radius > 0), look.colour, look.prop_kind)
            key = unit.points.astype(np.float32).tobytes(), unit.radius, unit.prop_kind
            if key not in shapes:
                shapes[key] = register(_shape_model(unit))
            self._shape[index], self._stretch[index] = shapes[key], stretch
        self._colour = np.reshape([look.colour for look in cast.bodies], (-1, 3))

    def cars(self, poses: Poses, like: slice = slice(None), views: int = EVERY_VIEW) -> list[Instances]:
        lit = poses.braking & self._lit[like]
        return [
            *self.car_parts(poses, like, self._paint[like], views),
            Instances.of(self._lights[like][lit], poses.position[lit], poses.axes[lit], views=views),
        ]

    def car_parts(
        self, poses: Poses, like: slice, colour: ArrayLike, views: int = EVERY_VIEW
    ) -> list[Instances]:
        """The bodies and wheels of cars that are shaped `like` some of the cast."""
        offset, axes = poses.wheel_offset, rotations(poses.wheel_orientation)
        if (missing := np.isnan(offset)).any():
            offset = np.where(missing, self._hubs[like] @ poses.axes.transpose(0, 2, 1), offset)
            axes = np.where(np.isnan(axes), poses.axes[:, None], axes)
        is_ghost = np.shape(colour) == (4,)
        shade, body = (colour, self._whole) if is_ghost else ((1, 1, 1), self._body)
        hubs = poses.position[:, None] + offset
        wheels = Instances.of(self._wheel, hubs, axes * self._wheel_size[like], shade, views)
        return [Instances.of(body[like], poses.position, poses.axes, colour, views), wheels]

    def bodies(self, poses: Poses) -> Instances:
        axes = rotations(poses.body_orientation) * self._stretch
        return Instances.of(
            self._shape, poses.body_position, axes, self._colour, poses.body_active * EVERY_VIEW
        )
