"""The few colours of each biome and of each surface."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tsim.render.meshes.mesh import Colour, rgb


@dataclass(frozen=True)
class Palette:
    zenith: Colour
    haze: Colour
    """The horizon, and the fog."""
    mountains: Colour
    sunlight: Colour
    """What the sun adds to a face that looks straight at it."""
    skylight: Colour
    """What a face in the shade gets."""
    sun_elevation_deg: float
    land: tuple[Colour, Colour]
    """The ground is mottled between these."""
    cliff: Colour
    foliage: tuple[Colour, ...]
    """Trees draw their colour from these."""
    trees: tuple[str, ...]
    """And their shape from these."""
    undergrowth: tuple[Colour, ...]
    """Tufts and flowers on the verges."""

    @cached_property
    def sun(self) -> np.ndarray:
        """The unit vector toward the sun."""
        up, around = np.radians([self.sun_elevation_deg, 262])
        return np.array([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)])


def _colours(codes: str) -> tuple[Colour, ...]:
    return tuple(rgb(code) for code in codes.split())


PALETTES = {
    "forest": Palette(
        zenith=rgb("5fa8d8"),
        haze=rgb("f1e8cd"),
        mountains=rgb("6f9fa3"),
        sunlight=(0.66, 0.52, 0.30),
        skylight=(0.62, 0.69, 0.78),
        sun_elevation_deg=40,
        land=(rgb("6f9c47"), rgb("a9b94f")),
        cliff=rgb("8d8468"),
        foliage=_colours("2f7350 3a8252 27654c 4c8f4c 2f7350 73a642 3a8252 d9a53a"),
        trees=("spruce", "spruce", "spruce", "spruce", "spruce", "birch", "spruce", "birch"),
        undergrowth=_colours("5c8f3c 7fae45 5c8f3c 4e8440 c2c85a 7fae45 9a7bd0 f5f0dc"),
    ),
    "snow": Palette(
        zenith=rgb("7596d4"),
        haze=rgb("fbe4dc"),
        mountains=rgb("98a3d2"),
        sunlight=(0.64, 0.46, 0.15),
        skylight=(0.67, 0.76, 0.92),
        sun_elevation_deg=32,
        land=(rgb("e2eaf8"), rgb("fdfdff")),
        cliff=rgb("9aa2b8"),
        foliage=_colours("2c5d5c 37696a 254f55 41756c"),
        trees=("snowy_spruce",) * 4,
        undergrowth=_colours("b9a98c 8f9bb0 cdbfa4"),
    ),
    "tarmac": Palette(
        zenith=rgb("3d9be0"),
        haze=rgb("f8e9d2"),
        mountains=rgb("a396b4"),
        sunlight=(0.58, 0.47, 0.28),
        skylight=(0.64, 0.67, 0.78),
        sun_elevation_deg=46,
        land=(rgb("a9ad55"), rgb("dfc06c")),
        cliff=rgb("c48a5e"),
        foliage=_colours("35633c 5c8a3c 7d9a52 2d5a3a 6b9440 e58fa8 4f7f3a"),
        trees=("cypress", "pine", "birch", "cypress", "pine", "birch", "pine"),
        undergrowth=_colours("8c9a48 b9a04e 748c48 e8d490 8c9a48 e0523c"),
    ),
}


@dataclass(frozen=True)
class SurfaceLook:
    """A road is drawn in three bands, from the outside in."""

    verge: Colour
    rim: Colour
    middle: Colour
    dust: Colour
    mark: Colour
    """A skid mark multiplies the ground's colour by this."""


def _surface(codes: str) -> SurfaceLook:
    return SurfaceLook(*_colours(codes))


SURFACE_LOOKS = {
    "tarmac": _surface("b8a888 f2efe6 6b6f76 e8e8ea 7c7c80"),
    "wet_tarmac": _surface("8f8872 d8dce0 47505f d5dfe8 b0b0b4"),
    "gravel": _surface("a39a5c dcc096 cbaa7e ead5b0 cfc6bd"),
    "dirt": _surface("84853f ba9163 a67c52 cfa97c c6bcb4"),
    "grass": _surface("6f9c47 7aa64a 83ad4c a5a566 c4b496"),
    "snow": _surface("ffffff b0bfda cbd7ea ffffff d6dae4"),
    "ice": _surface("f4f9ff c4e2f2 a3cfe6 f0faff f0f4f8"),
}

PAINTS = _colours("e8402f 2879e0 f7c325 8d52c9 21a67a f27d26 f4f1ea 23b5d3 e85d9c 30343d a3c93a 8c3b2e")
"""Cars that are given no colour take these in turn. The players' four stand out on snow and on grass."""
BODY_COLOURS = _colours("e07a5f f2cc8f 81b29a 6d9dc5 e9c46a b58db6 f4f1de")


GLASS, TRIM, RUBBER, LIVERY = rgb("2a3a4d"), rgb("25262b"), rgb("2c2c30"), rgb("f7f4ea")
"""Of a car."""
