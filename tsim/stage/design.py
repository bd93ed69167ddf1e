"""The stage file: all that is needed to build a stage, and nothing that can be worked out."""

import json
from typing import Annotated, Any, Literal, NamedTuple

from numpy.typing import NDArray
from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, model_validator

from tsim.constants import (
    LEAST_RADIUS,
    MAX_GENERATED_LENGTH,
    MAX_ROAD_LENGTH,
    MAX_ROAD_WIDTH,
    MIN_GENERATED_LENGTH,
    MIN_ROAD_WIDTH,
)
from tsim.ground.surfaces import surface_index
from tsim.io.values import Section, number, option, validate

FORMAT = 1


def _known_surface(name: str) -> str:
    surface_index(name)
    return name


_ANY_CASE = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)
SurfaceName = Annotated[str, _ANY_CASE, AfterValidator(_known_surface)]
_GRADE = BeforeValidator(lambda word: word.upper() if isinstance(word, str) and len(word) == 1 else word)
Roughness = Annotated[Literal["smooth", "natural", "A", "B", "C", "D", "E"], _GRADE, _ANY_CASE]
"""A class of ISO 8608; or "natural", for each surface's own with washboard, potholes and kerbs."""
BiomeName = Annotated[Literal["forest", "snow", "tarmac"], _ANY_CASE]


class Sizing(NamedTuple):
    """How a road's points are to be cleaned."""

    scale: float = 1.0
    min_radius: float | None = None
    """None is MIN_RADIUS, or less for a road that only a model car fits."""


class Generate(Section):
    length: float = number(3000.0, "m", MIN_GENERATED_LENGTH, MAX_GENERATED_LENGTH, "From start to finish")
    closed: StrictBool = option(False, "A circuit, not a stage from one place to another")


class Stretch(Section):
    start: float = number(..., "m", -MAX_ROAD_LENGTH, 2 * MAX_ROAD_LENGTH, "From the start line")
    end: float = number(..., "m", -MAX_ROAD_LENGTH, 2 * MAX_ROAD_LENGTH, "From the start line")
    surface: SurfaceName | None = option(None, "Replaces the road's surface here")
    width: float | None = number(None, "m", MIN_ROAD_WIDTH, MAX_ROAD_WIDTH, "Replaces the road's width here")
    roughness: Roughness | None = option(None, "Replaces the road's roughness here")

    @property
    def only_roughens(self) -> bool:
        return bool(self.roughness and not self.surface and not self.width)

    @model_validator(mode="after")
    def _runs_forward(self) -> "Stretch":
        if self.end <= self.start:
            raise ValueError(f"its end, {self.end:g} m, must lie after its start, {self.start:g} m")
        return self


class Line(Section):
    closed: StrictBool | None = option(None, "Whether it is a loop. Left out, the points decide")
    exact: StrictBool = option(False, "Take the points as they are, without smoothing")
    run_up: float = number(0.0, "m", 0, 1000, "How much of an open road lies before the start")
    run_off: float = number(0.0, "m", 0, 1000, "How much of an open road lies after the finish")
    points: list[list[Annotated[float, Field(strict=True)]]] = option(
        ..., "Rows of x, y, and optionally z, width_left, width_right and bank"
    )

    @classmethod
    def finished(cls, points: NDArray, closed: bool, run_up: float, run_off: float) -> "Line":
        """Rounded as a file holds it, so that a stage and its saved copy are the same to the last bit."""
        rows = (points.round(4) + 0.0).tolist()
        return cls(closed=closed, exact=True, run_up=run_up, run_off=run_off, points=rows)


class Pad(Section):
    x: float = number(..., "m", -1e6, 1e6, "Its middle")
    y: float = number(..., "m", -1e6, 1e6, "Its middle")
    radius: float = number(..., "m", 5, 200, "It is a level disc, at the height of the nearest road")
    surface: SurfaceName | None = option(None, "Left out, the road's")


