"""A rally simulator to drive in split screen, tune live and run by the ten thousand."""

from tsim.collision.material import Material
from tsim.errors import DeviceError, InputError, TsimError
from tsim.simulation.scene import Scene
from tsim.simulation.simulation import Simulation
from tsim.simulation.snapshots import Snapshot
from tsim.stage.stage import Stage
from tsim.vehicle.setup import CarSetup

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
]
