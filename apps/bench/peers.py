"""Running the outside script that times other engines, so that a ratio comes from one run."""

import json
import shlex
import subprocess
from typing import Annotated, Any

from typer import Option

from tsim.errors import TsimError

PeerCommand = Annotated[
    str | None,
    Option("--peers", help="A command that times Jolt and Rapier: see docs/performance.md."),
]


def time_peer(command: str, *arguments: object) -> dict[str, Any]:
    """The JSON that the command prints for one scene and engine."""
    words = [*shlex.split(command), *map(str, arguments)]
    try:
        done = subprocess.run(words, capture_output=True, text=True, check=True)
        return json.loads(done.stdout.splitlines()[-1])
    except (OSError, subprocess.CalledProcessError, ValueError, IndexError) as error:
        raise TsimError(
            f"{shlex.join(words)} gave no result: {getattr(error, 'stderr', None) or error}"
        ) from None
