"""The file of a tile stage: a circuit seen from above, typed as a grid of characters."""

from collections import Counter
from typing import Annotated, Any

from pydantic import BeforeValidator, model_validator

from tsim.constants import MAX_MAP_SIDE
from tsim.io.values import Section, number, option, validate
from tsim.stage.design import FORMAT, BiomeName, Roughness, literal

SURFACES = {"=": "tarmac", ":": "dirt", "~": "ice"}
GRASS, WALL, TREE = ".", "#", "T"
STARTS = {">": (1, 0), "<": (-1, 0), "^": (0, 1), "v": (0, -1)}
CHECKPOINTS = "123456789"
_KNOWN = {*SURFACES, GRASS, WALL, TREE, *STARTS, *CHECKPOINTS}
LEGEND = "= road, : dirt, ~ ice, . grass, # wall, T tree, > < ^ v the start, 1 to 9 checkpoints"


def place(row: int, column: int) -> str:
    return f"row {row + 1}, column {column + 1}"


def _rows(given: Any) -> tuple[str, ...]:
    """From one string or a list of them. Indentation, and empty lines above and below, mean nothing."""
    if isinstance(given, list | tuple) and all(isinstance(row, str) for row in given):
        given = "\n".join(given)
    if not isinstance(given, str):
        raise ValueError(f"must be rows of tiles between triple quotes, not {given!r:.60}")
    rows = tuple(row.strip() for row in given.strip().splitlines())
    for index, row in enumerate(rows):
        for column in (column for column, tile in enumerate(row) if tile not in _KNOWN):
            raise ValueError(
                f"{place(index, column)} is the unknown tile {row[column]!r}. Tiles are: {LEGEND}"
            )
    for usual, _ in Counter(map(len, rows)).most_common(1):
        for index in (index for index, row in enumerate(rows) if len(row) != usual):
            raise ValueError(
                f"is ragged: row {index + 1} has {len(rows[index])} tiles, where others have {usual}"
            )
    if not any(tile in row for row in rows for tile in STARTS):
        raise ValueError("has no start: put one of > < ^ v on the road, pointing the way to drive")
    return rows


class Tiles(Section):
    size: float = number(6.0, "m", 3, 50, "Along the side of a tile")
    map: Annotated[tuple[str, ...], BeforeValidator(_rows)] = option(..., "Rows of tiles, with +y at the top")

    @model_validator(mode="after")
    def _fits(self) -> "Tiles":
        if (side := self.size * max(len(self.map), len(self.map[0]))) > MAX_MAP_SIDE:
            raise ValueError(
                f"the map is {side:,.0f} m across, which is past the limit of {MAX_MAP_SIDE:,.0f} m"
            )
        return self

    def to_text(self) -> str:
        return "\n".join(
            ["[tiles]", f"size = {self.size!r}", f"# {LEGEND}", 'map = """', *self.map, '"""', ""]
        )


class TileFile(Section):
    name: str = option("", "Shown in menus and results. Left out, the file's name")
    biome: BiomeName = option("tarmac", "The colours of the land and the sky")
    roughness: Roughness = option("smooth", 'Or "natural", or a class from "A" to "E"')
    tiles: Tiles

    def scaled(self, scale: float, source: str) -> "TileFile":
        tiles = {"size": self.tiles.size * scale, "map": self.tiles.map}
        return validate(TileFile, self.model_dump() | {"tiles": tiles}, source)

    def to_text(self) -> str:
        head = f'format = {FORMAT}\nname = {literal(self.name)}\nbiome = "{self.biome}"'
        return f'{head}\nroughness = "{self.roughness}"\n\n{self.tiles.to_text()}'
