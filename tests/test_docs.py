"""The manual's examples run, its links lead somewhere, and its table of keys is the schema's."""

import re
from pathlib import Path

import pytest

from tsim.vehicle.setup import SPECS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def examples(page):
    """Those marked `python notest` need a window, a user's file or much time."""
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def key_rows():
    for key, spec in SPECS.items():
        if not re.search(r"\.(rear|centre)\.", key):
            span = "" if spec.low is None else f"{spec.low:g} to {spec.high:g} {spec.unit}".rstrip()
            default = f"{spec.default:g}" if span else "none"
            yield f"| `{key}` | {default} | {span} | {spec.help} |"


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


def test_the_table_of_keys_is_the_schemas():
    lines = (ROOT / "docs" / "setups.md").read_text(encoding="utf-8").splitlines()
    assert lines[lines.index("| key | default | range | meaning |") + 2 :] == list(key_rows())
