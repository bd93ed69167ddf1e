"""The tables of keys in docs/formats.md, from the schema. `python tests/key_tables.py` writes them anew."""

import json
import re
from pathlib import Path
from typing import Literal, get_args, get_origin

from tsim.game.event import EventFile
from tsim.game.records import BestTime
from tsim.game.settings import Settings
from tsim.io.values import Section, specs
from tsim.scene import scene_file
from tsim.scene.figure_file import FIGURES
from tsim.scene.joint_file import JointTable
from tsim.stage.design import Design
from tsim.stage.plane import PlaneFile
from tsim.stage.tiles.tile_map import TileFile
from tsim.vehicle.classic_schema import Classic
from tsim.vehicle.schema import Car

PAGE = Path(__file__).parents[1] / "docs" / "formats.md"
_SCENE = {"": scene_file.Top, "materials.NAME.": scene_file.MaterialTable, "ground.": scene_file.GroundTable}
TABLES = {
    "setup": {"": Car},
    "classic": {"classic.": Classic},
    "stage": {"": Design},
    "tiles": {"": TileFile},
    "plane": {"": PlaneFile},
    "scene": _SCENE | {"cars[].": scene_file.CarTable},
    "bodies": {"bodies[].": scene_file.BodyTable},
    "joints": {"joints[].": JointTable},
    "figures": {f"{name}[].": table for name, table in FIGURES.items()},
    "settings": {"": Settings},
    "best time": {"": BestTime},
    "rally": {"": EventFile},
}
_LIKE_ANOTHER = r"\.(rear|centre)\.|^player[2-4]|\.(keys|rig)\.|^pad\.|end_on\."


def _inside(kind):
    yield kind
    for part in get_args(kind):
        yield from _inside(part)


def keys(model, prefix):
    """Also those of tables that are optional or repeated."""
    for spec in specs(model, prefix):
        yield spec
        for kind in _inside(spec.kind):
            if isinstance(kind, type) and issubclass(kind, Section):
                yield from keys(kind, spec.key + "[]" * (get_origin(spec.kind) is tuple) + ".")


def row(spec):
    if spec.low is not None:
        span = f"{spec.low:g} to {spec.high:g} {spec.unit}".rstrip() if spec.high < 2**32 else "whole"
    else:
        span = ", ".join(
            word for kind in _inside(spec.kind) if get_origin(kind) is Literal for word in get_args(kind)
        )
    if type(spec.default).__name__ == "PydanticUndefinedType":
        default = "required"
    elif isinstance(spec.default, float):
        default = f"{spec.default:g}"
    else:
        default = "" if spec.default in (None, "", (), [], {}) else json.dumps(spec.default).replace('"', "")
    return f"| `{spec.key}` | {default} | {span} | {spec.help.removesuffix('.')} |"


def table(name):
    listed = [spec for prefix, model in TABLES[name].items() for spec in keys(model, prefix)]
    rows = [row(spec) for spec in listed if not re.search(_LIKE_ANOTHER, spec.key)]
    return "\n".join(
        [f"<!-- keys: {name} -->", "", "| key | default | range | meaning |", "|---|---|---|---|", *rows, ""]
    )


def filled(text):
    return re.sub(r"<!-- keys: (.+) -->\n(?:\n(?:\|.*\n)+)?", lambda found: table(found[1]), text)


if __name__ == "__main__":
    PAGE.write_text(filled(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
