"""Best times and their ghosts, for each stage, car and number of laps.

Each has a small text file and a replay of its own, and both hold the time. So damage to one file loses no
time at all, and two copies of the game that race different stages never write the same file.
"""

import hashlib
import math
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field

from tsim.errors import InputError
from tsim.game import storage
from tsim.game.earlier_records import filed_earlier
from tsim.game.replay import SUFFIX, Replay
from tsim.io.files import NewerFormat
from tsim.io.folders import home_folder
from tsim.io.values import option
from tsim.stage.stage import Stage


class BestTime(storage.Stored):
    stage: str = option(..., "Its name. The road itself is told by the start of the file's name")
    car: str = option(..., "Its name")
    laps: int = option(..., "Of a circuit, or 1")
    time_s: Annotated[float, Field(gt=0)] = option(..., "From start to finish")
    splits_s: tuple[float, ...] = option((), "The times at the ends of the sectors")


@dataclass(frozen=True)
class Record:
    best: BestTime
    ghost: Replay | None


_unsaved: dict[Path, Record] = {}
"""Those that no file would take. They stand until the game ends."""


class Records:
    def __init__(self, stage: Stage, laps: int, remarks: list[str]) -> None:
        """Trouble with the files is added to `remarks`."""
        self._stage, self._laps, self._remarks = stage, laps, remarks

    def path(self, car: str) -> Path:
        readable = re.sub(r"[^a-z0-9]+", "_", car.lower())[:32]
        digest = hashlib.sha256(car.encode(errors="replace")).hexdigest()[:6]
        return home_folder() / "best" / f"{self._stage._key}-{readable}-{digest}-{self._laps}.toml"

    def find(self, car: str) -> Record | None:
        paths = self.path(car), *filed_earlier(self._stage, self.path(car))
        found = filter(None, (_unsaved.get(paths[0]), *(self._read(path, car) for path in paths)))
        return min(found, key=lambda record: record.best.time_s, default=None)

    def _read(self, path: Path, car: str) -> Record | None:
        best, ghost = None, None
        try:
            best = storage.read(path, BestTime)
        except InputError as error:
            self._remark(str(error))
        try:
            with suppress(OSError):
                ghost = Replay.load(path.with_suffix(SUFFIX)) if path.with_suffix(SUFFIX).exists() else None
        except NewerFormat as error:
            self._remark(str(error))
        except InputError as error:
            self._remark(f"{error}. The next best time will replace it.")
        time = float(ghost.dash(math.inf).finish_time[0]) if ghost else math.nan
        if 0 < time < (best.time_s - 0.005 if best else math.inf):
            best = BestTime(stage=self._stage.name, car=car, laps=self._laps, time_s=time)
        return Record(best, ghost.of_one_car(0) if ghost else None) if best else None

    def offer(self, car: str, time: float, splits: list[float], ghost: Replay) -> bool:
        """Keep a run if it beats the best, which is read afresh. Gives whether it did."""
        if (standing := self.find(car)) and standing.best.time_s <= time:
            return False
        best = BestTime(stage=self._stage.name, car=car, laps=self._laps, time_s=time, splits_s=tuple(splits))
        ghost.frames["finish_time"][-1] = time  # The recording may end a frame before the line.

        def save(path: Path) -> None:
            """Unless another copy of the game has done better meanwhile."""
            if not (saved := self._read(path, car)) or saved.best.time_s >= time:
                storage.write(path, best)
                ghost.save(path.with_suffix(SUFFIX))

        try:
            storage.keep(self.path(car), save)
        except InputError as error:
            _unsaved[self.path(car)] = Record(best, ghost)
            self._remark(f"The best time could not be saved in full: {error}")
        return True

    def _remark(self, text: str) -> None:
        if text not in self._remarks:
            self._remarks.append(text)
