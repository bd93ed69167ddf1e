"""Who is to race, where, and by what rules."""

from dataclasses import dataclass

import numpy as np

from tsim.constants import GRID_ROW, MAX_OPPONENTS, MAX_VIEWS
from tsim.errors import InputError, one_of
from tsim.game.policy import Policy
from tsim.io.arguments import Array
from tsim.lab.log_on_stage import LogOnStage
from tsim.scene import starting_grid
from tsim.stage.stage import Stage
from tsim.vehicle.setup import CarSetup

DIFFICULTIES = {"easy": (0.3, 0.0), "medium": (0.7, 0.4), "hard": (1.0, 0.8), "mixed": (1.0, 0.35)}
"""The skills of the best opponent and of the worst."""


@dataclass(frozen=True, eq=False)
class Leg:
    """What makes a race one stage of an event."""

    number: int
    """From 0."""
    order: tuple[int, ...]
    """The cars, as they start."""
    damage: Array
    """(cars, 4): what they bring with them."""


@dataclass(frozen=True)
class Plan:
    stage: Stage
    setups: tuple[CarSetup, ...]
    """Players, then opponents, take these in turn."""
    players: int = 2
    opponents: int = 3
    laps: int = 1
    seed: int = 0
    device: str = "auto"
    ghost: LogOnStage | None = None
    """A log for each player to race, in place of their best run."""
    damage: bool = False
    difficulty: str = "mixed"
    policy: Policy | None = None
    """It drives the first opponent's car."""
    leg: Leg | None = None

    def __post_init__(self) -> None:
        if not (0 <= self.players <= MAX_VIEWS and 0 <= self.opponents <= MAX_OPPONENTS):
            raise InputError(f"a race has up to {MAX_VIEWS} players and {MAX_OPPONENTS} opponents")
        if self.players + self.opponents == 0:
            raise InputError("a race needs at least one player or opponent")
        if self.stage._road is None:
            raise InputError(f'the stage "{self.stage.name}" has no road to race on')
        if self.laps > 1 and not self.stage.closed:
            raise InputError(f'the stage "{self.stage.name}" is not a circuit, so it has but one lap')
        one_of("difficulty", self.difficulty, DIFFICULTIES)
        if self.policy and not self.opponents:
            raise InputError("a policy takes an opponent's seat, so the race needs at least one opponent")
        self._check_grid()

    @property
    def skills(self) -> list[float]:
        """Of each car's computer driver."""
        spread = np.linspace(*DIFFICULTIES[self.difficulty], self.opponents)
        return [1.0] * self.players + np.random.default_rng(abs(self.seed)).permutation(spread).tolist()

    def slots(self, cars: int) -> tuple[Array, Array]:
        """The progress and the offset of each place on a grid of so many."""
        field = self.setups[: self.players + self.opponents]
        length, width = (max(setup[f"chassis.{name}"] for setup in field) for name in ("length", "width"))
        return starting_grid.slots(self.stage, cars, length, width)

    def _check_grid(self) -> None:
        """Nobody may start ahead of the line, unless the road begins there and the field is small."""
        count = self.players + self.opponents

        def fair(cars: int) -> bool:
            progress = self.slots(cars)[0]
            return bool(progress.max() < 0 or (progress.min() > 0 and np.ptp(progress) <= 4 * GRID_ROW))

        if not fair(count):
            room = next(filter(fair, range(count, 0, -1)))
            raise InputError(
                f'the grid of "{self.stage.name}" has room for {room} cars, not {count}: race with fewer'
            )


def driver_names(players: int, opponents: int, policy: str = "") -> list[str]:
    others = [policy] * bool(policy) + [f"Computer {number + 1}" for number in range(opponents)]
    return [f"Player {number + 1}" for number in range(players)] + others[:opponents]
