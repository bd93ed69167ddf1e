"""One declaration for each value gives its validation, its slider and its line in the manual."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeVar, get_args, get_origin

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from tsim.errors import InputError, unknown


class Section(BaseModel):
    """A table in a TOML file. It is immutable and refuses keys that it does not know."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


S = TypeVar("S", bound=Section)


def number(
    default: Any,
    unit: str,
    low: float,
    high: float,
    help: str,
    *,
    automatic: bool = False,
    usual: tuple[float, float] | None = None,
) -> Any:
    """Declare a number; a default of `...` makes it required. With `automatic`, 0 means "work it out".

    `usual` is the part of a wide range that suits an ordinary case.
    """
    extra: dict[str, Any] = {"unit": unit, "low": low, "high": high, "automatic": automatic, "usual": usual}
    field = Field(
        default, ge=0 if automatic else low, le=high, strict=True, description=help, json_schema_extra=extra
    )

    def check(value: float) -> float:
        if 0 < value < low:
            raise ValueError(f"must be 0, or from {low:g} to {high:g} {unit}, not {value:g}")
        return value

    if automatic:
        field.metadata.append(AfterValidator(check))
    return field


def option(default: Any, help: str) -> Any:
    """Declare a value that is not a number: a word, a switch or a list."""
    return Field(default, description=help)


@dataclass(frozen=True)
class Spec:
    """What the schema says of one dotted key. Only numbers have a range, and only words have choices."""

    key: str
    kind: Any
    default: Any
    help: str
    unit: str = ""
    low: float | None = None
    high: float | None = None
    automatic: bool = False
    usual: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()


def specs(model: type[Section], prefix: str = "") -> Iterator[Spec]:
    """Every value under `model`, in the order of its declaration."""
    for name, field in model.model_fields.items():
        kind = field.annotation
        if isinstance(kind, type) and issubclass(kind, Section):
            yield from specs(kind, f"{prefix}{name}.")
        else:
            extra: Any = field.json_schema_extra or {}
            choices = get_args(kind) if get_origin(kind) is Literal else ()
            yield Spec(prefix + name, kind, field.default, field.description or "", choices=choices, **extra)


def flatten(tables: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested tables as dotted keys."""
    flat: dict[str, Any] = {}
    for name, value in tables.items():
        flat |= flatten(value, f"{prefix}{name}.") if isinstance(value, Mapping) else {prefix + name: value}
    return flat


def nest(flat: Mapping[str, Any]) -> dict[str, Any]:
    """Dotted keys as nested tables."""
    tables: dict[str, Any] = {}
    for key, value in flat.items():
        *path, name = key.split(".")
        table = tables
        for part in path:
            table = table.setdefault(part, {})
        table[name] = value
    return tables


def validate(model: type[S], tables: Mapping[str, Any], source: str = "") -> S:
    """Check nested tables against `model`, or raise an `InputError` that names `source` and the key."""
    try:
        return model.model_validate(tables)
    except ValidationError as error:
        # A misspelt key also shows as a missing one, and the misspelling is the cause.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise InputError((f"{source}: " if source else "") + _explain(model, fault)) from None


def _explain(model: type[Section], fault: Mapping[str, Any]) -> str:
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"]).lstrip(".")
    known = {spec.key: spec for spec in specs(model)}
    given = repr(fault["input"])[:60]
    if fault["type"] == "extra_forbidden":
        return unknown("key", key, known)
    if fault["type"] == "missing":
        return f'"{key}" is missing'
    if fault["type"] == "value_error":
        return (f'"{key}": ' if key else "") + str(fault["ctx"]["error"])
    if key in known and (spec := known[key]).low is not None:
        whole = "whole " if spec.kind is int else ""
        span = f"{spec.low:g} to {spec.high:g} {spec.unit}".rstrip()
        return f'"{key}" must be a {whole}number from {span}, not {given}'
    return f'"{key}" {fault["msg"].replace("Input should", "must")}, not {given}'


def floats(name: str, given: Any) -> NDArray[np.float64]:
    """An argument as an array, if it is made of real numbers."""
    try:
        array = np.asarray(given)
        if array.dtype.kind in "biuf":
            return array.astype(np.float64)
    except (TypeError, ValueError):
        pass
    raise InputError(f"{name} must be a number or an array of numbers, not {given!r:.60}")


def plain(values: Mapping[str, Any]) -> dict[str, Any]:
    """With NumPy's scalars as Python's, which `validate` takes."""
    return {key: value.item() if isinstance(value, np.generic) else value for key, value in values.items()}
