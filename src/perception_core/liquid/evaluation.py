"""Score a model on labelled pictures. A miss counts as a reading of empty."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from perception_core.camera.region import Box
from perception_core.errors import InputError
from perception_core.liquid.confidence import TRUSTED
from perception_core.liquid.level import LevelEstimator, LevelReading
from perception_core.liquid.overlay import draw_overlay
from perception_core.liquid.truth import Case
from perception_core.reports.page import Picture

BANDS = ("low", "medium", "high")
"""Thirds of the cup's height."""
_THUMBNAIL_ROWS = 280
_TRUE_COLOUR = (255, 0, 255)


@dataclass(frozen=True)
class Score:
    level: float
    """The true one, as a share of the cup's height."""
    error: float
    iou: float | None
    answered: bool
    trusted: bool
    overlay: Picture

    @property
    def band(self) -> str:
        return BANDS[min(int(len(BANDS) * self.level), len(BANDS) - 1)]


def overlap(mask: NDArray[np.uint8], truth: NDArray[np.uint8]) -> float:
    """Intersection over union."""
    return float(np.logical_and(mask, truth).sum() / max(np.logical_or(mask, truth).sum(), 1))


def evaluate(cases: Iterable[Case], estimator: LevelEstimator, cup: Box | None = None) -> list[Score]:
    """Each picture on its own."""
    scores = []
    for case in cases:
        estimator.reset()
        try:
            scores.append(_score(case, estimator.measure(case.rgb, cup)))
        except InputError as error:
            raise InputError(f"{case.name}: {error}") from error
    return scores


def summary(scores: Sequence[Score]) -> dict[str, float | None]:
    """Errors are in percent of the cup's height. None where nothing is labelled so."""
    errors = [100 * score.error for score in scores]
    ious = [score.iou for score in scores if score.iou is not None]
    return {
        "pictures": len(scores),
        "iou": float(np.mean(ious)) if ious else None,
        "rmse_percent": math.sqrt(np.mean(np.square(errors))) if errors else None,
        "mean_error_percent": float(np.mean(errors)) if errors else None,
        "misses": sum(not score.answered for score in scores),
        "trusted": sum(score.trusted for score in scores),
    }


def by_band(scores: Sequence[Score]) -> dict[str, dict[str, float | None]]:
    bands = {band: [score for score in scores if score.band == band] for band in BANDS}
    return {band: summary(some) for band, some in bands.items() if some} | {"all": summary(scores)}


def _score(case: Case, reading: LevelReading) -> Score:
    mask = reading.full_mask(*case.rgb.shape[:2])
    level, error = _level_and_error(case, reading, mask)
    iou = overlap(mask, case.mask) if case.mask is not None and case.mask.any() else None
    caption = f"{case.name}, off by {error:+.1%}" + ("" if iou is None else f", IoU {iou:.2f}")
    picture = Picture.of_frame(caption, _thumbnail(case, reading))
    return Score(level, error, iou, reading.fill is not None, reading.confidence >= TRUSTED, picture)


def _level_and_error(case: Case, reading: LevelReading, mask: NDArray[np.uint8]) -> tuple[float, float]:
    """The error is positive for a reading that is too high."""
    if case.fill is not None:
        return case.fill, (reading.fill or 0.0) - case.fill
    if case.rows is not None:
        rim, surface, base = case.rows
        found = base if reading.surface_row is None else reading.surface_row
        return (base - surface) / (base - rim), (surface - found) / (base - rim)
    assert case.mask is not None
    # As the paper measures a level: the height of the mask's box over the cup's. Its pictures are crops of the cup.
    height = reading.cup_box.height if reading.cup_box else len(mask)
    true, found = (cv2.boundingRect(each)[3] / height for each in (case.mask, mask))
    return true, found - true


def _thumbnail(case: Case, reading: LevelReading) -> NDArray[np.uint8]:
    image = draw_overlay(case.rgb, reading)
    stroke = max(1, round(len(image) / _THUMBNAIL_ROWS))
    if case.mask is not None:
        outlines, _ = cv2.findContours(case.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(image, outlines, -1, _TRUE_COLOUR, stroke)
    if case.rows is not None:
        row = int(np.clip(case.rows[1], 0, len(image)))
        image[row : row + stroke] = _TRUE_COLOUR
    width = max(1, round(image.shape[1] * _THUMBNAIL_ROWS / len(image)))
    return np.asarray(cv2.resize(image, (width, _THUMBNAIL_ROWS), interpolation=cv2.INTER_AREA), np.uint8)
