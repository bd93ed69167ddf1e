"""What the commands of the game share: progress in the terminal, and saving what is left as they end."""

from collections.abc import Iterator
from contextlib import contextmanager

from tsim.apps.options import notes


@contextmanager
def compiling(title: str) -> Iterator[None]:
    """Show in the terminal which kernels are being compiled within the block."""
    from tsim.compute.runtime.progress import watched

    if not notes.is_terminal:
        yield
        return
    with notes.status(title) as status, watched(lambda progress: status.update(f"{title}. {progress}")):
        yield


@contextmanager
def saving() -> Iterator[None]:
    """However the block ends, find a place for what the game could not save."""
    from tsim.game import storage

    try:
        yield
    finally:
        for remark in storage.settle():
            notes.print(f"tsim: {remark}", soft_wrap=True)
