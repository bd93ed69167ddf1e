"""Stages that were slow to build, kept on disk. Any trouble with the cache means only a fresh build."""

import hashlib
import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from tsim import constants
from tsim.errors import InputError
from tsim.ground.road import Road
from tsim.ground.surfaces import SURFACES
from tsim.ground.terrain import Terrain
from tsim.schema.files import replacing
from tsim.schema.folders import cache_folder, prune
from tsim.stage.design import Design
from tsim.stage.scenery import Objects

_PARTS = {"terrain": Terrain, "road": Road, "scenery": Objects, "props": Objects}


@dataclass(frozen=True, eq=False)
class Built:
    design: Design
    """With an exact road."""
    notes: tuple[str, ...]
    terrain: Terrain
    road: Road
    scenery: Objects
    props: Objects


def cached(content: bytes, options: object, build: Callable[[], Built]) -> Built:
    """What `build` gives, which must depend only on `content` and `options`."""
    digest = hashlib.sha256(_code() + ascii(options).encode())
    digest.update(content)
    path = cache_folder("stages") / f"{digest.hexdigest()[:32]}.npz"
    # A damaged archive fails in many ways, and each has the same cure.
    with suppress(Exception):
        return _read(path)
    began = time.process_time()
    built = build()
    if time.process_time() - began >= constants.SLOW_BUILD:
        with suppress(OSError, InputError):
            _write(path, built)
            prune(path, constants.STAGE_CACHE_BYTES)
    return built


@cache
def _code() -> bytes:
    """Stands for the code that builds stages, so that no release reads another's."""
    digest = hashlib.sha256(" ".join(SURFACES).encode())
    here = Path(__file__).parent
    for source in sorted([*here.rglob("*.py"), *here.parent.glob("ground/*.py"), Path(constants.__file__)]):
        digest.update(source.read_bytes())
    return digest.digest()


def _write(path: Path, built: Built) -> None:
    values = {
        f"{part}.{name}": value for part in _PARTS for name, value in vars(getattr(built, part)).items()
    }
    arrays: dict[str, Any] = {key: value for key, value in values.items() if isinstance(value, np.ndarray)}
    rest = {key: value for key, value in values.items() if key not in arrays}
    rest |= {"format": 1, "design": built.design.model_dump(exclude_none=True), "notes": built.notes}
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as scratch:
        np.savez(scratch, rest=np.frombuffer(json.dumps(rest).encode(), np.uint8), **arrays)


def _read(path: Path) -> Built:
    with open(path, "rb") as file, np.load(file, allow_pickle=False) as archive:
        values = dict(archive)
    values |= json.loads(values["rest"].tobytes())
    values["terrain.origin"] = tuple(values["terrain.origin"])
    with suppress(OSError):
        os.utime(path)
    parts = {
        part: kind(
            **{key.partition(".")[2]: value for key, value in values.items() if key.startswith(f"{part}.")}
        )
        for part, kind in _PARTS.items()
    }
    return Built(Design.model_validate(values["design"]), tuple(values["notes"]), **parts)
