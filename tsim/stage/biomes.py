"""What sets one kind of country apart from another."""

from dataclasses import dataclass

from tsim.errors import one_of


@dataclass(frozen=True)
class Biome:
    road: str
    """The road's usual surface."""
    patch: str
    """The surface that interrupts it on a generated stage."""
    land: str
    hills: float
    """Metres: how far the land typically rises and falls."""
    trees: float
    """To the hectare, in the thick of a wood."""
    wooded: float
    """The share of the land that is woods."""
    rocks: float
    """To the hectare."""
    hairpins: float
    """The chance that a generated corner starts a run of hairpins."""


BIOMES = {
    "forest": Biome("gravel", "dirt", "grass", hills=14, trees=190, wooded=0.7, rocks=7, hairpins=0.07),
    "snow": Biome("snow", "ice", "snow", hills=11, trees=150, wooded=0.55, rocks=4, hairpins=0.06),
    "tarmac": Biome(
        "tarmac", "wet_tarmac", "grass", hills=20, trees=100, wooded=0.35, rocks=14, hairpins=0.16
    ),
}


def biome_named(name: str) -> Biome:
    return BIOMES[one_of("biome", name, BIOMES)]
