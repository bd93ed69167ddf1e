"""Libraries that only some uses need."""

import importlib
from typing import Any

from tsim.errors import DeviceError


class MissingLibrary(DeviceError, ImportError):
    """Also an ImportError, which is what those who guard an import expect."""


def need(module: str, extra: str) -> Any:
    """Import a module, or say which extra of tsim brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingLibrary(f'{error}. Install it with: pip install "tsim-rally[{extra}]"') from None
