"""Running a scene's contenders in turn, round after round, and comparing them within each round."""

import statistics
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from tsim.apps.bench import fresh
from tsim.apps.bench.scenes import SCENES, Convoy, Fleet, Trial
from tsim.apps.bench.timing import Run, time_peer, time_tsim
from tsim.compute.runtime.device import Device
from tsim.constants import FRAME_RATE

QUICK = 16
"""--quick divides every size by this."""
_SIZES = (0.01, 0.1, 10)
"""What `scaling` multiplies the size by."""


@dataclass(frozen=True)
class Settings:
    device: Device
    peers: Collection[str]
    """Those that are installed."""
    rounds: int
    quick: bool
    seed: int
    tell: Callable[[str], None]
    """Told what is about to run."""


def _contenders(
    scene: type[Trial], size: int, measures: Collection[str], settings: Settings
) -> Iterator[tuple[str, Callable[[], Run]]]:
    device, seed = settings.device, settings.seed

    def ours(size: int, **variables: int) -> Callable[[], Run]:
        return partial(fresh.call, time_tsim, scene, size, seed, device.name, **variables)

    def theirs(peer: str, scene: type[Trial], size: int) -> Run:
        return fresh.call(time_peer, peer, scene, size, seed, device.threads)

    def at_their_best(peer: str) -> Run:
        sizes = {min(count, size) for count in Convoy.sizes}
        return max((theirs(peer, Convoy, count) for count in sizes), key=lambda run: run["rate"])

    yield "tsim", ours(size)
    for peer in scene.peers if "peers" in measures else ():
        if peer in settings.peers:
            yield peer, partial(at_their_best, peer) if scene is Fleet else partial(theirs, peer, scene, size)
    if "cores" in measures and device.is_cpu and device.threads > 1:
        yield "one_thread", ours(size, TSIM_THREADS=1)
    if "lanes" in measures and device.width > 1:
        yield "one_lane", ours(size, TSIM_LANES=1)
    for factor in _SIZES if "scaling" in measures else ():
        if size * factor >= 1:
            yield f"size_x{factor:g}", ours(round(size * factor))


def _median(values: list[Any]) -> Any:
    """Of numbers, or of each entry of dictionaries that are alike."""
    if isinstance(values[0], dict):
        return {key: _median([value[key] for value in values]) for key in values[0]}
    return statistics.median_low(values) if isinstance(values[0], int) else statistics.median(values)


def _spread(values: list[float]) -> dict[str, float]:
    return {"median": statistics.median(values), "low": min(values), "high": max(values)}


def summarise(rounds: list[dict[str, Run]]) -> dict[str, Any]:
    """`tsim_speedup` is tsim's rate over the contender's, and `speedup` that over the faster peer's."""
    runs = {name: _median([each[name] for each in rounds]) for name in rounds[0]}
    for name, run in runs.items():
        run["rates"] = [each[name]["rate"] for each in rounds]
        if name != "tsim":
            run["tsim_speedup"] = _spread([each["tsim"]["rate"] / each[name]["rate"] for each in rounds])
    summary: dict[str, Any] = {"runs": runs}
    if peers := [name for name in runs if "memory_bytes" not in runs[name]]:
        best = [max(each[peer]["rate"] for peer in peers) for each in rounds]
        summary["speedup"] = _spread([each["tsim"]["rate"] / b for each, b in zip(rounds, best, strict=True)])
    if "one_thread" in runs and "serial_ms" in runs["tsim"]:
        shares = [each["tsim"]["serial_ms"] / each["one_thread"]["frame_ms"] for each in rounds]
        summary["serial_share"] = statistics.median(shares)
    if large := runs.get("size_x10"):
        times = [each["size_x10"]["frame_ms"] / each["tsim"]["frame_ms"] for each in rounds]
        summary["tenfold"] = {
            "time": _spread(times),
            "memory": large["memory_bytes"] / runs["tsim"]["memory_bytes"],
        }
    return summary


def measure(name: str, measures: Collection[str], settings: Settings) -> dict[str, Any]:
    scene = SCENES[name]
    size = max(scene.size // QUICK, 1) if settings.quick else scene.size
    contenders, rounds = dict(_contenders(scene, size, measures, settings)), []
    for number in range(1, settings.rounds + 1):
        runs = {}
        for contender, run in contenders.items():
            settings.tell(f"{name}: {contender.replace('_', ' ')}, round {number} of {settings.rounds}")
            runs[contender] = run()
        rounds.append(runs)
    summary = summarise(rounds)
    ours = summary["runs"]["tsim"]
    return {
        "title": scene.title.format(ours["items"]),
        "unit": scene.unit,
        "sim_seconds": scene.seconds,
        "real_time": 1000 / FRAME_RATE / ours["frame_ms"],
    } | summary
