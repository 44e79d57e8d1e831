"""Pose IK against TRAC-IK and keypoint IK against Drake, on the same random problems. Pinocchio judges the answers."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from tqdm import tqdm

from perception.benchmarks.arm_peers import DrakeIk, Job, PinocchioArm, TracIk
from perception.benchmarks.options import ROBOTS, Options
from perception_core.arm.chain import Chain
from perception_core.arm.ik import terms
from perception_core.arm.ik.solver import IkError, Solver
from perception_core.arm.ik.term import TOLERANCE, Term
from perception_core.arm.profile import load_arm
from perception_core.geometry import Floats, pose_distance

_TOOL_POINT, _TOOL_AXIS = np.array([0.03, 0.0, 0.15]), np.array([0.0, 0.0, 1.0])
# The tolerance holds for each of three axes. Drake states an axis by its cosine, which resolves angles less finely.
_LARGEST_ERROR = 2 * TOLERANCE
_LARGEST_DRAKE_ANGLE = 2e-3
_TURN = 100


def run(options: Options) -> dict[str, float]:
    """`trials` poses for each arm, and a tenth as many keypoint problems. A headline figure is the worst arm's."""
    rng, count = np.random.default_rng(options.seed), options.trials or 10_000
    arms = {}
    for robot in ROBOTS:
        chain = load_arm(robot).chain
        lower, upper = np.where(chain.continuous, [[-np.pi], [np.pi]], [chain.lower, chain.upper])
        judge, start = PinocchioArm(robot), (lower + upper) / 2
        targets = [judge.tip(positions) for positions in rng.uniform(lower, upper, (count, len(start)))]
        arms[robot] = _poses(judge, chain, targets, start) | _keypoints(judge, chain, targets[::10], start)
    headlines = ("success_rate", "speedup_vs_tracik", "keypoint_success_rate", "speedup_vs_drake")
    metrics = {name: min(figures[name] for figures in arms.values()) for name in headlines}
    metrics["cost_ratio_vs_drake"] = max(figures["cost_ratio_vs_drake"] for figures in arms.values())
    return metrics | {f"{robot}_{name}": value for robot, figures in arms.items() for name, value in figures.items()}


def _poses(judge: PinocchioArm, chain: Chain, targets: list[Floats], start: Floats) -> dict[str, float]:
    solver, peer = Solver(chain, margin=0), TracIk(judge.robot, TOLERANCE)
    ours = [partial(_solve, solver, lambda target=target: [terms.pose(target)], start) for target in targets]  # type: ignore[misc]
    answers, seconds = _race(ours, [peer.job(target, start) for target in targets])
    rates: list[Any] = [
        np.mean(
            [
                _in_range(chain, answer) and (pose_distance(judge.tip(answer), target) <= _LARGEST_ERROR).all()
                for answer, target in zip(found, targets, strict=True)
            ]
        )
        for found in answers
    ]
    return {
        "success_rate": float(rates[0]),
        "tracik_success_rate": float(rates[1]),
        "mean_us": 1e6 * seconds[0],
        "tracik_mean_us": 1e6 * seconds[1],
        "speedup_vs_tracik": seconds[1] / seconds[0],
    }


def _keypoints(judge: PinocchioArm, chain: Chain, targets: list[Floats], start: Floats) -> dict[str, float]:
    def keypoint(pose: Floats) -> tuple[Floats, Floats]:
        return pose[:3, :3] @ _TOOL_POINT + pose[:3, 3], pose[:3, :3] @ _TOOL_AXIS

    def wanted(point: Floats, axis: Floats) -> list[Term]:
        return [terms.point(_TOOL_POINT, point), terms.axis(_TOOL_AXIS, axis), terms.posture(chain, start)]

    def cost(answer: Floats, goal: tuple[Floats, Floats], largest_angle: float) -> float:
        if not _in_range(chain, answer):
            return np.nan
        errors = np.linalg.norm(np.subtract(keypoint(judge.tip(answer)), goal), axis=1)
        return (
            float(np.sum(chain.difference(answer, start) ** 2))
            if (errors <= (_LARGEST_ERROR, largest_angle)).all()
            else np.nan
        )

    solver, peer, goals = Solver(chain, margin=0), DrakeIk(judge.robot, TOLERANCE), [keypoint(pose) for pose in targets]
    ours = [partial(_solve, solver, partial(wanted, *goal), start) for goal in goals]
    answers, seconds = _race(ours, [peer.job(_TOOL_POINT, _TOOL_AXIS, *goal, start) for goal in goals])
    costs = np.array(
        [
            [cost(answer, goal, largest_angle) for answer, goal in zip(found, goals, strict=True)]
            for found, largest_angle in zip(answers, (_LARGEST_ERROR, _LARGEST_DRAKE_ANGLE), strict=True)
        ]
    )
    solved = np.isfinite(costs)
    own_cost, drake_cost = costs[:, solved.all(axis=0)].mean(axis=1)
    return {
        "keypoint_success_rate": float(solved[0].mean()),
        "drake_success_rate": float(solved[1].mean()),
        "keypoint_mean_us": 1e6 * seconds[0],
        "drake_mean_us": 1e6 * seconds[1],
        "speedup_vs_drake": seconds[1] / seconds[0],
        "cost_ratio_vs_drake": float(own_cost / drake_cost),
    }


def _solve(solver: Solver, build: Callable[[], list[Term]], start: Floats) -> Floats | None:
    """Our time includes building the terms. The peers' problems are built beforehand."""
    try:
        return solver.solve(build(), start).positions
    except IkError:
        return None


def _race(*sides: Sequence[Job]) -> tuple[list[list[Floats]], list[float]]:
    """Each side's answers (NaN for none) and mean seconds. They take turns, so a busy moment hits them alike."""
    answers: list[list[Floats | None]] = [[] for _ in sides]
    seconds = [0.0] * len(sides)
    for jobs in sides:
        jobs[0]()
    for first in tqdm(range(0, len(sides[0]), _TURN), leave=False):
        for side, jobs in enumerate(sides):
            began = time.perf_counter()
            answers[side] += [job() for job in jobs[first : first + _TURN]]
            seconds[side] += (time.perf_counter() - began) / len(jobs)
    return [[np.full(1, np.nan) if answer is None else answer for answer in found] for found in answers], seconds


def _in_range(chain: Chain, positions: Floats) -> bool:
    return bool(((chain.lower - 1e-6 <= positions) & (positions <= chain.upper + 1e-6)).all())
