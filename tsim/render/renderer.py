"""From a stage, its cast and their poses to the triangle list that a presenter draws."""

import math
from collections.abc import Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from tsim.compute.lanes.tables import Table, slots_in
from tsim.compute.runtime import device, progress, warm_up
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import Launch
from tsim.constants import MAX_VIEWS
from tsim.ground.terrain import Terrain
from tsim.render.camera import Follow, Orbit, View, above_ground
from tsim.render.cars_and_bodies import Figures
from tsim.render.instances import Instances
from tsim.render.meshes.mesh import Model
from tsim.render.meshes.palette import PALETTES
from tsim.render.meshes.scenery_meshes import (
    place_gates,
    place_markings,
    place_objects,
    place_patches,
    place_undergrowth,
    scenery_models,
)
from tsim.render.meshes.sky import sky_model
from tsim.render.overlay import Overlay
from tsim.render.poses import Cast, Poses
from tsim.render.posts import Posts
from tsim.render.trails import CARS, Trails
from tsim.render.triangles.canvas import Canvas, Lens
from tsim.render.triangles.drawing import Drawing, draw_views
from tsim.render.triangles.land import LEAST_ROAD_REACH, build_land
from tsim.render.triangles.library import Instance, pack
from tsim.stage.stage import Stage

REACH, ROAD_REACH, SHADOW_REACH = 400.0, 175.0, 130.0
"""m at full detail, to the end of the fog, of crisp road and of shadows."""
GHOST = (0.8, 0.92, 1.0, 0.4)
_DENT_STEPS = 5
_FURTHEST = 3500.0
"""m. An eye high above the ground sees further, up to here: still nearer than the sky."""


