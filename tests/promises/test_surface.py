"""What was released stays. A line may be added to surface.txt, but none changed or removed."""

import re
from pathlib import Path

import pytest
from surface import LIST, surface

PROMISED = LIST.read_text(encoding="utf-8").splitlines()
DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(scope="module")
def present():
    return surface()


def test_no_promise_is_broken(present):
    assert [line for line in PROMISED if line not in present] == []


def test_nothing_is_public_by_accident(present):
    """Make each private, or else document it and add its line."""
    assert [line for line in present if line not in PROMISED] == []


def test_the_manual_has_every_public_name():
    manual = " ".join(page.read_text(encoding="utf-8") for page in DOCS.glob("*.md"))
    words = set(re.findall(r"\w+", " ".join(re.findall(r"```.*?```|`[^`]+`", manual, re.DOTALL))))
    python = [line for line in PROMISED if not re.match(r"tsim( |$)|\w+ preset ", line)]
    names = {name for line in python for name in re.findall(r"(?:[.(]|: |^variable )([a-zA-Z]\w+)", line)}
    assert sorted(names - words - {"can"}) == []
