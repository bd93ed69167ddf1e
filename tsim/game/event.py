"""A rally: several stages against the clock, with standings and service stops.

Each is kept in two files that say the same, so that damage to either loses no result.
"""

import hashlib
import math
import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from tsim.constants import MAX_EVENT_STAGES, MAX_OPPONENTS, MAX_RACE_LAPS, MAX_VIEWS
from tsim.errors import InputError
from tsim.game import storage
from tsim.game.plan import Leg, Plan, driver_names
from tsim.game.policy import Policy
from tsim.game.race import CRAWL, Race
from tsim.game.settings import Difficulty
from tsim.io import presets
from tsim.io.folders import home_folder
from tsim.io.values import Section, number, option
from tsim.stage.stage import Stage
from tsim.vehicle.setup import CarSetup, differences
from tsim.vehicle.spans import min_radius_for

PENALTY = 60.0
"""s on top of the slowest time, for a car that does not finish a stage."""
_SPARE = ".spare.toml"
Dent = Annotated[float, Field(ge=0, le=1)]


class Rules(Section):
    stages: int = number(..., "", 1, MAX_EVENT_STAGES, "How many")
    road: str = option("", "The preset or file that every stage runs on; or empty, for stages from the seed")
    route: str = option("", "Of that file")
    scale: float = number(1.0, "", 1e-4, 1e4, "Of that road")
    min_radius: float = number(0.0, "m", 0, 100, "Of that road. 0 suits the cars")
    laps: int = number(1, "", 1, MAX_RACE_LAPS, "Of that road, if it is a circuit")
    seed: int = option(0, "Of the stages and the opponents")
    length: float = number(3000.0, "m", 500, 20_000, "Of a stage from the seed")
    cars: Annotated[tuple[str, ...], Field(min_length=1)] = option(..., "Presets or files, taken in turn")
    players: int = number(..., "", 0, MAX_VIEWS, "People who drive")
    opponents: int = number(..., "", 0, MAX_OPPONENTS, "Computer drivers")
    difficulty: Difficulty = option("mixed", "Their skill")
    damage: bool = option(False, "Whether blows harm the cars")
    policy: str = option("", "What `--policy` gave")
    driverless: bool = option(False, "Whether the computer drives the players' cars too")


class Entry(Section):
    times_s: tuple[Annotated[float, Field(gt=0)], ...] = option((), "For each stage so far, with any penalty")
    retired: tuple[int, ...] = option((), "The stages that it did not finish, from 1")
    recoveries: int = option(0, "In all")
    damage: tuple[Dent, Dent, Dent, Dent] = option((0.0,) * 4, "Of its four corners")
    changes: dict[str, int | float] = option({}, "To its setup, made at service")


class EventFile(storage.Stored):
    rules: Rules
    entries: tuple[Entry, ...] = option(..., "One for each car")
    check: str = option(..., "A digest of the rest, by which a file that was cut short or garbled is known")

    @staticmethod
    def of(rules: Rules, entries: list[Entry]) -> "EventFile":
        return EventFile(rules=rules, entries=tuple(entries), check=_digest(rules, *entries))

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if self.check != _digest(self.rules, *self.entries):
            raise ValueError("is damaged: it does not match its check")
        return self


def _digest(*parts: Section) -> str:
    """Defaults are left out, so that a key which a later release adds changes nothing."""
    text = "".join(part.model_dump_json(exclude_defaults=True) for part in parts)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Standing:
    position: int
    name: str
    car: str
    finished: bool
    """Whether it has finished every stage of the rally."""
    time_s: float
    stage_times_s: list[float]
    retired: list[int]
    recoveries: int


def _read(path: Path, remarks: list[str]) -> EventFile | None:
    """Of the two files, the one that has got further."""
    found = []
    for each in (path, path.with_suffix(_SPARE)):
        try:
            found.append(storage.read(each, EventFile))
        except InputError as error:
            remarks.append(str(error))
    return max(filter(None, found), key=lambda file: len(file.entries[0].times_s), default=None)


def latest_unfinished(remarks: list[str]) -> Rules | None:
    """Of the rally that people last drove in and left."""
    with suppress(OSError):
        for path in sorted(
            (home_folder() / "rallies").glob("*.toml"), key=lambda path: -path.stat().st_mtime
        ):
            file = _read(path.with_name(path.name.partition(".")[0] + ".toml"), remarks)
            if file and not file.rules.driverless and len(file.entries[0].times_s) < file.rules.stages:
                return file.rules
    return None


