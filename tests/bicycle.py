"""The linear bicycle model, fitted to a log's windows as `tsim fit` cuts them: its yardstick."""

import numpy as np
from scipy.optimize import least_squares

from tsim.lab.fitting import rig, search


def drive(setup, windows, numbers):
    """`numbers` are logarithms: of each axle's cornering stiffness over its load, and the dynamic index."""
    length, share = setup["chassis.wheelbase"], setup["chassis.front_weight_fraction"]
    a, b, (front, rear, index) = length * (1 - share), length * share, np.exp(numbers)
    found = np.array([windows.yaw_rate, windows.sideslip])
    rate, slip = found[:, windows.lead_in - 1]
    for frame in range(windows.lead_in, len(windows.time)):
        speed, h = windows.speed[frame], 1 / 60 / 8
        for _ in range(8):
            ahead = front * 9.81 * share * (windows.steer[frame] - slip - a * rate / speed)
            behind = rear * 9.81 * (1 - share) * (b * rate / speed - slip)
            rate, slip = (
                rate + h * (a * ahead - b * behind) / (index * a * b),
                slip + h * ((ahead + behind) / speed - rate),
            )
        found[:, frame] = rate, slip
    return found[:, :, None]


def figures(setup, windows):
    fitted, spared = search.split(windows)
    scales = search.trial_of(setup, fitted, []).scales[:, None]
    best = least_squares(
        lambda x: (rig.errors(fitted, drive(setup, fitted, x)) / scales).ravel(),
        np.log([5, 7, 1]),
        bounds=(-1, 4),
    )
    return rig.figures(spared, drive(setup, spared, best.x))
