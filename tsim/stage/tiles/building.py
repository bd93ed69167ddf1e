"""From a tile map to level terrain, a road and walls. The map's bottom left corner is the origin."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from tsim.constants import EARTHWORKS_REACH, MAX_ROAD_WIDTH, MIN_ROAD_LENGTH, ROAD_SPACING, TILE
from tsim.errors import InputError
from tsim.ground.road import Road
from tsim.ground.surfaces import surface_index
from tsim.ground.terrain import Terrain
from tsim.stage.curves import Floats, blur, direction, distances, resample
from tsim.stage.earthworks import amplitudes, verge_roughness
from tsim.stage.scenery import KINDS, Objects
from tsim.stage.tiles.route import Grid, find_route
from tsim.stage.tiles.tile_map import SURFACES, TREE, WALL, Tiles

_WALL_THICKNESS, _WALL_HEIGHT, _LONGEST_WALL = 0.7, 1.1, 12.0  # m. Longer ones are drawn in pieces.
_TIGHTEST = 2.0  # m: a bend of less radius is no bend, but the route doubling back.
_LAND = 8  # Squares of coarse land around the map.


def build(tiles: Tiles, roughness: str) -> tuple[Terrain, Road, Objects]:
    grid = Grid.of(tiles.map)
    route = find_route(grid) * tiles.size
    edge, surface = _ground(grid, tiles.size)
    terrain, road = _terrain(edge, surface), _road(grid, tiles.size, route, edge, surface)
    on_road, beside = amplitudes(np.array(roughness), terrain.road_surface, "grass")
    waves = verge_roughness(on_road, beside, terrain.edge)
    return replace(terrain, roughness=waves.astype(np.float32)), road, _scenery(grid, tiles.size)


def _ground(grid: Grid, size: float) -> tuple[Floats, NDArray[np.uint8]]:
    """Metres outside the track, and the nearest track's surface, each metre from one TILE off the map."""
    kinds = np.full(grid.tiles.shape, surface_index("tarmac"), np.uint8)
    for tile, name in SURFACES.items():
        kinds[grid.tiles == tile] = surface_index(name)
    # A start or a checkpoint is on whatever is next to it.
    if (plain := np.isin(grid.tiles, list(SURFACES))).any():
        kinds = kinds[
            tuple(ndimage.distance_transform_edt(~plain, return_distances=False, return_indices=True))
        ]

    squares = np.ceil(np.array(grid.tiles.shape) * size / TILE).astype(int) + 2
    x, y = (
        np.clip((np.arange(count * TILE + 1) - TILE + 0.5) // size, -1, tiles).astype(int) + 1
        for count, tiles in zip(squares, grid.tiles.shape, strict=True)
    )
    track = np.pad(grid.track, 1)[np.ix_(x, y)]
    outside, inside = (np.maximum(ndimage.distance_transform_edt(side) - 0.5, 0) for side in (~track, track))
    # That is for the middles of cells. Blurring it rounds the steps of a slanting edge.
    edge = ndimage.gaussian_filter(np.clip(outside - inside, -size, EARTHWORKS_REACH), min(size / 4, 2.0))
    return ndimage.uniform_filter(edge, 2), np.pad(kinds, 1, mode="edge")[np.ix_(x, y)]


def _terrain(edge: Floats, surface: NDArray[np.uint8]) -> Terrain:
    def cut(values: NDArray) -> NDArray:
        windows = np.lib.stride_tricks.sliding_window_view(values, (TILE + 1, TILE + 1))
        return windows[::TILE, ::TILE].reshape(-1, TILE + 1, TILE + 1).copy()

    nx, ny = (side // TILE for side in edge.shape)
    tile_at = np.pad(np.arange(nx * ny, dtype=np.int32).reshape(nx, ny), _LAND, constant_values=-1)
    coarse, edges = np.zeros(np.add(tile_at.shape, 1), np.float32), cut(edge.astype(np.float32))
    corner = -float((_LAND + 1) * TILE)
    arrays = coarse, tile_at, 0 * edges, edges, cut(surface)
    return Terrain.smooth((corner, corner), *arrays, land_surface=surface_index("grass"))


def _widths(plan: Floats, heading: Floats, edge: Floats) -> list[Floats]:
    """To the left and to the right. Where the track opens out, as at a crossing, they stay as they were."""
    reach, widths = np.arange(0.25, MAX_ROAD_WIDTH / 2, 0.25), []
    for side in (1, -1):
        probes = plan[:, None] + direction(heading + side * np.pi / 2)[:, None] * reach[:, None] + TILE
        off = ndimage.map_coordinates(edge, np.moveaxis(probes, -1, 0), order=1, mode="nearest") > 0
        off[:, -1] = True
        widths.append(blur(ndimage.minimum_filter1d(reach[off.argmax(axis=1)], 9, mode="wrap"), 3, True))
    usual = ndimage.grey_opening(np.minimum(*widths), 31, mode="wrap")
    return [np.minimum(width, 1.25 * usual + 0.5) for width in widths]


def _bends(plan: Floats) -> tuple[Floats, Floats]:
    """The heading at each point of a loop, and the turn there."""
    chords = np.roll(plan, -1, axis=0) - plan
    angles = np.arctan2(chords[:, 1], chords[:, 0])
    turn = (angles - np.roll(angles, 1) + np.pi) % (2 * np.pi) - np.pi
    return np.unwrap(angles - turn / 2), turn


def _road(grid: Grid, size: float, route: Floats, edge: Floats, surface: NDArray[np.uint8]) -> Road:
    if distances(route, True)[-1] < 2 * MIN_ROAD_LENGTH:
        raise InputError(f"the lap is shorter than {2 * MIN_ROAD_LENGTH:g} m")
    plan = resample(
        blur(resample(route, ROAD_SPACING, True), min(0.6 * size + 1, 9), True), ROAD_SPACING, True
    )
    heading, turn = _bends(plan)
    if np.abs(turn).max() > ROAD_SPACING / _TIGHTEST:
        raise InputError(
            f"the route doubles back near {grid.name(plan[np.abs(turn).argmax()] / size)}. Number the "
            "checkpoints in the order in which they are passed, and leave room to turn"
        )
    left, right = _widths(plan, heading, edge)  # The search knows the middle only to a third of a tile.
    plan += direction(heading + np.pi / 2) * np.clip((left - right) / 2, -size / 5, size / 5)[:, None]
    plan = resample(blur(plan, 2, True), ROAD_SPACING, True)
    (heading, turn), length = _bends(plan), float(distances(plan, True)[-1])
    spacing, level = length / len(plan), np.zeros(len(plan))
    under = surface[tuple((plan + TILE).astype(int).T)]
    left, right = _widths(plan, heading, edge)
    curvature = blur(turn, 1.5, True) / spacing
    position = np.column_stack([plan, level])
    return Road(position, heading, curvature, left, right, level, under, spacing, 0.0, length, True)


def _scenery(grid: Grid, size: float) -> Objects:
    """A barrier lines each side of a wall that faces something else."""
    rows = []
    for axis in (0, 1):
        walls = np.pad(grid.tiles == WALL, 1).swapaxes(0, axis)
        for side in (-1, 1):
            faces = (walls & ~np.roll(walls, -side, axis=0)).astype(int)
            changes = np.argwhere(np.diff(faces, axis=1))
            for (line, first), (_, last) in zip(changes[::2], changes[1::2], strict=True):
                across = (line - 0.5) * size + side * (size - _WALL_THICKNESS) / 2
                pieces = int(np.ceil((last - first) * size / _LONGEST_WALL))
                length = (last - first) * size / pieces
                for along in first * size + (np.arange(pieces) + 0.5) * length:
                    x, y = (along, across) if axis else (across, along)
                    heading = 0 if axis else np.pi / 2
                    rows.append(
                        (KINDS.index("barrier"), x, y, 0, heading, length, _WALL_THICKNESS, _WALL_HEIGHT)
                    )
    for number, (x, y) in enumerate((np.argwhere(grid.tiles == TREE) + 0.5) * size):
        crown = 4 + 2 * (number * 0.618 % 1)
        rows.append((KINDS.index("tree"), x, y, 0, number, crown, crown, 1.7 * crown))
    table = np.reshape(rows, (-1, 8)).astype(float)
    return Objects(table[:, 0].astype(np.uint8), table[:, 1:4], table[:, 4], table[:, 5:])
