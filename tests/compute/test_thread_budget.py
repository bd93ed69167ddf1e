"""The choice of how many threads to use, on machines that are described and not timed."""

import pytest

from tsim.compute.runtime.thread_budget import ThreadBudget


def play(budget, machine, seconds):
    """`machine` gives a frame's seconds and the cores that it gets, by threads. Gives the mean frame."""
    spent = frames = 0
    while spent < seconds:
        frame, cores = machine[budget.threads]
        budget.note(frame, frame * cores)
        spent, frames = spent + frame, frames + 1
    return spent / frames


QUIET, BUSY = {1: (0.008, 1), 2: (0.0045, 1.97)}, {1: (0.008, 1), 2: (0.016, 1.4)}


def test_a_quiet_machine_never_gives_up_a_thread():
    assert play(ThreadBudget(2), QUIET, 20) == pytest.approx(0.0045)


def test_a_busy_core_is_left_alone_until_it_is_free_again():
    budget = ThreadBudget(2)
    assert play(budget, BUSY, 20) < 1.02 * 0.008
    play(budget, QUIET, 7)
    assert play(budget, QUIET, 5) == pytest.approx(0.0045)


def test_half_a_core_is_kept_where_it_helps():
    assert play(ThreadBudget(2), {1: (0.008, 1), 2: (0.006, 1.5)}, 20) < 1.02 * 0.006


def test_of_many_cores_only_the_busy_ones_are_given_up():
    machine = {count: (0.05 / count, count) for count in range(1, 6)} | dict.fromkeys((6, 7, 8), (0.04, 5.4))
    assert play(ThreadBudget(8), machine, 30) < 1.03 * 0.01
