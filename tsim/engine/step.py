"""The order of a frame."""

import time
from dataclasses import replace
from functools import cache, partial

from tsim.collision.pipeline import Lap
from tsim.compute.lanes.arithmetic import Lanes
from tsim.compute.lanes.flow import loop, parallel, when
from tsim.compute.runtime import device
from tsim.compute.runtime.kernels import Launch, lane_kernel
from tsim.compute.runtime.thread_budget import ThreadBudget
from tsim.constants import SMALL_WORLD
from tsim.driving import classic_driver, driver, timing, traffic
from tsim.engine.gpu_schedule import GpuSchedule
from tsim.engine.model import Model
from tsim.engine.schedule import Schedule, Work
from tsim.engine.stillness import Stillness
from tsim.engine.world_batch import WorldBatch
from tsim.particles import coupling, facets, grains, relations, verlet
from tsim.rigid import bodies, mass_scaling, phases
from tsim.rigid.colouring import Colourer
from tsim.rigid.parallel_colouring import ParallelColourer
from tsim.vehicle import classic, damage, dynamics, supports


def advance(run: Schedule) -> None:
    """Move everything by one frame, once its contacts are known."""
    run.bodies(bodies.begin_frame)
    run.cars(dynamics.find_ground, "rally")
    run.cars(driver.take_controls, "rally")
    run.cars(classic_driver.take_controls, "classic")
    run.constraints(phases.prepare)
    for _ in run.substeps():
        run.particles("movers", coupling.follow)
        run.bodies(mass_scaling.grant)
        run.riders(supports.follow)  # Wheels read their bodies next, so this also waits for those.
        run.cars(dynamics.load_wheels, "rally")
        run.riders(supports.push_back)
        run.bodies(bodies.integrate_velocity)
        run.constraints(phases.warm_start)
        run.riders(supports.follow)
        run.cars(dynamics.turn_wheels, "rally")
        run.cars(classic.move, "classic")
        run.riders(supports.push_back)
        _advance_particles(run)
        run.constraints(phases.solve)
        run.bodies(bodies.integrate_position)
        run.constraints(phases.relax)
        run.cars(dynamics.move_wheels, "rally")
    run.constraints(phases.store)
    run.bodies(bodies.end_frame)
    run.particles("groups", verlet.end_frame)
    run.cars(dynamics.end_frame)
    run.cars(timing.time_frame)


def _advance_particles(run: Schedule) -> None:
    """Through one rigid substep. It comes before the contacts are solved, which so have the last word."""
    run.particles("buckets", grains.empty)
    run.particles("grains", grains.count)
    run.particles("buckets", grains.make_room)
    run.particles("grains", grains.file)
    run.particles("buckets", grains.sort)
    run.particles("grains", grains.find_neighbours)
    run.particles("movers", coupling.take_forces)
    run.particles("facets", facets.find_contacts)
    for _ in run.particle_substeps():
        run.particles("groups", verlet.integrate)
        run.particles("ties", coupling.join)
        run.particles("ragdolls", relations.relax_hinges)
        run.particles("sticks", relations.relax_sticks)
        run.particles("grains", grains.find_push, grains.take_push)
        run.particles("touchers", coupling.count_hits)
        run.particles("facets", facets.count_hits)
        run.particles("touchers", coupling.collide)
        run.particles("facets", facets.collide)
        run.particles("woven", facets.take_pushes)
        run.particles("confined", verlet.confine)
        run.particles("ties", coupling.release)
        run.particles("movers", coupling.respond)
    run.particles("movers", coupling.hand_back)


@lane_kernel
def _advance_batches(work: Work) -> None:
    for worker in parallel(0, work.colouring.groups.shape[0] * work.team):
        run = work.schedule(WorldBatch(work, worker).run, loop)
        with when(Lanes(work.team) == 1):  # A team's cars would not stay in the cache.
            run.cars(dynamics.prefetch, "rally")
        advance(run)


