"""`bmw_e90` in the manoeuvres of Project Chrono 10's multibody E90 (BSD-3-Clause), and that model's results.

`python tests/multibody.py` draws docs/validation.png. It needs TSIM_TEST_DATA, for the model's traces.
"""

import json
import os
from pathlib import Path

import numpy as np
from driving import G, seconds
from rigs import bmw, rig, steer_to

import tsim
from tsim.lab.handling.manoeuvres import first_crossing

STEPS = {1: (0.12616, 1.279, -0.81, 0.2804), 3: (0.32348, 3.397, -3.214, 0.2205)}
"""By degrees of steer at 80 km/h: the yaw rate, roll and sideslip in degrees, and the time to 90%."""
RAMP = {"peak": 8.741, "understeer": 0.477, "roll": 4.494}
BRAKING = {"pitch": 3.076, "distance": 63.54}
BUMPS = {
    (0.04, 2.0): {"heave": (-3.62, 2.766), "pitch": 1.2751, "front": (2015, 6576), "rear": (708, 7346)},
    (0.02, 0.6): {"heave": (-2.898, 2.955), "pitch": 0.2275, "front": (0, 7968), "rear": (0, 8602)},
}
"""By height and length, at 36 km/h."""
CHANNELS = [
    "angular_velocity",
    "roll",
    "pitch",
    "sideslip",
    "speed",
    "acceleration",
    "steer_angle",
    "position",
]


def cruising(speed, setup=None, **plane):
    sim = rig(setup or tsim.CarSetup.load("bmw_e90"), speed=speed, **plane)
    sim.cars.drive(speed=speed)
    return sim


def steered(angle, lasts, speed=80 / 3.6, setup=None):
    """The channels while the road wheels follow `angle(time)`, in degrees."""
    sim = cruising(speed, setup)
    sim.step(seconds(4))
    with sim.record(CHANNELS) as log:
        for frame in range(seconds(lasts)):
            steer_to(sim, np.radians(angle((frame + 0.5) / 60)))
            sim.step()
    run = {name: log[name][:, 0, 0] for name in CHANNELS} | {"time": log.time - 4}
    return run | {
        "yaw_rate": run["angular_velocity"][:, 2],
        "lateral": run["acceleration"][:, 1] / np.cos(run["roll"]),
    }


def step(degrees, setup=None):
    return steered(lambda time: degrees * min(time / 0.1, 1), 3.5, setup=setup)


def step_figures(run):
    yaw_rate, roll, sideslip = (run[name][-30:].mean() for name in ("yaw_rate", "roll", "sideslip"))
    return (
        yaw_rate,
        *np.degrees([roll, sideslip]),
        first_crossing(run["yaw_rate"], 0.9 * yaw_rate, run["time"]) - 0.05,
    )


def ramp():
    return steered(lambda time: 0.4 * time, 20)


def ramp_figures(run):
    linear = (run["lateral"] > 1) & (np.maximum.accumulate(run["lateral"]) < 4)
    beyond = (
        run["steer_angle"]
        - tsim.CarSetup.load("bmw_e90")["chassis.wheelbase"] * run["yaw_rate"] / run["speed"]
    )
    understeer, roll = (
        np.polyfit(run["lateral"][linear] / G, np.degrees(y[linear]), 1)[0] for y in (beyond, run["roll"])
    )
    return {"peak": run["lateral"].max(), "understeer": understeer, "roll": roll}


def stop():
    sim = cruising(27.846)
    sim.step(seconds(3))
    with sim.record(CHANNELS) as log:
        for frame in range(400):
            sim.cars.drive(throttle=0, gear=0, brake=0.5 * min((frame + 0.5) / 6, 1))
            sim.step()
    return {name: log[name][:, 0, 0] for name in CHANNELS} | {"time": log.time - 3}


