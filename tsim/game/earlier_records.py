"""Finding the best times of release 0.1.0, which filed some roads under other digests.

A digest is that of the cleaned road, and 0.1.0 smoothed heights that are now kept. Each ghost holds the road
that it drove, so a best time is known by that road's plan.
"""

import json
import zipfile
from pathlib import Path

import numpy as np

from tsim.constants import MAX_ROAD_BYTES
from tsim.game.replay import SUFFIX
from tsim.io.files import parse_toml
from tsim.io.values import validate
from tsim.stage.design import FORMAT, Design
from tsim.stage.stage import Stage

_ALIKE = 0.05  # Metres in plan and in width.


def filed_earlier(stage: Stage, path: Path) -> list[Path]:
    """The files that hold what `path` would, under another digest."""
    if not isinstance(design := stage._source, Design) or design.roughness is None:
        return []  # An exact stage file of 0.1.0 is not cleaned.
    ghosts = path.parent.glob(f"*-{path.stem.partition('-')[2]}{SUFFIX}")
    return [
        ghost.with_suffix(".toml") for ghost in ghosts if ghost.stem != path.stem and _drove(ghost, design)
    ]


def _drove(ghost: Path, design: Design) -> bool:
    try:
        with zipfile.ZipFile(ghost) as file:
            header = json.loads(file.open("replay.json").read(MAX_ROAD_BYTES))
        if header["format"] > 1:  # A later release wrote it.
            return False
        old = validate(Design, parse_toml(header["stage"], ghost, FORMAT))
    except Exception:  # A ghost that cannot be read shows no road.
        return False
    if not (old.road and design.road and old.road.closed == design.road.closed):
        return False
    was, now = (np.array(each.points) for each in (old.road, design.road))
    alike = was.shape == now.shape and np.delete(np.abs(was - now), 2, axis=1).max() < _ALIKE
    return bool(
        alike
        and (old.biome, old.surface, old.stretch, old.width)
        == (design.biome, design.surface, design.stretch, design.width)
    )