class Stepper:
    def __init__(self, model: Model, sleep: bool, with_damage: bool) -> None:
        self._model = model
        work = self._work = Work.of(model, sleep)
        collisions, on_cpu = model.collisions, device.current().is_cpu
        colouring = model.solver, work.colouring, collisions.overflow
        self._colourer: Colourer | ParallelColourer = Colourer(*colouring)
        if not on_cpu:  # Both are compiled, so that a scene of another size needs no new kernel.
            in_parallel = ParallelColourer(*colouring)
            self._colourer = in_parallel if model.layout.movers > SMALL_WORLD else self._colourer
        self._detect = collisions.detect if on_cpu else collisions.launch
        self._find_supports = supports.finder(model.fleet, collisions)
        self._look_out = traffic.lookout(model.fleet, collisions.filter)
        self._stillness = (
            Stillness(model) if on_cpu and sleep and not model.fleet else None
        )  # Cars never sleep.
        self._take_blows = None
        if with_damage and model.fleet:
            self._take_blows = damage.take_blows.bind(model.fleet, collisions.contacts)
            self._take_blows.rehearse()
        self._batches = cache(lambda team: _advance_batches.bind(replace(work, team=team)))
        self._budget = ThreadBudget(device.current().threads)
        if on_cpu:
            self._batches(0).rehearse()
        self._on_gpu = None if on_cpu else GpuSchedule(work, collisions.overflow, advance)
        self.lap: Lap = lambda part: None

    def frame(self) -> None:
        if self._on_gpu or device.current().threads == 1:
            self._frame()
            return
        device.use_threads(self._budget.threads)
        began, used = time.perf_counter(), time.process_time()
        self._frame()
        self._budget.note(time.perf_counter() - began, time.process_time() - used)

    def _frame(self) -> None:
        if self._model.particles:
            self._model.particles.survey()
        if self._look_out and traffic.has_drivers(self._model.fleet):
            self._look_out()
        if self._stillness and self._stillness.holds():
            self._advance()
            return
        self._collide()
        self._move()
        if self._on_gpu:  # Only now does a GPU tell whether it had to stop short, and where.
            while not self._model.collisions.review():
                self._collide()
                self._move()
            while not self._colourer.review():
                self._move()
        self._dent()

    @property
    def batches(self) -> int:
        """How many threads a frame can keep busy."""
        return self._work.colouring.groups.shape[0] * self._work.team

    def queued(self, frames: int) -> list[Launch]:
        """The launches of a call of `step` on one thread of a CPU; none if the host has a part in a frame.

        `make_room` goes before them, and `resume` after.
        """
        if self._model.particles or self._stillness:
            return []
        collide = self._look_out, *self._model.collisions.queued(), self._find_supports
        frame = [each for each in (*collide, self.make_room(), self._batches(1), self._take_blows) if each]
        mark = cache(partial(bodies.mark_frame.bind, self._model.bodies))
        marks = [mark(int(number == 0), int(number == frames - 1)) for number in range(frames)]
        return [launch for first in marks for launch in (first, *frame)]

    def make_room(self) -> Launch:
        assert isinstance(self._colourer, Colourer)
        model = self._model
        return self._colourer.queued(model.collisions.contacts.manifolds.count + model.solver.joint_count)

    def resume(self) -> None:
        """After queued launches: finish the frame in which they stopped, if they did for lack of room."""
        collisions = self._model.collisions
        stopped, detected = collisions.overflow.read()[0], collisions.review()
        if stopped:
            collisions.overflow.clear()
            if not detected:
                self._collide()
            self._move()
            self._dent()

    def _dent(self) -> None:
        if self._take_blows and self._model.collisions.manifold_count:
            self._take_blows()

    def _collide(self) -> None:
        self._detect(self.lap)
        if self._find_supports and self._model.collisions.candidate_count:
            self._find_supports()
        self.lap("narrow phase")

    def _move(self) -> None:
        self._colourer.launch(self._model.collisions.manifold_count + self._model.solver.joint_count)
        self.lap("colouring")
        self._advance()

    def _advance(self) -> None:
        if self._on_gpu:
            self._on_gpu.frame(self._colourer.colours)
        else:
            self._work.counters.edit().fill(0)
            self._batches(max(self._work.team * self._budget.threads // device.current().threads, 1))()
        self.lap("dynamics")