class Renderer:
    def __init__(self, stage: Stage | None, cast: Cast) -> None:
        warm_up.ensure(progress.COMPILING_PICTURE, [f"{__name__}:compile_picture"])
        self.stage = stage
        self.palette = PALETTES[stage.biome if stage else "tarmac"]
        self.detail = 1.0
        """From 0 to 1. Less brings the fog nearer, and makes things plain sooner."""
        self.views: list[View] = []
        """Those of the last drawing, raised above the ground."""
        self.apart: Sequence[Poses] = ()
        """For cars in worlds of their own: the poses of each, which only its own view shows."""
        self._models: list[Model] = []
        scenery = {name: self._register(model) for name, model in scenery_models().items()}
        sky = self._register(sky_model(self.palette, mountains=bool(stage and stage._road)))
        self._sky = Instances.of(sky, np.zeros(3), np.eye(3))
        self.overlay = Overlay(self._register)
        self.trails = Trails(self._register)
        self._permanent = len(self._models)

        running = device.current()
        shares = 2 * running.threads - 1 if running.is_cpu else 251
        terrain, road = (stage._terrain, stage._road) if stage else (Terrain.plane(0), None)
        land, fixed = build_land(terrain, road, self.palette, self._fixed(scenery), MAX_VIEWS * shares)
        self._drawing = Drawing(
            Canvas.empty(MAX_VIEWS * shares),
            land,
            pack(self._models[:1]),
            lenses=Table.of_rows(Lens, np.zeros((MAX_VIEWS, slots_in(Lens)))),
            fixed=Table.of_rows(Instance, fixed.rows),
            moving=Table.of_rows(Instance, []),
            counts=Buffer(2, np.int32),
            shares=shares,
            has_ground=int(stage is not None),
        )
        self._posts = Posts(self._drawing.fixed, scenery["post"])
        self.recast(cast)

    def forget(self) -> None:
        """Clear away all that the cars have left behind them."""
        self.trails.clear()
        self._posts.clear()

    def _register(self, model: Model) -> int:
        self._models.append(model)
        return len(self._models) - 1

    def _fixed(self, models: dict[str, int]) -> Instances:
        if self.stage is None:
            return Instances.join([])
        parts = [place_objects(self.stage._scenery, self.palette, models)]
        if road := self.stage._road:
            parts += [place_gates(road, self.stage._terrain, models), place_markings(road, models)]
            parts.append(place_patches(self.stage._terrain, models))
            parts.append(place_undergrowth(road, self.stage._terrain, self.palette, models))
        return Instances.join(parts)

    def recast(self, cast: Cast, dents: NDArray | None = None) -> None:
        """Draw other cars and bodies from now on, as when tuning or a crash has changed a car's shape."""
        del self._models[self._permanent :]
        self._dents = np.zeros((len(cast.cars[:CARS]), 4)) if dents is None else dents
        self.cast, self._figures = cast, Figures(cast, self._register, dents)
        self._drawing.library = pack(self._models)
        self._launch: Launch | None = None

    def warm_up(self) -> None:
        """Compile now what the first picture would have to wait for."""
        self.draw(Poses.of_nobody(), [Orbit(np.zeros(3)).view()], 1)

    def follow(self, camera: Follow, poses: Poses, car: int, seconds: float) -> View:
        return follow(camera, self.cast, poses, car, seconds)

    def overview(self, poses: Poses, particles: NDArray | None = None) -> Orbit:
        """An orbit camera with the cars and bodies in view. Props count only if there is nothing else."""
        props = np.array([look.prop_kind is not None for look in self.cast.bodies], bool)
        shown = poses.body_active & (~props | (props.all() and not self.cast.cars))
        sizes = [np.abs(look.points).max() + look.radius for look in compress(self.cast.bodies, shown)]
        sizes += [look.shape.length for look in self.cast.cars]
        places = np.concatenate([poses.position, poses.body_position[shown]])
        if particles is not None:
            places = np.concatenate([places, particles[:: len(particles) // 1000 + 1]])
        return Orbit.around(places, 2 * float(np.median(sizes or 1)))

    def draw(
        self,
        poses: Poses,
        views: Sequence[View],
        aspect: float,
        ghosts: Sequence[tuple[int, int, Poses]] = (),
    ) -> NDArray[np.float32]:
        """The vertices of the picture, which hold until the next call. `aspect` is its width over its height.

        Each ghost is the view that shows it, the car whose shape it has, and its own poses.
        """
        self.views = above_ground(views, self.stage._terrain) if self.stage else list(views)
        dents = np.ceil(np.fmin(np.fmax(poses.damage[:CARS], 0), 1) * _DENT_STEPS - 0.2) / _DENT_STEPS
        if dents.shape == self._dents.shape and (dents != self._dents).any():
            self.recast(self.cast, dents)
        parts = [self._sky, *self.overlay.take()]
        if len(poses.position) and not self.apart:
            parts += self._figures.cars(poses)
        for car, own in enumerate(self.apart):
            parts += self._figures.cars(own, slice(car, car + 1), 1 << car)
        if self.stage and self.cast.cars:
            parts += self.trails.follow(poses, max(look.shape.size for look in self.cast.cars[:CARS]))
            self._posts.follow(poses, self.cast)
        if len(poses.body_position):
            parts.append(self._figures.bodies(poses))
        for view, car, ghost in ghosts:
            parts += self._figures.car_parts(ghost, slice(car, car + 1), GHOST, 1 << view)
        self._load(Instances.join(parts), aspect)
        self._launch = self._launch or draw_views.bind(self._drawing)
        return self._drawing.canvas.fill(self._launch)

    def _load(self, moving: Instances, aspect: float) -> None:
        drawing, palette = self._drawing, self.palette
        if len(moving) > drawing.moving.count:
            drawing.moving.resize(2 * len(moving))
        drawing.moving.edit()[: moving.rows.size] = moving.rows.ravel()
        # A small view has fewer pixels to show distant things with.
        detail = (0.45 + 0.55 * self.detail) * (1.0, 0.85, 0.6, 0.6)[len(self.views) - 1]
        light = [*palette.haze, *palette.sun.tolist(), *palette.sunlight, *palette.skylight]
        lenses = []
        for view in self.views:
            (left, top, width, height), eye = view.rect, view.eye.tolist()
            frame = (2 * left + width - 1, 1 - 2 * top - height, width, height)
            range_ = max(view.altitude, 0.5 * math.dist(eye, view.target.tolist()))
            reach = min(REACH * (0.3 + 0.7 * detail) + 9 * max(range_ - 12, 0), _FURTHEST)
            overhead = min(3 * view.altitude, 600) * drawing.land.roughness
            road_reach = max((ROAD_REACH + overhead) * detail, LEAST_ROAD_REACH)
            subject = (0, 0, 0) if view.subject is None else (view.subject - view.eye).tolist()
            zoom = max(65 / view.field_deg, 1)
            lenses += [*eye, *view.axes(aspect).ravel().tolist(), *subject, *frame]
            lenses += [reach, road_reach, SHADOW_REACH * detail**1.3, view.altitude, detail * zoom, *light]
        drawing.lenses.edit()[: len(lenses)] = lenses
        drawing.counts.edit()[:] = len(self.views), len(moving)


def follow(camera: Follow, cast: Cast, poses: Poses, car: int, seconds: float) -> View:
    """The view of a camera that goes with one of the cars, `seconds` after its last."""
    position, axes, velocity = poses.position[car], poses.axes[car], poses.velocity[car]
    if not math.isfinite(sum(position.tolist() + axes[0].tolist() + velocity.tolist())):
        position, axes, velocity = np.zeros(3), np.eye(3), np.zeros(3)
    return camera.view(position, axes, velocity, cast.cars[car].shape, seconds)


def compile_picture() -> dict:
    """For `warm_up`."""
    device.start("cpu")
    Renderer(None, Cast()).warm_up()
    return {}
