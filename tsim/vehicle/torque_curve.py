"""An engine's torque from a table, as a few straight lines."""

import re
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

KNOTS = 12
"""The most points that are kept. They follow a dynamometer's curve to about a hundredth."""


@lru_cache(16)
def knots(text: str) -> NDArray[np.float64]:
    """Rows of rpm and N m, from pairs that commas, semicolons or line ends part."""
    rows: list[tuple[float, float]] = []
    for pair in filter(str.strip, re.split(r"[;\n]" if re.search(r"[;\n]", text.strip()) else ",", text)):
        try:
            rpm, torque = map(float, pair.replace(",", " ").split())
        except ValueError:
            raise ValueError(
                f'"{pair.strip():.40}" is not a pair of rpm and N m, such as "4000 160.5"'
            ) from None
        if not (0 <= rpm <= 1e5 and 0 <= torque <= 1e4):
            raise ValueError(f'"{pair.strip()}" is not within 0 to 100,000 rpm and 0 to 10,000 N m')
        if rows and rpm <= rows[-1][0]:
            raise ValueError(f"its rpm must rise, but {rpm:g} follows {rows[-1][0]:g}")
        rows.append((rpm, torque))
    if len(rows) < 2:
        raise ValueError("needs at least two pairs of rpm and N m")
    table, kept = np.array(rows), [0, len(rows) - 1]
    while len(kept) < min(KNOTS, len(rows)):  # Each round takes in the row that is missed by most.
        missed = np.abs(np.interp(table[:, 0], *table[kept].T) - table[:, 1])
        missed[kept] = -1
        kept = sorted([*kept, int(missed.argmax())])
    return table[kept]


def checked(text: str) -> str:
    if text.strip():
        knots(text)
    return text.strip()
