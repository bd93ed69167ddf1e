"""Bodies that touch form an island, which sleeps and wakes as one."""

from tsim.collision.colliders import Contacts, Mode
from tsim.compute import ti
from tsim.compute.buffers import Buffer
from tsim.compute.kernels import func
from tsim.constants import SLEEP_TIME
from tsim.rigid.bodies import Bodies

_PARENT, _FLAGS = 0, 1
_RESTLESS, _HELD = 1, 2


@func
def _root(notes: Buffer, start: int) -> int:
    node = start
    while notes[node, _PARENT] != node:
        notes[node, _PARENT] = notes[notes[node, _PARENT], _PARENT]
        node = notes[node, _PARENT]
    return node


@func
def settle(bodies: Bodies, contacts: Contacts, notes: Buffer, world: int) -> None:
    """Put each of a world's islands to sleep if all of it rests on something fixed, and else wake it.

    A car never sleeps. `notes` is scratch, with two integers for each mover.
    """
    layout = bodies.layout
    movers = layout.movers
    base = world * movers
    for node in range(base, base + movers):
        notes[node, _PARENT], notes[node, _FLAGS] = node, 0

    for row in range(contacts.first[base], contacts.first[base + movers]):
        manifold = contacts.manifolds[row]
        a, b = manifold.a, manifold.b
        a_moves = bodies.colliders[layout.slot(world, a)].mode >= int(Mode.ASLEEP)
        b_moves = bodies.colliders[layout.slot(world, b)].mode >= int(Mode.ASLEEP)
        if a_moves and b_moves:
            root_a, root_b = _root(notes, base + a), _root(notes, base + b)
            notes[ti.max(root_a, root_b), _PARENT] = ti.min(root_a, root_b)
        elif a_moves or b_moves:
            notes[base + ti.select(a_moves, a, b), _FLAGS] = _HELD

    for member in range(movers):
        rested = member >= layout.cars and bodies.motions[layout.slot(world, member)].rest_time >= SLEEP_TIME
        root = _root(notes, base + member)
        notes[root, _FLAGS] = (
            notes[root, _FLAGS] | notes[base + member, _FLAGS] | ti.select(rested, 0, _RESTLESS)
        )

    for member in range(layout.cars, movers):
        slot = layout.slot(world, member)
        body = bodies.colliders[slot]
        sleepy = notes[_root(notes, base + member), _FLAGS] == _HELD
        if body.mode == int(Mode.AWAKE) and sleepy:
            body.mode = int(Mode.ASLEEP)
            body.velocity, body.angular_velocity = 0.0, 0.0
        elif body.mode == int(Mode.ASLEEP) and not sleepy:
            body.mode = int(Mode.AWAKE)
            bodies.motions[slot].rest_time = 0.0
