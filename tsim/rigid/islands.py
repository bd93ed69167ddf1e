"""Bodies that touch or are joined form an island, which sleeps and wakes as one.

An island sleeps if all of it rests on something fixed and still. A car never does. `settle` works through
a world on one thread, and the kernels below it do the same with a thread for each edge or body. Both take
`notes` as scratch, with two integers for each mover.
"""

from tsim.collision.colliders import Mode
from tsim.compute.lanes.flow import spread
from tsim.compute.overflow import OverflowFlag
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import func, kernel
from tsim.compute.taichi import ti
from tsim.constants import SLEEP_TIME
from tsim.rigid.bodies import Bodies
from tsim.rigid.graph import ConstraintGraph

_PARENT, _FLAGS = 0, 1
_RESTLESS, _HELD = 1, 2


@func
def _root(notes: Buffer, start: int) -> int:
    """A parent is always less than its child, so this ends whatever other threads write meanwhile."""
    node = start
    while notes[node, _PARENT] != node:
        notes[node, _PARENT] = notes[notes[node, _PARENT], _PARENT]
        node = notes[node, _PARENT]
    return node


@func
def _meet(graph: ConstraintGraph, notes: Buffer, edge: int) -> tuple[int, int]:
    """The lesser and the greater root that an edge joins. They are equal if it joins nothing new."""
    bodies, layout = graph.bodies, graph.bodies.layout
    world, a, b = graph.ends(edge)
    a_moves = bodies.colliders[layout.slot(world, a)].mode >= int(Mode.ASLEEP)
    b_moves = bodies.colliders[layout.slot(world, b)].mode >= int(Mode.ASLEEP)
    base, root_a, root_b = world * layout.movers, 0, 0
    if a_moves and b_moves:
        root_a, root_b = _root(notes, base + a), _root(notes, base + b)
    elif a_moves or b_moves:
        notes[base + ti.select(a_moves, a, b), _FLAGS] = _HELD
        holder = bodies.colliders[layout.slot(world, ti.select(a_moves, b, a))]
        if holder.velocity.any() or holder.angular_velocity.any():  # Threads that write here all write alike.
            bodies.motions[layout.slot(world, ti.select(a_moves, a, b))].rest_time = 0.0
    return ti.min(root_a, root_b), ti.max(root_a, root_b)


@func
def _flags(bodies: Bodies, notes: Buffer, world: int, member: int) -> int:
    layout = bodies.layout
    rested = member >= layout.cars and bodies.motions[layout.slot(world, member)].rest_time >= SLEEP_TIME
    return notes[world * layout.movers + member, _FLAGS] | ti.select(rested, 0, _RESTLESS)


@func
def _follow_island(bodies: Bodies, notes: Buffer, world: int, member: int) -> None:
    slot = bodies.layout.slot(world, member)
    body = bodies.colliders[slot]
    sleepy = notes[_root(notes, world * bodies.layout.movers + member), _FLAGS] == _HELD
    if body.mode == int(Mode.AWAKE) and sleepy:
        body.mode = int(Mode.ASLEEP)
        body.velocity, body.angular_velocity = 0.0, 0.0
    elif body.mode == int(Mode.ASLEEP) and not sleepy:
        body.mode = int(Mode.AWAKE)
        bodies.motions[slot].rest_time = 0.0


@func
def settle(graph: ConstraintGraph, notes: Buffer, world: int) -> None:
    """Put each of a world's islands to sleep, or wake it. To do so twice changes nothing more."""
    bodies, movers = graph.bodies, graph.bodies.layout.movers
    base, edges = world * movers, graph.edges_of(world, world + 1)
    for node in range(base, base + movers):
        notes[node, _PARENT], notes[node, _FLAGS] = node, 0
    for rank in range(edges.count):
        lesser, greater = _meet(graph, notes, edges.at(rank))
        if lesser != greater:
            notes[greater, _PARENT] = lesser
    for member in range(movers):
        root = _root(notes, base + member)
        notes[root, _FLAGS] = notes[root, _FLAGS] | _flags(bodies, notes, world, member)
    for member in range(bodies.layout.cars, movers):
        _follow_island(bodies, notes, world, member)


@kernel
@func
def part(notes: Buffer) -> None:
    """Make each mover an island of its own."""
    spread(1)
    for node in range(notes.shape[0]):
        notes[node, _PARENT], notes[node, _FLAGS] = node, 0


@func
def join(graph: ConstraintGraph, notes: Buffer, needed: Buffer, slot: int, edge: int, turn: int) -> None:
    """For each edge, in rounds. Threads may undo each other's links, so the islands are whole only after
    a round that joins nothing. `needed[slot]` becomes the number of rounds that this is known to take."""
    lesser, greater = _meet(graph, notes, edge)
    if lesser != greater:
        ti.atomic_min(notes[greater, _PARENT], lesser)
        needed[slot] = turn + 1


@kernel
@func
def settle_joined(
    graph: ConstraintGraph,
    notes: Buffer,
    overflow: OverflowFlag,
    needed: Buffer,
    slot: int,
    turns: int,
) -> None:
    """After so many rounds of `join`. If they were too few, it sets `overflow`."""
    bodies, movers = graph.bodies, graph.bodies.layout.movers
    if needed[slot] > turns:
        overflow[0] = 1
    spread(1)
    for node in range(notes.shape[0]):
        ti.atomic_or(notes[_root(notes, node), _FLAGS], _flags(bodies, notes, node // movers, node % movers))
    spread(1)
    for node in range(overflow.unless_set(notes.shape[0])):
        world = node // movers
        if graph.edges_of(world, world + 1).count > 0:
            _follow_island(bodies, notes, world, node - world * movers)
