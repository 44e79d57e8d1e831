"""The level model on unseen simulated cups, on real recordings, and against the paper's U-Net for speed."""

import logging
import math
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from perception.benchmarks.live import measure_node
from perception.benchmarks.options import Options, median_milliseconds
from perception_core.geometry import focal_length
from perception_core.liquid.confidence import TRUSTED
from perception_core.liquid.evaluation import evaluate, overlap, summary
from perception_core.liquid.level import LevelEstimator, LevelReading
from perception_core.liquid.truth import read_cases
from perception_core.recordings.reader import read_frames
from perception_core.resources import models_dir
from perception_sim.appearance import Appearance
from perception_sim.glass.camera import CupCamera
from perception_sim.glass.dataset import BENCHMARK, cupless, framed, picture, random_scene

_FRAME = (640, 480)
_THREADS = 2
_ROOMS = 3
_WRONG = 0.1
"""An error above this share of the cup's height would spoil a pour."""


def run(options: Options) -> dict[str, float]:
    estimator = LevelEstimator(options.model, _THREADS)
    metrics = _paper_crops(estimator, options.data / "liquid/paper_crops") if options.data else {}
    metrics |= _pour_video(estimator, options.data / "liquid/pour_video") if options.data else {}
    metrics |= _simulated(estimator, options.seed, options.trials or 100)
    camera = CupCamera(options.seed, _FRAME)
    metrics |= _watched_pour(estimator, camera) | _speed(estimator, camera)
    frame = CupCamera(options.seed, (1280, 720)).frame(0.5, 1e-5, np.random.default_rng(0))
    metrics |= measure_node(
        "liquid_monitor", "LiquidLevel", "liquid/level", frame, options.model or models_dir() / "liquid"
    )
    if find_spec("torch"):
        from perception.benchmarks import self_supervised

        metrics |= self_supervised.measure(options.seed)
    # A figure with nothing to be measured on is left out.
    return {name: float(value) for name, value in metrics.items() if math.isfinite(value)}


