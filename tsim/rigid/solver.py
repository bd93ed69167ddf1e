"""What the phases for constraints work on."""

from dataclasses import dataclass
from typing import Any

from tsim.compute.lanes.tables import Table
from tsim.rigid.constraints import Constraint
from tsim.rigid.graph import ConstraintGraph
from tsim.rigid.joint_frames import Joint, JointRows


@dataclass
class Solver(ConstraintGraph):
    constraints: Table[Constraint]
    """In the order that colouring gives. A lane group may hold contacts, joints or both."""
    friction_rule: Any
    """An index into FRICTION_RULES."""
    joints: Table[Joint] | None
    """Each world's in turn. Without any it is None, and kernels hold no code for them."""
    joint_rows: Table[JointRows] | None
    """Beside `constraints`."""

    def make_room(self, constraints: int) -> None:
        self.constraints.resize(constraints)
        if self.joint_rows:
            self.joint_rows.resize(constraints)
