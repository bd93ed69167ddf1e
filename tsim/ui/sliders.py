"""Sliders for a car's setup, made from its schema."""

import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from typing import Any

from imgui_bundle import imgui

from tsim.io.values import Spec
from tsim.ui.window.theme import ACCENT, PAPER
from tsim.vehicle.setup import CarSetup, differences, spec_of
from tsim.vehicle.spans import idle_keys, span_of

MOST_FELT = {
    "classic.acceleration": "acceleration",
    "classic.front_slide": "front slide",
    "classic.rear_slide": "rear slide",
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
_LINEAR = imgui.SliderFlags_.always_clamp | imgui.SliderFlags_.no_input
"""Ctrl and a click would start typing, and Ctrl is a player's handbrake."""
_LOGARITHMIC = _LINEAR | imgui.SliderFlags_.logarithmic
_DECIMAL_COMMA = re.compile(r"\s*(0,\d+|\d+,\d\d?)\s*$")


def _label(key: str) -> str:
    """The key within its table, less the unit that its slider shows."""
    return re.sub(r"[._]", " ", re.sub(r"_(deg|deg_per_s|deg_per_m|kw)$", "", key.partition(".")[2]))


@cache
def _groups(keys: tuple[str, ...], words: bool) -> dict[str, dict[str, str]]:
    """The keys of the numbers under each heading, and perhaps of the `words`, with their labels."""
    groups = {"Most felt": {key: label for key, label in MOST_FELT.items() if key in keys}}
    for key in keys:
        if words or spec_of(key).low is not None:
            groups.setdefault(key.partition(".")[0].capitalize(), {})[key] = _label(key)
    return {heading: labels for heading, labels in groups.items() if labels}


def slider(spec: Spec, value: float, span: tuple[float, float] | None = None) -> float | None:
    """One that fills the line, over a `span` or else the whole range. Gives the new value if it has moved."""
    assert spec.low is not None and spec.high is not None
    low, high = span or (spec.low, spec.high)
    low, high, unit = min(low, value), max(high, value), spec.unit.replace("%", "%%")
    imgui.set_next_item_width(-imgui.FLT_MIN)
    if spec.kind is int:
        moved, whole = imgui.slider_int(
            f"##{spec.key}", int(value), int(low), int(high), f"%d {unit}", _LINEAR
        )
        return whole if moved else None
    digits = (
        0 if abs(value) >= 100 else 1 if abs(value) >= 10 else max(2 - math.floor(math.log10(high / 1.01)), 2)
    )
    flags = _LOGARITHMIC if 0 < 20 * low < high else _LINEAR
    moved, value = imgui.slider_float(f"##{spec.key}", value, low, high, f"%.{digits}f {unit}", flags)
    # It comes back as a float32, which may lie just outside the range.
    return min(max(float(f"{value:.6g}"), spec.low), spec.high) if moved else None


def _word(spec: Spec, value: str) -> str | None:
    """A list of choices, or a line of text. Gives the new value once it is chosen or entered."""
    imgui.set_next_item_width(-imgui.FLT_MIN)
    if spec.choices:
        chosen, index = imgui.combo(f"##{spec.key}", spec.choices.index(value), list(spec.choices))
        return spec.choices[index] if chosen else None
    flags = imgui.InputTextFlags_.enter_returns_true
    entered, text = imgui.input_text_with_hint(f"##{spec.key}", "type, then Enter", value, flags)
    return text.strip().strip("\"'") if entered else None


def in_range(spec: Spec, value: float) -> float:
    """The nearest value that the key can take, to no more digits than mean anything."""
    assert spec.low is not None and spec.high is not None
    return spec.kind(
        min(max(round(value) if spec.kind is int else float(f"{value:.4g}"), spec.low), spec.high)
    )


def _matches(search: str, heading: str, key: str) -> bool:
    words = f"{heading} {key} {_label(key)} {spec_of(key).help}".lower()
    return all(word.removesuffix("s") in words for word in search.lower().replace("tire", "tyre").split())


def _row_menu(spec: Spec, value: float, actions: Mapping[str, Callable[[str], None]]) -> float | None:
    """What a right click on a slider opens. Gives a value that was typed."""
    typed = None
    if imgui.begin_popup_context_item():
        imgui.text_disabled(f"{spec.key}: {spec.low:g} to {spec.high:g} {spec.unit}")
        if imgui.is_window_appearing():
            imgui.set_keyboard_focus_here()
        flags = imgui.InputTextFlags_.enter_returns_true | imgui.InputTextFlags_.auto_select_all
        entered, text = imgui.input_text("##typed", f"{value:g}", flags)
        with suppress(ValueError):
            if entered and math.isfinite(
                number := float(text.replace(",", ".") if _DECIMAL_COMMA.match(text) else text)
            ):
                exact = spec.kind is float and spec.low <= number <= spec.high  # type: ignore[operator]
                typed = number if exact or (spec.automatic and number == 0) else in_range(spec, number)
                imgui.close_current_popup()
        for label, action in actions.items():
            if imgui.selectable(label, False)[0]:
                action(spec.key)
        imgui.end_popup()
    return typed


def setup_sliders(
    setup: CarSetup,
    original: CarSetup,
    search: str = "",
    above: Callable[[str], dict[str, Any]] = lambda heading: {},
    actions: Mapping[str, Callable[[str], None]] = {},
    *,
    words: bool = False,
) -> dict[str, Any]:
    """Every number of the setup that `search` finds, in groups. Gives those that were changed in this frame.

    A label is coloured where its value differs from the original, and a click on it puts that back. `above`
    may draw more at the top of each group, and change values too. `actions` join each slider's menu. With
    `words`, the keys that are not numbers are there too. Keys that have no effect on this car are left out.
    """
    changes: dict[str, Any] = {}
    column, found = 0.52 * imgui.get_window_width(), False
    idle = idle_keys(setup)
    differing = set() if setup is original else set(differences(setup, original))
    for index, (heading, labels) in enumerate(
        _groups(tuple(key for key in setup if key not in idle), words).items()
    ):
        if search.strip():
            labels = {key: label for key, label in labels.items() if _matches(search, heading, key)}
            if not labels or heading == "Most felt":
                continue
            imgui.separator_text(heading)
        else:
            count = len(differing.intersection(labels))
            title = f"{heading}{f'   ({count} changed)' * (count > 0)}###{heading}"
            if not imgui.collapsing_header(title, 0 if index else imgui.TreeNodeFlags_.default_open):
                continue
            changes |= above(heading)
        imgui.push_id(heading)
        for key, label in labels.items():
            spec, value, differs, found = spec_of(key), setup[key], key in differing, True
            imgui.align_text_to_frame_padding()
            imgui.text_colored((*(ACCENT if differs else PAPER), 1), label)
            if imgui.is_item_hovered():
                was = f'"{original[key]}"' if spec.low is None else f"{original[key]:g} {spec.unit}"
                typing = "\nRight-click the slider to type" * (spec.low is not None)
                imgui.set_tooltip(spec.help + typing + f"\nClick to put it back to {was}" * differs)
                if differs and imgui.is_item_clicked():
                    changes[key] = original._values[key]
            imgui.same_line(column)
            edits: list[Any] = [_word(spec, value)] if spec.low is None else []
            edits = edits or [slider(spec, value, span_of(original, key)), _row_menu(spec, value, actions)]
            changes.update((key, edit) for edit in edits if edit is not None)
        imgui.pop_id()
    if search.strip() and not found:
        imgui.text_disabled("No value has that in its name or its help.")
    return changes
