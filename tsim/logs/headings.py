"""What a column's heading says: which quantity it holds, and in which unit."""

import math
import re
import unicodedata
from functools import lru_cache

from tsim.constants import GRAVITY

_ACCELERATION, _LATERAL, _ONWARD = (
    "(a|g|acc|accel|acceleration|gforce|gsensor)",
    "(lat|lateral)",
    "(lon|long|longitudinal|inline)",
)
_STEER, _SPEED = "(steer|steering|steered|lenk)", "(speed|spd|velocity|vel)"
_NAMES = {
    "x": ["x|east|easting"],
    "y": ["y|north|northing"],
    "longitude": ["lon|lng|long|longitude|longitud|longitudine|langengrad|laengengrad"],
    "latitude": ["lat|latitude|latitud|latitudine|breitengrad"],
    "north_south": ["ns|lat(itude)?(dir|direction|hemisphere)"],
    "east_west": ["ew|lon(g|gitude)?(dir|direction|hemisphere)"],
    "z": ["z|ele|elev|elevation|alt|altitude|altitud|height|hohe|hoehe"],
    "width": ["w|width|breite|largeur"],
    "width_left": ["(w|width|d)(l|left)|(l|left)(w|width)|left"],
    "width_right": ["(w|width|d)(r|right)|(r|right)(w|width)|right"],
    "surface": ["surface|surfacetype"],
    "route": ["route|routeid|routename|trackfid|trackid|trackname"],
    "cone": ["tag|cone|conetype|(cone)?colou?r|type|class"],
    "time": [
        "t|time|zeit|elapsed(time)?|sessiontime",
        "timestamp|utx|utc(time)?|(unix|epoch)(time)?|datetime",
        "date",
    ],
    "run": ["run|runid"],
    "speed": [
        f"{_SPEED}|v|geschwindigkeit",
        f"(ground|vehicle|car|corr){_SPEED}|{_SPEED}overground|v(car|x)|{_ONWARD}{_SPEED}",
    ],
    "sideways_speed": [f"vy|{_LATERAL}{_SPEED}|{_SPEED}{_LATERAL}"],
    "wheel_speed": [f"(driven)?wheels?{_SPEED}|omegawheels?"],
    "bearing": ["heading|bearing|course"],
    "steer_angle": [
        f"steerangle|(road|front)wheel{_STEER}?angle|delta",
        f"{_STEER}(wheel)?(angle|ang|winkel)?|swa|handwheel(angle)?|lenkradwinkel",
    ],
    "yaw_rate": [
        "yaw(rate|velocity|speed)|r|gierrate|angularvelocityz",
        "gyro(yaw(velocity|rate)?|z)?|zgyro|zrateofrotation|rotationratez|(omega|w)z",
    ],
    "sideslip": ["(side|body|chassis|vehicle)slip(angle)?|beta|schwimmwinkel", "(slip|drift)angle"],
    "acceleration_x": [
        f"{_ACCELERATION}{_ONWARD}|{_ONWARD}{_ACCELERATION}",
        f"{_ACCELERATION}x|x{_ACCELERATION}",
    ],
    "acceleration_y": [
        f"{_ACCELERATION}{_LATERAL}|{_LATERAL}{_ACCELERATION}",
        f"{_ACCELERATION}y|y{_ACCELERATION}",
    ],
}
"""What each role may be called, best first, once case, punctuation, unit and filler words are gone."""
_FILLERS = re.compile(
    "pos|position|coord|coords|coordinate|gps|gnss|utm|world|ref|cent(er|re)(line)?|point|location|enhanced|tr"
    "|in|decimal|dd|wgs|84|msl|cg|cog|imu|true|obd|can|ecu|calc|filtered"
)
_DEGREE = math.pi / 180
UNITS: dict[str, dict[str, float]] = {
    "length": {"km": 1e3, "cm": 0.01, "mm": 1e-3, "ft|feet": 0.3048, "yd": 0.9144, "m|metres?|meters?": 1},
    "time": {"ms|msec|millis(econds)?": 1e-3, "us|usec": 1e-6, "ns": 1e-9, "s|secs?|seconds": 1},
    "speed": {
        "km ?(per )?hr?|kph": 1 / 3.6,
        "mph": 0.44704,
        "knots|kts?|kn": 1852 / 3600,
        "ft s": 0.3048,
        "m (per )?s|mps": 1,
    },
    "angle": {"deg|degs|degrees?": _DEGREE, "rad|radians?": 1},
    "turning": {"(deg|degrees?)( (per )?(s|sec))?|dps": _DEGREE, "rad( (per )?(s|sec))?|rads": 1},
    "acceleration": {"m (per )?s ?(2|s)|mps 2": 1, "g": GRAVITY},
}
"""Each as words, with its size in SI units."""
_KINDS = {
    "length": "x y z width width_left width_right",
    "angle": "steer_angle sideslip bearing longitude latitude",
}
_KINDS |= {
    "speed": "speed sideways_speed wheel_speed",
    "acceleration": "acceleration_x acceleration_y",
    "time": "time",
    "turning": "yaw_rate",
}
KIND_OF = {role: kind for kind, roles in _KINDS.items() for role in roles.split()}


def words(cell: str) -> list[str]:
    plain = unicodedata.normalize("NFKD", cell[:80].replace("°", " deg ")).encode("ascii", "ignore").decode()
    return re.findall(r"[a-z]+|\d+", re.sub("(?<=[a-z])(?=[A-Z])", " ", plain).lower())


def unit_in(text: str, role: str) -> float | None:
    """The size of the unit that a heading, or the cell under it, names."""
    spaced, units = " ".join(words(text)), UNITS.get(KIND_OF.get(role, ""), {})
    return next((size for name, size in units.items() if re.search(rf"\b({name})\b", spaced)), None)


@lru_cache(4096)
def role_of(heading: str, below: str = "") -> tuple[int, str] | None:
    """How well a heading fits, with 0 the best, and its role. `below` may hold its unit."""
    bare = re.sub(
        r"(?<=[a-z]) [ns] [ns]$|(?<=[a-z]) [ew] [ew]$", "", " ".join(words(re.sub(r"[(\[{*].*", "", heading)))
    )
    for role, patterns in _NAMES.items():
        if role in ("latitude", "longitude") and unit_in(f"{heading} {below}", "acceleration_x"):
            continue
        units = "|".join(UNITS.get(KIND_OF.get(role, ""), ["$"]))
        for text in (bare, re.sub(rf"\b({units})\b", "", bare)):
            kept = [word for word in text.split() if not _FILLERS.fullmatch(word)]
            names = ["".join(word for word in kept if word != idle) for idle in ("", "track", "road")]
            for rank, pattern in enumerate(patterns):
                if any(re.fullmatch(pattern, name) for name in names):
                    return rank, role
    return None
