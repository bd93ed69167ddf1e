"""Tiny runs for the GPU's schedule. Each takes a device's name, and gives what a test wants to know."""

import time
from dataclasses import replace
from types import SimpleNamespace

import numpy as np

import tsim
from tsim.compute import persistent_kernel
from tsim.compute.lanes.arithmetic import Lanes
from tsim.compute.lanes.flow import parallel
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.device import Device, start
from tsim.compute.runtime.kernels import kernel
from tsim.compute.runtime.mirror import meter
from tsim.compute.scan import scan, scan_scratch
from tsim.constants import SLEEP_TIME


def cost(action, *arguments):
    """The launches and copies that `action` makes."""
    before = replace(meter)
    action(*arguments)
    names = "launches", "readbacks", "uploads", "copied", "waits"
    return SimpleNamespace(**{name: getattr(meter, name) - getattr(before, name) for name in names})


def frame_costs(sim, frames=3):
    """Stepped one by one, after a frame that sends whatever the host has changed."""
    sim.step()
    return [cost(sim.step) for _ in range(frames)]


def poses(sim):
    view = sim.bodies
    return np.concatenate([view.position, view.orientation, view.velocity, view.angular_velocity], axis=-1)


def separate_cars(device):
    scene = tsim.Scene(tsim.Stage.plane())
    scene.add_car(tsim.CarSetup.load("rally_awd"), speed=10)
    sim = scene.build(worlds=400, device=device)
    sim.cars.drive(throttle=np.linspace(0, 1, 400))
    found = SimpleNamespace(frames=frame_costs(sim), call=cost(sim.step, 10))
    found.reading = cost(lambda: sim.cars.engine_rpm)
    sim.cars.place(position=(5, 5), speed=3, where=np.arange(400) == 7)
    sim.step(2)
    found.position, found.rpm = sim.cars.position, sim.cars.engine_rpm
    return found


def cars_among_things(device):
    """One car stands on a loose plank, one runs into a crate, and one meets nothing."""
    scene, setup = tsim.Scene(tsim.Stage.plane()), tsim.CarSetup.load("rally_awd")
    for y, speed in ((0, 0), (10, 10), (20, 10)):
        scene.add_car(setup, position=(0, y), speed=speed)
    scene.add_box((6, 3, 0.04), (0, 0, 0.02), mass=300)
    scene.add_box((1, 1, 1), (3, 10, 0.5), mass=200)
    sim = scene.build(worlds=2, device=device, substeps=2)
    sim.cars.drive(throttle=1)
    sim.step(6)
    return SimpleNamespace(frames=frame_costs(sim), cars=sim.cars.velocity, bodies=poses(sim))


def islands(device):
    """A plank bears 36 cubes: more contacts than a body has bits for. Apart from it stands a row of 20 cubes
    that touch, and one hangs in the air. All have long been still, but for one cube on the plank."""
    scene = tsim.Scene(tsim.Stage.plane())
    scene.add_box((0.5, 0.5, 0.5), [(x - 2.5, y - 2.5, 0.45) for x in range(6) for y in range(6)])
    scene.add_box((7, 7, 0.2), (0, 0, 0.1), mass=100)
    scene.add_box((1, 1, 1), [(x, 10, 0.5) for x in np.random.default_rng(0).permutation(20)])
    scene.add_box((1, 1, 1), (0, -10, 5))
    sim = scene.build(device=device, substeps=2)
    sim._model.bodies.motions.host(np.arange(1, 58)).rest_time = SLEEP_TIME
    sim.step()
    asleep = sim.bodies.asleep[0]
    sim.bodies.push(impulse=(0, 0, 0.1), where=np.arange(58) == 40)
    frame = cost(sim.step)
    return SimpleNamespace(frame=frame, asleep=asleep, woken=~sim.bodies.asleep[0], poses=poses(sim))


