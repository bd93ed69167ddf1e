"""pyproject.toml lists by hand what a wheel holds and needs. The checkout would work with some forgotten."""

import ast
import os
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

from tsim.io.extras import EXTRAS, need

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
FOLDERS = PROJECT["tool"]["setuptools"]["package-dir"]
SOURCES = {
    path: ".".join((package, *path.parent.relative_to(ROOT / folder).parts))
    for package, folder in FOLDERS.items()
    for path in (ROOT / folder).rglob("*.py")
}


def plain(requirements):
    return {re.match(r"[\w.-]+", each)[0].lower().replace("_", "-") for each in requirements}


def test_every_package_is_listed():
    assert set(PROJECT["tool"]["setuptools"]["packages"]) == set(SOURCES.values())


def test_every_library_that_is_imported_is_declared():
    imported = set()
    for path in SOURCES:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.partition(".")[0])
    extras = PROJECT["project"]["optional-dependencies"]
    declared = plain(PROJECT["project"]["dependencies"]).union(*(plain(extras[name]) for name in EXTRAS))
    owners = packages_distributions()
    # PyTorch is the user's own: it has a build for each kind of GPU.
    foreign = imported - sys.stdlib_module_names - {"tsim", "torch"}
    assert [name for name in foreign if not plain(owners.get(name, [name])) & declared] == []


def test_every_extra_is_known_by_its_module():
    assert set(EXTRAS) == set(PROJECT["project"]["optional-dependencies"]) - {"dev"}


def test_a_missing_extra_is_named_for_pip_and_for_uv(monkeypatch):
    monkeypatch.setitem(sys.modules, "trimesh", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[models\]".*uv tool install "\.\[models\]"'):
        need("trimesh", "models")


def test_taichi_is_quiet_where_the_installer_compiled_nothing(tmp_path):
    """NumPy is loaded first, from its own compiled files, to keep this quick."""
    script = f"import numpy, sys; sys.pycache_prefix = {str(tmp_path)!r}; import tsim.compute.taichi"
    done = subprocess.run([sys.executable, "-B", "-c", script], capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_a_taichi_that_will_not_load_gets_a_cure(tmp_path):
    (tmp_path / "taichi.py").write_text("raise ImportError('libX11.so.6: cannot open shared object file')")
    words = sys.executable, "-m", "tsim.apps", "rally", "--headless"
    done = subprocess.run(words, capture_output=True, text=True, env=os.environ | {"PYTHONPATH": tmp_path})
    assert done.returncode == 1 and done.stderr.startswith("tsim: Taichi would not load: libX11.so.6")
    assert "install" in done.stderr.lower() and done.stderr.count("\n") == 1
