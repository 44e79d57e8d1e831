"""The IK solver's compiled loops.

From each start, damped Gauss-Newton steps meet the constraints. Then, if there are costs, steps along the constraints
lower them, each followed by a return to the constraints. Joint ranges bound every step.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from perception_core.arm.chain import place_frames, place_twists
from perception_core.arm.compiled import call_address, helper, kernel
from perception_core.arm.ik.step import Workspace, find_step, make_workspace, shortfall
from perception_core.arm.ik.term import (
    ADDRESS,
    ALLOWANCE,
    HEADER,
    INEQUALITY,
    JOINTS,
    ROWS,
    SIZE,
    WEIGHT,
    ArmPose,
    Rows,
)
from perception_core.geometry import Floats

SOLVED, OTHER_ARM = -1, -2
_MOST_STEPS = 100
# Damping in proportion to the error keeps far steps short, and vanishes for a fast finish.
_DAMPING_PER_ERROR = 0.05
_POOR_PROGRESS = 0.85


class _Problem(NamedTuple):
    offsets: Floats
    sliding: NDArray[np.bool_]
    terms: Floats
    arm: ArmPose
    work: Workspace


@kernel
def search(
    offsets: Floats,
    sliding: NDArray[np.bool_],
    ranges: Floats,
    terms: Floats,
    start: Floats,
    best: Floats,
    seed: int,
    attempts: int,
    candidates: int,
) -> tuple[int, float]:
    """Put the best positions in `best`. Returns SOLVED and their cost, or the worst term's index and shortfall."""
    problem, fits = _prepare(offsets, sliding, ranges, terms)
    if not fits:
        return OTHER_ARM, 0.0
    work, positions = problem.work, problem.arm.positions
    has_costs, found, least = _has_costs(work), 0, math.inf
    _copy(start, best)
    for attempt in range(attempts):
        _choose_start(positions, start, ranges, seed, attempt)
        # Giving up early finds easy answers sooner. A hard one needs patience, as does a search with one attempt.
        patience = 12 if attempts == 1 else 2 + attempt // 8
        met, score = _meet_constraints(problem, _MOST_STEPS, patience)
        if met:
            score = _lower_cost(problem) if has_costs else 0.0
            found += 1
        if (met and found == 1) or (score < least and met == (found > 0)):
            least = score
            _copy(positions, best)
        if found >= (candidates if has_costs else 1):
            break
    for joint in range(len(best)):
        if math.isinf(ranges[0, joint]):
            best[joint] = start[joint] + (best[joint] - start[joint] + math.pi) % math.tau - math.pi
    if found:
        return SOLVED, least
    _copy(best, positions)
    _evaluate(problem)
    return _worst_term(problem)


@kernel
def residuals(offsets: Floats, sliding: NDArray[np.bool_], ranges: Floats, terms: Floats, at: Floats) -> Rows:
    problem, fits = _prepare(offsets, sliding, ranges, terms)
    if not fits:
        raise ValueError("a term was made for an arm with another number of joints")
    _copy(at, problem.arm.positions)
    _evaluate(problem)
    return Rows(problem.work.values, problem.work.jacobian)


@kernel
def _prepare(offsets: Floats, sliding: NDArray[np.bool_], ranges: Floats, terms: Floats) -> tuple[_Problem, bool]:
    joints, rows, at, fits = len(sliding), 0, 0, True
    while at < len(terms):
        fits &= terms[at + JOINTS] == 0 or terms[at + JOINTS] == joints
        rows += int(terms[at + ROWS])
        at += int(terms[at + SIZE])
    work = make_workspace(rows, ranges)
    row = at = 0
    while at < len(terms):
        for _ in range(int(terms[at + ROWS])):
            work.one_sided[row], work.weights[row] = terms[at + INEQUALITY], terms[at + WEIGHT]
            work.allowances[row] = terms[at + ALLOWANCE]
            row += 1
        at += int(terms[at + SIZE])
    arm = ArmPose(np.empty(joints), np.empty((joints + 1, 4, 4)), np.empty((joints, 6)))
    return _Problem(offsets, sliding, terms, arm, work), fits


