"""The self-supervised route from ImageNet weights, on simulated videos. True masks serve the score alone."""

import tempfile
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from perception_core.camera.region import Box
from perception_core.liquid.evaluation import overlap
from perception_core.liquid.level import LevelEstimator
from perception_core.liquid.self_supervised.route import SHEET_FILE, Route, make_samples
from perception_core.liquid.training import train
from perception_core.training.loop import Schedule
from perception_sim.glass.camera import CupCamera
from perception_sim.glass.view import liquid_mask

_VIDEOS, _FRAMES = 3, 90
_TRANSLATION_STEPS, _STEPS, _BATCH, _LEARNING_RATE = 1000, 450, 16, 1.5e-3
_TESTS = 24


def measure(seed: int) -> dict[str, float]:
    """As in the paper: one glass, one room and one camera. The box around the glass is given, a few pixels off."""
    rng = np.random.default_rng(seed)
    camera = CupCamera(seed)
    cup = Box(*(camera.stage.box + rng.uniform(0, 3, 4) * (-1, -1, 1, 1)).tolist())
    tests = [_unseen_frame(camera, fill, rng) for fill in np.linspace(0.1, 0.9, _TESTS)]
    metrics = {}
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch)
        for name, filmed in (("coloured", CupCamera(seed, dyed=True)), ("clear", camera)):
            for video in range(_VIDEOS):
                _film(filmed, data / name / f"pour_{video}.avi", rng)
        for name, steps in (("self_supervised_iou", _TRANSLATION_STEPS), ("without_cut_iou", 0)):
            out = data / name
            samples = make_samples(data, out, out / SHEET_FILE, Route(steps, cup=cup, seed=seed))
            train([samples], out, Schedule(_STEPS, _LEARNING_RATE, seed=seed, optimiser="muon"), _BATCH, None, {})
            estimator, overlaps = LevelEstimator(out), []
            for rgb, truth in tests:
                estimator.reset()
                overlaps.append(overlap(estimator.measure(rgb, cup).full_mask(*truth.shape), truth))
            metrics[name] = float(np.mean(overlaps))
    return metrics


def _film(camera: CupCamera, path: Path, rng: np.random.Generator) -> None:
    """From empty to between 85 and 95% full, with pauses."""
    path.parent.mkdir(parents=True, exist_ok=True)
    running = (np.arange(_FRAMES) > 5) & (np.sin(np.arange(_FRAMES) * rng.uniform(0.3, 0.6)) > -0.6)
    fills = np.cumsum(running) / running.sum() * rng.uniform(0.85, 0.95)
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 10, camera.size)
    for fill, flow in zip(fills, running, strict=True):
        video.write(cv2.cvtColor(camera.frame(fill, float(flow), rng), cv2.COLOR_RGB2BGR))
    video.release()


def _unseen_frame(camera: CupCamera, fill: float, rng: np.random.Generator) -> tuple[NDArray[np.uint8], ...]:
    """Traced afresh at its own level, so that no video holds it."""
    stage = camera.stage
    return camera.framed(stage.in_window(fill, rng.random() < 0.5), rng), liquid_mask(stage.view, stage.glass, fill)
