import os
from pathlib import Path

import numpy as np
import pytest
import trimesh

import tsim
from tsim.render.meshes.car import CarShape, body_model
from tsim.render.meshes.mesh import normals
from tsim.render.meshes.model_file import load_model

# A wedge with y up and its thin nose toward +z, as Blender exports one; and a wheel far below it.
WEDGE = """mtllib wedge.mtl
o body
v -1 0 -2
v 1 0 -2
v 1 1.5 -2
v -1 1.5 -2
v -1 0 2
v 1 0 2
usemtl green
f 4 3 2 1
f 1 2 6 5
f 3 4 5 6
f 2 3 6
f 1 5 4
o Wheel_FL
v 0 -9 0
v 1 -9 0
v 0 -9 1
f 7 8 9
"""


@pytest.fixture
def wedge(tmp_path):
    (tmp_path / "wedge.mtl").write_text("newmtl green\nKd 0 1 0\n")
    (tmp_path / "wedge.obj").write_text(WEDGE)
    return tmp_path / "wedge.obj"


def volume(mesh):
    return (normals(mesh.corners) * mesh.corners[:, 0]).sum() / 6


def test_a_body_stands_upright_nose_first_without_its_wheels(wedge):
    mesh = load_model(wedge)
    points = mesh.corners.reshape(-1, 3)
    assert np.ptp(points, axis=0) == pytest.approx((4, 2, 1.5))
    assert points[points[:, 2] > 1, 0] == pytest.approx(-2)
    assert volume(mesh) == pytest.approx(6), "its faces still look outward"
    assert (mesh.colours == (0, 1, 0, 1)).all() and not mesh.paint.any()


def test_a_body_is_fitted_to_the_car(wedge):
    shape = CarShape(length=5, width=1.6)
    points = body_model(shape, load_model(wedge)).near.corners.reshape(-1, 3) - shape.middle
    assert points.min(axis=0) == pytest.approx((-2.5, -0.8, shape.ground_clearance), abs=1e-5)
    assert points.max(axis=0) == pytest.approx((2.5, 0.8, shape.height), abs=1e-5)


def test_without_its_materials_a_body_takes_the_cars_paint(wedge):
    wedge.with_suffix(".mtl").unlink()
    assert load_model(wedge).paint.all()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_an_obj_saved_on_windows_reads_the_same(wedge, encoding):
    expected = load_model(wedge).corners
    wedge.write_bytes(f"# Coupé\n{WEDGE}".replace("\n", "\r\n").encode(encoding))
    assert (load_model(wedge).corners == expected).all()


def test_gltf_parts_keep_their_places(tmp_path):
    scene = trimesh.Scene(trimesh.creation.box((2, 1, 4)))
    scene.add_geometry(
        trimesh.creation.box((1, 1, 1)), transform=trimesh.transformations.translation_matrix((0, 1, 0))
    )
    scene.export(tmp_path / "car.GLB", file_type="glb")
    assert np.ptp(load_model(tmp_path / "car.GLB").corners, axis=(0, 1)) == pytest.approx((4, 2, 2))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("car.stl", "solid", "must be an .obj"),
        ("car.obj", "", "no triangles"),
        ("car.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n", "length, width and height"),
        ("car.obj", "v 0 0 0\nf 1 2 3\n", "not a valid OBJ"),
        ("car.glb", "glTF, cut off", "not a valid GLB"),
        ("car.gltf", "{", "not a valid GLTF"),
        ("car.obj", None, "cannot be read"),
    ],
)
def test_a_bad_model_is_refused_with_its_cause(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_text(content)
    with pytest.raises(tsim.InputError, match=f"{name}: .*{cause}"):
        load_model(tmp_path / name)


@pytest.mark.skipif(
    "TSIM_TEST_DATA" not in os.environ, reason="TSIM_TEST_DATA names no folder of public files"
)
def test_a_public_hatchback_has_the_colours_of_its_texture():
    mesh = load_model(Path(os.environ["TSIM_TEST_DATA"]) / "models" / "car_hatchback.obj")
    assert np.ptp(mesh.corners[..., 0]) == pytest.approx(0.81, abs=0.01)
    assert len(np.unique(mesh.colours[:, 0].round(1), axis=0)) > 4


def test_a_compressed_model_is_refused_by_the_name_of_its_compression(tmp_path):
    (tmp_path / "car.gltf").write_text('{"extensionsRequired": ["KHR_draco_mesh_compression"]}')
    with pytest.raises(tsim.InputError, match="Draco"):
        load_model(tmp_path / "car.gltf")
