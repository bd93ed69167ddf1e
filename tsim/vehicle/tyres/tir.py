"""Reading a .tir file into the numbers of `magic_formula`."""

import math
import re
from dataclasses import dataclass
from typing import NoReturn

from tsim.errors import InputError
from tsim.vehicle.tyres.magic_formula import COEFFICIENTS

_METRES = {"m": 1, "meter": 1, "metre": 1, "cm": 0.01, "centimeter": 0.01, "mm": 0.001, "millimeter": 0.001}
_METRES |= {"millimetre": 0.001, "in": 0.0254, "inch": 0.0254, "ft": 0.3048, "foot": 0.3048}
_NEWTONS = {"n": 1, "newton": 1, "kn": 1000, "knewton": 1000, "kilonewton": 1000, "kg_force": 9.80665}
_NEWTONS |= {"lbf": 4.448222, "pound_force": 4.448222}
_UNITS: dict[str, dict] = {"LENGTH": _METRES, "FORCE": _NEWTONS, "ANGLE": {"rad": 1, "radian": 1}}
_EDITION_6 = {5: False, 6: False, 21: False, 52: False, 61: True, 62: True}
"""By FITTYP."""
_NEEDED = ("UNLOADED_RADIUS", "FNOMIN", "PCX1", "PDX1", "PKX1", "PCY1", "PDY1", "PKY1", "PKY2")
_NEEDED_FOR_MOMENT = ("QBZ1", "QCZ1", "QDZ1")
_SCALED = {
    "LCX": "PCX1",
    "LMUX": "PDX1 PDX2 PVX1 PVX2",
    "LEX": "PEX1 PEX2 PEX3",
    "LKX": "PKX1 PKX2",
    "LHX": "PHX1 PHX2",
    "LVX": "PVX1 PVX2",
    "LXAL": "RBX1 RBX3",
    "LCY": "PCY1",
    "LMUY": "PDY1 PDY2 PVY1 PVY2 PVY3 PVY4 QDZ6 QDZ7 QDZ8 QDZ9 QDZ10 QDZ11",
    "LEY": "PEY1 PEY2",
    "LKY": "PKY1 QBZ1 QBZ2 QBZ3 QBZ9",
    "LHY": "PHY1 PHY2",
    "LVY": "PVY1 PVY2",
    "LKYC": "PKY6 PKY7 PHY3 PVY3 PVY4",
    "LYKA": "RBY1 RBY4",
    "LVYKA": "RVY1 RVY2 RVY3",
    "LTR": "QDZ1 QDZ2",
    "LRES": "QDZ6 QDZ7",
    "LKZC": "QDZ8 QDZ9 QDZ10 QDZ11",
    "LS": "SSZ1 SSZ2 SSZ3 SSZ4",
}
"""The coefficients that each scale factor multiplies."""
_CAMBERED = {
    "LGAX": "PDX3 PDX3",
    "LGAY": "PDY3 PDY3 PEY4 PKY3 PHY3 PVY3 PVY4",
    "LGAZ": "QBZ4 QBZ5 QDZ3 QDZ4 QDZ4 QDZ8 QDZ9 QEZ5 QHZ3 QHZ4",
}
"""The same for edition 5's factors on camber. One that multiplies camber squared stands twice."""
_ONLY_6 = "RBX3 RBY4 PEY5 PKY5 PKY6 PKY7 QDZ10 QDZ11"


@dataclass
class _File:
    source: str
    entries: dict[str, tuple[str, int]]
    """Each key's text and line."""
    lines: int

    def refuse(self, key: str, fault: str) -> NoReturn:
        text, line = self.entries[key]
        raise InputError(f'{self.source}: line {line}: {key} is "{text:.40}", {fault}')

    def word(self, key: str) -> str:
        return self.entries.get(key, ("",))[0].strip("'\" ").lower()

    def number(self, key: str, default: float = 0.0, *, optional: bool = False) -> float:
        """With `optional`, an entry may be blank."""
        if key not in self.entries or (optional and not self.word(key)):
            return default
        text = self.word(key).replace("d", "e")  # Fortran's exponent.
        if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", text) or abs(float(text)) > 1e9:
            self.refuse(key, "and must be a number" + ", with a point for decimals" * ("," in text))
        return float(text)

    def within(self, key: str, value: float, low: float, high: float, unit: str = "") -> float:
        if not low <= value <= high:
            self.refuse(
                key,
                f"which gives {value:g}{unit}, but a tyre has {low:g} to {high:g}"
                + ". Check [UNITS]" * bool(unit),
            )
        return value

    def unit(self, key: str) -> float:
        if key not in self.entries:
            return 1.0
        name, known = self.word(key), _UNITS[key]
        name = name if name in known else name.removesuffix("s")
        if name not in known:
            self.refuse(key, f"and must be one of: {', '.join(known)}")
        return known[name]


