"""Python's threads, in processes of their own so that each test compiles and starts afresh."""

import numpy as np
import threaded
from elsewhere import elsewhere


def test_threads_that_build_and_step_their_own_simulations_get_what_they_would_alone():
    together, alone = elsewhere({"TSIM_THREADS": "2"}, threaded.own_simulations)
    np.testing.assert_array_equal(together, alone)


def test_threads_that_share_a_simulation_take_turns():
    shared, alone, time = elsewhere({"TSIM_THREADS": "2"}, threaded.one_simulation)
    np.testing.assert_array_equal(shared, alone)
    assert time == 2


def test_the_number_of_threads_can_change_between_any_two_frames():
    changing, steady = elsewhere({"TSIM_THREADS": "3", "TSIM_DEVICE": "cpu"}, threaded.changing_budget)
    np.testing.assert_array_equal(changing, steady)
