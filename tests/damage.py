"""Seeded damage to arguments and to files.

A test tries a few of its cases. TSIM_TEST_EXAMPLES=100 tries a hundred times as many.
"""

import json
import math
import os
import random
import re
import warnings
from contextlib import contextmanager

import numpy as np

from tsim import InputError

EXAMPLES = float(os.environ.get("TSIM_TEST_EXAMPLES", "1"))
NUMBERS = (0, -1, 0.5, 3, 1e-30, 1e-4, 1e4, -1e7, 1e12, 2**63, 1e300, 10**400, math.nan, math.inf, -math.inf)
"""Among them are the ends of most ranges."""
STRANGERS = (None, True, "", "wrong", "\0", "\udc80", "x" * 5000, b"1", 1j, object(), (), {}, {1: 2}, [None])
ARRAYS = (
    [[1, 2], [3]],
    [[]],
    ["a", "b"],
    np.ones(3),
    np.ones((2, 2), int),
    np.ones((1,) * 5),
    np.ones((0, 3)),
)
WORDS = (
    "0",
    "-1",
    "0.5",
    "1e-320",
    "1e-5",
    "1e9",
    "1e300",
    "1e999",
    "9" * 30,
    "9" * 400,
    "nan",
    "inf",
    "-inf",
)
"""Numbers as text."""
_LITERALS = (
    *WORDS,
    "true",
    "null",
    '""',
    '"x"',
    '"."',
    '"\\u0000"',
    "[]",
    "[[]]",
    "{}",
    "[1, 2]",
    "1979-05-27",
)
_JUNK = (b"\0", b"\xff", b"\n", b'"', b"[", b"]", b"{", b"<", b"&", b",", b"-", b"e", b"#", b"[" * 2000)
_VALUE = re.compile(rb'-?\d[\d.]*|"[^"\n]*"|true|false|\[[^\[\]]*\]')


def some(cases, count):
    """The same few in every run."""
    cases = list(cases)
    return random.Random(0).sample(cases, min(round(count * EXAMPLES), len(cases)))


def odd_values(good):
    """What could be given in place of a good argument: other things, and like ones with odd numbers."""
    yield from (*NUMBERS, *STRANGERS, *ARRAYS)
    if isinstance(good, dict):
        for key, value in good.items():
            yield from (good | {key: odd} for odd in odd_values(value))
    elif isinstance(good, list | tuple):
        yield from (good[:-1], good * 2, [good])
        for number in NUMBERS:
            everywhere, once = np.full(np.shape(good), number, object), np.array(good, object)
            once.flat[-1] = number
            yield from (everywhere.tolist(), once.tolist())


def damaged(data, count):
    """Copies of a file, each with what was done to it. Most have another value, so they get past a parser."""
    chance, values = random.Random(0), [match.span() for match in _VALUE.finditer(data)]
    lines = [match.span() for match in re.finditer(rb".*\n", data)] or [(0, len(data))]
    for _ in range(round(count * EXAMPLES)):
        at, line = chance.randrange(len(data)), chance.choice(lines)
        edits = [
            (chance.choice(values or lines), chance.choice(WORDS).encode()),
            (chance.choice(values or lines), chance.choice(_LITERALS).encode()),
            ((at, at + chance.randrange(3)), chance.choice(_JUNK)),
            (line, data[slice(*chance.choice(lines))] * chance.randrange(3)),
            ((at, len(data)), b""),
        ]
        ((start, stop), new), *_ = chance.choices(edits, (5, 4, 2, 2, 0.5))
        before = data[max(start - 30, 0) : start]
        yield data[:start] + new + data[stop:], f"{new!r:.40} for {data[start:stop]!r:.40} after {before}"


def damaged_members(members, count):
    """The same for an archive's JSON and arrays, whose checksums would hide damage to its bytes."""
    chance = random.Random(0)
    for _ in range(round(count * EXAMPLES)):
        name = chance.choice(list(members))
        if isinstance(members[name], np.ndarray):
            array, number = members[name].copy(), chance.choice([n for n in NUMBERS if n != 10**400])
            field = chance.choice(array.dtype.names) if array.dtype.names else ...
            column = chance.randrange(array[field].shape[-1] or 1)
            with np.errstate(all="ignore"):
                array[field][..., column : column + 1] = np.array(float(number)).astype(array[field].dtype)
            shapes = array, array[:-1], array[:0], array.ravel()[:1].reshape(-1, 1), np.zeros(3, "U1")
            new, what = chance.choices(shapes, (12, 1, 1, 1, 1))[0], f"{number} in {field} {column}"
            yield members | {name: new}, f"{name}: {what}, shape {new.shape}"
        else:
            tree = node = json.loads(json.dumps(members[name]))
            while True:
                key = chance.choice(list(node) if isinstance(node, dict) else range(len(node)))
                if not (node[key] and isinstance(node[key], dict | list) and chance.random() < 0.8):
                    break
                node = node[key]
            node[key] = chance.choice([*NUMBERS, None, True, "", "wrong", [], {}, [[]], [1, 2]])
            yield members | {name: tree}, f"{name}: {node[key]!r:.40} at {key}"


class Trials:
    """Gathers every case that ends in neither a result nor an InputError, so that one run shows them all."""

    def __init__(self):
        self.faults, self.refused = [], False

    @contextmanager
    def of(self, case):
        """A warning is a fault too, and so is a message of no use."""
        self.refused = False
        print(
            f"{case!a:.200}".replace("\n", ""), flush=True
        )  # After a hang or a crash, the last line names its cause.
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("error", RuntimeWarning)
                yield
        except InputError as error:
            self.refused = True
            if not str(error):
                self.faults.append(f"{case!a:.200}: no message")
        except Exception as error:
            self.faults.append(f"{case!a:.110}: {error!a:.150}")

    def check(self):
        assert not self.faults, "\n".join(self.faults)
