"""The layout of particles and sticks, against a plain check of what the kernel relies on."""

import math

import numpy as np
import pytest
from particle_scenes import drapery

import tsim
from tsim.particles import stick_batches
from tsim.particles.system import Form
from tsim.scene.particle_entries import joined


def laid_out(scene):
    pairs, movable = joined(scene._links).pairs, joined(scene._clouds).mass < math.inf
    rows = stick_batches.arrange([len(cloud) for cloud in scene._clouds], pairs, movable)
    return pairs, movable, rows, stick_batches.bind(pairs, rows, movable)


def any_scene(seed):
    scene, rng = tsim.Scene(), np.random.default_rng(seed)
    scene.add_particles(rng.normal(size=(rng.integers(1, 40), 3)))
    shape = tuple(rng.integers(2, 50, 2))
    pinned = rng.random(shape) < rng.choice([0.002, 0.05, 0.9])
    pinned[:, 0] |= seed % 2 == 0
    scene.add_cloth((0, 0, 0), (1, 0, 0), (0, 1, 0), shape=shape, pinned=pinned, bending=0.1)
    for _ in range(rng.integers(40)):
        scene.add_rope((0, 0, 0), (1, 0, 0), segments=3, pinned=[0])
    scene.add_soft_box((1, 1, 1), (0, 0, 0), shape=tuple(rng.integers(2, 8, 3)))
    pairs = rng.choice(scene._particle_count, (10, 2), replace=False)
    scene.add_sticks(np.concatenate([pairs, pairs[:, ::-1], scene._links[-1].pairs[:50]]))
    return scene


@pytest.mark.parametrize("seed", range(12))
def test_each_stick_is_where_its_batch_says_and_no_two_of_a_colour_store_to_one_place(seed):
    pairs, movable, rows, bound = laid_out(any_scene(seed))
    assert sorted(rows) == list(range(len(rows))) and len(set(bound.stick_rows)) == len(pairs)
    assert (np.sort(bound.stick_ends) == np.sort(rows[pairs])).all()
    assert (np.diff(bound.colour) >= 0).all()
    moves, stored = movable[np.argsort(rows)], {}
    for stick, (row, (a, b)) in enumerate(zip(bound.stick_rows, bound.stick_ends, strict=True)):
        batch, lane = divmod(row, 16)
        form, (start, end) = bound.form[batch], bound.ends[batch]
        if form == Form.LOOSE:
            owner, places = -1 - stick, [a, b] if moves[b] else [a]
        else:
            assert a == start // 16 * 16 + lane
            assert b == (end if form == Form.FAN else end // 16 * 16 + lane + (form == Form.SLANTED))
            assert moves[b] == (form in (Form.STRAIGHT, Form.SLANTED))
            blocks = [a // 16, b // 16] if moves[b] else [a // 16]
            assert len(set(blocks)) == len(blocks)
            owner, places = batch, [16 * block + at for block in blocks for at in range(16)]
        for place in places:
            assert stored.setdefault((bound.colour[batch], place), owner) == owner


@pytest.mark.parametrize("shape", [(128, 128), (100, 100), (37, 201), (300, 9)])
@pytest.mark.parametrize("pins", [np.s_[0, :1], np.s_[0], np.s_[:, 0]])
def test_a_cloth_of_any_shape_has_most_of_its_own_sticks_in_lanes(shape, pins):
    scene, pinned = tsim.Scene(), np.zeros(shape, bool)
    pinned[pins] = True
    scene.add_particles(np.zeros((5, 3)))
    scene.add_cloth((0, 0, 0), (1, 0, 0), (0, 1, 0), shape=shape, pinned=pinned)
    pairs, movable, _, bound = laid_out(scene)
    forms = bound.form[bound.stick_rows // 16]
    assert (forms[movable[pairs].all(axis=1)] != Form.LOOSE).mean() > 0.95


def test_the_scene_that_compares_lane_widths_has_every_form_of_batch():
    assert set(laid_out(drapery())[-1].form) == set(Form)
