"""The Python API explains itself."""

import inspect
import io
import pydoc
import re

import pytest
import surface
from PIL import Image

import tsim


@pytest.fixture(scope="module")
def objects():
    return surface.objects()


def calls(objects):
    yield from ((kind.__name__, kind) for kind in (tsim.Material, tsim.Scene, tsim.Viewer))
    for path, thing in objects.items():
        for name, declared in inspect.getmembers(type(thing), callable):
            if not name.startswith("_") and not isinstance(thing, tuple):
                yield f"{path}.{name}", declared


def test_every_argument_is_explained(objects):
    silent = [
        f"{path}({name})"
        for path, call in calls(objects)
        for name, each in inspect.signature(call).parameters.items()
        if name != "self" and each.kind != each.VAR_KEYWORD
        if not re.search(rf"\b{name}\b", inspect.getdoc(call) or "")
    ]
    assert silent == []


def test_signatures_are_not_swollen_by_numpys_types(objects):
    assert [path for path, call in calls(objects) if "numpy._typing" in pydoc.render_doc(call)] == []


def test_no_object_has_the_default_repr(objects):
    assert [path for path, thing in objects.items() if " at 0x" in repr(thing)] == []


def test_a_notebook_shows_a_viewer_as_its_picture(vulkan):
    viewer = tsim.Viewer(tsim.Scene(tsim.Stage.plane()).build(), size=(160, 90), show=False)
    assert Image.open(io.BytesIO(viewer._repr_png_())).size == (160, 90)
