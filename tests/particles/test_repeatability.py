"""Equal worlds give equal bits."""

import numpy as np
import pytest
from elsewhere import elsewhere
from particle_scenes import after_a_while, everything, fingerprint

import tsim


def test_world_slots_restore_and_reset_are_bit_equal(tmp_path):
    alone, many = everything().build(), everything().build(worlds=3)
    many.particles.set(velocity=(1, 2, 3), where=[[True], [False], [False]])
    for sim in (alone, many):
        sim.step(25)
    snapshot = alone.snapshot()
    snapshot.save(tmp_path / "state.npz")
    for sim in (alone, many):
        sim.step(25)
    expected = fingerprint(alone)
    assert alone.particles.broken.any() and alone.finite.all()
    assert fingerprint(many, 2) == expected != fingerprint(many, 0)
    many.restore(snapshot, 0)
    many.restore(tsim.Snapshot.load(tmp_path / "state.npz"), 1)
    many.reset(2)
    many.step(25)
    assert fingerprint(many, 0) == fingerprint(many, 1) == expected
    many.step(25)
    assert fingerprint(many, 2) == expected


def test_threads_and_lane_widths_are_bit_equal(running_device):
    if not running_device.is_cpu:
        pytest.skip("a thread team is a CPU's")
    # One compile serves both comparisons: the other process has the other count of each.
    other = {
        "TSIM_THREADS": "2" if running_device.threads == 1 else "1",
        "TSIM_LANES": "16" if running_device.width == 1 else "1",
    }
    assert elsewhere(other, after_a_while, "cpu") == after_a_while("cpu")


def test_a_snapshot_keeps_velocities_at_another_substep():
    scene = tsim.Scene()
    scene.add_particles((0, 0, 0), velocities=(3, 0, 0))
    fine, coarse = scene.build(particle_substeps=32), scene.build(particle_substeps=4)
    fine.step(10)
    coarse.restore(fine.snapshot())
    assert np.allclose(coarse.particles.velocity, fine.particles.velocity, atol=1e-5)
    assert np.allclose(coarse.particles.position, fine.particles.position, atol=1e-6)
    scene.add_particles((1, 0, 0))
    with pytest.raises(tsim.InputError, match="another scene"):
        scene.build().restore(fine.snapshot())
