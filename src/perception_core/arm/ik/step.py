"""One step of the IK solver: a small least-squares problem with inequalities, solved by an active set."""

from typing import NamedTuple

import numpy as np

from perception_core.arm.compiled import helper, kernel
from perception_core.geometry import Floats

# Against a cost of weight 1, these penalties leave errors far below any tolerance, and still factor in float64.
_CONSTRAINT_PENALTY = 1e7
_RANGE_PENALTY = 1e4
_MOST_ACTIVE_SETS = 6


class Workspace(NamedTuple):
    """For m residuals and n joints."""

    ranges: Floats
    values: Floats
    one_sided: Floats
    weights: Floats
    """Zero for a constraint."""
    allowances: Floats
    active: Floats
    jacobian: Floats
    step: Floats
    kept: Floats
    stops: Floats
    """-1 or 1 for a joint that the step presses against the lower or upper end of its range."""
    fixed_system: Floats
    """(n, n + 1): the lower triangle of the normal equations of what is always active, and their right side."""
    system: Floats


@kernel
def make_workspace(rows: int, ranges: Floats) -> Workspace:
    joints = ranges.shape[1]
    m, n, systems = np.zeros((5, rows)), np.zeros((3, joints)), np.empty((2, joints, joints + 1))
    jacobian = np.empty((rows, joints))
    return Workspace(ranges, m[0], m[1], m[2], m[3], m[4], jacobian, n[0], n[1], n[2], systems[0], systems[1])


@helper
def shortfall(work: Workspace, row: int) -> float:
    value = work.values[row]
    return 0.0 if work.one_sided[row] and value < 0 else abs(value)


@helper
def find_step(work: Workspace, positions: Floats, damping: float, with_costs: bool) -> float:
    """Fill `work.step`, and return its largest entry. With costs, `damping` is relative to the heaviest one."""
    joints, heaviest = len(positions), 0.0
    for weight in work.weights:
        heaviest = max(heaviest, weight)
    penalty, scale = (_CONSTRAINT_PENALTY, 1 / heaviest) if with_costs else (1.0, 0.0)
    for i in range(joints):
        for j in range(joints + 1):
            work.fixed_system[i, j] = damping * (i == j)
        # A joint that the last step pressed against a stop most likely presses still.
        work.stops[i] = 1.0 * (positions[i] >= work.ranges[1, i]) - 1.0 * (positions[i] <= work.ranges[0, i])
    for row in range(len(work.values)):
        work.active[row] = work.values[row] > 0
        if not work.one_sided[row]:
            _add_row(work.fixed_system, work, row, penalty, scale)
    for _ in range(_MOST_ACTIVE_SETS):
        for i in range(joints):
            for j in range(joints + 1):
                work.system[i, j] = work.fixed_system[i, j]
            if work.stops[i]:
                work.system[i, i] += _RANGE_PENALTY * penalty
                stop = work.ranges[int(work.stops[i] > 0), i]
                work.system[i, joints] += _RANGE_PENALTY * penalty * (stop - positions[i])
        for row in range(len(work.values)):
            if work.one_sided[row] and work.active[row]:
                _add_row(work.system, work, row, penalty, scale)
        _solve(work.system, work.step)
        if not _update_active_set(work, positions):
            break
    longest = 0.0
    for change in work.step:
        longest = max(longest, abs(change))
    return longest


@helper
def _add_row(system: Floats, work: Workspace, row: int, penalty: float, scale: float) -> None:
    weight, joints = scale * work.weights[row] if work.weights[row] else penalty, len(system)
    if weight:
        for i in range(joints):
            weighted = weight * work.jacobian[row, i]
            system[i, joints] -= weighted * work.values[row]
            for j in range(i + 1):
                system[i, j] += weighted * work.jacobian[row, j]


@helper
def _update_active_set(work: Workspace, positions: Floats) -> bool:
    changed = False
    for joint in range(len(positions)):
        reached = positions[joint] + work.step[joint]
        stop = 1.0 * (reached >= work.ranges[1, joint]) - 1.0 * (reached <= work.ranges[0, joint])
        changed |= stop != work.stops[joint]
        work.stops[joint] = stop
    for row in range(len(work.values)):
        if work.one_sided[row]:
            predicted = work.values[row]
            for joint in range(len(positions)):
                predicted += work.jacobian[row, joint] * work.step[joint]
            changed |= (predicted > 0) != (work.active[row] > 0)
            work.active[row] = predicted > 0
    return changed


@helper
def _solve(system: Floats, solution: Floats) -> None:
    """By an L D L^T factorisation in place. At this size, a call to LAPACK would cost more than the work."""
    size = len(solution)
    for pivot in range(size):
        inverse = 1 / system[pivot, pivot]
        for i in range(size - 1, pivot, -1):
            factor = system[i, pivot] * inverse
            for j in range(pivot + 1, i + 1):
                system[i, j] -= factor * system[j, pivot]
            system[i, size] -= factor * system[pivot, size]
        system[pivot, pivot] = inverse
    for i in range(size - 1, -1, -1):
        total = system[i, size]
        for j in range(i + 1, size):
            total -= system[j, i] * solution[j]
        solution[i] = total * system[i, i]
