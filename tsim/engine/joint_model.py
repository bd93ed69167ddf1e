"""From a scene's joints to the arrays that kernels work on."""

import numpy as np
from numpy.typing import NDArray

from tsim.collision.colliders import Layout
from tsim.compute.lanes.arithmetic import select
from tsim.compute.lanes.vectors import ZERO, Vec3, unstack
from tsim.constants import MAX_PUSH
from tsim.rigid.bodies import anchored
from tsim.rigid.joint_frames import ENDLESS, Terms
from tsim.rigid.solver import Solver
from tsim.scene.entries import JointEntry


def ends_of(entries: list[JointEntry], layout: Layout) -> NDArray[np.intp]:
    """(joints, 2): the member that each is joined to, and then its own body."""
    hosts = [
        layout.ground if each.to is None else each.to + layout.cars * (not each.on_car) for each in entries
    ]
    return np.array([hosts, [layout.cars + each.body for each in entries]], np.intp).T


def mount(solver: Solver, entries: list[JointEntry]) -> None:
    """Fix the joints' frames to the cars and bodies as those stand in the first world."""
    assert solver.joints
    layout, anchor = solver.bodies.layout, unstack(np.array([each.anchor for each in entries]))
    joints, ends = (
        solver.joints.host(np.arange(solver.joints.count).reshape(layout.worlds, -1)),
        ends_of(entries, layout),
    )
    x, y, z = np.array([each.axis for each in entries]).T
    # The shortest turn from x to the axis. Where that is half a turn, it is one about z.
    turn = np.column_stack([0 * x, -z, np.where(x < -1 + 1e-12, 1, y), 1 + x])
    frame = unstack(turn / np.linalg.norm(turn, axis=1, keepdims=True))
    origin: Vec3 = select(ends[:, 0] == layout.ground, anchored(anchor)[0], ZERO)
    for own, members, start in zip(joints.mounts, ends.T, (origin, ZERO), strict=True):
        body = solver.bodies.colliders.host(layout.slot(0, members))
        own.arm = body.orientation.axes().to_local(anchor - start - body.anchor - body.offset)
        own.frame = body.orientation.inverse() * frame
    low, high = np.clip([each.limits for each in entries], -ENDLESS, ENDLESS).T
    strength = np.minimum([each.breaking_force for each in entries], 1e6 * MAX_PUSH)
    joints.terms = Terms(np.array([each.kind for each in entries]), origin, low, high, strength)  # type: ignore[arg-type]
