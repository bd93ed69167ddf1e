"""The order of a frame."""

import time
from dataclasses import replace
from functools import cache

from tsim.collision.pipeline import Lap
from tsim.compute import device
from tsim.compute.flow import parallel, when
from tsim.compute.kernels import lane_kernel
from tsim.compute.lanes import Lanes
from tsim.compute.thread_budget import ThreadBudget
from tsim.constants import SMALL_WORLD
from tsim.particles import coupling, grains, relations, verlet
from tsim.rigid import bodies, contacts
from tsim.rigid.colouring import Arranger
from tsim.rigid.wide_colouring import WideArranger
from tsim.simulation.model import Model
from tsim.simulation.schedule import Schedule, Work
from tsim.simulation.task import Task
from tsim.simulation.wide import Wide
from tsim.vehicle import classic, dynamics, supports, timing, traffic


def advance(run: Schedule) -> None:
    """Move everything by one frame, once its contacts are known."""
    run.bodies(bodies.begin_frame)
    run.cars(dynamics.find_ground, "rally")
    run.cars(dynamics.take_controls, "rally")
    run.cars(classic.take_controls, "classic")
    run.contacts(contacts.prepare)
    for _ in run.substeps():
        run.riders(supports.follow)
        run.swarm("movers", coupling.follow)
        run.cars(dynamics.load_wheels, "rally")
        run.riders(supports.push_back)
        run.bodies(bodies.integrate_velocity)
        run.contacts(contacts.warm_start)
        run.riders(supports.follow)
        run.cars(dynamics.turn_wheels, "rally")
        run.cars(classic.move, "classic")
        run.riders(supports.push_back)
        _advance_particles(run)
        run.contacts(contacts.solve)
        run.bodies(bodies.integrate_position)
        run.contacts(contacts.relax)
    run.contacts(contacts.store)
    run.bodies(bodies.end_frame)
    run.swarm("groups", verlet.end_frame)
    run.cars(dynamics.end_frame)
    run.cars(timing.time_frame)


def _advance_particles(run: Schedule) -> None:
    """Through one rigid substep. It comes before the contacts are solved, which so have the last word."""
    run.swarm("buckets", grains.empty)
    run.swarm("grains", grains.count)
    run.swarm("buckets", grains.make_room)
    run.swarm("grains", grains.file)
    run.swarm("buckets", grains.sort)
    run.swarm("grains", grains.find_neighbours)
    run.swarm("movers", coupling.take_forces)
    for _ in run.particle_substeps():
        run.swarm("groups", verlet.integrate)
        run.swarm("ties", coupling.join)
        run.swarm("ragdolls", relations.relax_hinges)
        run.sticks(relations.relax_sticks)
        run.swarm("grains", grains.find_push, grains.take_push)
        run.swarm("touchers", coupling.count_hits, coupling.collide)
        run.swarm("confined", verlet.confine)
        run.swarm("ties", coupling.release)
        run.swarm("movers", coupling.respond)
    run.swarm("movers", coupling.hand_back)


@lane_kernel
def _advance_tasks(work: Work) -> None:
    for worker in parallel(0, work.colouring.groups.shape[0] * work.crew):
        task = Task(work, worker)
        with when(Lanes(work.crew) == 1):  # A crew's cars would not stay in the cache.
            task.cars(dynamics.prefetch, "rally")
        advance(task)


class Stepper:
    def __init__(self, model: Model, sleep: bool) -> None:
        self._model = model
        work = self._work = Work.of(
            model.solver,
            model.fleet,
            model.car_kind,
            model.particles.swarm if model.particles else None,
            sleep,
        )
        collisions, on_cpu = model.collisions, device.current().is_cpu
        arranging = model.solver, work.colouring, collisions.gate
        self._arranger: Arranger | WideArranger = Arranger(*arranging)
        if not on_cpu:  # Both are compiled, so that a scene of another size needs no new kernel.
            wide = WideArranger(*arranging)
            self._arranger = wide if model.layout.movers > SMALL_WORLD else self._arranger
        self._detect = collisions.detect if on_cpu else collisions.launch
        self._find_supports = supports.finder(model.fleet, collisions)
        self._look_out = traffic.lookout(model.fleet)
        self._tasks = cache(lambda crew: _advance_tasks.bind(replace(work, crew=crew)))
        self._budget = ThreadBudget(device.current().threads)
        if on_cpu:
            self._tasks(0).rehearse()
        self._wide = None if on_cpu else Wide(work, collisions.gate, advance)
        self.lap: Lap = lambda stage: None

    def frame(self) -> None:
        if self._wide or device.current().threads == 1:
            self._frame()
            return
        device.use_threads(self._budget.threads)
        began, used = time.perf_counter(), time.process_time()
        self._frame()
        self._budget.note(time.perf_counter() - began, time.process_time() - used)

    def _frame(self) -> None:
        if self._model.particles:
            self._model.particles.survey()
        if self._look_out:
            self._look_out()
        self._collide()
        self._move()
        if self._wide:  # Only now does a GPU tell whether it had to stop short, and where.
            while not self._model.collisions.review():
                self._collide()
                self._move()
            while not self._arranger.review():
                self._move()

    def _collide(self) -> None:
        self._detect(self.lap)
        if self._find_supports and self._model.collisions.candidate_count:
            self._find_supports()
        self.lap("narrow phase")

    def _move(self) -> None:
        self._arranger.launch(self._model.collisions.manifold_count)
        self.lap("colouring")
        if self._wide:
            self._wide.frame(self._arranger.colours)
        else:
            self._work.counters.edit().fill(0)
            self._tasks(max(self._work.crew * self._budget.threads // device.current().threads, 1))()
        self.lap("dynamics")
