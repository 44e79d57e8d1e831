"""The ways to hold a part through its opening, tried from the gentlest on."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from perception_core.arm.collision.model import CollisionModel
from perception_core.articulation.motion import Hinge
from perception_core.articulation.opening.planning import Plan, plan_opening
from perception_core.articulation.opening.target import Target
from perception_core.geometry import Floats
from perception_core.outcome import Code, SkillError

_ROLLS = np.radians([0, 20, 35, 45])
"""How far a round bar may turn in the fingers."""
_REGRIPS = np.radians([40, 20, 60])
"""Where a door may be let go and gripped anew, with the arm in another posture."""
_PARALLEL = 0.98


def plan_any_way(model: CollisionModel, target: Target, openings: Sequence[float], start: Floats) -> Plan:
    """For the first of `openings` that can be done. Raises SkillError, as for the last with the plainest grasp."""
    for opening in openings:
        try:
            return _with_one_grasp(model, target, opening, start)
        except SkillError as error:
            refusal = error
    # Only a door with an upright hinge stays where it is let go.
    stays = isinstance(target.motion, Hinge) and abs(target.motion.direction[2]) > _PARALLEL and target.pivot is None
    if stays and refusal.code == Code.OUT_OF_REACH:
        for halt in (halt for halt in _REGRIPS if halt + _REGRIPS.min() < opening):
            with suppress(SkillError):
                first = _with_one_grasp(model, target, halt, start)
                rest = _with_one_grasp(model, target.after(halt), opening - halt, first.retreat.positions[-1])
                return replace(first, following=rest)
    raise refusal


def _with_one_grasp(model: CollisionModel, target: Target, opening: float, start: Floats) -> Plan:
    refusals = []
    for held in _holds(target, opening):
        try:
            return plan_opening(model, held, opening, start)
        except SkillError as error:
            refusals.append(error)
    raise refusals[0]


def _holds(target: Target, opening: float) -> Iterator[Target]:
    yield target
    hinge, ridge = target.motion, target.base_T_marker[:3, 0]
    if target.grasp.ridge == "bar" and isinstance(hinge, Hinge) and abs(ridge @ hinge.direction) > _PARALLEL:
        yield from (replace(target, lag=roll / opening) for roll in _ROLLS[1:] if roll < opening)
