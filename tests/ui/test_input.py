"""Keys and gamepads through the input layer, with devices that the test holds."""

import pytest

from tsim.game.controls import Hands, Intent
from tsim.game.settings import load_settings
from tsim.ui.window.input import Input, unknown_bindings
from tsim.ui.window.joysticks import BUTTONS, PadState


class Devices:
    def __init__(self):
        self.keys, self.plugged = set(), {}

    def key_down(self, name):
        return name in self.keys

    def pads(self):
        return self.plugged


def pad(*buttons, stick=0.0, right_trigger=0.0, left_trigger=0.0):
    axes = [stick, 0, 0, 0, left_trigger, right_trigger]
    return PadState([name in buttons for name in BUTTONS], axes)


@pytest.fixture
def devices():
    return Devices()


def seats(devices, players):
    return Input(load_settings([]), players, devices)


def test_two_players_share_a_keyboard(devices):
    devices.keys = {"w", "a", "down_arrow", "right_arrow", "right_ctrl"}
    assert seats(devices, 2).poll() == [
        Intent(throttle=1, steer_key=1),
        Intent(brake=1, handbrake=1, steer_key=-1),
    ]


def test_one_player_can_use_either_set_of_keys(devices):
    devices.keys = {"up_arrow", "d"}
    assert seats(devices, 1).poll() == [Intent(throttle=1, steer_key=-1)]


def test_sticks_and_triggers_are_analogue_past_a_dead_zone(devices):
    players, steering = seats(devices, 1), []
    for stick in (0.0, 0.1, 0.15, 0.5, 1.0, -1.0):
        devices.plugged = {0: pad(stick=stick, right_trigger=0.5, left_trigger=0.03)}
        (intent,) = players.poll()
        steering.append(Hands().controls(intent, 0, 1 / 60)["steer"])
    assert steering[:2] == [0, 0] and -0.03 < steering[2] < 0 and -0.5 < steering[3] < -0.2
    assert steering[4:] == [-1, 1]
    assert (intent.throttle, intent.brake) == (pytest.approx(0.5, abs=0.05), 0)


def test_a_held_button_acts_once(devices):
    players = seats(devices, 1)
    devices.plugged = {0: pad("right_bumper", "start", "a")}
    assert players.poll() == [Intent(handbrake=1, pressed={"gear_up"})] and players.start_pressed
    assert players.poll() == [Intent(handbrake=1)] and not players.start_pressed


def test_pads_come_and_go_without_changing_hands(devices):
    players = seats(devices, 2)
    devices.plugged = {3: pad(right_trigger=1), 5: pad(left_trigger=1)}
    assert players.poll() == [Intent(throttle=1), Intent(brake=1)] and players.plugged == [0, 1]
    del devices.plugged[3]
    assert players.poll() == [Intent(), Intent(brake=1)] and players.unplugged == [0]
    devices.plugged[9] = pad("a")
    assert players.poll() == [Intent(handbrake=1), Intent(brake=1)] and players.unplugged == []


def test_with_four_players_two_pads_go_to_those_off_the_keyboard(devices):
    devices.plugged = {0: pad(right_trigger=1), 1: pad(left_trigger=1)}
    assert seats(devices, 4).poll() == [Intent(), Intent(), Intent(throttle=1), Intent(brake=1)]


def test_bindings_can_be_changed_and_a_misspelt_one_is_named(devices):
    players = seats(devices, 1)
    assert unknown_bindings(players.settings) == []
    players.settings = players.settings.bind_pad("throttle", "x").replace(
        {"player1.keys.brake": "left_shfit"}
    )
    devices.plugged = {0: pad("x", right_trigger=0.5)}
    assert players.poll() == [Intent(throttle=1)]
    assert 'Did you mean "left_shift"' in unknown_bindings(players.settings)[0]
