"""The phases for constraints. Each hands a lane group to the solvers of what it holds: contacts or joints."""

from collections.abc import Callable

from tsim.compute.lanes.arithmetic import Lanes
from tsim.compute.lanes.flow import any_lane, when, widen
from tsim.rigid import contacts, joints
from tsim.rigid.solver import Solver

Phase = Callable[[Solver, Lanes], None]


def _either(for_contacts: Phase, for_joints: Phase) -> Phase:
    def phase(solver: Solver, group: Lanes) -> None:
        if solver.joints is None:
            for_contacts(solver, group)
            return
        edge, first_manifold = solver.constraints.group(group).edge, widen(solver.joint_count)
        with when(any_lane(edge >= first_manifold)):
            for_contacts(solver, group)
        with when(any_lane((edge >= 0) & (edge < first_manifold))):
            for_joints(solver, group)

    phase.__name__ = for_contacts.__name__
    return phase


prepare = _either(contacts.prepare, joints.prepare)
warm_start = _either(contacts.warm_start, joints.warm_start)
solve = _either(contacts.solve, joints.solve)
relax = _either(contacts.relax, joints.relax)
store = _either(contacts.store, joints.store)
