"""Paths between a shelf's compartments and a rack. Pinocchio and Coal recheck every one."""

import time
from contextlib import suppress
from itertools import pairwise

import numpy as np
from tqdm import tqdm

from perception.benchmarks.arm_peers import CoalChecker, PinocchioArm
from perception.benchmarks.options import ROBOTS, Options
from perception_core.arm.collision.model import CollisionModel
from perception_core.arm.collision.shapes import Shape
from perception_core.arm.ik import terms
from perception_core.arm.ik.collision_terms import clearance, self_collision
from perception_core.arm.ik.solver import IkError, Solver
from perception_core.arm.planner import plan_path
from perception_core.arm.profile import load_arm
from perception_core.arm.warm import warm_up
from perception_core.geometry import Floats
from perception_core.outcome import SkillError
from perception_sim.shelves import ShelfScene

_MUG = Shape(position=(0, 0, 0.17), sphere=0.05)
_RECHECK_STEP = 0.01


def run(options: Options) -> dict[str, float]:
    """The arms take turns, and every other trial carries a mug. No problem is dropped for being hard."""
    rng, trials = np.random.default_rng(options.seed), options.trials or 300
    arms = {robot: (load_arm(robot), PinocchioArm(robot)) for robot in ROBOTS}
    milliseconds, lengths, direct, collisions = [], [], 0, 0
    for trial in tqdm(range(trials), unit="path"):
        arm, judge = arms[ROBOTS[trial % len(ROBOTS)]]
        while True:
            scene = ShelfScene(rng)
            model = CollisionModel(arm, scene.cell, [_MUG] * (trial % 2))
            # A pose that the arm cannot take at all is no planning problem.
            with suppress(IkError):
                start, goal = (_reaching(model, scene.tool_pose(place)) for place in rng.choice(5, 2, replace=False))
                break
        if trial == 0:
            warm_up(model)
        began = time.perf_counter()
        try:
            path = plan_path(model, start, goal)
        except SkillError:
            path = None
        milliseconds.append(1000 * (time.perf_counter() - began))
        if path is not None:
            direct += len(path) == 2
            lengths.append(np.linalg.norm(np.diff(path, axis=0), axis=1).sum())
            collisions += _collides(CoalChecker(judge, model), path)
    return {
        "success_rate": (len(lengths) - collisions) / trials,
        "median_ms": float(np.median(milliseconds)),
        "p95_ms": float(np.percentile(milliseconds, 95)),
        "collisions": collisions,
        "straight_line_share": direct / trials,
        "median_length_rad": float(np.median(lengths)),
    }


def _reaching(model: CollisionModel, pose: Floats) -> Floats:
    chain, home = model.arm.chain, model.arm.profile.home
    free = [terms.pose(pose, model.cell.tool.matrix()), clearance(model, 0.006), self_collision(model, 0.006)]
    return Solver(chain).solve([*free, terms.posture(chain, home)], home, attempts=50).positions


def _collides(checker: CoalChecker, path: Floats) -> bool:
    return any(
        checker.collides(positions)
        for start, end in pairwise(path)
        for positions in np.linspace(start, end, 2 + int(np.abs(end - start).max() / _RECHECK_STEP))
    )