def pile(device):
    """Its first frame outgrows every buffer and every guess. After a reset there is room for all."""
    scene = tsim.Scene(tsim.Stage.plane())
    for level in range(4):
        row = np.arange(5 - level) * 1.02 + level * 0.51
        scene.add_box((1, 1, 1), [(x, y, level + 0.5) for x in row for y in row])
    sim, found = scene.build(worlds=2, device=device, substeps=2), SimpleNamespace()
    for name in ("cramped", "roomy"):
        sim.reset()
        sim.bodies.push(force=(2, 0, 0))
        first = cost(sim.step)
        setattr(found, name, SimpleNamespace(first=first, frames=frame_costs(sim, 1), poses=poses(sim)))
    found.contacts, taken = sim.contacts(), []
    found.saving = cost(lambda: taken.append(sim.snapshot([0])))
    sim.step()
    found.onward = poses(sim)
    found.restoring = cost(sim.restore, taken[0], [1])
    sim.step()
    found.again = poses(sim)
    plan, solver = sim._stepper._work.colouring, sim._model.solver
    bounds = plan.colour_first.read()[: len(sim._stepper._colourer.colours) + 1]
    rows = solver.constraints.host(np.arange(bounds[-1])).edge
    manifolds = solver.contacts.manifolds.host(rows)
    found.manifolds, found.rows = sim._model.collisions.manifold_count, rows
    found.colours = np.split(np.column_stack([manifolds.world, manifolds.a, manifolds.b]), bounds[1:-1])
    return found


def cloth(device):
    scene = tsim.Scene(tsim.Stage.plane())
    scene.add_cloth((0, 0, 0.01), (1, 0, 0), (0, 1, 0), shape=(8, 8), pinned=[(0, 0), (0, -1)])
    sim = scene.build(device=device, substeps=1, particle_substeps=4)
    frames = frame_costs(sim)
    colours = len(sim._model.particles.system.colour_first.read()) - 1
    return SimpleNamespace(frames=frames, colours=colours, position=sim.particles.position)


def prefix_sums(device, values, counts):
    start(device)
    run, buffers = kernel(scan), [Buffer.of(values) for _ in counts]
    for buffer, count in zip(buffers, counts, strict=True):
        run(buffer, count, scan_scratch())
    return [buffer.read() for buffer in buffers]


def dispatched_sums(device, sizes):
    """In each dispatch an item adds up two others of the last that had any. Gives all their sums."""
    start(device)

    @kernel
    def run(counters, sizes, sources, sums):
        for dispatch, item in persistent_kernel.persistent_loop(
            counters, sizes.shape[0], lambda dispatch: Lanes(sizes[dispatch])
        ):
            source, size = Lanes(sources[dispatch, 0]), Lanes(sources[dispatch, 1])
            both = Lanes(sums[source, (item * 7 + 3) % size]) + Lanes(sums[source, size - 1 - item % size])
            sums[dispatch + 1, item] = (Lanes(sums[dispatch + 1, item]) + both + item) % 1009

    sources = [(0, 1)]
    for dispatch, size in enumerate(sizes):
        sources.append((dispatch + 1, size) if size else sources[-1])
    sums = Buffer((len(sizes) + 1, max(sizes)), np.int32)
    run(
        persistent_kernel.DispatchCounters(len(sizes)),
        Buffer.of(np.array(sizes)),
        Buffer.of(np.array(sources)),
        sums,
    )
    return sums.read().copy()


def as_on_cuda(scenario):
    """One of the above under CUDA's schedule, with the CPU's threads for its warps."""
    Device.is_cpu = False
    persistent_kernel.is_used = lambda: True
    return scenario("cpu")


def count_turns(counts):
    """How often each turn is taken by parallel loops of these lengths, with a pause now and then."""
    start("cpu")

    @kernel
    def take(turns, count):
        for turn in parallel(0, count):
            turns[turn] = turns[turn] + 1

    turns = Buffer(max(counts) + 1, np.int32)
    for number, count in enumerate(counts):
        take(turns, count)
        time.sleep(0.003 * (number % 100 == 0))
    return turns.read()
