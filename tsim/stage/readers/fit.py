"""Garmin's FIT, an activity or a course."""

import io
import math

from tsim.constants import MAX_SEGMENT_GAP
from tsim.errors import InputError
from tsim.stage.trace import Trace, check_count, check_height, check_place, join_parts, padded

_SEMICIRCLE = 180 / 2**31  # Degrees.


def read_fit(data: bytes) -> list[Trace]:
    import fitdecode

    rows: list[list[float]] = []
    try:
        with fitdecode.FitReader(
            io.BytesIO(data), processor=None, error_handling=fitdecode.ErrorHandling.IGNORE
        ) as frames:
            for frame in frames:
                if frame.frame_type == fitdecode.FIT_FRAME_DATA and frame.name == "record":
                    names = "position_long", "position_lat", "enhanced_altitude", "altitude"
                    east, north, *heights = (frame.get_value(name, fallback=None) for name in names)
                    if east is not None and north is not None:
                        height = next((each for each in heights if each is not None), math.nan)
                        rows.append([east * _SEMICIRCLE, north * _SEMICIRCLE, float(height)])
                        check_count(len(rows))
    except InputError:
        raise
    except Exception as error:  # The library meets some damage with errors that are not its own.
        raise InputError(f"is a damaged FIT file, or is cut off ({error})") from None
    for number, (longitude, latitude, height) in enumerate(rows, 1):
        check_place(f"record {number}", longitude, latitude)
        check_height(f"record {number}", height)
    if not rows:
        raise InputError("is a FIT file with no positions, as from a ride indoors")
    return join_parts([padded(rows)], "", MAX_SEGMENT_GAP)
