"""Loading a stage for a subcommand."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.progress import Progress

from tsim.apps.options import notes
from tsim.stage.stage import Stage

if TYPE_CHECKING:
    from tsim.vehicle.setup import CarSetup


def load_stage(
    name: str, route: str | None, scale: float, min_radius: float | None, cars: Sequence["CarSetup"] = ()
) -> Stage:
    """Load a stage for some cars, with progress and its notes on standard error."""
    if cars and min_radius is None:
        from tsim.vehicle.spans import min_radius_for

        min_radius = min_radius_for(cars)
    with Progress(console=notes, transient=True, disable=not notes.is_terminal) as bar:
        task = bar.add_task("Building the stage", total=1)
        stage = Stage._load(
            name, route, lambda done: bar.update(task, completed=done), scale=scale, min_radius=min_radius
        )
    for car in cars:
        stage._check_fits(car["chassis.width"], car.name)
    for note in stage.notes:
        notes.print(note, soft_wrap=True)
    return stage
