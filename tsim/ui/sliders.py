"""Sliders for a car's setup, made from its schema."""

import re
from functools import cache
from typing import Any

from imgui_bundle import imgui

from tsim.schema.values import Spec
from tsim.ui.theme import ACCENT, PAPER
from tsim.vehicle.setup import CarSetup, spec_of

MOST_FELT = {
    "engine.max_power_kw": "power",
    "engine.max_torque": "torque",
    "chassis.mass": "mass",
    "tyres.front.grip": "front grip",
    "tyres.rear.grip": "rear grip",
    "drivetrain.front_share": "drive to the front",
    "brakes.bias": "braking at the front",
    "steering.lock_deg": "steering lock",
    "assists.countersteer": "countersteer assist",
    "assists.stability": "stability assist",
}
"""The group that is open at first."""


def _label(key: str) -> str:
    """The key within its table, less the unit that its slider shows."""
    return re.sub(r"[._]", " ", re.sub(r"_(deg|deg_per_s|kw)$", "", key.partition(".")[2]))


@cache
def _groups(keys: tuple[str, ...]) -> dict[str, dict[str, str]]:
    """The keys of the numbers under each heading, with their labels."""
    groups = {"Most felt": {key: label for key, label in MOST_FELT.items() if key in keys}}
    for key in keys:
        if spec_of(key).low is not None:
            groups.setdefault(key.partition(".")[0].capitalize(), {})[key] = _label(key)
    return {heading: labels for heading, labels in groups.items() if labels}


def slider(spec: Spec, value: float) -> float | None:
    """One that fills the line. Gives the new value if it has been moved."""
    assert spec.low is not None and spec.high is not None
    # Ctrl and a click would start typing, and Ctrl is a player's handbrake.
    flags, unit = imgui.SliderFlags_.always_clamp | imgui.SliderFlags_.no_input, spec.unit.replace("%", "%%")
    imgui.set_next_item_width(-imgui.FLT_MIN)
    if spec.kind is int:
        moved, whole = imgui.slider_int(
            f"##{spec.key}", int(value), int(spec.low), int(spec.high), f"%d {unit}", flags
        )
        return whole if moved else None
    if spec.low > 0 and spec.high > 30 * spec.low:
        flags |= imgui.SliderFlags_.logarithmic
    digits = 0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2 if spec.high > 1 else 3
    moved, value = imgui.slider_float(
        f"##{spec.key}", value, spec.low, spec.high, f"%.{digits}f {unit}", flags
    )
    # It comes back as a float32, which may lie just outside the range.
    return min(max(float(f"{value:.6g}"), spec.low), spec.high) if moved else None


def setup_sliders(setup: CarSetup, original: CarSetup) -> dict[str, Any]:
    """Every number of the setup, in groups. Gives those that were changed in this frame.

    A label is coloured where its value differs from the original, and a click on it puts that back.
    """
    changes: dict[str, Any] = {}
    column = 0.52 * imgui.get_window_width()
    for index, (heading, labels) in enumerate(_groups(tuple(setup)).items()):
        if not imgui.collapsing_header(heading, 0 if index else imgui.TreeNodeFlags_.default_open):
            continue
        imgui.push_id(heading)
        for key, label in labels.items():
            spec, value = spec_of(key), setup[key]
            differs = setup._values[key] != original._values[key]
            imgui.align_text_to_frame_padding()
            imgui.text_colored((*(ACCENT if differs else PAPER), 1), label)
            if imgui.is_item_hovered():
                imgui.set_tooltip(spec.help + ("\nClick to put it back" if differs else ""))
                if differs and imgui.is_item_clicked():
                    changes[key] = original._values[key]
            imgui.same_line(column)
            if (moved := slider(spec, value)) is not None:
                changes[key] = moved
        imgui.pop_id()
    return changes
