from dataclasses import replace

import numpy as np

from tsim.compute.lanes.arithmetic import Lanes, leaves
from tsim.compute.lanes.flow import parallel
from tsim.compute.lanes.vectors import Vec3
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import kernel
from tsim.constants import TILE
from tsim.ground.query import Ground
from tsim.ground.terrain import Terrain


@kernel
def sample(ground, places, answers):
    for i in parallel(0, places.shape[0], 64):
        ax, ay, az, x, y = (Lanes(places[i, k]) for k in range(5))
        for k, value in enumerate(leaves(ground.under(Vec3(ax, ay, az), x, y))):
            answers[i, k] = value


def test_kernels_and_the_host_see_one_ground():
    random = np.random.default_rng(0)
    tiles = random.uniform(-1, 1, (2, TILE + 1, TILE + 1)).astype(np.float32)
    edge = np.broadcast_to(np.arange(TILE + 1, dtype=np.float32) - 10.5, tiles.shape)
    coarse = random.uniform(-5, 5, (4, 3)).astype(np.float32)
    tile_at = np.array([[-1, 0], [1, -1], [-1, -1]], np.int32)
    arrays = coarse, tile_at, tiles, edge, np.full(tiles.shape, 2, np.uint8)
    terrain = replace(Terrain.smooth((9600.0, -64.0), *arrays, land_surface=4), slope=0.001)
    anchors = 4.0 * random.integers([2390, -26, -2], [2434, 10, 2], (4000, 3))
    offsets = random.integers(-96, 96, (4000, 2)) / 32 + 1 / 64
    answers = Buffer((4000, 4))
    sample(Ground.of(terrain), Buffer.of(np.c_[anchors, offsets]), answers)

    height, slope_x, slope_y, surface = answers.read().T
    x, y = (anchors[:, :2] + offsets).T
    np.testing.assert_allclose(height + anchors[:, 2], terrain.height(x, y), atol=1e-5)
    np.testing.assert_allclose(
        slope_x, (terrain.height(x + 1e-3, y) - terrain.height(x, y)) / 1e-3, atol=1e-5
    )
    np.testing.assert_allclose(
        slope_y, (terrain.height(x, y + 1e-3) - terrain.height(x, y)) / 1e-3, atol=1e-5
    )
    i, j = (x - 9600) // TILE, (y + 64) // TILE
    on_road = (((i == 0) & (j == 1)) | ((i == 1) & (j == 0))) & (y % TILE < 10.5)
    np.testing.assert_array_equal(surface, np.where(on_road, 2, 4))
