"""Pictures of an environment's worlds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsim.constants import MOST_FILMED
from tsim.errors import one_of
from tsim.gym.episodes import Episodes

_WITH_TRAILS = 9
"""Worlds that have a viewer of their own. The rest of a stage's share one, which keeps no skid marks."""


class Filming:
    def __init__(self, render_mode: str | None, size: Any) -> None:
        if render_mode is not None:
            one_of("render mode", render_mode, ["rgb_array"])
            from tsim.ui.window.offscreen import check_size

            size = check_size(size)
        self._arguments, self._viewers = (render_mode, size), dict[tuple, Any]()

    def __reduce__(self) -> tuple:
        return Filming, self._arguments

    def pictures(self, episodes: Episodes) -> tuple[NDArray[np.uint8], ...]:
        """One for each world, as Gymnasium's wrappers expect. Those past MOST_FILMED are black."""
        from tsim.ui.viewer import Viewer

        pictures = []
        for world in range(min(episodes.worlds, MOST_FILMED)):
            sim, own = episodes.locate(world)
            if (key := (sim, min(world, _WITH_TRAILS))) not in self._viewers:
                self._viewers[key] = Viewer(sim, world=own, size=self._arguments[1], show=False)
            self._viewers[key]._turn_to(own)
            pictures.append(self._viewers[key].image())
        return (*pictures, *[np.zeros_like(pictures[0])] * (episodes.worlds - len(pictures)))

    def close(self) -> None:
        while self._viewers:
            self._viewers.popitem()[1].close()
