"""Stages that were slow to build, kept on disk. Any trouble with the cache means only a fresh build."""

import hashlib
import io
import json
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from tsim import constants
from tsim.ground.relief import Relief
from tsim.ground.road import Road
from tsim.ground.surfaces import SURFACES
from tsim.ground.terrain import Terrain
from tsim.io import caches
from tsim.stage.design import Design
from tsim.stage.scenery import Objects

_PARTS = {"relief": Relief, "terrain": Terrain, "road": Road, "scenery": Objects, "props": Objects}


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
    path = caches.folder("stages") / f"{digest.hexdigest()[:32]}.npz"
    if kept := caches.recall(path):
        return _unpack(kept)
    began = time.process_time()
    built = build()
    if time.process_time() - began >= constants.SLOW_BUILD:
        caches.keep(path, _pack(built), constants.STAGE_CACHE_BYTES)
    return built


@cache
def _code() -> bytes:
    """Stands for the code that builds stages, so that no release reads another's."""
    digest = hashlib.sha256(repr(SURFACES).encode())
    here = Path(__file__).parent
    for source in sorted(
        [
            *here.rglob("*.py"),
            *here.parent.glob("ground/*.py"),
            *here.parent.glob("logs/*.py"),
            Path(constants.__file__),
        ]
    ):
        digest.update(source.read_bytes())
    return digest.digest()


def _pack(built: Built) -> bytes:
    parts = vars(built) | {"relief": built.terrain.relief}
    values = {f"{part}.{name}": value for part in _PARTS for name, value in vars(parts[part]).items()}
    del values["terrain.relief"]
    arrays: dict[str, Any] = {key: value for key, value in values.items() if isinstance(value, np.ndarray)}
    rest = {key: value for key, value in values.items() if key not in arrays}
    rest |= {"format": 1, "design": built.design.model_dump(exclude_none=True), "notes": built.notes}
    archive = io.BytesIO()
    np.savez(archive, rest=np.frombuffer(json.dumps(rest).encode(), np.uint8), **arrays)
    return archive.getvalue()


def _unpack(packed: bytes) -> Built:
    with np.load(io.BytesIO(packed), allow_pickle=False) as archive:
        values = dict(archive)
    values |= json.loads(values["rest"].tobytes())
    values["terrain.origin"] = tuple(values["terrain.origin"])
    parts = {
        part: kind(
            **{key.partition(".")[2]: value for key, value in values.items() if key.startswith(f"{part}.")}
        )
        for part, kind in _PARTS.items()
    }
    parts["terrain"] = replace(parts["terrain"], relief=parts.pop("relief"))
    return Built(Design.model_validate(values["design"]), tuple(values["notes"]), **parts)
