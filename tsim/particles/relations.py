"""Sticks and hinges, each relaxed once in a substep."""

import numpy as np
from numpy.typing import NDArray

from tsim.compute.flow import loop, when
from tsim.compute.lanes import Lanes, Number, clamp, total
from tsim.compute.vectors import Vec3, cross, dot, length, unit
from tsim.particles.swarm import LIMBS, Particle, Swarm, apart


def tension(span: Vec3, size: Lanes, error: Lanes, give: Number) -> Vec3:
    """The pull on a stick's first end, which moves by that times its inverse mass.

    `give` is the sum of both inverse masses and the stick's softness (XPBD). With no softness this is
    Jakobsen's rule: the ends share the error in length, and the lighter moves further.
    """
    return span * (error / (size * give + 1e-30))


def _parted(span: Vec3) -> Vec3:
    """Ends at one point part along x."""
    return Vec3(span.x + 1e-12, span.y, span.z)


def _span(a: Particle, b: Particle) -> Vec3:
    return apart(a, b) + (b.step - a.step)


def relax_stick(swarm: Swarm, index: Lanes) -> None:
    stick = swarm.sticks.item(index)
    a, b = swarm.particles.item(stick.a), swarm.particles.item(stick.b)
    step_a, step_b = a.step, b.step
    span = _parted(apart(a, b) + (step_b - step_a))
    size = length(span)
    error = size - clamp(size, stick.shortest, stick.longest)
    with when((error != 0) & (stick.intact > 0)):
        give_a, give_b = a.inverse_mass, b.inverse_mass
        pull = tension(span, size, error, give_a + give_b + stick.softness)
        a.step = step_a + pull * give_a
        with when(give_b > 0):  # Many threads share a pin.
            b.step = step_b - pull * give_b
        with when(size > stick.breaking_length):
            stick.intact = 0.0  # type: ignore[assignment]


def relax_hinges(swarm: Swarm, ragdoll: Lanes) -> None:
    """Distances cannot tell a knee from its mirror image. The sign of a triple product can.

    With n = upper × lower and the unit axis s, the limit is n·s − alignment·|n| ≥ 0. Each of the five
    particles moves along its own gradient of that, so momentum is kept.
    """
    for limb in loop(ragdoll * LIMBS, (ragdoll + 1) * LIMBS):
        hinge = swarm.hinges.item(limb)
        root, joint, tip, tail, head = points = [swarm.particles.item(index) for index in hinge.particles]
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


def colours_of(pairs: NDArray[np.intp], movable: NDArray[np.bool_]) -> NDArray[np.intp]:
    """For each stick in turn, the first colour that neither of its particles has yet. Any number of one
    colour may share a particle that never moves."""
    taken, colours, masks = [0] * len(movable), [], (-movable.astype(int)).tolist()
    for a, b in zip(*pairs.T.tolist(), strict=True):
        used = taken[a] | taken[b]
        free = ~used & (used + 1)
        taken[a] |= free & masks[a]
        taken[b] |= free & masks[b]
        colours.append(free.bit_length() - 1)
    return np.array(colours, np.intp)
