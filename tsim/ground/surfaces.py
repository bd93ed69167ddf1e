"""The kinds of ground, as a tyre meets them."""

from tsim.errors import one_of
from tsim.io.files import read_toml
from tsim.io.presets import CONFIGS
from tsim.io.values import Section, number, option, validate


class Surface(Section):
    peak: float = number(..., "", 0, 3, "The highest friction")
    peak_slip: float = number(..., "", 0.01, 0.9, "The slip ratio at which friction peaks")
    locked: float = number(..., "", 0, 3, "Friction under a locked wheel")
    stiffness: float = number(1.0, "", 0.1, 1, "A factor on the tyre's slip stiffness: loose ground yields")
    rolling_resistance: float = number(0.012, "", 0, 0.5, "Force against rolling, over load")
    stud_friction: float = number(0.0, "", 0, 1, "Friction that a fully studded tyre adds")
    looseness: float = number(0.0, "", 0, 1, "How much of it a slipping wheel throws up")
    roughness: str = option("A", "Its usual class of ISO 8608")


_FILE = CONFIGS / "surfaces.toml"
SURFACES = {name: validate(Surface, table, str(_FILE)) for name, table in read_toml(_FILE, 1).items()}


def surface_index(name: str) -> int:
    """The number that terrain arrays hold for a surface. Files store names, never these."""
    return list(SURFACES).index(one_of("surface", name, SURFACES))
