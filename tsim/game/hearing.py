"""A race or a replay as it is heard: from each view, with the countdown and the co-driver's cues."""

import math
from collections.abc import Iterator, Sequence

from tsim.game.dash import Dash
from tsim.game.pace_notes import CoDriver, Note
from tsim.render.camera import View
from tsim.render.poses import Cast, Poses
from tsim.sound.soundscape import Ear, Soundscape, Volumes
from tsim.sound.synthesiser import Score
from tsim.stage.stage import Stage


def ear_of(view: View, car: int | None) -> Ear:
    """In a car, or with None where the camera stands."""
    across, (left, _, width, _) = view.axes(1)[0], view.rect
    return Ear(across / math.hypot(*across), car, view.eye, 1.2 * (2 * left + width - 1))


class Hearing:
    def __init__(self, stage: Stage, laps: int) -> None:
        self._soundscape, self._co_driver = Soundscape(), CoDriver(stage._road, laps)
        self._counted: dict[int, int] = {}
        self._called: dict[int, Note] = {}

    def score(
        self, cast: Cast, poses: Poses, dash: Dash, ears: Sequence[Ear], volumes: Volumes, drivers: int
    ) -> Score:
        """The first so many ears are those of `drivers`, who get calls."""
        calls: dict[str, list[float]] = {}
        for ear in ears[:drivers]:
            for name, side in self._calls(ear.car, dash) if ear.car is not None else ():
                calls.setdefault(name, []).append(ear.pan or -0.7 * side)
        once = [(name, sum(pans) / len(pans)) for name, pans in calls.items()]
        return self._soundscape.hear(cast, poses, ears, volumes, once)

    def _calls(self, car: int, dash: Dash) -> Iterator[tuple[str, int]]:
        """Each with the side that it is about: 1 for the left."""
        clock = float(dash.clock[car])
        count = max(math.ceil(-clock - 1e-6), 0) if math.isfinite(clock) else 0
        if count != self._counted.get(car, 4 * (clock < 0.1)) and count <= 3:
            yield "count" if count else "go", 0
        self._counted[car] = count
        if clock > 0.6 and math.isnan(dash.finish_time[car]):
            for note in self._co_driver.ahead(float(dash.progress[car]), float(dash.speed[car]))[:1]:
                if note != self._called.get(car):
                    self._called[car] = note
                    corner = f"{'left' if note.side > 0 else 'right'} {note.grade}"
                    yield corner if note.side else note.text.split()[0], note.side
