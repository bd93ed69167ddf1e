"""The manual's examples run, its links lead somewhere, and its tables of keys are the schema's."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import key_tables
import pytest
from rigs import TIR
from scene_files import load_scene

import tsim

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def examples(page):
    """Those marked `python notest` need a window, a user's file or much time."""
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in examples(page):
        exec(compile(example, page.name, "exec"), names)
    assert "tsim" in names


@pages
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_tables_of_keys_are_the_schemas():
    """`python tests/key_tables.py` brings them up to date."""
    text = key_tables.PAGE.read_text(encoding="utf-8")
    assert re.findall(r"<!-- keys: (.+) -->", text) == list(key_tables.TABLES)
    assert text.splitlines() == key_tables.filled(text).splitlines()


def test_the_example_files_load(tmp_path):
    loaders = {"extends": tsim.CarSetup.load, "bodies": load_scene, "biome": tsim.Stage.load}
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    (tmp_path / "hatchback.obj").touch()
    (tmp_path / "slick.tir").write_text(TIR)
    for example in re.findall(r"^```toml\n(.*?)^```", manual, re.DOTALL | re.MULTILINE):
        (tmp_path / "example.toml").write_text(example, encoding="utf-8")
        (key,) = loaders.keys() & tomllib.loads(example).keys()
        assert loaders[key](tmp_path / "example.toml").name == "example"


def test_examples_pass_mypy(tmp_path):
    for page in PAGES:
        (tmp_path / f"page_{page.stem}.py").write_text("\n".join(examples(page)), encoding="utf-8")
    files = [*tmp_path.glob("*.py"), *(ROOT / "docs" / "examples").glob("*.py")]
    flags = "--config-file=", "--ignore-missing-imports", "--allow-redefinition", "--follow-imports=silent"
    words = sys.executable, "-m", "mypy", *flags, f"--cache-dir={ROOT / '.mypy_cache' / 'manual'}", *files
    done = subprocess.run(words, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
