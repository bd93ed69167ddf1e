"""All of a simulation on the host, parameters too, for `pickle` and `copy`. Only this release reads it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsim.compute.runtime.buffers import Buffer
from tsim.engine import saved_manifolds
from tsim.engine.model import Model
from tsim.errors import InputError
from tsim.simulation.worlds import Worlds
from tsim.version import __version__

_ON_THE_HOST = "_frames", "_world_frames", "_seeds", "_jumps"


@dataclass(frozen=True)
class Contents:
    release: str
    buffers: dict[str, NDArray]
    manifolds: NDArray[np.float32]
    clocks: dict[str, Any]
    setups: dict[str, NDArray]


def _buffers(model: Model) -> dict[str, Buffer]:
    """Each that a step or a setter changes, and that a later step reads."""
    bodies = model.bodies
    found: dict[str, Buffer] = {name: table for name, (table, _) in model.state().items()}
    found |= {"properties": bodies.properties, "conditions": bodies.conditions, "scaled": bodies.scaled}
    if model.fleet:
        found["parameters"] = model.fleet.parameters
    if model.particles:
        found["surroundings"] = model.particles.system.surroundings
    return found


def contents_of(sim: Worlds) -> Contents:
    buffers = {name: buffer.read().copy() for name, buffer in _buffers(sim._model).items()}
    manifolds = saved_manifolds.to_rows(saved_manifolds.copy_out(sim._model, np.arange(sim.worlds)))
    clocks = {name: np.copy(getattr(sim, name)) for name in _ON_THE_HOST}
    return Contents(__version__, buffers, manifolds.copy(), clocks, dict(sim.cars._tuning.values))


def fill(sim: Worlds, contents: Contents) -> None:
    """Of a new simulation of the same scene."""
    buffers, every = _buffers(sim._model), np.arange(sim.worlds)
    if contents.release != __version__:
        raise InputError(
            f"this simulation was pickled by tsim {contents.release}. To keep one for a later release, "
            "use snapshot().save"
        )
    for name, buffer in buffers.items():
        buffer.edit()[...] = contents.buffers[name]
    saved = saved_manifolds.from_rows(contents.manifolds, sim.worlds, sim._model.layout.movers)
    saved_manifolds.copy_in(sim._model, every, saved, every)
    for name, value in contents.clocks.items():
        setattr(sim, name, value.copy() if value.ndim else value.item())
    sim.cars._tuning.values = dict(contents.setups)
