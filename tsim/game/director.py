"""Filming a replay: which car, from which camera."""

import math
from functools import cached_property

import numpy as np

from tsim.errors import InputError, unknown
from tsim.game.hearing import Hearing, ear_of
from tsim.game.replay import Replay
from tsim.render.camera import FOLLOW_MODES, Follow, Orbit, View
from tsim.render.poses import Poses
from tsim.render.renderer import Renderer, follow
from tsim.sound.soundscape import Volumes
from tsim.sound.synthesiser import Score
from tsim.stage.stage import Stage

CAMERAS = (*FOLLOW_MODES, "roadside", "orbit")
STAND_EVERY = 110.0
"""m along the road between roadside cameras."""


class Director:
    def __init__(self, replay: Replay, stage: Stage, car: int = 0, camera: str = "chase") -> None:
        if camera not in CAMERAS:
            raise InputError(unknown("camera", camera, CAMERAS))
        if not 0 <= car < len(replay.names):
            raise InputError(f"the replay has cars 0 to {len(replay.names) - 1}, and no car {car}")
        self.replay, self._hearing = replay, Hearing(stage, replay.laps)
        self.car, self.camera = car, camera
        self.orbit = Orbit(np.zeros(3))
        self.stage, self._follow, self._time = stage, Follow(), 0.0

    @cached_property
    def renderer(self) -> Renderer:
        """Sound alone needs none."""
        return Renderer(self.stage, self.replay.cast)

    def score(self, poses: Poses, view: View, volumes: Volumes) -> Score:
        """What is heard in a shot."""
        ear = ear_of(view, None if self.camera == "roadside" else self.car)
        return self._hearing.score(self.replay.cast, poses, self.replay.dash(poses.time), [ear], volumes, 1)

    def shot(self, time: float) -> tuple[Poses, View]:
        poses, seconds, self._time = self.replay.poses(time), abs(time - self._time), time
        position = np.nan_to_num(poses.position[self.car])
        if self.camera == "orbit":
            self.orbit.target = position
            return poses, self.orbit.view()
        if self.camera == "roadside":
            return poses, self._roadside(
                position, float(np.nan_to_num(self.replay.dash(time).progress[self.car]))
            )
        self._follow.mode = self.camera
        return poses, follow(self._follow, self.replay.cast, poses, self.car, seconds)

    def _roadside(self, position: np.ndarray, progress: float) -> View:
        """From the outside edge of the road ahead, zoomed to keep the car at about one size."""
        road = self.stage.road((math.floor(progress / STAND_EVERY) + 0.65) * STAND_EVERY)
        aside = (
            min(float(road.width_right), 9) + 1 if road.curvature > 0 else -min(float(road.width_left), 9) - 1
        )
        eye = road.position + np.array([aside * math.sin(road.heading), -aside * math.cos(road.heading), 3.2])
        field = math.degrees(2 * math.atan(11 / max(math.dist(eye, position), 12)))
        return View(eye, position, field_deg=field, subject=position + np.array([0, 0, 0.6]))
