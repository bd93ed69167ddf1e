"""A log as a ghost to race against."""

from dataclasses import replace

import numpy as np

from tsim.lab.log_on_stage import LogOnStage
from tsim.render.poses import Poses
from tsim.stage.stage import Stage
from tsim.vehicle.setup import CarSetup


class LogGhost:
    """It leaves the start line as the race begins, at the speed that the log had there."""

    def __init__(self, located: LogOnStage, stage: Stage, setup: CarSetup) -> None:
        self._located, self._stage, self._half = located, stage, setup["chassis.wheelbase"] / 2
        self._height = setup._values.get("chassis.com_height", 0.5)
        self.duration = float(located.time[-1] - located.time[0])

    def poses(self, time: float) -> Poses:
        located, stage = self._located, self._stage
        moments = located.time[0] + np.clip(time + np.array([-0.2, 0, 0.2]), 0, self.duration)
        behind, here, ahead = np.interp(moments, located.time, located.plan)
        progress = np.interp(moments[1], located.time, located.progress)
        heading = np.angle(ahead - behind) if abs(ahead - behind) > 0.2 else stage.road(progress).heading
        if "sideslip" in set(located.log):
            heading -= np.nan_to_num(located.at("sideslip", progress))
        axles = here + np.exp(1j * heading) * np.array([self._half, -self._half])
        front, rear = stage._terrain.height(axles.real, axles.imag, smooth=True)
        yaw, pitch = np.exp(0.5j * heading), np.exp(0.5j * np.arctan2(rear - front, 2 * self._half))
        turn = -yaw.imag * pitch.imag, yaw.real * pitch.imag, yaw.imag * pitch.real, yaw.real * pitch.real
        return replace(
            Poses.of_nobody(),
            time=time,
            position=np.array([(here.real, here.imag, (front + rear) / 2 + self._height)]),
            orientation=np.array([turn]),
            velocity=np.zeros((1, 3)),
            wheel_offset=np.full((1, 4, 3), np.nan),
            wheel_orientation=np.full((1, 4, 4), np.nan),
            slide=np.zeros((1, 4)),
            surface=np.zeros((1, 4)),
            braking=np.zeros(1, bool),
        )
