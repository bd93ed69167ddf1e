"""Small road files, and what must hold of any stage."""

import numpy as np
from numpy.testing import assert_array_less
from scipy.spatial import KDTree

from tsim import CarSetup, Scene
from tsim.constants import TILE

METRES_PER_DEGREE = np.array([78_846.8, 111_131.7])
"""Of longitude and of latitude, at 45° north on WGS 84."""


def oval(n=120, a=200.0, b=100.0):
    angle = np.linspace(0, 2 * np.pi, n, endpoint=False)
    return np.column_stack([a * np.cos(angle), b * np.sin(angle)])


def polyline(corners, step=5.0):
    """Points about `step` apart on straight lines between the corners."""
    corners = np.asarray(corners, float)
    along = np.append(0, np.cumsum(np.hypot(*np.diff(corners[:, :2], axis=0).T)))
    at = np.linspace(0, along[-1], round(along[-1] / step) + 1)
    return np.column_stack([np.interp(at, along, column) for column in corners.T])


def csv(points, header="x,y"):
    return "\n".join([header, *(",".join(f"{value:.7f}" for value in row) for row in points)]) + "\n"


def degrees(points):
    """Longitude, latitude and any height, for metres east and north of 10° E, 45° N."""
    points = np.array(points, float)
    points[:, :2] = points[:, :2] / METRES_PER_DEGREE + (10, 45)
    return points


def fixes(points, tag="trkpt"):
    return "\n".join(
        f'<{tag} lat="{lat:.8f}" lon="{lon:.8f}">{"".join(f"<ele>{z:.2f}</ele>" for z in ele)}</{tag}>'
        for lon, lat, *ele in degrees(points)
    )


def gpx(points):
    return (
        f'<?xml version="1.0"?>\n<gpx version="1.1"><trk><trkseg>\n{fixes(points)}\n</trkseg></trk></gpx>\n'
    )


def across(stage, share, step=0.5):
    """Places all along the road, at a share of the way to its left (positive) or right edge."""
    road = stage.road(np.arange(0, stage.length, step))
    reach = share * (road.width_left if share > 0 else road.width_right)
    left = np.column_stack([-np.sin(road.heading), np.cos(road.heading)])
    return road.position[:, :2] + reach[:, None] * left


def check_drivable(stage, grade=0.2, bump=0.03):
    """No corner too tight, no step in the road or the land, and nothing fixed on or near the road."""
    line = stage.centreline
    steps = np.diff(line[:, :2], axis=0) @ [1, 1j]
    assert_array_less(np.abs(np.angle(steps[1:] / steps[:-1]) / np.abs(steps[1:])), 1 / 8.5, "curvature")
    assert_array_less(np.abs(np.diff(line[:, 2]) / np.abs(steps)), grade, "grade")
    for share in (-0.6, 0, 0.6):
        heights = stage._terrain.height(*across(stage, share, 1.0).T, smooth=True)
        assert_array_less(np.abs(np.diff(heights, 2)), bump * (1 + 2 * abs(share)), "bump")

    terrain = stage._terrain
    corners = np.argwhere(terrain.tile_at >= 0) * TILE + terrain.origin
    for normal in np.eye(2):
        for side in (0, TILE):
            rim = (corners[:, None] + side * normal + np.outer([3.3, 16, 29], normal[::-1])).reshape(-1, 2)
            inside, outside = (terrain.height(*(rim + way * 1e-4 * normal).T, smooth=True) for way in (1, -1))
            assert_array_less(np.abs(inside - outside), 0.005, "step")

    tarmac = KDTree(np.concatenate([across(stage, share) for share in (-1, -0.5, 0, 0.5, 1)]))
    scenery = stage._scenery
    assert_array_less(2.4, tarmac.query(scenery.position[:, :2])[0] - scenery.size[:, 1] / 2, "clearance")
    np.testing.assert_allclose(scenery.position[:, 2], stage.height(*scenery.position[:, :2].T))


def check_finished(stage):
    """The computer finishes, with at most one recovery in 10 km, and its progress is always true."""
    scene = Scene(stage)
    scene.add_car(CarSetup.load("rally_awd"), driver="auto")
    sim = scene.build()
    while np.isnan(sim.cars.finish_time).all():
        before = sim.cars.progress.item()
        sim.step(120)
        progress = sim.cars.progress.item()
        assert sim.time < 30 + stage.length / 8
        assert progress - before < 2 * 75, "it skipped to another stretch"
        assert np.linalg.norm(stage.road(progress).position - sim.cars.position) < 20
    assert sim.cars.recoveries.item() <= stage.length / 10_000
