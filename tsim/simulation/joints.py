"""`sim.joints`."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsim.compute.lanes.tables import Table
from tsim.constants import MAX_PUSH, MAX_SPEED
from tsim.engine import joint_model
from tsim.engine.model import Model
from tsim.errors import InputError
from tsim.io.arguments import Array, Selection
from tsim.io.sealing import Sealed, taking_turns
from tsim.rigid.constraints import Twist
from tsim.rigid.joint_frames import ROWS, Joint, JointKind, Stance
from tsim.scene.entries import JointEntry
from tsim.simulation.views import wake


@taking_turns
class JointView(Sealed):
    """What `add_hinge` and its kin added, in order. Arrays are copies, of shape (worlds, joints)."""

    _INSTEAD: ClassVar = {"": "Turn a joint with sim.joints.drive, or move its bodies with sim.bodies.set"}

    def __init__(self, model: Model, entries: list[JointEntry]) -> None:
        self._model, self._entries, self._turn, layout = model, entries, model.turn, model.layout
        self._rows = np.arange(layout.worlds * len(entries)).reshape(layout.worlds, -1)
        self._table = model.solver.joints or Table(Joint, 0)
        self._slots = layout.slot(
            np.arange(layout.worlds)[:, None], joint_model.ends_of(entries, layout).T[:, None]
        )
        """(2, worlds, joints)."""
        self._motorised = np.array(
            [each.kind in (JointKind.HINGE, JointKind.SLIDER) for each in entries], bool
        )
        self._mounted = False

    def __len__(self) -> int:
        """How many each world has."""
        return len(self._entries)

    def __repr__(self) -> str:
        return f"<sim.joints: arrays of shape {self._rows.shape}>"

    def _stance(self) -> tuple[Joint, Stance, list[Any]]:
        joint, (a, b) = self._table.host(self._rows), map(self._model.bodies.colliders.host, self._slots)
        apart = (b.anchor + b.offset) - (a.anchor + a.offset + joint.terms.origin)
        stance = Stance.of(joint.terms.kind, list(joint.mounts), (a.orientation, b.orientation), apart)
        return joint, stance, [Twist(body.velocity, body.angular_velocity) for body in (a, b)]

    @property
    def position(self) -> Array:
        """From the start: m for a slider, else rad. A hinge counts turns, and a ball joint swing."""
        joint, stance, _ = self._stance()
        return np.asarray(stance.errors(joint.terms.kind, joint.position)[-1])

    @property
    def velocity(self) -> Array:
        """The rate of `position`, in m/s or rad/s."""
        joint, stance, twists = self._stance()
        return np.asarray(stance.speeds(joint.terms.kind, *twists)[-1])

    @property
    def force(self) -> Array:
        """N: the size of the force with which it held its two ends over the last frame."""
        return self._table.host(self._rows).force

    @property
    def broken(self) -> NDArray[np.bool_]:
        """Whether each has met its breaking force. `reset` mends it."""
        return self._model.solver.links.host(self._rows).broken > 0

    def drive(
        self,
        *,
        speed: ArrayLike | None = None,
        max_force: ArrayLike | None = None,
        where: ArrayLike | None = None,
    ) -> None:
        """Set the motors of hinges and sliders. Each value holds until it is changed.

        Args:
            speed: rad/s for a hinge, and m/s for a slider. With 0 the motor is a brake.
            max_force: N m for a hinge, and N for a slider. 0 frees the joint. A motor that was off, and is
                given only a speed, has no limit.
            where: A mask of shape (worlds, joints). By default, every hinge and slider.
        """
        chosen, values = Selection(self._rows.shape, "joints", where), {}
        if speed is not None:
            values["speed"] = chosen.take("speed", speed, -MAX_SPEED, MAX_SPEED)
        if max_force is not None:
            values["max_force"] = np.minimum(chosen.take("max_force", max_force, 0, np.inf), MAX_PUSH)
        able = self._motorised[chosen.items % max(len(self), 1)]
        if not (able.any() if where is None else able.all()) and len(able):
            index = chosen.items[~able][0] % len(self)
            kind = "ball joint" if self._entries[index].kind == JointKind.BALL else "weld"
            raise InputError(f"joint {index} is a {kind}, and only a hinge or a slider has a motor")
        joints = self._table.host(items := chosen.items[able])
        if speed is not None:
            joints.max_force = np.where(joints.max_force > 0, joints.max_force, MAX_PUSH)
        for name, value in values.items():
            setattr(joints, name, value[able])
        wake(self._model, self._slots.reshape(2, -1)[:, items])

    def _reset(self, worlds: NDArray[np.intp]) -> None:
        """After the cars and bodies."""
        if len(self) and not self._mounted:
            joint_model.mount(self._model.solver, self._entries)
            self._mounted = True
        joints = self._table.host(self._rows[worlds])
        joints.speed, joints.max_force = np.reshape([each.motor for each in self._entries], (-1, 2)).T
        joints.position = joints.force = 0
        for row in range(ROWS):
            joints.impulses[row] = joints.drifts[min(row, ROWS - 2)] = 0
        self._model.solver.links.host(self._rows[worlds]).broken = 0
