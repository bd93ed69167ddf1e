"""The panel beside the picture: the file, the handling figures and every value of the setup."""

import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from imgui_bundle import imgui

from tsim.errors import InputError
from tsim.lab.handling.manoeuvres import FIGURES, Report, measure, measuring
from tsim.lab.handling.plots import figure_text
from tsim.lab.slices import Sliced
from tsim.ui.sliders import setup_sliders
from tsim.ui.tuner.curves import Curves, figures
from tsim.ui.tuner.draft import Draft
from tsim.ui.window.theme import ACCENT, BAD
from tsim.ui.window.widgets import buttons, wrapped

_CALM = 0.4
"""s for which a setup must stay the same before it is measured."""
_HEADLINES = {
    "zero_to_100_s": "0 to 100 km/h",
    "braking_100_m": "braking from 100",
    "max_lateral_g": "cornering",
    "understeer_deg_per_g": "understeer",
    "roll_deg_per_g": "roll",
    "lane_change_kmh": "lane change",
    "wheel_load_variation_percent": "load swing, rough",
}
_FILE_BUTTONS = {
    "Undo": "Ctrl+Z",
    "Redo": "Ctrl+Y",
    "Reset": "Put every value back as the file has it",
    "Save": "Ctrl+S",
    "Save as": "Ctrl+Shift+S",
}


def free_name(stem: str, suffix: str) -> Path:
    """In the working folder."""
    names = (Path(f"{stem}{f'_{number}' * (number > 1)}{suffix}") for number in range(1, 10_000))
    return next(name for name in names if not os.path.lexists(name)).absolute()


class Headlines:
    """The handling tests of the present setup and of the saved one, run between frames."""

    def __init__(self, draft: Draft, device: str) -> None:
        self._draft, self._device = draft, device
        # The first is measured at once, so that whatever it needs is compiled before the drive begins.
        self.reports = {draft.setup: measure([draft.setup], device=device)[0]}
        self._last: Report | None = None
        self._setup, self._since = draft.setup, 0.0
        self._work: Sliced[list[Report]] | None = None

    def advance(self, budget: float) -> None:
        wanted = [setup for setup in (self._draft.setup, self._draft.saved) if setup not in self.reports]
        if not wanted:
            return
        if wanted[0] != self._setup:
            self._setup, self._since, self._work = wanted[0], time.monotonic(), None
        if time.monotonic() - self._since > _CALM:
            self._work = self._work or Sliced(measuring([self._setup], device=self._device))
            if done := self._work.advance(budget):
                recent = [*self.reports][-15:]
                self.reports = {
                    s: r for s, r in self.reports.items() if s in recent or s == self._draft.saved
                }
                self.reports[self._setup], self._work = done[0], None

    def frame(self) -> None:
        draft = self._draft
        now, saved = self.reports.get(draft.setup), self.reports.get(draft.saved)
        self._last = now or self._last
        title = f"Handling on tarmac{'' if now else '   (measuring)'}###Handling"
        if not imgui.collapsing_header(title, imgui.TreeNodeFlags_.default_open):
            return
        rows = []
        for key, label in _HEADLINES.items():
            change = now.figures[key] - saved.figures[key] if now and saved else 0
            decimals = FIGURES[key][2]
            text = f"{change:+.{decimals}f}" if abs(round(change, decimals)) > 0 else ""
            rows.append((label, figure_text(self._last, key) if self._last else "", text))
        imgui.begin_disabled(now is None)
        imgui.push_style_var_y(imgui.StyleVar_.item_spacing, 1)
        figures(rows)
        imgui.pop_style_var()
        imgui.end_disabled()
        imgui.spacing()


