"""The GPU's schedule, on software Vulkan: what a frame launches and copies, and that it follows the CPU."""

import launching
import numpy as np
import pytest
from elsewhere import elsewhere

from tsim.collision.colliders import Manifold
from tsim.compute.lanes.tables import slots_in

pytestmark = pytest.mark.usefixtures("vulkan")
COUNTERS = 64  # Bytes.


def on_vulkan(run):
    return elsewhere({}, run, "vulkan")


def assert_no_round_trip(frames, most_launches):
    """The host waits once, when the frame is over, and takes nothing but counters."""
    for frame in frames:
        assert (frame.waits, frame.uploads) == (1, 0)
        assert frame.readbacks <= 2 and frame.copied <= COUNTERS
        assert 0 < frame.launches <= most_launches


def test_cars_that_touch_nothing_take_three_launches_and_are_read_slot_by_slot():
    here, there = launching.separate_cars("auto"), on_vulkan(launching.separate_cars)
    assert_no_round_trip(there.frames, 3)
    assert (there.call.launches, there.call.readbacks) == (30, 10) and there.call.uploads <= 3
    assert there.reading.copied == 400 * 4
    np.testing.assert_allclose(there.position, here.position, atol=1e-3, rtol=0)
    np.testing.assert_allclose(there.rpm, here.rpm, rtol=1e-3)
    assert np.ptp(there.rpm) > 100 and there.position[7, 0, 1] == pytest.approx(5, abs=0.01)


def test_small_worlds_take_no_launch_for_a_colour_and_their_cars_feel_what_they_touch():
    here, there = launching.cars_among_things("auto"), on_vulkan(launching.cars_among_things)
    before_the_solver, in_a_substep, around_them = 12, 12, 4
    assert_no_round_trip(there.frames, before_the_solver + 2 * in_a_substep + around_them)
    np.testing.assert_allclose(there.cars, here.cars, atol=0.01, rtol=0)
    np.testing.assert_allclose(there.bodies, here.bodies, atol=0.01, rtol=0)
    _, crashed, alone = there.cars[0, :, 0]
    assert crashed < alone - 1 and there.bodies[0, 1, 7] > 5


def test_a_pile_is_solved_wide_and_a_frame_that_overflows_loses_nothing():
    found = on_vulkan(launching.pile)
    colours = len(found.colours)
    fixed, rounds_to_a_colour, solver_passes, for_bodies = 20, 3, 2 * 3 + 2, 2 * 2 + 2
    assert_no_round_trip(
        found.roomy.frames, fixed + (rounds_to_a_colour + solver_passes) * colours + for_bodies
    )
    assert found.cramped.first.launches > 2 * found.roomy.first.launches
    assert found.cramped.poses.tobytes() == found.roomy.poses.tobytes()
    assert found.roomy.poses[0].tobytes() == found.roomy.poses[1].tobytes()

    assert found.again[1].tobytes() == found.onward[0].tobytes() != found.again[0].tobytes()
    rows = found.manifolds * slots_in(Manifold) * 4 // 2  # Bytes in one world.
    assert found.saving.copied < rows / 2 and found.restoring.copied < rows / 2

    assert sorted(found.rows) == list(range(found.manifolds))
    most = 0
    for colour in found.colours:
        moved = [(world, body) for world, *pair in colour.tolist() for body in pair if body < 54]
        assert len(set(moved)) == len(moved)
        most = max(most, len(colour))
    assert most >= 2 * 25 and colours < 2 * 13  # A box has at most 16 neighbours.
    borne = found.contacts.impulse[(found.contacts.kind_b == "ground") & (found.contacts.world == 0)]
    assert borne.sum() * 60 == pytest.approx(54 * 9.81, rel=0.3)


def test_islands_sleep_and_wake_as_one_when_they_are_found_wide():
    here, there = launching.islands("auto"), on_vulkan(launching.islands)
    assert np.flatnonzero(there.asleep).tolist() == list(range(37, 57)) and there.woken.all()
    np.testing.assert_allclose(there.poses[..., :7], here.poses[..., :7], atol=1e-3, rtol=0)


def test_cloth_takes_a_launch_for_each_colour_and_no_round_trip():
    here, there = launching.cloth("auto"), on_vulkan(launching.cloth)
    assert_no_round_trip(there.frames, 4 + 4 * (there.colours + 2))
    np.testing.assert_allclose(there.position, here.position, atol=1e-4, rtol=0)


def test_as_on_cuda_one_launch_moves_cars_and_bodies():
    settings = {"TSIM_LANES": "1", "TSIM_THREADS": "2"}
    here, there = (
        launching.cars_among_things("auto"),
        elsewhere(settings, launching.as_on_cuda, launching.cars_among_things),
    )
    assert_no_round_trip(there.frames, 13)
    np.testing.assert_allclose(there.cars, here.cars, atol=0.01, rtol=0)
    np.testing.assert_allclose(there.bodies, here.bodies, atol=0.01, rtol=0)


def test_prefix_sums_of_any_length():
    values, counts = np.random.default_rng(0).integers(0, 9, 100_003), (0, 1, 16_383, 16_384, 100_001)
    for count, found in zip(
        counts, elsewhere({}, launching.prefix_sums, "vulkan", values, counts), strict=True
    ):
        np.testing.assert_array_equal(found, np.r_[(np.cumsum(values) - values)[:count], values[count:]])
