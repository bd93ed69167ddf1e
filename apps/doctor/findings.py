"""What the probes' answers mean, and the cure for each problem."""

import platform
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from tsim import __version__
from tsim.compute.runtime import gpu_check, probe
from tsim.compute.runtime.probe import Failure
from tsim.errors import WAY_OUT, DeviceError
from tsim.io import caches
from tsim.io.extras import EXTRAS, extra_cure, system_cure
from tsim.io.files import try_folder
from tsim.io.folders import home_folder

Answer = dict[str, Any]
_DRIVER = "Update or reinstall the graphics driver"
_REINSTALL = "Install tsim again, in a fresh environment"


@dataclass(frozen=True)
class Finding:
    name: str
    status: Literal["ok", "absent", "warning", "failed"]
    """What is "absent" is not needed, a "warning" costs a feature or time, and what "failed" is broken."""
    detail: str
    cure: str | None = None


def ask(name: str, *arguments: str) -> Answer:
    return probe.ask(f"tsim.apps.doctor.probes:{name}", *arguments)


def examine(devices: Sequence[str]) -> Iterator[Finding]:
    """In a fixed order, each as soon as it is known. The physics runs on all of `devices` at once."""
    gpu_check.forget()
    machine = f"{platform.system()} {platform.machine()}"
    yield Finding("python", "ok", f"{platform.python_version()} on {machine}, with tsim {__version__}")
    yield _extras()
    yield _folder("cache", caches.folder(""), "TSIM_CACHE", "Every start compiles its kernels again")
    yield _folder("home", home_folder(), "TSIM_HOME", "Settings and best times are not kept")
    try:
        yield Finding("taichi", "ok", ask("taichi")["version"])
    except DeviceError as error:
        cause = str(error).removesuffix(f". {system_cure('taichi')}")
        yield Finding("taichi", "failed", f"{cause}. All else needs it", system_cure("taichi"))
        return

    with ThreadPoolExecutor(3 + len(devices)) as pool:
        runs = {name: pool.submit(ask, "physics", name) for name in devices}
        vulkan, display, opengl = (pool.submit(ask, name) for name in ("vulkan", "display", "opengl"))
        yield _judge("vulkan", vulkan, _vulkan, f"{_DRIVER}. Until then, give --renderer gl --device cpu")
        yield (screen := _judge("display", display, _display, _display_cure(), "warning"))
        if screen.status == "ok":
            yield _judge("opengl", opengl, _opengl, system_cure("opengl"))
            yield _gamepads(display.result()["pads"])
        else:
            for name in ("opengl", "gamepads"):
                yield Finding(name, "absent", "not checked, for want of a display")
        cpu = None if "cpu" not in runs or runs["cpu"].exception() else runs["cpu"].result()
        for name, run in runs.items():
            cure = _REINSTALL if name == "cpu" else f"{_DRIVER}. Until then, give --device cpu"
            yield _judge(f"device {name}", run, lambda answer: physics(answer, cpu), cure)


Verdict = tuple[Any, ...]
"""A status and its detail; and a cure, if it has one of its own."""


def _judge(
    name: str, asked: Future[Answer], judge: Callable[[Answer], Verdict], cure: str, refused: Any = "failed"
) -> Finding:
    """`refused` is the status for an error that the probe saw coming."""
    try:
        status, detail, *own = judge(asked.result())
    except DeviceError as error:
        status = "failed" if isinstance(error, Failure) else refused
        detail, own = str(error).removesuffix(f". {cure}").removesuffix(f". {WAY_OUT}"), []
    return Finding(name, status, detail, own[0] if own else None if status == "ok" else cure)


def _extras() -> Finding:
    missing = [extra for extra, module in EXTRAS.items() if not find_spec(module)]
    if missing:
        return Finding("extras", "absent", ", ".join(missing), extra_cure(",".join(missing)))
    return Finding("extras", "ok", ", ".join(EXTRAS))


def _folder(name: str, folder: Path, variable: str, loss: str) -> Finding:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        try_folder(folder)
    except OSError as error:
        detail = f"{folder} cannot be written: {error.strerror}. {loss}"
        return Finding(name, "warning", detail, f"Set {variable} to a folder that you can write")
    return Finding(name, "ok", str(folder))


def _vulkan(answer: Answer) -> Verdict:
    if not answer["adapters"]:
        status = "absent" if sys.platform == "darwin" else "warning"
        detail = "none. OpenGL draws instead, so pictures and videos need a display"
        return status, detail, system_cure("vulkan")
    names = "; ".join(each["name"] + ", in software" * (not each["hardware"]) for each in answer["adapters"])
    return ("ok", names) if answer["draws"] else ("failed", f"{names}: its picture is wrong")


def _display(answer: Answer) -> Verdict:
    return "ok", ", ".join(f"{width} x {height}" for width, height in answer["monitors"]) or "no monitor"


def _display_cure() -> str:
    remote = ", or set DISPLAY, as ssh -X and xvfb-run do" * (sys.platform == "linux")
    return f"To open a window, run tsim on a desktop{remote}. All else works without"


def _opengl(answer: Answer) -> Verdict:
    detail = f"{answer['version']}, by {answer['by']}"
    if any(word in answer["by"].lower() for word in ("llvmpipe", "softpipe", "software", "basic render")):
        return "warning", f"{detail}: software, which is slow", "If there is a GPU, install its driver"
    return "ok", detail


def _gamepads(pads: list[tuple[str, bool]]) -> Finding:
    if not pads:
        access = ". If one is plugged in, your user may need the input group" * (sys.platform == "linux")
        return Finding(
            "gamepads", "absent", "none", f"The keyboard needs none. Plug one in at any time{access}"
        )
    detail = "; ".join(name + " (layout unknown)" * (not known) for name, known in pads)
    if all(known for _, known in pads):
        return Finding("gamepads", "ok", detail)
    return Finding(
        "gamepads", "warning", detail, "Calibrate it in the game, under Controls and then Wheels and pedals"
    )


def physics(answer: Answer, cpu: Answer | None) -> Verdict:
    """Against mechanics, between its own worlds, and against the CPU's answer if there is one."""
    if "cure" in answer:
        return "absent", "none", answer["cure"]
    device = answer["device"]
    if fault := gpu_check.fault_in(answer, cpu):
        return "failed", f"{device}: {fault}"
    if cpu is None or answer is cpu:
        return "ok", f"{device}: obeys mechanics"
    gaps = gpu_check.gaps(answer, cpu)
    slow = '. It is software, which "auto" passes over' * answer["software"]
    return "ok", f"{device}: obeys mechanics, and ends within {max(gaps) * 1000:.2g} mm of the CPU{slow}"
