"""What the objects that users hold have in common: no assignment is lost on them, and threads take turns."""

import inspect
from collections.abc import Callable, Mapping
from functools import wraps
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from tsim.errors import AssignmentError

C = TypeVar("C", bound=type)


class Sealed:
    """Python would take `sim.dt = 0.01` in silence, and nothing would ever read it. This refuses."""

    _INSTEAD: ClassVar[Mapping[str, str]] = {}
    """What to do in place of setting an attribute: by its name, or under "" for any other."""

    if not TYPE_CHECKING:  # With it, a type checker would pass any assignment.

        def __setattr__(self, name: str, value: Any) -> None:
            if name[:1] != "_":
                kind = type(self)
                declared = getattr(kind, name, None)
                theirs = not kind.__module__.startswith("tsim.") and not isinstance(declared, property)
                if not (theirs or getattr(declared, "fset", None)):  # A user's subclass may have more.
                    advice = self._INSTEAD.get(name) or self._INSTEAD[""]
                    raise AssignmentError(f'"{name}" cannot be set. {advice.format(name=name)}')
            object.__setattr__(self, name, value)


def taking_turns(kind: C) -> C:
    """Have a class's public methods and properties hold its `_turn`, a lock, while they run."""
    for name, member in list(vars(kind).items()):
        if not name.startswith("_") and isinstance(member, property):
            setattr(kind, name, property(_in_turn(member.fget), member.fset and _in_turn(member.fset)))
        elif not name.startswith("_") and inspect.isfunction(member):
            setattr(kind, name, _in_turn(member))
    return kind


def _in_turn(method: Any) -> Callable[..., Any]:
    @wraps(method)
    def call(self: Any, *arguments: Any, **keywords: Any) -> Any:
        with self._turn:
            return method(self, *arguments, **keywords)

    return call
