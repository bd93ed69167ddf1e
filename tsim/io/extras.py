"""Libraries that may be missing, and how to get them: tsim's extras, and the system's own."""

import importlib
import sys
from typing import Any

from tsim.errors import DeviceError

EXTRAS = {
    "models": "trimesh",
    "video": "imageio_ffmpeg",
    "gym": "gymnasium",
    "sb3": "stable_baselines3",
    "pettingzoo": "pettingzoo",
    "optimize": "cmaes",
    "cluster": "distributed",
    "peers": "rapier3d",
}
"""Each extra, and the module that it brings."""

_LINUX_PACKAGES = {
    "taichi": ("libx11-6", "libX11"),
    "opengl": ("libgl1 libgl1-mesa-dri", "mesa-libGL mesa-dri-drivers"),
    "vulkan": ("libvulkan1 mesa-vulkan-drivers", "vulkan-loader mesa-vulkan-drivers"),
}
_OTHER_CURES = {
    ("win32", "taichi"): "Install Microsoft's Visual C++ Redistributable",
    ("win32", "opengl"): "Install the graphics card's own driver",
    ("win32", "vulkan"): "Install the graphics card's own driver",
    ("darwin", "vulkan"): "A Mac does without it: Metal simulates and OpenGL draws",
}


class MissingLibrary(DeviceError, ImportError):
    """Also an ImportError, which is what those who guard an import expect."""


def need(module: str, extra: str) -> Any:
    """Import a module, or say which extra of tsim brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingLibrary(f'{error}. It comes with the "{extra}" extra. {extra_cure(extra)}') from None


def extra_cure(extra: str) -> str:
    """The checkout is named, and not the package, which no index need have."""
    return (
        f'To get tsim-rally[{extra}], run pip install ".[{extra}]" or uv tool install ".[{extra}]" in '
        "tsim's checkout. uv keeps only the extras that are named, so list all that you use"
    )


def system_cure(what: str) -> str:
    """How to get the system's libraries for "taichi", "opengl" or "vulkan"."""
    if sys.platform == "linux":
        return "On Debian and Ubuntu: apt install {}. On Fedora: dnf install {}".format(
            *_LINUX_PACKAGES[what]
        )
    return _OTHER_CURES.get((sys.platform, what), "Update the system, and install tsim again")
