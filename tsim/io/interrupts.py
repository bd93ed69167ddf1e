"""Keeping Ctrl-C out of the middle of a change."""

import _signal as signal  # `signal` wraps it in enums, for 12 µs a use.
from typing import Any, Self


class HeldInterrupt:
    """Within its block, Ctrl-C waits for `deliver` or for the block's end. A second one does not wait."""

    def __init__(self) -> None:
        self._usual: Any = None
        self._heard: tuple | None = None

    def __enter__(self) -> Self:
        if callable(signal.getsignal(signal.SIGINT)):
            try:  # noqa: SIM105
                self._usual = signal.signal(signal.SIGINT, self._hear)
            except ValueError:  # Only the main thread is ever interrupted.
                pass
        return self

    def __exit__(self, *_: object) -> None:
        if self._usual:
            signal.signal(signal.SIGINT, self._usual)
            self.deliver()

    def _hear(self, *interrupt: Any) -> None:
        self.deliver()
        self._heard = interrupt

    def take(self) -> bool:
        """Whether one has come. It is then the caller's to act on."""
        heard, self._heard = self._heard, None
        return heard is not None

    def deliver(self) -> None:
        """If one has come, do what it usually does: as a rule, raise KeyboardInterrupt."""
        if heard := self._heard:
            self._heard = None
            self._usual(*heard)
