import pytest

from tsim.game.clock import Clock, Governor


@pytest.mark.parametrize("rate", [5, 24, 60, 75, 144, 240])
def test_the_game_has_one_speed_at_every_display_rate(rate):
    clock = Clock()
    assert sum(clock.frames(1 / rate) for _ in range(10 * rate)) + clock.share == pytest.approx(600)


def test_a_stall_is_not_made_up_for():
    assert Clock().frames(30.0) <= 15


def levels(cost_of_level, seconds, refresh_rate=60):
    """The level of each frame, on a machine that takes so long for each."""
    governor, seen = Governor(refresh_rate), []
    while seconds > 0:
        took = max(cost_of_level[governor.level], 1 / refresh_rate)
        governor.observe(took)
        seen.append(governor.level)
        seconds -= took
    return seen


def test_a_slow_machine_settles_on_the_finest_picture_it_can_keep_up():
    seen = levels([0.05, 0.03, 0.015, 0.01, 0.005], seconds=300)
    assert seen.count(2) > 0.97 * len(seen)


@pytest.mark.parametrize("refresh_rate", [30, 60, 144])
def test_a_quick_machine_keeps_full_detail_on_any_display(refresh_rate):
    assert set(levels([0.004] * 5, 20, refresh_rate)) == {0}


def test_detail_comes_back_after_a_slow_spell():
    governor = Governor()
    for took in [0.1] * 40:
        governor.observe(took)
    assert governor.detail == 0
    for took in [1 / 60] * 1200:
        governor.observe(took)
    assert (governor.detail, governor.scale) == (1, 1)
