"""Wheels, pedals and pads, as SDL's virtual devices; and the forces that go back to them."""

import numpy as np
import pytest
import virtual_joysticks
from virtual_joysticks import Virtual

import tsim
from tsim.game.controls import Hands, Intent
from tsim.game.feedback import Feedback, Feeling
from tsim.game.rig import Calibration, readings_of
from tsim.game.settings import load_settings
from tsim.io.sdl import sdl2
from tsim.ui.window.forces import Forces
from tsim.ui.window.input import Input, WindowDevices
from tsim.ui.window.joysticks import joysticks

RIG = {
    "player1.rig.steer": "axis 0 from 0 to -0.5 of Wheel",
    "player1.rig.throttle": "axis 1 from 1 to -1 of Pedals",
    "player1.rig.brake": "axis 2 from -1 to 1 of Pedals",
    "player1.rig.gear_up": "button 4 of Wheel",
    "player1.rig.camera": "hat 0 left of Wheel",
}


class NoKeys(WindowDevices):
    def key_down(self, place):
        return False


@pytest.fixture(autouse=True)
def unplugged():
    yield
    while virtual_joysticks.devices:
        virtual_joysticks.devices.popitem()[1].unplug()
    joysticks.poll()


def poll(players):
    joysticks.poll()
    return players.poll()


def test_one_player_drives_with_two_devices_and_survives_losing_one():
    wheel, pedals = Virtual("Wheel"), Virtual("Pedals")
    players = Input(load_settings([]).replace(RIG), 2, NoKeys())
    wheel.axis(0, -0.25), pedals.axis(1, 0), pedals.axis(2, -1), wheel.button(4, 1), wheel.hat(8)
    one, other = poll(players)
    assert other == Intent() and one.pressed == {"gear_up", "camera"}
    controls = Hands().controls(one, 0, 1 / 60)
    assert [controls[name] for name in ("steer", "throttle", "brake")] == pytest.approx(
        [0.5, 0.5, 0], abs=0.015
    )
    wheel.axis(0, 1), pedals.unplug()
    assert poll(players)[0] == Intent(wheel=-1) and players.unplugged == [0]
    Virtual("Pedals").axis(1, -1)
    assert poll(players)[0].throttle == 1 and players.unplugged == []


def test_a_pad_is_seated_and_rumbles_until_that_is_no_longer_asked():
    pad, players, forces = Virtual("Pad", pad=True), Input(load_settings([]), 1, NoKeys()), Forces()
    pad.axis(4, -1), pad.axis(5, -1), poll(players), poll(players)
    pad.axis(5, 1), pad.button(sdl2.SDL_CONTROLLER_BUTTON_RIGHTSHOULDER, 1)
    assert poll(players) == [Intent(throttle=1, pressed={"gear_up"})] and players.feels(0)
    players.feed_back(0, Feedback(thud=1, buzz=0.5), forces)
    for _ in range(3):
        forces.send(joysticks.plugged(), 1 / 60)
    assert np.array(pad.rumbles) / 65535 == pytest.approx(np.array([(0.7, 0.35), (0, 0)]), abs=1e-3)


def test_two_devices_of_one_name_are_told_apart():
    first = Virtual("Twin")
    virtual_joysticks.devices["first"] = first
    Virtual("Twin")
    joysticks.poll()
    assert {"Twin", "Twin #2"} <= set(joysticks.plugged())


def test_calibration_finds_a_pedal_that_read_half_way_until_it_was_pressed():
    pedals, calibration = Virtual("Pedals"), Calibration(axes_only=False)
    for jitter, value in zip((0, 0.02, -0.02, 0.01), (0, 0.9, -0.8, 1), strict=True):
        pedals.axis(0, jitter), pedals.axis(2, value), joysticks.poll()
        found = calibration.watch(readings_of(NoKeys().joysticks()))
    assert str(found) == "axis 2 from 1.000 to -0.800 of Pedals"


@pytest.mark.parametrize("text", ["axis 1", "axis 1 from 1 to 1 of X", "button x of Y", 3])
def test_a_mistyped_control_is_named(text):
    with pytest.raises(tsim.InputError, match=r"player1\.rig\.steer"):
        load_settings([]).replace({"player1.rig.steer": text})


class Motor(list):
    push = list.append


def test_a_force_starts_gently_is_limited_and_ends_on_any_break():
    motor, forces = Motor(), Forces()

    def run(frames, force=5.0, seconds=1 / 60, allowed=True):
        for _ in range(frames):
            if force is not None:
                forces.push("Wheel", force)
            forces.send({"Wheel": motor}, seconds, allowed=allowed)
        return motor[-1]

    assert run(1) == 0 and run(15) < 0.2 and run(100) == 1 == max(motor)
    assert run(12, -5) == -1 and np.abs(np.diff(motor)).max() <= 0.2 + 1e-9
    for pause in ({"force": None}, {"allowed": False}, {"seconds": 0.5}):
        assert run(100) == 1 and run(1, **pause) == 0 and run(3) < 0.05


def test_a_wheel_is_sent_an_effect_that_ends_by_itself(monkeypatch):
    Virtual("Wheel"), joysticks.poll()
    sent = []
    for name in ("Query", "OpenFromJoystick", "SetAutocenter", "NewEffect", "RunEffect", "Close"):
        monkeypatch.setattr(sdl2, f"SDL_Haptic{name}", lambda *_: sdl2.SDL_HAPTIC_CONSTANT)
    monkeypatch.setattr(sdl2, "SDL_HapticUpdateEffect", lambda _, id, effect: sent.append(effect.constant))
    joysticks.plugged()["Wheel"].push(-0.5)
    joysticks.close()
    assert sent[0].level == pytest.approx(-16384, abs=1) and 0 < sent[0].length <= 200


def felt(setup, stage, frames, **controls):
    scene = tsim.Scene(stage)
    scene.add_car(setup, speed=controls["speed"])
    sim, feeling, found = scene.build(), Feeling(0), []
    sim.cars.drive(**controls)
    for _ in range(frames):
        sim.step()
        feeling.follow(sim, setup)
        found.append(list(vars(feeling.now).values()))
    return np.array(found)


@pytest.mark.parametrize(("car", "speed"), [("rally_awd", 20), ("formula_student", 15), ("model_car", 4)])
def test_the_wheel_pulls_against_a_turn_and_goes_light_on_ice(car, speed):
    tarmac, ice = (
        felt(tsim.CarSetup.load(car), tsim.Stage.plane(friction=friction), 90, speed=speed, steer=0.3)[-1, 0]
        for friction in (1, 0.05)
    )
    assert -0.95 < tarmac < -0.2 and abs(ice) < -tarmac / 3


def test_rough_ground_shakes_a_pad_and_smooth_ground_does_not():
    smooth, rough = (
        felt(tsim.CarSetup.load("rally_awd"), tsim.Stage.plane(roughness=grade), 90, speed=20)[30:, 2].mean()
        for grade in ("smooth", "D")
    )
    assert smooth == 0 and 0.1 < rough < 0.9
