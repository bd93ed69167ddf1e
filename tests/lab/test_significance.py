import numpy as np

from tsim.lab.significance import Gain


def test_chance_is_seldom_called_clear_and_a_real_gain_nearly_always():
    times = 100 + np.random.default_rng(0).normal(0, 0.3, (500, 2, 64))
    assert np.mean([Gain.of(before, after).clear for before, after in times]) < 0.01
    assert np.mean([Gain.of(before, after - 0.3).clear for before, after in times]) > 0.95
