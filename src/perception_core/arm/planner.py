"""Collision-free joint paths: OMPL's RRT-Connect, with our checker."""

from collections.abc import Sequence
from contextlib import suppress
from time import monotonic
from typing import Any

import numpy as np
from ompl import base, geometric, util

from perception_core.arm.collision.model import CollisionModel
from perception_core.arm.ik.collision_terms import clearance, self_collision
from perception_core.arm.ik.solver import IkError, Solver, stop_margins
from perception_core.arm.ik.term import Term
from perception_core.arm.ik.terms import posture
from perception_core.errors import InputError
from perception_core.geometry import Floats
from perception_core.outcome import Code, SkillError

MARGIN = 0.002
"""Metres between the spheres and anything else all along a path, or half of what its start or goal has."""
_TREE_STEP = 0.6
_FIRST_TRY_SECONDS = 0.1

util.setLogLevel(util.LOG_NONE)


def plan_path(
    model: CollisionModel, start: Floats, goal: Floats, seconds: float = 5.0, margin: float = MARGIN
) -> Floats:
    """Waypoints (m, n) from `start` to `goal`, joined by straight lines in joint space. Raises SkillError.

    Continuous joints go the short way round. The search is random, so paths differ from call to call.
    """
    chain = model.arm.chain
    start, goal = chain.checked(start), chain.checked(goal)
    goal = start + chain.difference(goal, start)
    for end, positions in (("start", start), ("goal", goal)):
        distance, part, other = model.clearance(positions)
        if distance <= 0:
            raise SkillError(Code.NO_PATH, f"at the {end}, {part} overlaps {other} by {-1000 * distance:.0f} mm")
        room = np.minimum(positions - chain.lower, chain.upper - positions) - (end == "goal") * stop_margins(chain)
        if room.min() < -1e-6:
            raise InputError(f"at the {end}, {chain.names[room.argmin()]} is outside its range, or too near its end")
        margin = min(margin, distance / 2)
    if model.segment_is_clear(start, goal, margin):
        return np.array([start, goal])
    return _search(model, start, goal, margin, seconds)


def plan_to(model: CollisionModel, start: Floats, terms: Sequence[Term], seconds: float = 5.0) -> Floats:
    """A path to collision-free positions that meet `terms`, near `start` if that can be."""
    chain, deadline = model.arm.chain, monotonic() + seconds
    solver, free = Solver(chain), [*terms, clearance(model, 3 * MARGIN), self_collision(model, 3 * MARGIN)]
    goal = solver.solve([*free, posture(chain, start, 1e-2)], start, candidates=3).positions
    rng, allowed = np.random.default_rng(0), _FIRST_TRY_SECONDS
    # One answer may lie in a pocket that no path reaches, so others get their turn, each with more time.
    while monotonic() + allowed < deadline:
        with suppress(_TimedOut):
            return plan_path(model, start, goal, allowed)
        with suppress(IkError):
            goal = solver.solve(free, rng.uniform(*_bounds(model, start, start)), seed=int(rng.integers(99))).positions
        allowed *= 1.3
    return plan_path(model, start, goal, max(deadline - monotonic(), 0.01))


class _TimedOut(SkillError):
    pass


class _SegmentChecker(base.MotionValidator):
    def __init__(self, information: Any, model: CollisionModel, margin: float) -> None:
        super().__init__(information)
        self._model, self._margin, self._joints = model, margin, len(model.arm.chain.names)

    def checkMotion(self, start: Any, end: Any) -> bool:
        return self._model.segment_is_clear(start[0 : self._joints], end[0 : self._joints], self._margin)


def _bounds(model: CollisionModel, start: Floats, goal: Floats) -> tuple[Floats, Floats]:
    chain = model.arm.chain
    lower = np.where(chain.continuous, start - np.pi, chain.lower + stop_margins(chain))
    upper = np.where(chain.continuous, start + np.pi, chain.upper - stop_margins(chain))
    return np.min([lower, start, goal], axis=0), np.max([upper, start, goal], axis=0)


def _search(model: CollisionModel, start: Floats, goal: Floats, margin: float, seconds: float) -> Floats:
    joints = len(start)
    space, bounds = base.RealVectorStateSpace(joints), base.RealVectorBounds(joints)
    bounds.low, bounds.high = (side.tolist() for side in _bounds(model, start, goal))
    space.setBounds(bounds)
    setup = geometric.SimpleSetup(space)
    information = setup.getSpaceInformation()
    # Each segment's check covers its ends, so states need none of their own.
    information.setMotionValidator(_SegmentChecker(information, model, margin))
    ends = space.allocState(), space.allocState()
    ends[0][0:joints], ends[1][0:joints] = start.tolist(), goal.tolist()
    setup.setStartAndGoalStates(*ends)
    planner = geometric.RRTConnect(information)
    planner.setRange(_TREE_STEP)
    setup.setPlanner(planner)
    setup.solve(seconds)
    if not setup.haveExactSolutionPath():
        raise _TimedOut(Code.NO_PATH, "no collision-free path was found in time")
    path, simplifier = setup.getSolutionPath(), geometric.PathSimplifier(information)
    simplifier.reduceVertices(path)
    simplifier.partialShortcutPath(path, 10, 10)
    return _without_detours(model, np.array([state[0:joints] for state in path.getStates()]), margin)


def _without_detours(model: CollisionModel, waypoints: Floats, margin: float) -> Floats:
    """The arm stops at each waypoint, so from each it goes to the furthest that it can reach directly."""
    kept = [0]
    while (here := kept[-1]) < len(waypoints) - 1:
        further = range(len(waypoints) - 1, here + 1, -1)
        kept.append(
            next((to for to in further if model.segment_is_clear(waypoints[here], waypoints[to], margin)), here + 1)
        )
    return waypoints[kept]