def _parse(text: str, source: str) -> _File:
    entries: dict[str, tuple[str, int]] = {}
    section, lines = "", text.splitlines()
    for number, whole in enumerate(lines, 1):
        line = re.split(r"[$!]", whole, maxsplit=1)[0].strip()
        if heading := re.fullmatch(r"\[\s*(\w+)\s*\]", line):
            section = heading[1].upper()
        elif entry := re.fullmatch(r"(\w+)\s*=\s*(.*)", line):
            key, value = entry[1].upper(), entry[2]
            if key in _UNITS and section != "UNITS":
                continue
            first, where = entries.setdefault(key, (value, number))
            if first != value and (key in COEFFICIENTS or key in _SCALED or key in _NEEDED):
                raise InputError(
                    f"{source}: line {number}: {key} is given again, and differs from line {where}"
                )
        # Other sections may hold tables and free text, which play no part.
        elif line and (section.endswith("COEFFICIENTS") or re.match(r"\[|FNOMIN|UNLOADED", line.upper())):
            raise InputError(f'{source}: line {number}: "{line:.40}" is neither KEY = value nor a [SECTION]')
    return _File(source, entries, len(lines))


def _is_edition_6(file: _File) -> bool:
    if "FITTYP" in file.entries:
        if file.number("FITTYP") not in _EDITION_6:
            file.refuse("FITTYP", "which is not Magic Formula 5.2 (6 or 21) or 6 (61 or 62)")
        return _EDITION_6[int(file.number("FITTYP"))]
    kind = file.word("PROPERTY_FILE_FORMAT")
    if kind and not kind.startswith(("pac2002", "mf", "user")):
        file.refuse("PROPERTY_FILE_FORMAT", "which is not PAC2002 or Magic Formula 5.2 or 6")
    return kind != "pac2002" and "PKY6" in file.entries


def _by_pressure(file: _File) -> dict[str, float]:
    """Edition 6's factors for a pressure that is not the nominal one, by the coefficients they multiply."""
    nominal = file.number("NOMPRES", optional=True)
    more = file.number("INFLPRES", nominal, optional=True) / nominal - 1 if nominal else 0.0
    terms = {"PKX1 PKX2": "PPX1 PPX2", "PDX1 PDX2": "PPX3 PPX4", "PKY1": "PPY1", "PKY2 PKY5": "PPY2"}
    terms |= {"PDY1 PDY2": "PPY3 PPY4", "PKY6 PKY7": "PPY5", "QDZ8 QDZ9": "PPZ2"}
    factors = {
        names: 1 + sum(file.number(key) * more**power for power, key in enumerate(keys.split(), 1))
        for names, keys in terms.items()
    }
    return factors | {"QDZ1 QDZ2": 1 - file.number("PPZ1") * more}


def read(text: str, source: str) -> dict[str, float]:
    """All of `magic_formula.NUMBERS` but those that are measured from the curves."""
    file = _parse(text, source)
    if not file.entries:
        raise InputError(f"{source}: is not a .tir file: no line of it has the form KEY = value")
    edition_6, metres, newtons, _ = _is_edition_6(file), *map(file.unit, _UNITS)
    has_moment = any(key == "LTR" or re.fullmatch(r"Q[BCD]Z\d+", key) for key in file.entries)
    for key in (*_NEEDED, *_NEEDED_FOR_MOMENT * has_moment):
        if key not in file.entries:
            raise InputError(
                f"{source}: has no {key} up to its end at line {file.lines}. It may have been cut short"
            )

    c = {key: file.number(key, 2.0 if key == "PKY4" else 0.0) for key in COEFFICIENTS}
    scaled = _SCALED | ({} if edition_6 else _CAMBERED)
    factors = [(names, file.number(key, 1.0)) for key, names in scaled.items()]
    grip = file.within("LMUY", file.number("LMUY", 1.0), 0.01, 10)
    factors += [("QBZ1 QBZ2 QBZ3 QBZ9", 1 / grip)]
    factors += [*_by_pressure(file).items(), ("PHY3", 0)] if edition_6 else [(_ONLY_6, 0)]
    for names, factor in factors:
        for name in names.split():
            c[name] *= factor
    c["PKY4"] = c["PKY4"] if edition_6 else 2.0

    for key, low, high in (
        ("PCX1", 0.5, 3),
        ("PCY1", 0.5, 3),
        ("PDX1", 0.01, 5),
        ("PDY1", 0.01, 5),
        ("PKY2", 0.01, 1e3),
    ):
        file.within(key, abs(c[key]), low, high)
    file.within("PKX1", c["PKX1"], 0.5, 500)
    if c["PKY1"] * math.sin(c["PKY4"] * math.atan(1 / c["PKY2"])) > -0.1:
        file.refuse("PKY1", "so side force does not oppose slip, as it does in ISO axes")
    load = file.within("FNOMIN", file.number("FNOMIN") * newtons, 1, 1e6, " N")
    return c | {
        "nominal_load": load * file.within("LFZO", file.number("LFZO", 1.0), 0.01, 100),
        "radius": file.within("UNLOADED_RADIUS", file.number("UNLOADED_RADIUS") * metres, 0.01, 3, " m"),
        "edition_6": float(edition_6),
        "elliptic": float(c["RBX1"] * c["RCX1"] == 0 or c["RBY1"] * c["RCY1"] == 0),
        "side": -1.0 if file.word("TYRESIDE") == "right" else 1.0,
    }
