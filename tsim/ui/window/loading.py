"""What a window shows while a stage is built and kernels compile."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tsim.compute.runtime.progress import STEPS, Progress, watched
from tsim.ui.window.picture import Picture
from tsim.ui.window.sheet import CENTRE, Sheet
from tsim.ui.window.theme import ACCENT, INK, PAPER, packed
from tsim.ui.window.window import Window

_BRIEF, _LONG = 0.25, 15.0
"""s. Work that ends sooner than the first shows nothing. Work that outlasts the second is explained."""
_WHY = "Only the first start takes this long"
_WIDTH, _GAP = 300, 4


class Abandoned(SystemExit):
    """The window was closed before the work was done. Unless it is caught, the program ends quietly."""


@contextmanager
def loading(window: Window, title: str, fill: Callable[[Picture], None] | None = None) -> Iterator[None]:
    """Between frames: keep the window alive through the block, with its last picture and the progress.

    `fill` may put a menu over the picture, which can be used meanwhile.
    """

    def show(progress: Progress) -> None:
        if fill or progress.seconds > _BRIEF or window.display_target.texture is None:
            with window.interlude() as picture:
                picture.draw_again()
                if progress.seconds > _BRIEF or not fill:
                    _draw(Sheet(picture, (0, 0, 1, 1)), title, progress, aside=fill is not None)
                if fill:
                    fill(picture)
        if window.abandon_if_closed():
            raise Abandoned

    with watched(show) as progress:
        progress.tick()
        yield


def _draw(sheet: Sheet, title: str, progress: Progress, aside: bool) -> None:
    """A bar with a part for each step. The one under way has a light that goes to and fro."""
    lines = [str(progress), *[_WHY] * (progress.seconds > _LONG)]
    height = 62 + 20 * len(lines)
    x = sheet.width - _WIDTH - 40 if aside else (sheet.width - _WIDTH) / 2
    y = sheet.height - height - 20 if aside else sheet.height / 2 - 50
    sheet.plate(x - 20, y, _WIDTH + 40, height, packed(INK, 0.9))
    sheet.text(x + _WIDTH / 2, y + 12, title, 22, CENTRE)
    part, done = (_WIDTH + _GAP) / len(STEPS) - _GAP, max(map(STEPS.index, progress.steps), default=0)
    for step in range(len(STEPS)):
        colour = packed(ACCENT) if step < done else packed(PAPER, 0.2)
        sheet.plate(x + step * (part + _GAP), y + 44, part, 5, colour, 2)
    swing = abs(progress.seconds % 2 - 1)
    sheet.plate(x + done * (part + _GAP) + 0.7 * part * swing, y + 44, 0.3 * part, 5, packed(ACCENT), 2)
    for row, line in enumerate(lines):
        sheet.text(x + _WIDTH / 2, y + 57 + 20 * row, line, 13, CENTRE, packed(PAPER, 0.75))
