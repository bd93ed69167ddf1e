"""SDL, for sound and joysticks. Import it from here, where it is quiet and leaves Ctrl-C to Python."""

import warnings

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # It says which of its binaries it took.
    import sdl2

sdl2.SDL_SetHint(b"SDL_NO_SIGNAL_HANDLERS", b"1")
sdl2.SDL_SetHint(b"SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS", b"1")  # The window is not SDL's.

__all__ = ["sdl2"]
