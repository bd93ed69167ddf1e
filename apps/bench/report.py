"""The benchmark's results as text."""

from typing import Any

from rich.table import Table

from tsim.apps.options import out
from tsim.compute.runtime.memory import size

_QUALITY = {
    "mean_speed": ("{:.2f} m/s", 1),
    "overturned": ("{:,} overturned", 1),
    "recoveries": ("{:,} recoveries", 1),
    "cars_touched": ("{:,} touched", 1),
    "escaped": ("{:,} escaped", 1),
    "mean_height_m": ("{:.2f} m high", 1),
    "mean_fall_m": ("fell {:.2f} m", 1),
    "penetration_m": ("overlap {:.1f} mm", 1000),
    "top_drift_m": ("tops moved {:.1f} mm", 1000),
    "mean_stretch": ("stretch {:.2%}", 1),
    "greatest_stretch": ("at most {:.1%}", 1),
}


def _ratio(spread: dict[str, float]) -> str:
    span = f" ({spread['low']:.2f} to {spread['high']:.2f})" * (spread["low"] != spread["high"])
    return f"{spread['median']:.2f}×{span}"


def show_scene(name: str, result: dict[str, Any]) -> None:
    ours = result["runs"]["tsim"]
    out.print(f"\n{name}: {result['title']}, for {result['sim_seconds']} s", style="bold", soft_wrap=True)
    table = Table("", box=None, pad_edge=False)
    for heading in (f"{result['unit']}-s/s", "ms/frame", "tsim's speed"):
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column("outcome")
    for contender, run in result["runs"].items():
        label = contender.replace("_", " ")
        if run["items"] != ours["items"]:
            label = f"{'tsim' if 'memory_bytes' in run else label}, {run['items']:,}"
        outcome = (_QUALITY[key][0].format(value * _QUALITY[key][1]) for key, value in run["quality"].items())
        speedup = _ratio(run["tsim_speedup"]) if "tsim_speedup" in run else ""
        table.add_row(label, f"{run['rate']:,.0f}", f"{run['frame_ms']:.3f}", speedup, ", ".join(outcome))
    out.print(table)
    lines = [
        "Milliseconds: " + ", ".join(f"{stage} {ms:.3f}" for stage, ms in ours["stages_ms"].items()),
        f"{result['real_time']:.1f}× real time. Memory: {size(ours['memory_bytes'])}, "
        f"in a process of {size(ours['process_bytes'])}. New compiles for this size: {ours['new_compiles']}",
    ]
    if "serial_share" in result:
        lines.append(
            f"Serial: {ours['serial_ms']:.3f} ms, or {result['serial_share']:.1%} of a frame on one thread"
        )
    if tenfold := result.get("tenfold"):
        lines.append(
            f"Ten times the size: {_ratio(tenfold['time'])} the time, {tenfold['memory']:.1f}× the memory"
        )
    if "speedup" in result:
        lines.append(f"Against the faster peer: {_ratio(result['speedup'])}")
    out.print("\n".join(lines), soft_wrap=True)


def show_rows(name: str, title: str, rows: list[dict[str, Any]]) -> None:
    def text(value: Any) -> str:
        if isinstance(value, float):
            return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
        return f"{value:,}" if isinstance(value, int) else value

    out.print(f"\n{name}: {title}", style="bold", soft_wrap=True)
    table = Table(box=None, pad_edge=False)
    for key, value in rows[0].items():
        words = isinstance(value, str)
        unbroken = words or "_" not in key
        table.add_column(key.replace("_", " "), justify="left" if words else "right", no_wrap=unbroken)
    for row in rows:
        table.add_row(*map(text, row.values()))
    out.print(table)
