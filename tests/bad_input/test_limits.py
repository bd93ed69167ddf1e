import ast
import re
from collections import Counter
from pathlib import Path

import tsim
from tsim import constants

SOURCE = Path(constants.__file__).read_text(encoding="utf-8")
PAGE = Path(__file__).parents[2] / "docs" / "limits.md"


def tables():
    """The manual's lines for the limits at the end of constants.py."""
    for section in SOURCE.split("# ---- Limits on input: ")[1:]:
        title = section.partition(" ----")[0]
        yield from (f"### {title[0].upper()}{title[1:]}", "| limit | value | meaning |", "|---|---|---|")
        for name, meaning in re.findall(r'^(\w+) = .*\n(?:"""(.*)""")?', section, re.MULTILINE):
            value = getattr(constants, name)
            shown = f"{value >> 20} × 2²⁰" if name.endswith("BYTES") else f"{value:,.12g}"
            assert meaning, f"{name} needs a docstring of one line"
            yield f"| `{name}` | {shown} | {meaning} |"


def test_the_manuals_limits_are_the_codes():
    lines = PAGE.read_text(encoding="utf-8").partition("\n## Limits\n")[2].splitlines()
    assert [line for line in lines if line.startswith(("|", "#"))] == list(tables())


def test_no_constant_is_set_twice():
    names = Counter(node.targets[0].id for node in ast.parse(SOURCE).body if isinstance(node, ast.Assign))
    assert names.most_common(1)[0][1] == 1, names.most_common(1)


def test_a_scene_takes_more_laps_than_a_race():
    assert tsim.Scene(laps=10_000).laps == 10_000
