"""Choosing a file from within the window.

imgui-bundle's own dialogs need zenity or kdialog on Linux, and a gamepad cannot work them.
"""

import os
from pathlib import Path

from imgui_bundle import imgui

from tsim.ui.window.picture import Picture
from tsim.ui.window.theme import BAD, literal
from tsim.ui.window.widgets import buttons, card, field, pressed, typed_path, wrapped


def listing(folder: Path, suffixes: tuple[str, ...]) -> list[tuple[str, Path]]:
    """Labels and paths: the way up, the folders, then the files of these kinds. Hidden ones are left out."""
    with os.scandir(folder) as entries:
        found = [
            (not os.path.isdir(entry), entry.name) for entry in entries if not entry.name.startswith(".")
        ]
    rows = [("..", folder.parent)] * (folder.parent != folder)
    for is_file, name in sorted(found, key=lambda row: (row[0], row[1].casefold())):
        if not is_file or name.lower().endswith(suffixes):
            rows.append((name if is_file else name + os.sep, folder / name))
    return rows


class FilePicker:
    def __init__(self, title: str, suffixes: tuple[str, ...], folder: Path) -> None:
        self._title, self._suffixes = title, suffixes
        self.chosen: Path | None = None
        self._rows: list[tuple[str, Path]] = []
        self._typed = self._fault = ""
        self._take(folder)

    def _take(self, path: Path) -> None:
        if os.path.isfile(path):
            self.chosen = path
            return
        try:
            self._rows, self._typed, self._fault = listing(path, self._suffixes), literal(str(path)), ""
        except (OSError, ValueError) as error:
            self._fault = literal(f"{path}: {getattr(error, 'strerror', error)}")

    def frame(self, picture: Picture) -> bool:
        """Gives whether it is still open. If not, `chosen` may be a file."""
        left = pressed(imgui.Key.escape)
        with card(picture, "files", self._title, 560):
            flags = imgui.InputTextFlags_.enter_returns_true | imgui.InputTextFlags_.auto_select_all
            entered, self._typed = imgui.input_text(field("Folder"), self._typed, flags)
            if entered:
                self._take(typed_path(self._typed))
            self._list(min(0.5 * picture.size[1], 16 * imgui.get_text_line_height_with_spacing()))
            if self._fault:
                wrapped(self._fault, BAD)
            imgui.text_disabled(f"Showing {', '.join(self._suffixes)}")
            action = buttons("Home", "Cancel")
        if action == "Home":
            self._take(typed_path("~"))
        return not (self.chosen or left or action == "Cancel")

    def _list(self, height: float) -> None:
        imgui.begin_child(
            self._typed, (0, height), imgui.ChildFlags_.frame_style | imgui.ChildFlags_.nav_flattened
        )
        clipper, rows = imgui.ListClipper(), self._rows
        clipper.begin(len(rows))
        while clipper.step():
            for label, path in rows[clipper.display_start : clipper.display_end]:
                if imgui.selectable(literal(label), False)[0]:
                    self._take(path)
        imgui.end_child()
