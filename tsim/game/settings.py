"""What the game remembers between runs: bindings, each player's preferences, volumes and the last race."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from tsim.constants import MAX_EVENT_STAGES, MAX_OPPONENTS, MAX_RACE_LAPS, MAX_VIEWS
from tsim.errors import InputError
from tsim.game import storage
from tsim.game.rig import ControlText
from tsim.io.folders import home_folder
from tsim.io.values import Section, flatten, nest, number, option, validate
from tsim.sound.soundscape import Volumes

Difficulty = Literal["easy", "medium", "hard", "mixed"]


class Bindings(Section):
    """The key, or the pad's control, for each action. An empty name is none."""

    throttle: str
    brake: str
    left: str
    right: str
    handbrake: str
    gear_up: str
    gear_down: str
    recover: str
    camera: str


ACTIONS = tuple(Bindings.model_fields)
_KEYS = (
    "w s a d space e q r c",
    "up_arrow down_arrow left_arrow right_arrow right_ctrl period comma backspace slash",
    "i k j l n o u y h",
    "keypad8 keypad5 keypad4 keypad6 keypad0 keypad9 keypad7 keypad_subtract keypad_add",
)
_PAD = "right_trigger left_trigger left_stick_left left_stick_right a right_bumper left_bumper back y"
_TABLES = {f"player{seat}.keys": keys for seat, keys in enumerate(_KEYS, 1)} | {"pad": _PAD}
DEFAULT_BINDINGS = {
    f"{table}.{action}": name
    for table, names in _TABLES.items()
    for action, name in zip(ACTIONS, names.split(), strict=True)
}


class Rig(Section):
    """What a player has calibrated, such as a wheel and pedals. Each is a `Control` as text, or empty."""

    steer: ControlText = ""
    throttle: ControlText = ""
    brake: ControlText = ""
    handbrake: ControlText = ""
    gear_up: ControlText = ""
    gear_down: ControlText = ""
    recover: ControlText = ""
    camera: ControlText = ""
    pause: ControlText = ""


class Player(Section):
    keys: Bindings
    rig: Rig = Rig()
    force: float = number(0.5, "", 0, 1, "The share of a wheel's greatest force that it may use")
    force_reversed: bool = option(False, "For a wheel that pushes the wrong way")
    rumble: float = number(0.7, "", 0, 1, "How hard a pad shakes")
    manual_gears: bool = option(False, "Whether the player shifts")
    camera: Literal["chase", "high", "bonnet"] = option("chase", "The camera that a race starts with")


class LastRace(Section):
    stage: str = option("forest", "A preset or a file; or empty, for a stage made from the next four")
    seed: int = number(1, "", 0, 999_999, "Which made-up stage")
    biome: Literal["forest", "snow", "tarmac"] = option("forest", "Its country")
    length: float = number(3000.0, "m", 500, 20_000, "Its length")
    closed: bool = option(False, "Whether it is a circuit")
    cars: Annotated[tuple[str, ...], Field(min_length=1)] = option(("rally_awd",), "Taken in turn")
    opponent_car: str = option("", "The car of every opponent; if empty, they go on taking `cars` in turn")
    players: int = number(2, "", 0, MAX_VIEWS, "People who drive")
    opponents: int = number(3, "", 0, MAX_OPPONENTS, "Computer drivers")
    laps: int = number(1, "", 1, MAX_RACE_LAPS, "Laps of a circuit")
    stages: int = number(1, "", 1, MAX_EVENT_STAGES, "More than one makes a rally")
    damage: bool = option(False, "Whether blows harm the cars")
    difficulty: Difficulty = option("mixed", "The opponents' skill")


class Settings(storage.Stored):
    FORMAT = 2
    player1: Player
    player2: Player
    player3: Player
    player4: Player
    pad: Bindings
    dead_zone: float = number(
        0.12, "", 0, 0.6, "The share of a stick's or a trigger's travel that does nothing"
    )
    volume: Volumes = Volumes()
    race: LastRace = LastRace()

    @model_validator(mode="before")
    @classmethod
    def _with_default_bindings(cls, given: dict[str, Any]) -> dict[str, Any]:
        try:
            return nest(DEFAULT_BINDINGS | flatten(given))
        except (TypeError, AttributeError):
            raise ValueError("has a table where a key's name should be") from None

    def player(self, seat: int) -> Player:
        return getattr(self, f"player{seat + 1}")

    def replace(self, changes: dict[str, Any]) -> "Settings":
        return validate(Settings, nest(flatten(self.model_dump()) | changes))

    def bind_pad(self, action: str, control: str) -> "Settings":
        """Give an action a pad's control, which any action that had it loses."""
        losers = [f"pad.{other}" for other, own in self.pad if own == control]
        return self.replace(dict.fromkeys(losers, "") | {f"pad.{action}": control})


def settings_file() -> Path:
    return home_folder() / "settings.toml"


def load_settings(remarks: list[str]) -> Settings:
    """The saved settings, or else the defaults. What was wrong with the file is added to `remarks`."""
    try:
        if saved := storage.read(settings_file(), Settings):
            return saved
    except InputError as error:
        remarks.append(f"{error}. The default settings are in use.")
    return validate(Settings, {})


def save_settings(settings: Settings, remarks: list[str], were: Settings | None = None) -> None:
    """Given what they `were`, only the changes are saved, so another copy of the game keeps its own."""
    before = flatten(were.model_dump()) if were else {}
    changes = {
        key: value for key, value in flatten(settings.model_dump()).items() if before.get(key) != value
    }

    def save(path: Path) -> None:
        saved = None
        with suppress(InputError):
            saved = storage.read(path, Settings)
        storage.write(path, saved.replace(changes) if saved else settings)

    try:
        storage.keep(settings_file(), save)
    except InputError as error:
        remarks.append(f"The settings are not saved yet: {error}")
