"""A rally simulator to drive in split screen, tune live and run by the ten thousand."""

from tsim.errors import DeviceError, InputError, TsimError
from tsim.stage.stage import Stage

__all__ = ["DeviceError", "InputError", "Stage", "TsimError"]
