"""Working on several small simulations at once, as an environment with many stages must."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial

from tsim.compute.runtime import device, launch_queue
from tsim.compute.runtime.kernels import Launch
from tsim.compute.runtime.launch_queue import LaunchQueue
from tsim.io.interrupts import HeldInterrupt
from tsim.simulation.simulation import Simulation

_GAIN = 1.25
"""How much quicker a simulation steps when one thread keeps it in its cache from frame to frame."""


class Lockstep:
    """On a CPU a thread takes a whole simulation through all its frames. The bits are those of `step`."""

    def __init__(self, sims: Sequence[Simulation], frames: int, first: Sequence[Launch]) -> None:
        """`first` has a launch for each simulation, to make before its frames."""
        self._first, self._frames = dict(zip(sims, first, strict=True)), frames
        self._side_by_side = len(sims) > 1 and launch_queue.available() and _pays(sims)
        self._queues = {
            sim: LaunchQueue([launch, *launches], sim._model.collisions.overflow)
            for sim, launch in self._first.items()
            if self._side_by_side and (launches := sim._stepper.queued(frames))
        }

    def step(self) -> None:
        with HeldInterrupt(), ExitStack() as turns:
            queued = {}
            for sim, launch in self._first.items():
                turns.enter_context(sim._turn)
                if sim in self._queues and not sim._is_watched():
                    sim._stepper.make_room()
                    queued[sim] = self._queues[sim]
                else:
                    launch()
                    sim.step(self._frames)
            lasts = launch_queue.run_side_by_side(list(queued.values())) if queued else ()
            for (sim, queue), last in zip(queued.items(), lasts, strict=True):
                in_a_frame = (len(queue.launches) - 1) // self._frames
                sim._carry_on((last - 1) // in_a_frame + 1, self._frames)

    def launcher(self, launches: Sequence[Sequence[Launch]]) -> Callable[[], object]:
        """What makes some other launches of each simulation, none of which can overflow."""
        if self._side_by_side:
            return partial(launch_queue.run_side_by_side, [LaunchQueue(own, None) for own in launches])
        return LaunchQueue([launch for own in launches for launch in own], None).run


def _pays(sims: Sequence[Simulation]) -> bool:
    """A few large simulations do better in turn, each on all the threads."""
    threads = device.current().threads
    in_turn = sum(1 / min(sim._stepper.batches, threads) for sim in sims)
    return -(-len(sims) // threads) < _GAIN * in_turn
