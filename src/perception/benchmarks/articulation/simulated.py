"""One rendered demonstration of each kind, then unseen objects in unseen rooms, through the camera alone."""

import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial

import numpy as np
from tqdm import tqdm

from perception.benchmarks.options import Options
from perception_core.articulation.task import Task
from perception_sim.articulated.demonstration import Demonstration
from perception_sim.articulated.scene import Scene
from perception_sim.articulated.specimens import KINDS, Kind
from perception_sim.articulated.trial import Trial, run_trial

_SEEDS_A_RUN = 10_000
_OTHER_ARMS, _THEIR_SHARE = ("panda", "gen3"), 5


def measure(options: Options) -> dict[str, float]:
    first, trials = options.seed * _SEEDS_A_RUN, options.trials or 100
    metrics: dict[str, float] = {}
    # GL contexts do not survive a fork.
    with ProcessPoolExecutor(len(os.sched_getaffinity(0)), multiprocessing.get_context("spawn")) as pool:
        lessons = dict(zip(KINDS, pool.map(partial(demonstrated, seed=first), KINDS), strict=True))
        runs: list[tuple[str, Kind, str, int]] = [
            (f"{kind}_" * (kind != "book"), kind, "fr3", trials) for kind in KINDS
        ]
        runs += [(f"{robot}_", "book", robot, -(-trials // _THEIR_SHARE)) for robot in _OTHER_ARMS]
        for prefix, kind, robot, count in runs:
            seeds = range(first + 1, first + 1 + count)
            results = pool.map(partial(attempt, kind, *lessons[kind], robot), seeds)
            done = list(tqdm(results, f"{kind}s, {robot}", count, leave=False, disable=None))
            for seed, trial in zip(seeds, done, strict=True):
                if not trial.opened:
                    print(f"{kind} {seed}, {robot}: {trial}", file=sys.stderr)
            metrics |= {prefix + name: value for name, value in _summary(done).items()}
    return metrics


def demonstrated(kind: Kind, seed: int) -> tuple[Task, float]:
    """The learned task, and how far the demonstration truly opened."""
    with closing(Scene(kind, seed)) as scene:
        demonstration = Demonstration(scene, seed)
        return demonstration.lesson().task, demonstration.opening


def attempt(kind: Kind, task: Task, shown: float, robot: str, seed: int) -> Trial:
    with closing(Scene(kind, seed, "aruco" if seed % 4 else "qr", robot)) as scene:
        return run_trial(scene, task, shown)


def _summary(trials: list[Trial]) -> dict[str, float]:
    summary = {
        "open_rate": float(np.mean([trial.opened for trial in trials])),
        "false_successes": sum(trial.claimed and not trial.opened for trial in trials),
        "peak_force_n": max(trial.peak_force for trial in trials),
    }
    if corners := [1000 * trial.outline_error for trial in trials if trial.outline_error is not None]:
        summary["corner_error_mm"], summary["corner_error_max_mm"] = float(np.median(corners)), max(corners)
    if errors := [(trial.axis_error, trial.refined_axis_error) for trial in trials if trial.axis_error is not None]:
        seen, refined = 1000 * np.array(errors).T
        summary["axis_error_mm"], summary["axis_error_p95_mm"] = float(seen.mean()), float(np.percentile(seen, 95))
        summary["refined_axis_error_mm"] = float(refined.mean())
    return summary