class SetupPanel:
    def __init__(self, draft: Draft, device: str, what_if: Callable[[str], None]) -> None:
        self._draft, self._actions = draft, {"What if…": what_if}
        self.curves, self.headlines = Curves(), Headlines(draft, device)
        self._search = ""
        self._asking = False
        self._name = self._refusal = ""

    def save(self, *, elsewhere: bool = False) -> None:
        """A preset has no file of the user's yet, so it asks for a name."""
        draft = self._draft
        if elsewhere or draft.is_preset:
            stem = f"my_{draft.path.stem}" if draft.is_preset else str(draft.path.with_suffix(""))
            self._asking, self._name, self._refusal = True, str(free_name(stem, ".toml")), ""
        else:
            draft.save()
            draft.remarks.append(f"Saved {draft.path}")

    def frame(self, surface: str) -> None:
        draft = self._draft
        imgui.text_unformatted(draft.path.stem + " (preset)" if draft.is_preset else draft.path.name)
        imgui.set_item_tooltip(str(draft.path))
        if count := len(draft.unsaved):
            imgui.same_line()
            imgui.text_colored((*ACCENT, 1), f"{count} unsaved")
        if draft.error:
            wrapped(f"{draft.error.removeprefix(f'{draft.path}: ')}\nThe car keeps the last good setup.", BAD)
        action = self._file_buttons()
        self._ask_name()
        imgui.set_next_item_width(-imgui.FLT_MIN)
        self._search = imgui.input_text_with_hint(
            "##search", "Search", self._search, imgui.InputTextFlags_.escape_clears_all
        )[1]

        imgui.begin_child("values", window_flags=imgui.WindowFlags_.no_nav)
        if not self._search.strip():
            self.headlines.frame()
        setup, saved = draft.setup, draft.saved
        above = partial(self.curves.above, setup=setup, saved=saved, surface=surface)
        changes = setup_sliders(setup, saved, self._search, above, self._actions, words=True)
        imgui.end_child()
        if changes:
            draft.change(changes, gesture=True)
        if not imgui.is_mouse_down(imgui.MouseButton_.left):
            draft.end_gesture()
        if action in ("Undo", "Redo"):
            getattr(draft, action.lower())()
        elif action == "Reset":
            draft.change(saved._values)
        elif action:
            self.save(elsewhere=action != "Save")

    def _file_buttons(self) -> str:
        draft, chosen = self._draft, ""
        usable = {"Undo": draft.can_undo, "Redo": draft.can_redo, "Reset": bool(draft.unsaved)}
        for label, hint in _FILE_BUTTONS.items():
            imgui.begin_disabled(not usable.get(label, True))
            chosen = label if imgui.button(label) else chosen
            imgui.end_disabled()
            imgui.set_item_tooltip(hint)
            imgui.same_line(0, imgui.get_style().item_inner_spacing.x)
        imgui.new_line()
        return chosen

    def _ask_name(self) -> None:
        if self._asking:
            imgui.open_popup("Save the setup as")
        imgui.set_next_window_size((min(34 * imgui.get_font_size(), imgui.get_io().display_size.x), 0))
        if not imgui.begin_popup_modal("Save the setup as", None, imgui.WindowFlags_.no_resize)[0]:
            return
        if self._asking:
            imgui.set_keyboard_focus_here()
        self._asking = False
        imgui.set_next_item_width(-imgui.FLT_MIN)
        entered, self._name = imgui.input_text("##name", self._name, imgui.InputTextFlags_.enter_returns_true)
        name = os.path.expanduser(self._name.strip())
        name += "" if os.path.splitext(name)[1] else ".toml"
        taken = os.path.exists(name) and Path(name).resolve() != self._draft.path.resolve()
        if self._refusal or taken:
            wrapped(self._refusal or "There is a file of that name.", BAD)
        choice = buttons("Replace it" if taken else "Save it", "Cancel")
        if choice == "Cancel" or imgui.is_key_pressed(imgui.Key.escape):
            imgui.close_current_popup()
        elif choice or (entered and not taken):
            try:
                self._draft.save(name)
                self._draft.remarks.append(f"Saved {self._draft.path}")
                imgui.close_current_popup()
            except InputError as error:
                self._refusal = str(error)
        imgui.end_popup()
