"""A against B: choosing the second car, and the gap between the two."""

from collections.abc import Sequence

from imgui_bundle import imgui

from tsim.io import presets
from tsim.lab.workbench import Workbench
from tsim.ui.tuner import plots, telemetry
from tsim.ui.tuner.draft import Draft
from tsim.ui.window.widgets import buttons, field, wrapped
from tsim.vehicle.setup import CarSetup, differences


class CompareTab:
    def __init__(self, bench: Workbench, draft: Draft) -> None:
        self._bench, self._draft, self._rival_file = bench, draft, ""

    def frame(self, dropped: Sequence[str]) -> None:
        """A setup file that was `dropped` on the window becomes B."""
        bench, draft = self._bench, self._draft
        imgui.begin_child(
            "rival", (min(21 * imgui.get_font_size(), imgui.get_content_region_avail().x / 2), 0)
        )
        action, name = buttons("B is the file", "B copies A"), ""
        if imgui.begin_combo(field("Or another"), "preset or file"):
            name = next((name for name in presets.names("car") if imgui.selectable(name, False)[0]), "")
            entered, self._rival_file = imgui.input_text_with_hint(
                "##file", "path, then Enter", self._rival_file, imgui.InputTextFlags_.enter_returns_true
            )
            if entered:
                name = self._rival_file.strip().strip("\"'")
                imgui.close_current_popup()
            imgui.end_combo()
        if bench.rival:
            action = buttons("Line up", "Swap", "End") or action
            differing = differences(bench.rival, bench.setup)
            changed = [f"{key} {value:g}" for key, value in differing.items() if not isinstance(value, str)]
            listed = f"B has {', '.join(changed[:3])}{' …' * (len(changed) > 3)}"
            wrapped(listed if changed else "They are alike: change A.", plots.GREY)
        imgui.end_child()
        imgui.same_line()
        if bench.rival:
            telemetry.gap(bench, (-1, -1))
        else:
            wrapped(
                "A is the setup in the panel. B starts where A is, with your inputs or the same driver.",
                plots.GREY,
            )
        if name := name or next(iter(dropped), ""):
            bench.compare(CarSetup.load(name))
        elif action == "Line up":
            bench.line_up()
        elif action == "Swap" and (rival := bench.rival):
            bench.compare(draft.setup)
            draft.change(rival._values)
        elif action:
            bench.compare(
                None if action == "End" else draft.saved if action == "B is the file" else draft.setup
            )
