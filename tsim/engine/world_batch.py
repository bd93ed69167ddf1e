"""A CPU's schedule: the whole frame in one launch."""

from collections.abc import Iterator
from typing import Any

from tsim.compute.lanes.arithmetic import Lanes, minimum, select
from tsim.compute.lanes.flow import Variable, as_long_as, loop, thread_number, when
from tsim.compute.runtime import device
from tsim.compute.taichi import ti
from tsim.engine.schedule import Phase, Work, sticks_of


class WorldBatch:
    """Some worlds that one thread takes through the whole frame, so that they stay in its cache.

    A large world has a team of threads. Each phase is then cut into parts, which they claim: first their
    own, which is the same in every frame, then any that nobody has begun. So a thread that is late, or
    never comes, holds nobody up.
    """

    def __init__(self, work: Work, worker: Lanes) -> None:
        self._work, self._batch, self._seat = work, worker // work.team, thread_number() % work.team
        self._phases: Variable[Any] = Variable(0)
        layout, span, width = work.solver.bodies.layout, work.colouring.span, device.current().width
        self._worlds = self._batch * span, minimum((self._batch + 1) * span, layout.worlds)
        self._cars, self._bodies = (
            [(world * count + first + (width - 1)) // width for world in self._worlds]
            for first, count in ((0, layout.cars), (layout.first_body, layout.bodies))
        )

    def _share(self, start: Lanes, stop: Lanes) -> Iterator[Lanes]:
        work, count = self._work, stop - start
        team, shared = work.team, Lanes(work.team) > 1

        def counter(index: Any) -> Any:
            return work.counters[self._batch, index, 0]

        with when(count > 0):
            self._phases.value += 1
            for turn in loop(0, team):
                mine, bounds = Variable(Lanes(work.team) == 1), Variable((start, stop))
                with when(shared):
                    part, phases = (self._seat + turn) % team, self._phases.value
                    mine.value = Lanes(ti.atomic_max(counter(part), phases)) < phases
                    bounds.value = start + count * part // team, start + count * (part + 1) // team
                with when(mine.value):
                    yield from loop(*bounds.value)
                    with when(shared):
                        Lanes(ti.atomic_add(counter(team), 1))
            with when(shared):
                for _ in as_long_as(
                    lambda: Lanes(ti.atomic_or(counter(team), 0)) < self._phases.value * team
                ):
                    pass

    def run(self, phase: Phase) -> None:
        work, items = self._work, phase.items
        subject: dict[str, Any] = {"bodies": work.solver.bodies, "constraints": work.solver}
        subject |= dict.fromkeys(("cars", "riders"), work.fleet)
        for item in self._items(items):
            phase.function(subject.get(items, work.system), item)

    def _items(self, items: str) -> Iterator[Lanes]:
        """A loop at run time over this thread's share of them."""
        plan, system = self._work.colouring, self._work.system
        if items == "bodies":
            (start, stop), (first, last) = self._cars, self._bodies
            for group in self._share(start, stop + last - first):
                yield select(group < stop, group, group - stop + first)
        elif items == "cars":
            yield from self._share(*self._cars)
        elif items == "riders":
            with when(self._bodies[1] > self._bodies[0]):
                yield from self._share(*self._worlds)
        elif items == "constraints":
            begin, end = Variable(Lanes(plan.groups[self._batch, 0])), Lanes(plan.groups[self._batch, 1])
            for _ in as_long_as(lambda: begin.value < end):
                stop = select(Lanes(self._work.team) > 1, Lanes(plan.colour_stop[begin.value]), end)
                yield from self._share(begin.value, stop)
                begin.value = stop
        elif system and items == "sticks":
            for colour in loop(0, system.colour_first.shape[0] - 1):
                yield from self._share(*sticks_of(system, colour, self._worlds))
        elif system:
            yield from self._share(*(world * getattr(system.counts, items) for world in self._worlds))