def bump(height, length):
    """Sixteen cars meet it at different moments of a frame. Gives each one's readings, and its x."""
    along = np.linspace(0, length, 121)
    rise = height / 2 * (1 - np.cos(2 * np.pi * along / length))
    sim = cruising(np.full(16, 10.0), profile=np.c_[along + 20, rise, rise])
    sim.cars.place(position=np.c_[np.arange(16) / 96, np.zeros(16)], speed=10)
    sim.step(60)
    with sim.record(["wheel_load", "velocity", "pitch", "position"]) as log:
        sim.step(180)
    loads, heave = log["wheel_load"][1:, :, 0], np.diff(log["velocity"][:, :, 0, 2], axis=0) * 60
    x = log["position"][1:, :, 0, 0] - 10 / 120
    return {
        "heave": heave,
        "front": loads[..., 0],
        "rear": loads[..., 2],
        "pitch": np.degrees(log["pitch"]),
        "x": x,
    }


def _draw(path):
    from matplotlib.figure import Figure
    from vehicle.test_outside_model import STEPS as COMMONROAD

    runs = json.loads((Path(os.environ["TSIM_TEST_DATA"]) / "reference" / "chrono_e90.json").read_text())[
        "runs"
    ]
    page = Figure(figsize=(12, 6.4), layout="constrained")
    panels = page.subplots(2, 3).ravel()

    def theirs(run, name):
        trace = runs[run]["trace"]
        return trace["first_s"] + trace["every_s"] * np.arange(len(trace[name])), np.array(trace[name])

    def pair(panel, title, labels, ours, reference):
        panel.plot(*ours, color="#d9731a", label="tsim")
        panel.plot(*reference, "o", color="#2272b5", ms=3, label="Chrono, or CommonRoad")
        panel.set(title=title, xlabel=labels[0], ylabel=labels[1])

    for degrees in STEPS:
        run, (time, rate) = step(degrees), theirs(f"step_80kmh_{degrees}deg", "yaw_rate_rad_per_s")
        pair(
            panels[0],
            "bmw_e90: steps of 1° and 3°",
            ("s", "yaw rate, rad/s"),
            (run["time"][:90], run["yaw_rate"][:90]),
            (time - 0.5, rate),
        )
    run = ramp()
    pair(
        panels[1],
        "bmw_e90: ramp steer",
        ("s", "lateral acceleration, m/s²"),
        (run["time"], run["lateral"]),
        theirs("ramp_80kmh", "ay_m_per_s2"),
    )
    run = stop()
    pair(
        panels[2],
        "bmw_e90: braking",
        ("s", "pitch, °"),
        (run["time"][:120], np.degrees(run["pitch"][:120])),
        theirs("brake_100kmh_0.5", "pitch_deg"),
    )
    car = tsim.CarSetup.load("bmw_e90")
    ahead = car["chassis.wheelbase"] * (1 - car["chassis.front_weight_fraction"])
    for panel, size, name in zip(panels[3:], BUMPS, ("40mm_x_2m", "20mm_x_0p6m"), strict=False):
        run, reference = bump(*size), theirs(f"bump_36kmh_{name}", "az_m_per_s2")
        time = (run["x"].ravel() + ahead - 15) / 10
        order = [at for at in np.argsort(time) if 0.45 < time[at] < reference[0][-1]]
        pair(
            panel,
            f"bmw_e90: a bump of {size[0] * 1000:g} mm by {size[1]:g} m",
            ("s", "vertical acceleration, m/s²"),
            (time[order], run["heave"].ravel()[order]),
            reference,
        )
    rates = [
        steered(lambda time, a=angle: np.degrees(a) * min(time, 1), 6, speed, bmw())["yaw_rate"][-1]
        for speed, angle in COMMONROAD[:, :2]
    ]
    names = [f"{speed:g}\n{angle:g}" for speed, angle in COMMONROAD[:, :2]]
    panels[5].bar(names, rates, 0.5, color="#d9731a")
    pair(
        panels[5],
        "bmw_320i: steady turns",
        ("m/s, and steer in radians", "yaw rate, rad/s"),
        ([], []),
        (names, COMMONROAD[:, 2]),
    )
    page.legend(*panels[1].get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    page.savefig(path, dpi=80)


if __name__ == "__main__":
    _draw(Path(__file__).parents[1] / "docs" / "validation.png")
