"""`tsim bench`: choosing what to measure, and on what."""

import platform
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

from rich.progress import MofNCompleteColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from typer import Argument, Option

from tsim import __version__
from tsim.apps import options
from tsim.apps.bench import fresh, plot, report
from tsim.apps.bench.peers import PEERS
from tsim.apps.bench.rounds import Settings, measure
from tsim.apps.bench.scenes import SCENES
from tsim.compute.runtime import device as devices
from tsim.constants import MAX_SEED
from tsim.errors import DeviceError, InputError, unknown
from tsim.io.arguments import whole_number
from tsim.io.extras import extra_cure

_LARGE = ("fleet", "crowd", "pile", "pyramids", "chains", "cloth")
_USUAL = (*_LARGE, "alone")
_MEASURES = {"cores": _LARGE, "lanes": ("fleet",), "scaling": ("fleet", "pile", "cloth")}
"""Each varies a scene. These are the scenes that it takes where none is named."""
_OTHERS = {
    "start": "tsim rally to its first frame",
    "frame": "The game's own work for one picture of four views",
    "what_if": "The tuner's what-ifs over 10 s of forest",
    "sound": "The sound of eight cars, for one frame",
    "gym": "The Gymnasium vector environment",
    "native": "A race of eight, with tsim's own threads and cache of machine code and without",
    "roads": "Building a mountain road from a noisy GPS log",
}
"""Each is a module here, with a `measure(device, quick)` that gives rows."""
_PARTS_HELP = (
    f"Scenes: {', '.join(SCENES)}. Measures on them: {', '.join(_MEASURES)}. "
    f"Others: {', '.join(_OTHERS)}. Or all, which leaves out million. By default the first seven scenes."
)


def bench(
    parts: Annotated[list[str] | None, Argument(metavar="[PART]...", help=_PARTS_HELP)] = None,
    rounds: Annotated[
        int | None, Option(min=1, help="Runs of each scene. By default 3 with the peers, else 1.")
    ] = None,
    quick: Annotated[bool, Option("--quick", help="A sixteenth of each size, and one round.")] = False,
    picture: Annotated[
        Path | None, Option("--plot", metavar="PNG", help="Draw throughput against size. It adds scaling.")
    ] = None,
    device: options.Device = "auto",
    seed: Annotated[int, Option(help="Varies the drivers, the weaving and the pile.")] = 0,
    json: options.Json = False,
) -> None:
    """Time cars, boxes and cloth on this machine: against Jolt and Rapier, if the peers extra is installed.

    Example: tsim bench pile cloth cores --rounds 5
    """
    options.check_output("--plot", picture, (".png", ".svg", ".pdf"), "")
    whole_number("--seed", seed, 0, MAX_SEED)
    scenes, others = choose(parts or [], scaling=picture is not None)
    running = fresh.call(devices.start, device)
    peers = {name: version for name, peer in PEERS.items() if (version := peer.version())}
    rounds = rounds or (3 if peers and not quick else 1)
    machine = _machine(running)
    options.notes.print(f"On {machine}. A first run compiles each scene's kernels.", soft_wrap=True)
    if len(peers) < len(PEERS) and any("peers" in scenes[name] and SCENES[name].peers for name in scenes):
        cure = extra_cure("peers")
        options.notes.print(
            f"To compare with Rapier, and from Python 3.12 on with Jolt, add an extra. {cure}", soft_wrap=True
        )

    document: dict[str, Any] = {"version": __version__, "machine": machine}
    document |= {"device": running.name, "threads": running.threads, "peers": peers, "rounds": rounds}
    document |= {"quick": quick, "seed": seed, "scenes": {}, "others": {}, "not_run": {}}
    for done, name in enumerate([*scenes, *others]):
        try:
            with _progress(done, len(scenes) + len(others)) as tell:
                if name in scenes:
                    result: Any = measure(
                        name, scenes[name], Settings(running, peers, rounds, quick, seed, tell)
                    )
                else:
                    tell(name)
                    result = fresh.call(_measure_other, name, running.name, quick)
        except DeviceError as error:
            document["not_run"][name] = str(error)
            options.notes.print(f"\n{name} was not run: {error}", soft_wrap=True)
            continue
        document["scenes" if name in scenes else "others"][name] = result
        if not json and name in scenes:
            report.show_scene(name, result)
        elif not json:
            report.show_rows(name, _OTHERS[name], result)
    if json:
        options.print_json(document)
    if picture and document["scenes"]:
        plot.draw(document["scenes"], machine, picture)
        options.notes.print(f"Wrote {picture}", soft_wrap=True)


def choose(parts: list[str], scaling: bool) -> tuple[dict[str, set[str]], list[str]]:
    """The scenes to run, each with what it is to be compared with; and the other parts."""
    every = [*SCENES, *_MEASURES, *_OTHERS]
    for part in parts:
        if part not in (*every, "all"):
            raise InputError(unknown("part", part, ["all", *every]))
    every.remove("million")  # It takes a CPU minutes, and gigabytes.
    wanted = [*every, *parts] if "all" in parts else [*(parts or _USUAL), *["scaling"] * scaling]
    scenes = {name: {"peers"} for name in SCENES if name in wanted}
    named = [] if "all" in parts else [name for name in SCENES if name in parts]
    for kind in _MEASURES.keys() & wanted:
        for name in named or _MEASURES[kind]:
            scenes.setdefault(name, set()).add(kind)
    others = [name for name in _OTHERS if name in wanted]
    return {name: scenes[name] for name in SCENES if name in scenes}, others


def _measure_other(name: str, device: str, quick: bool) -> list[dict[str, Any]]:
    return import_module(f"{__package__}.{name}").measure(device, quick)


def _machine(device: devices.Device) -> str:
    processor = platform.processor() or platform.machine()
    with suppress(OSError, StopIteration), open("/proc/cpuinfo") as lines:
        processor = next(line for line in lines if line.startswith("model name")).partition(":")[2].strip()
    return f"{device}, {processor}, {platform.system()}"


@contextmanager
def _progress(done: int, total: int) -> Iterator[Callable[[str], None]]:
    """Gives a way to say what is running. Where that is no terminal, each remark is a line."""
    if not options.notes.is_terminal:
        yield options.notes.print
        return
    columns = SpinnerColumn(), MofNCompleteColumn(), TextColumn("{task.description}"), TimeElapsedColumn()
    with Progress(*columns, console=options.notes, transient=True, refresh_per_second=2) as bar:
        task = bar.add_task("", total=total, completed=done)
        yield lambda text: bar.update(task, description=text)