@helper
def _evaluate(problem: _Problem) -> tuple[bool, float, float]:
    """Whether the constraints are met, their squared shortfall, and the cost."""
    arm, work, terms = problem.arm, problem.work, problem.terms
    place_frames(problem.offsets, problem.sliding, arm.positions, arm.frames)
    place_twists(arm.frames, problem.sliding, arm.twists)
    for row in range(len(work.values)):
        for joint in range(len(arm.positions)):
            work.jacobian[row, joint] = 0
    row = at = 0
    while at < len(terms):
        last, end = row + int(terms[at + ROWS]), at + int(terms[at + SIZE])
        out = Rows(work.values[row:last], work.jacobian[row:last])
        call_address(int(terms[at + ADDRESS]), (terms[at + HEADER : end], arm, out))
        row, at = last, end
    met, error, cost = True, 0.0, 0.0
    for row in range(len(work.values)):
        short = shortfall(work, row)
        if work.weights[row]:
            cost += work.weights[row] * short**2
        else:
            error += short**2
            met &= short <= work.allowances[row]
    return met and not math.isnan(cost), error, cost


@helper
def _meet_constraints(problem: _Problem, steps: int, patience: int) -> tuple[bool, float]:
    """Returns True and the cost, or False and the squared shortfall."""
    least, poor_steps = math.inf, 0
    for step in range(steps + 1):
        met, error, cost = _evaluate(problem)
        if met:
            return True, cost
        poor_steps += not error < _POOR_PROGRESS * least
        least = min(least, error)
        if poor_steps >= patience or step == steps:
            break
        find_step(problem.work, problem.arm.positions, _DAMPING_PER_ERROR * error + 1e-12, False)
        _take_step(problem)
    return False, error


@helper
def _lower_cost(problem: _Problem) -> float:
    work, positions = problem.work, problem.arm.positions
    cost, damping = _evaluate(problem)[2], 0.0
    for _ in range(_MOST_STEPS):
        _copy(positions, work.kept)
        longest = find_step(work, positions, damping + 1e-9, True)
        if longest < 2e-4:
            break
        _take_step(problem)
        met, lowered = _meet_constraints(problem, 8, 2)
        if met and lowered < cost:
            settled = cost - lowered < 1e-7 * cost
            cost, damping = lowered, damping * 0.7
            if settled:
                break
        else:
            damping = 3 * damping + 0.5
            _copy(work.kept, positions)
            _evaluate(problem)
    return cost


@helper
def _take_step(problem: _Problem) -> None:
    work, positions = problem.work, problem.arm.positions
    for joint in range(len(positions)):
        positions[joint] = min(max(positions[joint] + work.step[joint], work.ranges[0, joint]), work.ranges[1, joint])


@helper
def _choose_start(positions: Floats, start: Floats, ranges: Floats, seed: int, attempt: int) -> None:
    """After the caller's own, starts follow an additive low-discrepancy sequence, which needs no generator's state."""
    for joint in range(len(positions)):
        lower, upper = ranges[0, joint], ranges[1, joint]
        if attempt == 0:
            positions[joint] = min(max(start[joint], lower), upper)
        else:
            share = (attempt + 1009 * (seed % 1_000_003)) * math.exp(math.sqrt(joint + 2.0)) % 1
            positions[joint] = math.tau * share if math.isinf(lower) else lower + share * (upper - lower)


@helper
def _worst_term(problem: _Problem) -> tuple[int, float]:
    work, terms = problem.work, problem.terms
    worst, most, excess = 0, 0.0, -math.inf
    row = at = index = 0
    while at < len(terms):
        for _ in range(int(terms[at + ROWS])):
            short = shortfall(work, row)
            if math.isnan(short):
                return index, short
            if not work.weights[row] and short - work.allowances[row] > excess:
                worst, most, excess = index, short, short - work.allowances[row]
            row += 1
        at, index = at + int(terms[at + SIZE]), index + 1
    return worst, most


@helper
def _has_costs(work: Workspace) -> bool:
    total = 0.0
    for weight in work.weights:
        total += weight
    return total > 0


@helper
def _copy(source: Floats, target: Floats) -> None:
    for index in range(len(source)):
        target[index] = source[index]