class Event:
    def __init__(self, rules: Rules, remarks: list[str], device: str = "auto") -> None:
        """One with the same rules that was left unfinished goes on. Trouble is added to `remarks`."""
        self.rules, self._remarks, self._device = rules, remarks, device
        self._policy = Policy.load(rules.policy) if rules.policy else None
        self.names = driver_names(rules.players, rules.opponents, self._policy.name if self._policy else "")
        if not self.names:
            raise InputError("a rally needs at least one player or opponent")
        loaded = [CarSetup.load(name) for name in rules.cars]
        self.originals = [loaded[car % len(loaded)] for car in range(len(self.names))]
        self.path = home_folder() / "rallies" / f"{_digest(rules)}.toml"
        kept = _read(self.path, remarks)
        self.entries = list(kept.entries) if kept else [Entry()] * len(self.names)
        if kept and self.over:  # The program ended before it was put away.
            self._save()
            self.entries = [Entry()] * len(self.names)
        self.setups = [
            setup.replace(entry.changes) for setup, entry in zip(self.originals, self.entries, strict=True)
        ]

    @property
    def done(self) -> int:
        """Stages."""
        return len(self.entries[0].times_s)

    @property
    def over(self) -> bool:
        return self.done >= self.rules.stages

    @property
    def at_service(self) -> bool:
        """After every second stage, and in a rally of two after the first."""
        return self.done > 0 and not self.over and (self.done % 2 == 0 or self.rules.stages == 2)

    def stage(self) -> Stage:
        """The next one, or else the last. Snow is only for a field that has studs."""
        rules, index = self.rules, min(self.done, self.rules.stages - 1)
        if rules.road:
            radius = rules.min_radius or min_radius_for(self.originals)
            return Stage.load(rules.road, route=rules.route or None, scale=rules.scale, min_radius=radius)
        studded = all(setup._values.get("tyres.studs", 1) > 0.5 for setup in self.originals)
        biomes = ("forest", "tarmac", "snow")[: 2 + studded]
        seed = abs(rules.seed) % 10**6 * 100 + index + 1
        return Stage.generate(seed, length=rules.length, biome=biomes[index % len(biomes)])

    def plan(self, stage: Stage) -> Plan:
        """For the next stage. Cars start by their standing, but players last, to have times to beat."""
        rules = self.rules
        order = sorted(self._order(), key=lambda car: car < rules.players)
        leg = Leg(self.done, tuple(order), np.array([entry.damage for entry in self.entries]))
        field = tuple(self.setups), rules.players, rules.opponents, rules.laps, rules.seed, self._device
        return Plan(stage, *field, None, rules.damage, rules.difficulty, self._policy, leg)

    def _order(self) -> list[int]:
        return sorted(range(len(self.names)), key=lambda car: sum(self.entries[car].times_s))

    def conclude(self, race: Race) -> None:
        """Take the times of a stage that is over, and save them."""
        (times, dents), stage = race.outcome(), self.done + 1
        missed = np.isnan(times)
        slowest = race.distance / CRAWL if missed.all() else times[~missed].max()
        times = np.where(missed, slowest + PENALTY, times)
        for car, entry in enumerate(self.entries):
            self._update(
                car,
                times_s=(*entry.times_s, round(float(times[car]), 3)),
                retired=entry.retired + (stage,) * bool(missed[car]),
                recoveries=entry.recoveries + int(race.recoveries[car]),
            )
        for car, own in enumerate(np.nan_to_num(dents).round(4).tolist()):
            self._update(car, damage=(0.0,) * 4 if self.at_service else tuple(own))
        self._save()

    def _update(self, car: int, **changes: Any) -> None:
        self.entries[car] = Entry(**dict(self.entries[car]) | changes)

    def tune(self, car: int, changes: dict[str, Any]) -> None:
        """At service. `keep` saves it."""
        self.setups[car] = self.setups[car].replace(changes)
        self._update(car, changes=differences(self.setups[car], self.originals[car]))

    def keep(self) -> None:
        """Save it, unless it is over and so put away already."""
        if not self.over:
            self._save()

    def _save(self) -> None:
        """One that is over moves to a folder of its own, so that the same rally can be run again."""
        file, path = EventFile.of(self.rules, self.entries), self.path
        if self.over:
            path = path.parent / "finished" / f"{time.strftime('%Y-%m-%d-%H%M%S')}-{file.check[:4]}.toml"
        saved = 0
        for each in (path, path.with_suffix(_SPARE)):
            try:
                storage.keep(each, lambda place: storage.write(place, file))
                saved += 1
            except InputError as error:
                self._remarks.append(f"The rally is not saved in full yet: {error}")
        for each in (self.path, self.path.with_suffix(_SPARE)) if self.over and saved else ():
            with suppress(InputError):
                storage.remove(each, EventFile)

    def standings(self) -> list[Standing]:
        """From first to last."""
        return [
            Standing(
                place,
                self.names[car],
                self.setups[car].name + " (tuned)" * bool(entry.changes),
                self.over and not entry.retired,
                round(sum(entry.times_s), 3) if self.done else math.nan,
                list(entry.times_s),
                list(entry.retired),
                entry.recoveries,
            )
            for place, car in enumerate(self._order(), 1)
            for entry in [self.entries[car]]
        ]


def absolute(name: str, kind: str) -> str:
    """A preset's name, or a path that will be right from any folder."""
    return name.lower() if name.lower() in presets.names(kind) else os.path.abspath(os.path.expanduser(name))
