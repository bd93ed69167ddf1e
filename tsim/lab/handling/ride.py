"""The ride test: straight ahead on a rough road."""

from collections.abc import Generator, Sequence
from typing import Any

import numpy as np

from tsim.constants import FRAME_RATE
from tsim.io.arguments import Array
from tsim.simulation.simulation import Scene
from tsim.stage.stage import Stage
from tsim.vehicle.setup import CarSetup

SPEED, ROUGHNESS = 20.0, "C"
_RUNS, _SETTLE, _LASTS = 16, 1, 5  # Runs on different ground, and the seconds of each.
_APART = 37.0  # Metres between them.


def measuring(
    setups: Sequence[CarSetup], surface: str, device: str
) -> Generator[None, None, list[tuple[dict[str, float], dict[str, Array]]]]:
    """Each car's figures, and the spectrum of its body's vertical acceleration. All meet the same ground."""
    scene = Scene(Stage.plane(surface, roughness=ROUGHNESS))
    for setup in setups:
        scene.add_car(setup, position=(0, 0), group=1)
    sim = scene.build(worlds=_RUNS, device=device)
    sim.cars.place(offset=_APART * np.arange(_RUNS)[:, None], speed=SPEED)
    sim.cars.drive(speed=SPEED)
    heaves, loads = [], []
    for frame in range((_SETTLE + _LASTS) * FRAME_RATE):
        yield
        sim.step()
        if frame >= _SETTLE * FRAME_RATE:
            heaves.append(sim.cars.acceleration[..., 2])
            loads.append(sim.cars.wheel_load)
    window = np.hanning(len(heaves))[:, None, None]
    power = (
        (np.abs(np.fft.rfft(heaves * window, axis=0)) ** 2).mean(axis=1)
        * 2
        / (FRAME_RATE * (window**2).sum())
    )
    hertz: Any = np.fft.rfftfreq(len(heaves), 1 / FRAME_RATE)
    swing = (np.std(loads, axis=(0, 1)) / np.mean(loads, axis=(0, 1))).mean(axis=-1)
    shaking = np.where(np.isnan(swing), np.nan, np.std(heaves, axis=(0, 1)))  # A classic car feels no bumps.
    return [
        (
            {
                "ride_rms_m_per_s2": float(shaking[car]),
                "wheel_load_variation_percent": float(100 * swing[car]),
            },
            {"frequency": hertz[2:], "spectrum": power[2:, car]},
        )
        for car in range(len(setups))
    ]
