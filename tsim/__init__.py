"""A rally simulator to drive in split screen, tune live and run by the ten thousand."""

import importlib as _importlib
import typing as _typing

from tsim.errors import DeviceError, InputError, TsimError
from tsim.version import __version__ as __version__

if _typing.TYPE_CHECKING:
    from tsim.collision.material import Material
    from tsim.game.replay_recording import record_replay
    from tsim.logs.log import Log
    from tsim.simulation.simulation import Scene, Simulation
    from tsim.simulation.snapshots.snapshot import Snapshot
    from tsim.stage.stage import Stage
    from tsim.ui.viewer import Viewer
    from tsim.vehicle.setup import CarSetup
    from tsim.vehicle.tyres.tyre_file import Tyre

__all__ = [
    "CarSetup",
    "DeviceError",
    "InputError",
    "Log",
    "Material",
    "Scene",
    "Simulation",
    "Snapshot",
    "Stage",
    "TsimError",
    "Tyre",
    "Viewer",
    "record_replay",
]

_HOMES = {
    "CarSetup": "tsim.vehicle.setup",
    "Log": "tsim.logs.log",
    "Material": "tsim.collision.material",
    "Scene": "tsim.simulation.simulation",
    "Simulation": "tsim.simulation.simulation",
    "Snapshot": "tsim.simulation.snapshots.snapshot",
    "Stage": "tsim.stage.stage",
    "Tyre": "tsim.vehicle.tyres.tyre_file",
    "Viewer": "tsim.ui.viewer",
    "record_replay": "tsim.game.replay_recording",
}

if not _typing.TYPE_CHECKING:  # With it, a type checker would pass any misspelt name.

    def __getattr__(name: str) -> object:
        """Classes load at first use: `tsim --help` waits for no Taichi, and physics for no renderer."""
        if name not in _HOMES:
            raise AttributeError(f"module 'tsim' has no attribute {name!r}")
        globals()[name] = getattr(_importlib.import_module(_HOMES[name]), name)
        return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
