"""Keyboard steering, on a real car."""

import numpy as np
import pytest

import tsim
from tsim.game.controls import Hands, Intent


def flick_and_hold(car, surface):
    """Degrees of slide from 2 s to 8 s, with left and the throttle held down after a pull of the handbrake.

    World 0 has the shaped key. In world 1 the key is simply full lock.
    """
    scene = tsim.Scene(tsim.Stage.plane(surface))
    scene.add_car(tsim.CarSetup.load(car), speed=16)
    sim, hands, slides = scene.build(worlds=2), Hands(), []
    for frame in range(480):
        intent = Intent(throttle=1, handbrake=float(10 < frame < 35), steer_key=1)
        controls = hands.controls(intent, sim.cars.sideslip[0, 0], 1 / 60, speed=sim.cars.speed[0, 0])
        sim.cars.drive(**controls | {"steer": [controls["steer"], 1]})
        sim.step()
        slides.append(-np.degrees(sim.cars.sideslip[:, 0]))
    return np.transpose(slides[120:]), sim.cars.speed[:, 0]


@pytest.mark.parametrize(("car", "surface"), [("rally_awd", "snow"), ("rally_rwd", "gravel")])
def test_a_held_key_holds_a_slide(car, surface):
    (shaped, plain), (speed, _) = flick_and_hold(car, surface)
    assert shaped.min() > 8 and shaped.max() < 35 and speed > 10
    assert np.ptp(shaped) < 0.5 * np.ptp(plain)


def steering(keys, sideslip=0.0, speed=20.0):
    hands = Hands()
    return [hands.controls(Intent(steer_key=key), sideslip, 1 / 60, speed=speed)["steer"] for key in keys]


def test_a_tap_is_a_small_correction_and_a_long_press_is_full_lock():
    assert 0.1 < max(steering([1] * 4 + [0] * 10)) < 0.4
    assert steering([1] * 20)[-1] == 1
    assert steering([1] * 20 + [0] * 10)[-1] == 0


def test_countersteer_and_reversing_have_full_lock():
    assert steering([-1] * 20, sideslip=-0.5)[-1] == -1
    assert steering([1] * 20, sideslip=-0.3, speed=-4)[-1] == 1


def test_with_no_key_down_nothing_steers_for_the_player():
    assert set(steering([0] * 20, sideslip=-0.5)) == {0}
