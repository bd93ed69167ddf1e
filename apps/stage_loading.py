"""Loading a stage for a subcommand."""

from rich.progress import Progress

from tsim.apps.options import notes
from tsim.stage.stage import Stage


def load_stage(name: str, route: str | None = None, scale: float = 1.0) -> Stage:
    """Load a stage, with progress and its notes on standard error."""
    with Progress(console=notes, transient=True, disable=not notes.is_terminal) as bar:
        task = bar.add_task("Building the stage", total=1)
        stage = Stage._load(name, route, scale, lambda done: bar.update(task, completed=done))
    for note in stage.notes:
        notes.print(note, soft_wrap=True)
    return stage
