"""Throughput against size, with a panel for each scene."""

from pathlib import Path
from typing import Any

from tsim.io.files import replacing

_PEERS = {"jolt": ("Jolt", "s", "#2272b5"), "rapier": ("Rapier", "^", "#3b9a57")}


def draw(scenes: dict[str, Any], machine: str, path: Path) -> None:
    """Of those scenes that ran at several sizes. The file's ending chooses its format."""
    from matplotlib.figure import Figure

    scaled = {name: scene for name, scene in scenes.items() if "tenfold" in scene}
    figure = Figure(figsize=(max(3.6 * len(scaled), 6), 3.4), dpi=100, layout="constrained")
    figure.suptitle(machine, fontsize="medium", parse_math=False)
    for axes, (name, scene) in zip(
        figure.subplots(1, len(scaled), squeeze=False)[0], scaled.items(), strict=True
    ):
        runs, unit = scene["runs"], scene["unit"]
        ours = [run for key, run in runs.items() if key == "tsim" or key.startswith("size_")]
        sizes, rates = zip(*sorted((run["items"], run["rate"]) for run in ours), strict=True)
        axes.plot(sizes, rates, "o-", color="#d9731a", label="tsim")
        for peer, (label, marker, colour) in _PEERS.items():
            if peer in runs:
                axes.plot(runs[peer]["items"], runs[peer]["rate"], marker, color=colour, label=label)
        axes.set(title=name, xscale="log", xlabel=f"{unit} count", ylabel=f"{unit}-seconds a second")
        axes.set_ylim(bottom=0)
        axes.yaxis.set_major_formatter("{x:,.0f}")
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.3)
        axes.legend()
    with replacing(path) as scratch:
        figure.savefig(scratch)
