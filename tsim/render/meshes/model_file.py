"""Reading a user's car body from an OBJ or glTF file, with trimesh."""

import io
import json
import logging
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsim.constants import MAX_MODEL_BYTES, MAX_MODEL_TRIANGLES
from tsim.errors import InputError
from tsim.io.extras import need
from tsim.io.files import decode, read_bytes
from tsim.render.meshes.mesh import Mesh, join, solid

KINDS = ("obj", "gltf", "glb")
_WHEEL = re.compile(r"(?<![a-z])(wheel|tyre|tire)s?(?![a-z])")


def load_model(path: str | os.PathLike[str]) -> Mesh:
    """The body with x forward and z up, in the file's own units.

    Parts that are named as wheels are left out, since the car has wheels of its own that move. Textures
    become one colour for each triangle, and a part with no colour takes the car's paint.
    """
    kind = Path(path).suffix.lower().lstrip(".")
    if kind not in KINDS:
        raise InputError(f"{path}: a car's body must be an .obj, .gltf or .glb file")
    data = read_bytes(path, MAX_MODEL_BYTES)
    if kind != "obj" and (packed := re.search(rb'"extensionsRequired"[^\]]*?(draco|meshopt)', data)):
        raise InputError(
            f"{path}: is compressed with {packed[1].decode().title()}. Export it without compression"
        )
    trimesh = need("trimesh", "models")
    logging.getLogger("trimesh").setLevel(logging.CRITICAL)
    try:
        text = io.BytesIO(data if kind == "glb" else decode(data).expandtabs(1).encode())
        if kind == "gltf":
            json.loads(text.getvalue())  # trimesh would hide the line of a fault.
        beside = trimesh.resolvers.FilePathResolver(os.fspath(path))
        scene = trimesh.load_scene(
            text, kind, beside, process=False, split_objects=True, group_material=False
        )
        parts = [_part(scene, node) for node in scene.graph.nodes_geometry]
    except Exception as error:  # trimesh has no error of its own: a damaged file raises anything.
        raise InputError(f"{path}: is not a valid {kind.upper()} file ({error})") from None
    solids = [(name, mesh) for name, mesh in parts if len(mesh)]
    kept = [mesh for name, mesh in solids if not _WHEEL.search(name)] or [mesh for _, mesh in solids]
    if not kept:
        raise InputError(f"{path}: has no triangles")
    body = join(*kept)
    if len(body) > MAX_MODEL_TRIANGLES:
        raise InputError(
            f"{path}: has {len(body):,} triangles, and the limit is {MAX_MODEL_TRIANGLES:,}. Decimate it"
        )
    extent = np.ptp(body.corners, axis=(0, 1))
    if not np.isfinite(extent).all() or extent.min() <= 1e-4 * extent.max():
        raise InputError(f"{path}: a car's body must have a finite length, width and height")
    return Mesh(body.corners @ _stance(extent).T, body.colours, body.paint, body.glow)


def _stance(extent: NDArray) -> NDArray[np.float32]:
    """The rotation that stands a model up. Its longest axis is forward, and y is up unless it is that."""
    axes = np.eye(3, dtype=np.float32)
    longest = int(extent.argmax())
    forward, up = (-axes[1], axes[2]) if longest == 1 else (axes[longest], axes[1])
    return np.array([forward, np.cross(up, forward), up])


def _part(scene: Any, node: str) -> tuple[str, Mesh]:
    transform, name = scene.graph[node]
    geometry = scene.geometry[name]
    if not len(getattr(geometry, "faces", ())):
        return "", solid(np.zeros((0, 3, 3)))
    corners = geometry.vertices[geometry.faces] @ transform[:3, :3].T + transform[:3, 3]
    if np.linalg.det(transform[:3, :3]) < 0:
        corners = corners[:, ::-1]
    colours = _face_colours(geometry)
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", f"{node} {name}").lower()
    return words, solid(corners, paint=1) if colours is None else solid(corners, colours[:, None, :3] / 255)


def _face_colours(geometry: Any) -> NDArray | None:
    """Bytes, one colour for each face or one for all."""
    visual = geometry.visual
    if visual.kind in ("face", "vertex"):
        return visual.face_colors
    material = getattr(visual, "material", None)
    if material is None:
        return None
    image = getattr(material, "image", None) or getattr(material, "baseColorTexture", None)
    if image is not None and visual.uv is not None and min(image.size) > 2:
        pixels = np.asarray(image.convert("RGB"))
        u, v = (np.nan_to_num(visual.uv[geometry.faces].mean(axis=1)) % 1).T
        return pixels[((1 - v) * (len(pixels) - 1)).astype(int), (u * (pixels.shape[1] - 1)).astype(int)]
    if getattr(material, "baseColorFactor", None) is not None:
        return 255 * (material.baseColorFactor[None] / 255) ** (1 / 2.2)  # glTF's factors are linear light.
    return material.diffuse[None] if getattr(material, "kwargs", {}).get("kd") else None
