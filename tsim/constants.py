"""Every tolerance and limit, with its unit and its reason."""

# ---- Time and space ----

FRAME_RATE = 60
"""Frames in a second. The display's rate never changes it."""
FRAME = 1 / FRAME_RATE
"""s."""
GRAVITY = 9.81
"""m/s². The default, and what a car's ride height is set for."""
ANCHOR_GRID = 4.0
"""m. A position is a multiple of this, which float32 holds exactly, plus an offset that resolves 0.2 µm."""

# ---- Ground ----

TILE = 32
"""Cells along a terrain tile. A cell is 1 m: a third of a wheelbase, so that crests are felt as curves."""

# ---- Collision ----

SLOP = 0.005
"""m. Overlap that is left alone, so that resting contacts last from frame to frame."""
MARGIN = 0.02
"""m. Shapes this near already have a contact, so that they meet without first overlapping."""

# ---- Limits on input ----

MAX_SETTINGS_BYTES = 1 << 20
"""A setup or a settings file is a few kilobytes; one of a megabyte is some other file."""
