"""The command, and its two ways of printing."""

import sys
from dataclasses import asdict
from typing import Annotated

from rich.table import Table
from rich.text import Text
from typer import Exit, Option

from tsim import __version__
from tsim.apps import options
from tsim.apps.doctor.findings import Finding, examine
from tsim.errors import InputError, unknown

_GPUS = ("metal", "vulkan") if sys.platform == "darwin" else ("cuda", "vulkan")
_CHOICES = {"all": _GPUS, "cpu": (), **{name: (name,) for name in ("cuda", "vulkan", "metal")}}
_COLOURS = {"ok": "green", "absent": "dim", "warning": "yellow", "failed": "bold red"}


def doctor(
    device: Annotated[
        str, Option(help="Check the physics on this one and the CPU: all, cpu, cuda, vulkan, metal or none.")
    ] = "all",
    json: options.Json = False,
) -> None:
    """Check this machine, and the physics on each of its devices. It exits with 1 if something is broken.

    Example: tsim doctor --device cuda
    """
    if device not in (*_CHOICES, "none"):
        raise InputError(unknown("device", device, (*_CHOICES, "none")))
    findings = []
    with options.notes.status("Checking. The first run also compiles the kernels for each device"):
        for finding in examine(() if device == "none" else ("cpu", *_CHOICES[device])):
            findings.append(finding)
            if not json:
                options.out.print(_rows(finding))
    # A device that was asked for by name must be there.
    failed = any(
        each.status == "failed" or (each.name, each.status) == (f"device {device}", "absent")
        for each in findings
    )
    if json:
        options.print_json({"version": __version__, "ok": not failed, "checks": list(map(asdict, findings))})
    raise Exit(int(failed))


def _rows(finding: Finding) -> Table:
    table = Table.grid(padding=(0, 1))
    for width in (13, 7):
        table.add_column(width=width, no_wrap=True)
    table.add_column(overflow="fold")
    table.add_row(finding.name, Text(finding.status, _COLOURS[finding.status]), Text(finding.detail))
    if finding.cure:
        table.add_row("", "", Text(f"Cure: {finding.cure}", "italic"))
    return table
