"""A rally simulator to drive in split screen, tune live and run by the ten thousand."""

from typing import TYPE_CHECKING, Any

from tsim.collision.material import Material
from tsim.errors import DeviceError, InputError, TsimError
from tsim.simulation.scene import Scene
from tsim.simulation.simulation import Simulation
from tsim.simulation.snapshots import Snapshot
from tsim.stage.stage import Stage
from tsim.vehicle.setup import CarSetup

if TYPE_CHECKING:
    from tsim.ui.viewer import Viewer

__all__ = [
    "CarSetup",
    "DeviceError",
    "InputError",
    "Material",
    "Scene",
    "Simulation",
    "Snapshot",
    "Stage",
    "TsimError",
    "Viewer",
]


def __getattr__(name: str) -> Any:
    """The viewer is loaded at first use, so that physics alone does not wait for the renderer."""
    if name != "Viewer":
        raise AttributeError(f"module 'tsim' has no attribute {name!r}")
    from tsim.ui.viewer import Viewer

    return Viewer
