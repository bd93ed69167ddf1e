"""The part of a scene that lists joints."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsim.constants import MAX_COORDINATE
from tsim.errors import InputError
from tsim.io import arguments
from tsim.rigid.joint_frames import JointKind
from tsim.scene.entries import JointEntry
from tsim.scene.figure_scene import FigureScene

_FREE = -math.inf, math.inf
_ANY_AXIS = 1, 0, 0


def _limits(given: Any) -> tuple[float, float]:
    if given is None:
        return _FREE
    values = arguments.floats("limits", given)
    if values.shape != (2,) or np.isnan(values).any():
        raise InputError(f"limits must be two numbers, (low, high), not {given!r:.60}")
    low, high = values.tolist()
    if low > high:
        raise InputError(f"limits are the wrong way round: give ({high:g}, {low:g})")
    if low > 0 or high < 0:
        raise InputError(f"limits count from where the joint starts, so ({low:g}, {high:g}) must include 0")
    return low, high


class JointScene(FigureScene):
    """Anchors and axes are in world axes, as things stand when the scene is built."""

    def __init__(self) -> None:
        super().__init__()
        self._joints: list[JointEntry] = []

    def add_hinge(
        self,
        body: int,
        anchor: ArrayLike,
        axis: ArrayLike,
        *,
        to: int | None = None,
        car: int | None = None,
        limits: ArrayLike | None = None,
        breaking_force: float = math.inf,
    ) -> int:
        """Let a body only turn about a line. Gives the joint's index. Joined things do not collide.

        Args:
            body: Its index.
            anchor: (x, y, z) in m: a point on the line.
            axis: (x, y, z) along the line. Angles are the body's, anticlockwise about it.
            to, car: The index of the other body, or of a car. With neither, it is joined to the world.
            limits: (low, high) in rad from the start. By default there are none.
            breaking_force: N at which the joint breaks for good.
        """
        return self._joint(JointKind.HINGE, body, to, car, anchor, axis, _limits(limits), breaking_force)

    def add_ball_joint(
        self,
        body: int,
        anchor: ArrayLike,
        *,
        to: int | None = None,
        car: int | None = None,
        limits: float | None = None,
        breaking_force: float = math.inf,
    ) -> int:
        """Let a body only turn about a point. Gives the joint's index. Joined things do not collide.

        Args:
            body: Its index.
            anchor: (x, y, z) in m.
            to, car: The index of the other body, or of a car. With neither, it is joined to the world.
            limits: The most that it may turn from the start, about any axis, in rad up to π.
            breaking_force: N at which the joint breaks for good.
        """
        most = math.inf
        if limits is not None:
            name = "a ball joint's limits, which are one angle,"
            most = float(
                arguments.bounded(name, arguments.shaped(name, limits, (), math.inf), 0.01, math.pi, "rad")
            )
        return self._joint(
            JointKind.BALL, body, to, car, anchor, _ANY_AXIS, (-math.inf, most), breaking_force
        )

    def add_slider(
        self,
        body: int,
        axis: ArrayLike,
        *,
        to: int | None = None,
        car: int | None = None,
        limits: ArrayLike | None = None,
        breaking_force: float = math.inf,
    ) -> int:
        """Let a body only slide along a line. Gives the joint's index. Joined things do not collide.

        Args:
            body: Its index.
            axis: (x, y, z): the way in which its position grows.
            to, car: The index of the other body, or of a car. With neither, it is joined to the world.
            limits: (low, high) in m from the start. By default there are none.
            breaking_force: N at which the joint breaks for good.
        """
        return self._joint(
            JointKind.SLIDER, body, to, car, self._own_centre(body), axis, _limits(limits), breaking_force
        )

    def add_weld(
        self, body: int, *, to: int | None = None, car: int | None = None, breaking_force: float = math.inf
    ) -> int:
        """Hold a body as it lies. Gives the joint's index. Joined things do not collide.

        Args:
            body: Its index.
            to, car: The index of the other body, or of a car. With neither, it is joined to the world.
            breaking_force: N at which the joint breaks for good.
        """
        return self._joint(
            JointKind.WELD, body, to, car, self._own_centre(body), _ANY_AXIS, (0, 0), breaking_force
        )

    def _joint_outline(self) -> NDArray[np.intp]:
        """What must be alike in two scenes that share a snapshot."""
        rows = [
            (each.kind, each.body, -1 if each.to is None else each.to, each.on_car) for each in self._joints
        ]
        return np.array(rows, np.intp).reshape(-1, 4)

    def _own_centre(self, body: Any) -> Any:
        return self._bodies[_index("body", body, self._bodies)].position

    def _joint(
        self,
        kind: JointKind,
        body: Any,
        to: Any,
        car: Any,
        anchor: Any,
        axis: Any,
        limits: Any,
        strength: Any,
    ) -> int:
        body = _index("body", body, self._bodies)
        if to is not None and car is not None:
            raise InputError("a joint has one other end: give to= or car=, not both")
        other = _index("car", car, self._cars) if car is not None else to
        if to is not None and (other := _index("to", to, self._bodies)) == body:
            raise InputError(f"body {body} cannot be joined to itself. Leave to= out to join it to the world")
        if car is None and all(self._bodies[end].mass == math.inf for end in {body, other} - {None}):
            raise InputError(
                f"body {body} is fixed, and so is what it is joined to: the joint would hold nothing"
            )
        anchor, axis = (
            arguments.shaped(*each, (3,), MAX_COORDINATE) for each in (("anchor", anchor), ("axis", axis))
        )
        if not axis.any():
            raise InputError("axis is (0, 0, 0), which has no direction")
        if (force := arguments.floats("breaking_force", strength)).shape or not force > 0:
            raise InputError(f"breaking_force must be a number above 0, or math.inf, not {strength!r:.60}")
        axis = axis / np.abs(axis).max()
        direction = axis / np.linalg.norm(axis)
        self._joints.append(
            JointEntry(kind, body, other, car is not None, anchor, direction, limits, float(force))
        )
        return len(self._joints) - 1


def _index(name: str, given: Any, listed: list) -> int:
    if not listed:
        raise InputError(f"{name} is {given!r:.60}, but the scene has none yet")
    return arguments.whole_number(name, given, 0, len(listed) - 1)
