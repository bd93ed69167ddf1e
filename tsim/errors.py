"""The package's errors."""

import re
from collections.abc import Collection, Iterable
from difflib import get_close_matches

WAY_OUT = 'To run on the CPU, give --device cpu, or device="cpu" in a script, or set TSIM_DEVICE=cpu'


class TsimError(Exception):
    """Every error that tsim raises on purpose derives from this."""


class InputError(TsimError, ValueError):
    """A file, name or argument is not what was expected. Nothing has been changed."""


class DeviceError(TsimError, RuntimeError):
    """This machine lacks something that was asked for (a GPU, a display, a library), or its GPU failed."""


class NoDisplayError(DeviceError):
    """No window can be opened here."""


class AssignmentError(InputError, AttributeError):
    """An attribute was set that cannot be."""


def gpu_fault(cause: object) -> DeviceError:
    """The error for a GPU that has failed. Taichi's own words begin with their place in its source."""
    words = re.sub(r"^\[\S+@\d+\] ", "", str(cause).strip()).partition("\n")[0].rstrip(".")
    return DeviceError(f"the GPU failed: {words}. {WAY_OUT}")


def unknown(kind: str, name: object, choices: Iterable[str]) -> str:
    """Words for a name that is not among the choices, with the nearest one or else the list."""
    known, name = list(choices), str(name)[:100]
    nearest = get_close_matches(name.lower(), known, n=1)
    if nearest:
        return f'unknown {kind} "{name}". Did you mean "{nearest[0]}"?'
    listed = ", ".join(known[:12]) + (", ..." if len(known) > 12 else "")
    return f'unknown {kind} "{name}". Choose from: {listed}'


def one_of(kind: str, name: object, choices: Collection[str]) -> str:
    """`name`, if it is among the choices."""
    if not isinstance(name, str) or name not in choices:
        raise InputError(unknown(kind, name, choices))
    return name
