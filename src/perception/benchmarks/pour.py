"""Closed-loop pours in lock-step, with rendered frames and the network in the loop, beside the paper's controller."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

import cv2
import drjit
import numpy as np
from tqdm import tqdm

from perception.benchmarks.options import ROBOTS, Options
from perception_core.arm.lockstep import run_lockstep
from perception_core.arm.supervisor import Supervisor
from perception_core.camera.lens import Lens
from perception_core.errors import FrameError
from perception_core.geometry import Floats, focal_length
from perception_core.liquid.level import LevelEstimator
from perception_core.liquid.place import find_support, locate_cup
from perception_core.liquid.pouring.setup import PourSetup
from perception_core.liquid.pouring.skill import Pour
from perception_core.liquid.pouring.steady import SteadyPour
from perception_core.liquid.pouring.watch import LevelSample
from perception_core.outcome import Code
from perception_sim.glass.camera import CupCamera
from perception_sim.lockstep import PourWorld
from perception_sim.pouring import PourScene

_POURS = ((0.0, 0.25), (0.0, 0.5), (0.0, 0.75), (0.25, 0.75))
_FRAMES_PER_DEPTH = 3
_STEADY_RATE = 0.036
"""Radians a second. Slower is more accurate, so it is set to take about as long as our pours do."""


class Result(NamedTuple):
    error_percent: float
    seconds: float
    """From the first tilt until the source is upright again."""
    spilled: bool
    succeeded: bool
    drain_share: float
    """At the worst moment, what an emergency stop would have drained, over the room left in the cup."""
    place_error_mm: float


def run(options: Options) -> dict[str, float]:
    """Each trial is a new glass and scene, and the four pours into it by each controller. The arms take turns."""
    seeds = range(options.seed, options.seed + (options.trials or 20))
    with ProcessPoolExecutor(len(os.sched_getaffinity(0)), multiprocessing.get_context("spawn")) as pool:
        trials = np.array(list(tqdm(pool.map(partial(trial, options.model), seeds), total=len(seeds), unit="glass")))
    ours, paper = (Result(*trials[:, controller].T) for controller in range(2))
    each = {
        f"rmse_percent_{100 * start:.0f}_to_{100 * target:.0f}": _rms(errors)
        for (start, target), errors in zip(_POURS, np.asarray(ours.error_percent), strict=True)
    }
    metrics = {
        "pours": np.size(ours.seconds),
        "success_rate": np.mean(ours.succeeded),
        "rmse_percent": _rms(ours.error_percent),
        **each,
        "mean_error_percent": np.mean(ours.error_percent),
        "worst_error_percent": np.abs(ours.error_percent).max(),
        "spills": np.sum(ours.spilled),
        "mean_seconds": np.mean(ours.seconds),
        "worst_drain_share": np.max(ours.drain_share),
        "worst_cup_position_error_mm": np.nanmax(ours.place_error_mm),
        "paper_rmse_percent": _rms(paper.error_percent),
        "paper_mean_error_percent": np.mean(paper.error_percent),
        "paper_spills": np.sum(paper.spilled),
        "paper_mean_seconds": np.mean(paper.seconds),
        "error_ratio_vs_paper": _rms(ours.error_percent) / _rms(paper.error_percent),
        "time_ratio_vs_paper": np.mean(ours.seconds) / max(float(np.mean(paper.seconds)), 1e-9),
    }
    return {name: float(value) for name, value in metrics.items() if np.isfinite(value)}


def trial(model: Path | None, seed: int) -> list[list[Result]]:
    # The trials are what runs in parallel.
    drjit.set_thread_count(1)
    cv2.setNumThreads(1)
    camera, estimator = CupCamera(seed), LevelEstimator(model, threads=1)
    setup = PourSetup.load(ROBOTS[seed % len(ROBOTS)], "sim", "sim")
    # The skill's cell has no cup in it: the camera must say where it stands.
    told = replace(setup, cell=setup.cell.model_copy(update={"targets": {}}))
    return [
        [
            pour_by_sight(skill(told, target), setup, camera, estimator, seed * len(_POURS) + number, start, target)
            for number, (start, target) in enumerate(_POURS)
        ]
        for skill in (Pour, partial(SteadyPour, rate=_STEADY_RATE))
    ]


def pour_by_sight(
    skill: Pour, setup: PourSetup, camera: CupCamera, estimator: LevelEstimator, seed: int, start: float, target: float
) -> Result:
    rng, base_T_camera = np.random.default_rng(seed), camera.placed(setup.rim_centre())
    lens = Lens.centred(focal_length(camera.size[1], camera.vertical_fov), camera.size)
    tilting: list[float] = []
    places: list[Floats] = []
    drain_shares, frames = [0.0], count()
    estimator.reset()

    def look(scene: PourScene) -> LevelSample:
        reading = estimator.measure(camera.frame(scene.fill, scene.water.arriving, rng), focal=lens.focal)
        inner_rows = reading.bottom_row and reading.rim_row and reading.bottom_row - reading.rim_row
        sample = LevelSample(scene.arm.time, reading.fill, reading.confidence, reading.cup_box, False, inner_rows)
        phase = supervisor.feedback.phase if supervisor.feedback else "looking"
        with suppress(FrameError):
            if reading.cup_box and next(frames) % _FRAMES_PER_DEPTH == 0:
                seen = locate_cup(reading, lens, find_support(camera.depth(rng), lens, reading.cup_box))
                sample = replace(sample, place=seen._replace(rim_centre=(base_T_camera @ [*seen.rim_centre, 1])[:3]))
        if phase == "looking" and sample.place:
            places.append(sample.place.rim_centre)
        if phase in ("pouring", "settling", "returning"):
            tilting.append(scene.arm.time)
            drain_shares.append(scene.would_drain / max(camera.volume_at(1) - scene.water.in_cup, 1e-9))
        return sample

    world = PourWorld(scene := PourScene(setup, camera, seed, start), look)
    supervisor = Supervisor(skill, setup.gate(), world)
    succeeded = run_lockstep(supervisor, world).code == Code.SUCCESS
    misplaced = np.linalg.norm(np.median(places, axis=0) - setup.rim_centre()) if places else np.nan
    seconds, spilled = np.ptp(tilting or [0]), scene.water.spilled > 0
    return Result(100 * (scene.fill - target), seconds, spilled, succeeded, max(drain_shares), 1000 * float(misplaced))


def _rms(values: object) -> float:
    return float(np.sqrt(np.mean(np.square(np.asarray(values)))))
