import launching
import numpy as np
from elsewhere import elsewhere


def test_each_item_runs_once_and_sees_all_of_the_dispatch_before_it(running_device):
    sizes = [0, 1, 31, 32, 33, 0, 0, 300_007, 5, *np.random.default_rng(0).integers(0, 3000, 60).tolist(), 0]
    found = elsewhere({"TSIM_THREADS": "2"}, launching.dispatched_sums, running_device.name, sizes)
    last = np.zeros(1, int)
    for size, row in zip(sizes, found[1:], strict=True):
        item = np.arange(size)
        sums = (last[(item * 7 + 3) % len(last)] + last[-1 - item % len(last)] + item) % 1009
        np.testing.assert_array_equal(row, np.pad(sums, (0, len(row) - size)))
        last = sums if size else last