def _simulated(estimator: LevelEstimator, seed: int, trials: int) -> dict[str, float]:
    """Whole frames with no box given, before procedural backdrops: the shipped model was trained before photos."""
    appearance = Appearance()
    found, errors, trusted, overlaps, false_cups, hidden_levels = [], [], [], [], [], []
    for trial in tqdm(range(trials), unit="cup", disable=None):
        rng = np.random.default_rng([BENCHMARK, seed, trial])
        scene = random_scene(rng)
        trace = scene.trace(framed(scene, rng, _FRAME, rng.uniform(120, 360)), rng)
        samples = [picture(scene, trace, rng, appearance, close_up=False) for _ in range(_ROOMS)]
        for sample in [*samples, cupless(rng, appearance, _FRAME, close_up=False)]:
            truth, reading = sample.labels, _afresh(estimator, sample.rgb)
            if not truth.cup:
                false_cups.append(reading.cup_box is not None)
            elif not truth.readable:
                hidden_levels.append(reading.confidence >= TRUSTED)
            else:
                found.append(reading.fill is not None)
                if reading.fill is not None:
                    errors.append(reading.fill - truth.fill)
                    trusted.append(reading.confidence >= TRUSTED)
                if truth.fill > 0:
                    overlaps.append(overlap(reading.full_mask(*_FRAME[::-1]), sample.liquid_mask // 128))
    acted_on = [error for error, trust in zip(errors, trusted, strict=True) if trust]
    return {
        "sim_cup_found_rate": _mean(found),
        "sim_rmse_percent": _rms_percent(errors),
        "sim_trusted_rate": _mean(trusted),
        "sim_trusted_rmse_percent": _rms_percent(acted_on),
        "sim_trusted_wrong_rate": _mean([abs(error) > _WRONG for error in acted_on]),
        "sim_mask_iou": _mean(overlaps),
        "sim_false_cup_rate": _mean(false_cups),
        "sim_hidden_level_trusted_rate": _mean(hidden_levels),
    }


def _watched_pour(estimator: LevelEstimator, camera: CupCamera) -> dict[str, float]:
    """The tracked cup of the demo's camera, with the stream running: without the focal length, and with it."""
    fills, metrics = np.linspace(0.1, 0.9, 81), {}
    for name, focal in (
        ("sim_pouring", None),
        ("sim_pouring_focal", focal_length(_FRAME[1], camera.vertical_fov)),
    ):
        rng = np.random.default_rng(0)
        estimator.reset()
        readings = [estimator.measure(camera.frame(fill, 1e-5, rng), focal=focal) for fill in fills]
        errors = [seen.fill - fill for seen, fill in zip(readings, fills, strict=True) if seen.fill is not None]
        metrics[f"{name}_rmse_percent"] = _rms_percent(errors)
    return metrics | {"sim_pouring_trusted_rate": _mean([reading.confidence >= TRUSTED for reading in readings])}


def _paper_crops(estimator: LevelEstimator, folder: Path) -> dict[str, float]:
    """Rows against the labelled rows, over the cup's outer height. A miss is scored as a reading of empty."""
    found = summary(evaluate(read_cases(folder), estimator))
    rmse, misses, trusted, count = (found[name] or 0 for name in ("rmse_percent", "misses", "trusted", "pictures"))
    return {"real_rmse_percent": rmse, "real_misses": misses, "real_trusted_rate": trusted / count}


def _pour_video(estimator: LevelEstimator, folder: Path) -> dict[str, float]:
    """Its authors cut the video to the time when the water runs, so every frame counts."""
    estimator.reset()
    readings = [estimator.measure(frame.rgb) for frame in read_frames(folder / "example_video.mp4")]
    series = np.array([(index, reading.fill) for index, reading in enumerate(readings) if reading.fill is not None])
    return {
        "pour_video_r2": np.corrcoef(series.T)[0, 1] ** 2 if len(series) > 2 else math.nan,
        "pour_video_misses": len(readings) - len(series),
        "pour_video_trusted_rate": _mean([reading.confidence >= TRUSTED for reading in readings]),
    }


def _speed(estimator: LevelEstimator, camera: CupCamera) -> dict[str, float]:
    """Our time is all of `measure` on a whole frame; the U-Net's is the network alone, on a ready crop."""
    frame = camera.frame(0.5, 0, np.random.default_rng(0))
    ours = {"tracked_ms": lambda: estimator.measure(frame), "search_ms": lambda: _afresh(estimator, frame)}
    if not find_spec("torch"):
        logging.warning("the paper's U-Net and the self-supervised route are left out: they need the `train` extra")
        return median_milliseconds(ours)
    import torch

    from perception_core.liquid.paper_unet import PAPER_SIZE, PaperUNet
    from perception_core.training.export import as_onnx

    torch.set_num_threads(_THREADS)
    unet, crop = PaperUNet().eval(), torch.rand(1, 3, *PAPER_SIZE[::-1])
    exported = as_onnx(unet, crop, _THREADS)
    with torch.inference_mode():
        rivals = {"paper_ms": lambda: unet(crop), "paper_onnx_ms": lambda: exported(crop.numpy())}
        times = median_milliseconds({**ours, **rivals}, calls=4)
    speedups = {"speedup_vs_paper": times["paper_ms"], "speedup_vs_onnx": times["paper_onnx_ms"]}
    return times | {name: rival / times["tracked_ms"] for name, rival in speedups.items()}


def _afresh(estimator: LevelEstimator, rgb: NDArray[np.uint8]) -> LevelReading:
    estimator.reset()
    return estimator.measure(rgb)


def _mean(values: Sequence[float]) -> float:
    return float(np.mean(values)) if values else math.nan


def _rms_percent(errors: Sequence[float]) -> float:
    return 100 * math.sqrt(_mean([error**2 for error in errors]))
