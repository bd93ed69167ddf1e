import pytest

from tsim.game.settings import load_settings, save_settings, settings_file
from tsim.ui.window.keyboard import Keyboard


def test_a_changed_binding_is_saved_and_taken_from_whoever_had_it():
    remarks = []
    save_settings(Keyboard().bind(load_settings(remarks), "player1.keys", "throttle", "up_arrow"), remarks)
    settings = load_settings(remarks)
    assert (settings.player1.keys.throttle, settings.player2.keys.throttle) == ("up_arrow", "")
    assert remarks == []
    assert settings_file().read_text().startswith("format = 2\n")


def test_a_pads_button_and_a_key_of_the_same_name_are_apart():
    settings = load_settings([]).bind_pad("camera", "a")
    assert (settings.pad.camera, settings.pad.handbrake, settings.player1.keys.left) == ("a", "", "a")


def test_a_file_needs_to_hold_only_what_differs(home):
    home.mkdir()
    settings_file().write_bytes('[player2.keys]\r\nhandbrake = "enter"\r\n'.encode("utf-16"))
    keys = load_settings([]).player2.keys
    assert (keys.handbrake, keys.left) == ("enter", "left_arrow")


@pytest.mark.parametrize(
    "text",
    [
        "\0\1\2",
        "dead_zone = 7",
        "pad = 3",
        "player1 = []",
        "[pad.brake]\nx = 1",
        "race.cars = []",
    ],
)
def test_damaged_settings_give_the_defaults_and_are_kept(home, text):
    defaults, remarks = load_settings([]), []
    home.mkdir()
    settings_file().write_text(text)
    assert load_settings(remarks) == defaults
    assert "settings.toml" in remarks[0]
    save_settings(defaults, remarks)
    assert [kept.read_text() for kept in home.glob("*.kept")] == [text]


def test_settings_that_cannot_be_saved_are_remarked_on(home):
    home.write_text("a file is in the way")
    remarks = []
    save_settings(load_settings(remarks), remarks)
    assert len(remarks) == 1 and "not saved" in remarks[0]