class Placed(Section):
    kind: Literal["tree", "rock", "barrier", "post", "cone", "bale"] = option(
        ..., "Cones and bales are loose"
    )
    x: float = number(..., "m", -1e6, 1e6, "Where the first stands")
    y: float = number(..., "m", -1e6, 1e6, "Where the first stands")
    heading_deg: float = number(0.0, "degrees", -360, 360, "The way that it, and the row, points")
    count: int = number(1, "", 1, 1000, "How many stand in the row")
    spacing: float = number(3.0, "m", 0.1, 1000, "From one to the next")


class Design(Section):
    name: str = option("", "Shown in menus and results. Left out, the file's name")
    biome: BiomeName = option("forest", "The land, its scenery and its colours")
    seed: int = number(0, "", -(2**63), 2**64, "Varies the land, the scenery and a generated road")
    surface: SurfaceName | None = option(
        None, "The road's surface, but for any stretches. Left out, the biome's"
    )
    width: float | None = number(None, "m", MIN_ROAD_WIDTH, MAX_ROAD_WIDTH, "Replaces the points' widths")
    roughness: Roughness | None = option(
        None, '"smooth", "natural" or a class from "A" to "E". Left out, natural unless the road is exact'
    )
    min_radius: float | None = number(
        None,
        "m",
        LEAST_RADIUS,
        100,
        "The tightest corner that is left as it is. Left out, that of --min-radius",
    )
    hills: float = number(1.0, "", 0, 3, "A factor on the hills beside the road")
    scenery: float = number(1.0, "", 0, 3, "A factor on the number of trees and rocks; 0 clears the roadside")
    stretch: tuple[Stretch, ...] = option((), "Parts of the road with their own surface or width")
    pad: tuple[Pad, ...] = option((), "Round areas to drive on, such as a skid pad")
    object: tuple[Placed, ...] = option((), "Things placed by hand, singly or in rows")
    generate: Generate | None = option(None, "Makes up a road from the seed")
    road: Line | None = option(None, "The road, point by point")

    @model_validator(mode="after")
    def _has_one_road(self) -> "Design":
        if (self.generate is None) == (self.road is None):
            raise ValueError("a stage file needs either a [road] table or a [generate] table")
        return self

    def roughened(self, roughness: str | None) -> "Design":
        """With one roughness from end to end, if one is given."""
        if roughness is None:
            return self
        kept = (
            each.model_copy(update={"roughness": None}) for each in self.stretch if not each.only_roughens
        )
        return self.model_copy(update={"roughness": roughness, "stretch": tuple(kept)})

    def scaled(self, scale: float) -> "Design":
        """With every length enlarged, but for those of the road's own points."""
        tables = self.model_dump(exclude={"road"}, exclude_none=True)
        for table in (tables, *tables["stretch"], *tables["pad"], *tables["object"]):
            for key in table.keys() & {"start", "end", "width", "x", "y", "radius", "min_radius", "spacing"}:
                table[key] *= scale
        return validate(Design, tables | {"road": self.road})


def to_text(design: Design) -> str:
    """The design as TOML, each value with its help beside it."""
    lines = ["# A tsim stage. Lengths are in metres.", f"format = {FORMAT}", *_entries(design)]
    if not design.stretch:
        lines += ["", "# For another surface, width or roughness along part of the road:", "# [[stretch]]"]
        lines += ["# start = 100", "# end = 250", '# surface = "gravel"', "# width = 6"]
    for name, value in design:
        if isinstance(value, Section):
            lines += ["", f"[{name}]", *_entries(value)]
        elif isinstance(value, tuple):
            for table in value:
                lines += ["", f"[[{name}]]", *_entries(table)]
    return "\n".join(lines) + "\n"


def _entries(table: Section) -> list[str]:
    lines = []
    for name, value in table:
        help = type(table).model_fields[name].description
        if name == "points":
            lines += [f"points = [  # {help}", *(f"  {row}," for row in value), "]"]
        elif name == "width" and value is None:
            lines.append(f"# width = 8.0  # {help}")
        elif name == "surface" and value is None:
            lines.append(f'# surface = "gravel"  # {help}')
        elif isinstance(value, str | int | float | list):
            lines.append(f"{name} = {literal(value)}  # {help}")
    return lines


def literal(value: Any) -> str:
    """JSON's strings and numbers are TOML's too, but for DEL and halves of surrogate pairs."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f").encode(errors="replace").decode()
