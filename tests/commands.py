"""The `tsim` command's tree, as its parser sees it."""

from typer.main import get_command

from tsim.apps.main import COMMANDS, command_line


def every_command():
    """By the words that call each, such as "tsim rally"."""

    def walk(path, command):
        yield path, command
        for name, below in getattr(command, "commands", {}).items():
            yield from walk(f"{path} {name}", below)

    return dict(walk("tsim", get_command(command_line(COMMANDS))))
