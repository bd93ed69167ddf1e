"""On the host: where a world's particles are kept, and which of its sticks are relaxed together.

A figure's particles are cut into 16 strips of consecutive indices, one for each lane. In any lattice, the
sticks of one direction join indices that differ by one number. So they join a whole block of particles to
another whole block, and need no gather. Nothing here knows what a figure is: sticks that happen to line up
make a stick batch, and the rest are relaxed one by one. Neither depends on the device or on the worlds.
"""

from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from tsim.constants import BLOCK, SMALLEST_STICK_BATCH
from tsim.particles.system import Form

Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


def arrange(sizes: list[int], pairs: Indices, movable: Mask) -> Indices:
    """Each particle's row in a world's part of the table. `sizes` counts those that were added together."""
    joined, is_woven = np.zeros((2, len(movable)), bool)
    joined[pairs] = True
    strips, first = [np.zeros((0, BLOCK), np.intp)], 0
    for size, alike in groupby(sizes):
        figures = len(list(alike))
        # Of many alike figures, such as ropes, each lane takes whole ones.
        strip = figures // BLOCK * size or figures * size // BLOCK
        if strip > 1 and joined[first : first + figures * size].any():
            strips.append(first + np.arange(BLOCK * strip).reshape(BLOCK, strip).T)
        first += figures * size
    woven = np.concatenate(strips)
    if not len(woven):
        return np.arange(len(movable))
    is_woven[woven] = True
    woven = _in_bands(woven, pairs[(is_woven & movable)[pairs].all(axis=1)])
    return np.argsort(np.concatenate([woven.ravel(), np.flatnonzero(~is_woven)]))


def _in_bands(blocks: Indices, pairs: Indices) -> Indices:
    """The blocks, with those that sticks join near each other. Each thread then keeps to its own part."""
    from scipy.sparse import csgraph, csr_array

    block_of = np.zeros(blocks.max() + 1, np.int32)
    block_of[blocks] = np.arange(len(blocks))[:, None]
    graph = csr_array((np.ones(len(pairs), bool), tuple(block_of[pairs].T)), (len(blocks),) * 2)
    return blocks[csgraph.reverse_cuthill_mckee(graph)]


@dataclass(frozen=True)
class StickBatches:
    """One world's, in order of colour."""

    colour: Indices
    form: Indices
    ends: Indices
    """(batches, 2): the rows of the particles that one of its sticks joins."""
    stick_rows: Indices
    """For each stick: 16 times its batch, plus its lane."""
    stick_ends: Indices
    """(sticks, 2): the rows of its particles. If either can never move, it is the second."""


def bind(pairs: Indices, rows: Indices, movable: Mask) -> StickBatches:
    """Put each stick in a batch, and colour those so that no two of a colour move the same particle."""
    pairs = np.sort(pairs, axis=1)
    pairs = np.where(movable[pairs[:, :1]], pairs, pairs[:, ::-1])
    ends, moves = rows[pairs], movable[pairs]
    (block_a, block_b), (lane, lane_b) = (part.T for part in np.divmod(ends, BLOCK))
    free, two_blocks = moves[:, 1], block_a != block_b

    # Until the end, a batch goes by the number of its first stick, its leader.
    form, leader = np.full(len(pairs), int(Form.LOOSE)), np.arange(len(pairs))
    for shape, fits, far_end in (
        (Form.STRAIGHT, free & two_blocks & (lane_b == lane), block_b),
        (Form.SLANTED, free & two_blocks & (lane_b == lane + 1), block_b),
        (Form.FAN, ~free, ends[:, 1]),
        (Form.HUNG, ~free & (lane_b == lane), block_b),
    ):
        sticks = np.flatnonzero(fits & (form == Form.LOOSE))
        sticks, leaders = _lined_up(sticks, block_a[sticks] * len(rows) + far_end[sticks], lane[sticks])
        form[sticks], leader[sticks] = shape, leaders

    # A batch stores whole blocks, so it takes its colour from every particle in them.
    lined, loose = np.unique(leader[form != Form.LOOSE]), np.flatnonzero(form == Form.LOOSE)
    colour, taken = np.zeros(len(pairs), np.intp), [0] * -(-len(rows) // BLOCK)
    colour[lined] = _colours(ends[lined] // BLOCK, free[lined], taken)
    colour[loose] = _colours(ends[loose], free[loose], [used for used in taken for _ in range(BLOCK)])

    loose = loose[np.lexsort((ends[loose, 0], colour[loose]))]
    lane[loose] = (np.arange(len(loose)) - np.searchsorted(colour[loose], colour[loose])) % BLOCK
    leader[loose] = loose[np.arange(len(loose)) - lane[loose]]

    leaders = np.unique(leader)
    leaders = leaders[np.lexsort((ends[leaders, 0], colour[leaders]))]
    batch = np.zeros_like(leader)
    batch[leaders] = np.arange(len(leaders))
    return StickBatches(colour[leaders], form[leaders], ends[leaders], batch[leader] * BLOCK + lane, ends)


def _lined_up(sticks: Indices, keys: Indices, lanes: Indices) -> tuple[Indices, Indices]:
    """Those that share a key with enough others, one to a lane, and the first stick with each one's key."""
    once = np.sort(np.unique(keys * BLOCK + lanes, return_index=True)[1])
    _, first, kind, count = np.unique(keys[once], return_index=True, return_inverse=True, return_counts=True)
    enough = count[kind] >= SMALLEST_STICK_BATCH
    return sticks[once[enough]], sticks[once[first[kind[enough]]]]


def _colours(pairs: Indices, both_move: Mask, taken: list[int]) -> list[int]:
    """For each pair in turn, the first colour that neither end has yet. `taken` has a bit for each colour of
    each end, and is kept up to date. Any number of one colour may share a second end that never moves."""
    colours = []
    for a, b, both in zip(*pairs.T.tolist(), both_move.tolist(), strict=True):
        used = taken[a] | (taken[b] if both else 0)
        free = ~used & (used + 1)
        taken[a] |= free
        taken[b] |= free if both else 0
        colours.append(free.bit_length() - 1)
    return colours
