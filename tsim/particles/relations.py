"""Sticks and hinges, each relaxed once in a substep."""

from dataclasses import dataclass
from typing import Any

from tsim.compute.lanes.arithmetic import Lanes, Number, clamp, map_leaves, select, total
from tsim.compute.lanes.flow import Variable, any_lane, loop, rotated, when, widen
from tsim.compute.lanes.vectors import Vec3, cross, dot, length, unit
from tsim.compute.runtime import device
from tsim.constants import BLOCK
from tsim.particles.system import LIMBS, Form, Particle, ParticleSystem, StickProperties, apart


def tension(span: Vec3, size: Lanes, error: Lanes, yielding: Number) -> Vec3:
    """The pull on a stick's first end, which moves by that times its inverse mass.

    `yielding` is the sum of both inverse masses and the stick's softness (XPBD). With no softness this is
    Jakobsen's rule: the ends share the error in length, and the lighter moves further.
    """
    return span * (error / (size * yielding + 1e-30))


@dataclass(frozen=True)
class _End:
    """What a stick reads of a particle."""

    anchor: Vec3
    previous: Vec3
    step: Vec3
    inverse_mass: Lanes

    @classmethod
    def of(cls, particle: Particle) -> "_End":
        return cls(particle.anchor, particle.previous, particle.step, particle.inverse_mass)


def _span(a: Any, b: Any) -> Vec3:
    """From one particle or end to another, as the substep would end."""
    return apart(a, b) + (b.step - a.step)


def _relaxed(properties: StickProperties, a: _End, b: _End) -> tuple[Lanes, Vec3, Vec3, Lanes]:
    """Whether a stick is taut. If so: the new steps of its ends, and whether it breaks."""
    span = _span(a, b)
    span = Vec3(span.x + 1e-12, span.y, span.z)  # Ends at one point part along x.
    size = length(span)
    error = size - clamp(size, properties.shortest, properties.longest)
    pull = tension(span, size, error, a.inverse_mass + b.inverse_mass + properties.softness)
    step_a, step_b = a.step + pull * a.inverse_mass, b.step - pull * b.inverse_mass
    return error != 0, step_a, step_b, size > properties.breaking_length


def relax_sticks(system: ParticleSystem, group: Lanes) -> None:
    """One lane group of them. A batch gives the same bits in lanes as its sticks give one by one."""
    if device.current().width == 1:
        _relax_one(system, group // BLOCK, group % BLOCK)
        return
    form = system.stick_batches.item(group).form
    with when(form == int(Form.LOOSE)):
        for lane in loop(0, BLOCK):
            _relax_one(system, group, lane)
    with when(form != int(Form.LOOSE)):
        _relax_in_lanes(system, group, form)


def _relax_one(system: ParticleSystem, batch: Lanes, lane: Lanes) -> None:
    index = batch * BLOCK + lane
    stick = system.sticks.item(index)
    with when(stick.intact > 0):
        properties = system.stick_properties.item(system.stick_batches.item(batch).properties * BLOCK + lane)
        a, b = (system.particles.item(Lanes(system.stick_ends[index, end])) for end in range(2))
        taut, step_a, step_b, breaks = _relaxed(properties, _End.of(a), far := _End.of(b))
        with when(taut):
            a.step = step_a
            with when(far.inverse_mass > 0):  # Many threads share a pin.
                b.step = step_b
            with when(breaks):
                stick.intact = 0.0  # type: ignore[assignment]


def _relax_in_lanes(system: ParticleSystem, index: Lanes, form: Lanes) -> None:
    batch, sticks = system.stick_batches.item(index), system.sticks.group(index)
    a, b, slanted = system.particles.group(batch.a), batch.b, form == int(Form.SLANTED)
    near = _End.of(a)
    reached = Variable(near)
    with when(form == int(Form.FAN)):
        reached.value = map_leaves(widen, _End.of(system.particles.item(b)))
    with when(form != int(Form.FAN)):
        reached.value = _End.of(system.particles.group(b))
    with when(slanted):
        reached.value = map_leaves(lambda part: rotated(part, 1), reached.value)

    far, intact = reached.value, sticks.intact
    taut, step_a, step_b, breaks = _relaxed(system.stick_properties.group(batch.properties), near, far)
    taut &= intact > 0
    with when(any_lane(taut & breaks)):  # A line of the cache that is not written need not be written back.
        sticks.intact = select(taut & breaks, 0.0, intact)
    a.step, step_b = select(taut, step_a, near.step), select(taut & (far.inverse_mass > 0), step_b, far.step)
    with when(form == int(Form.STRAIGHT)):
        system.particles.group(b).step = step_b
    with when(slanted):
        system.particles.group(b).step = map_leaves(lambda part: rotated(part, -1), step_b)


def relax_hinges(system: ParticleSystem, ragdoll: Lanes) -> None:
    """Distances cannot tell a knee from its mirror image. The sign of a triple product can.

    With n = upper × lower and the unit axis s, the limit is n·s − alignment·|n| ≥ 0. Each of the five
    particles moves along its own gradient of that, so momentum is kept.
    """
    for limb in loop(ragdoll * LIMBS, (ragdoll + 1) * LIMBS):
        hinge = system.hinges.item(limb)
        root, joint, tip, tail, head = points = [system.particles.item(index) for index in hinge.particles]
        upper, lower, across = _span(root, joint), _span(joint, tip), _span(tail, head)
        bend, axis = cross(upper, lower), unit(across)
        lean = axis - unit(bend) * hinge.alignment
        error = dot(bend, lean)
        with when(error < 0):
            by_upper, by_lower = cross(lower, lean), cross(lean, upper)
            by_axis = (bend - axis * dot(bend, axis)) * (1 / (length(across) + 1e-9))
            gradients = -by_upper, by_upper - by_lower, by_lower, -by_axis, by_axis
            pairs = list(zip(points, gradients, strict=True))
            push = -error / (total(point.inverse_mass * dot(slope, slope) for point, slope in pairs) + 1e-12)
            for point, slope in pairs:
                point.step += slope * (push * point.inverse_mass)
