"""What "auto" means: a GPU that has passed a check of its physics against the CPU's, or else the CPU.

Each step runs in another process under a time limit. The verdict is kept for this release and driver.
"""

import hashlib
import math
import platform
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from tsim.compute.runtime import cuda, vulkan
from tsim.compute.runtime.probe import ask
from tsim.constants import CHECK_AGREEMENT, CHECK_LAWS, DRIVER_PATIENCE, PHYSICS_PATIENCE
from tsim.errors import WAY_OUT, DeviceError
from tsim.io import caches
from tsim.version import __version__

Answer = dict[str, Any]
SELF_TEST = "tsim.simulation.self_test"


def choose() -> str:
    """The name of the device to run on. If a GPU is passed over, one line on standard error says why."""
    try:
        gpu = ask(f"{__name__}:find_gpu", patience=DRIVER_PATIENCE)
        if not gpu:
            return "cpu"
        if not (fault := _verdict(gpu["device"], gpu["driver"])):
            return gpu["device"]
        reason = f'the GPU failed its check: {fault}. After "tsim doctor" it is checked again'
    except DeviceError as error:
        reason = f"the GPU's driver is of no use: {error}"
    _say(f"running on the CPU, since {reason}")
    return "cpu"


def forget() -> None:
    """Have each GPU checked again when it is next wanted."""
    for path in caches.folder("devices").glob("*.verdict"):
        caches.discard(path)


def find_gpu() -> Answer:
    """In a probe: the one device that is worth trying and words that identify its driver, or nothing.

    An NVIDIA card is not tried through Vulkan when CUDA hides it: whoever hid it wants it left alone.
    """
    if cuda.driver():
        return {"device": "cuda", "driver": cuda.identity()}
    if sys.platform == "darwin":
        return {"device": "metal", "driver": platform.platform()}
    real = [adapter for adapter in vulkan.adapters() if adapter.hardware]
    return {"device": "vulkan", "driver": repr(real)} if real else {}


def _verdict(device: str, driver: str) -> str:
    """What is wrong with a GPU, or an empty string."""
    digest = hashlib.sha256(f"{__version__} {device} {driver}".encode()).hexdigest()
    path = caches.folder("devices") / f"{digest}.verdict"
    if (kept := caches.recall(path)) is not None:
        return kept.decode()
    try:
        fault = _examine(device)
    except DeviceError as error:
        fault = str(error).removeprefix("the GPU failed: ").removesuffix(f". {WAY_OUT}")
    caches.keep(path, fault.encode())
    return fault


def _examine(device: str) -> str:
    ask(f"{SELF_TEST}:count", device, patience=DRIVER_PATIENCE)  # It takes seconds, and finds most faults.
    _say("checking the GPU against the CPU, once for this driver. It can take a few minutes")
    with ThreadPoolExecutor(2) as pool:
        gpu, cpu = pool.map(
            lambda name: ask(f"{SELF_TEST}:run", name, patience=PHYSICS_PATIENCE), (device, "cpu")
        )
    return fault_in(gpu, cpu)


def fault_in(answer: Answer, cpu: Answer | None) -> str:
    """How a self-test goes against mechanics, against itself or against the CPU's; or an empty string."""
    for law, (found, expected) in answer["laws"].items():
        if not abs(found / expected - 1) <= CHECK_LAWS:
            return f"{law} is {found:.4g}, where mechanics gives {expected:.4g}"
    if not answer["worlds_alike"]:
        return "equal worlds end differently"
    for gap in gaps(answer, cpu or answer):
        if not gap <= CHECK_AGREEMENT:
            return f"it ends {gap:.3g} m from the CPU"
    return ""


def gaps(answer: Answer, other: Answer) -> list[float]:
    """The metres between where two self-tests left each thing."""
    return list(map(math.dist, answer["positions"], other["positions"]))


def _say(line: str) -> None:
    print(f"tsim: {' '.join(line.split())}", file=sys.stderr)
