"""A stored sample, cut out and degraded afresh."""

import cv2
import numpy as np
from numpy.typing import NDArray

from perception_core.camera.effects import camera_effects
from perception_core.camera.region import Box
from perception_core.liquid.geometry import CROP_SIZE, CUP_SHARE, STRIDE
from perception_core.liquid.samples import SAMPLE_SIZE, Labels, Sample

Pixels = NDArray[np.uint8]

_COLUMNS, _ROWS = (np.arange(side) + 0.5 for side in CROP_SIZE)
_UNTOUCHED = 0.2
"""The share of pictures that keep all their detail, from which the last half pixel is learnt."""


def augmented(sample: Sample, other: Pixels, rng: np.random.Generator) -> Sample:
    """A picture of `CROP_SIZE`, its masks at `STRIDE`, and its labels. `other` is any picture, to be mirrored in it."""
    labels = sample.labels
    box = Box(labels.x0, labels.y0, labels.x1, labels.y1)
    across, down = _window(box, bool(labels.close_up), rng)
    if uneven := labels.close_up and rng.random() < 0.5:
        # Another level and another thickness of base, so that a scene's rows cannot be learnt by heart.
        wavenumber = 2 * np.pi * rng.uniform(0.5, 1.5) / box.height
        down = down + rng.uniform(0, 0.2) / wavenumber * np.sin(wavenumber * down + rng.uniform(0, 7))
    middle, roll = (box.x0 + box.x1) / 2, 0.015 * _spread(rng, 1)[0]
    xs = (across - roll * (down[:, None] - (box.y0 + box.y1) / 2) - 0.5).astype(np.float32)
    ys = (down[:, None] + roll * (across - middle) - 0.5).astype(np.float32)
    rgb, liquid, cup = (
        np.asarray(cv2.remap(plane, xs, ys, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE), np.uint8)
        for plane in (sample.rgb, sample.liquid_mask, sample.cup_mask)
    )
    x0, x1 = sorted(_placed([box.x0, box.x1], across))
    y0, y1, rim, surface, bottom = _placed([box.y0, box.y1, *labels.rows], down)
    placed = Labels(*labels[:3], x0, y0, x1, y1, rim, surface, bottom, np.nan if uneven else labels.bend, labels.fill)
    if rng.random() > _UNTOUCHED:
        rgb = _degraded(_ringed(rgb, cup, placed, rng), cup, other, rng)

    # The picture may end at the cup's very edge, as a tight crop does; beyond it, all is black.
    seen = np.array([0, 0, *SAMPLE_SIZE])
    if labels.close_up and rng.random() < 0.35:
        margins = (0.2 * rng.random(4) ** 2 - (0.04, 0.03, 0.04, 0.02)) * np.tile([box.width, box.height], 2)
        seen = np.clip(box + margins * (-1, -1, 1, 1), 0, np.tile(SAMPLE_SIZE, 2))
    for plane in (rgb, liquid, cup):
        plane[(down < seen[1]) | (down > seen[3])] = 0
        plane[:, (across < seen[0]) | (across > seen[2])] = 0
    liquid, cup = (
        np.asarray(cv2.resize(mask, None, None, 1 / STRIDE, 1 / STRIDE, cv2.INTER_AREA), np.uint8)
        for mask in (liquid, cup)
    )
    return Sample(rgb, liquid, cup, placed)


def _spread(rng: np.random.Generator, count: int) -> NDArray[np.float64]:
    return rng.standard_normal(count).clip(-2.5, 2.5)


def _window(box: Box, close_up: bool, rng: np.random.Generator) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Where each column and each row of the result lies in the stored picture. Mirrored half of the time."""
    size, stored = np.array([box.width, box.height]), np.array(SAMPLE_SIZE)
    centre = box[:2] + size / 2
    if close_up:
        # A close-up is usually cut around a box that is nearly right, and at times around a first guess.
        error = rng.choice([0.03, 0.12, 0.28], p=[0.83, 0.11, 0.06]) * np.array([1.3, 1.0])
        extent = size / CUP_SHARE * np.exp(error * _spread(rng, 2))
        middle = centre + 0.6 * error * size * _spread(rng, 2)
    else:
        extent = CROP_SIZE * np.exp(0.12 * _spread(rng, 1) + 0.04 * _spread(rng, 2))
        middle = stored / 2 + (centre - stored / 2) * (0.5, 0.3) + 0.04 * stored * _spread(rng, 2)
    across = middle[0] + rng.choice([-1, 1]) * extent[0] * (_COLUMNS / CROP_SIZE[0] - 0.5)
    return across, middle[1] + extent[1] * (_ROWS / CROP_SIZE[1] - 0.5)


def _placed(stored: list[float], lines: NDArray[np.float64]) -> list[float]:
    """Where stored positions come to lie, given the stored position of each of the result's `lines`."""
    reach = 100 * (lines[-1] - lines[0]) / (len(lines) - 1) * len(lines)
    known = np.r_[lines[0] - reach, lines, lines[-1] + reach]
    places = np.r_[-100 * len(lines), np.arange(len(lines)), 101 * len(lines) - 1] + 0.5
    order = np.argsort(known)
    return list(np.interp(stored, known[order], places[order]).tolist())


def _ringed(rgb: Pixels, cup: Pixels, labels: Labels, rng: np.random.Generator) -> Pixels:
    """Rings on the wall that are not water: mostly the bands and threads under a rim, at times a seam lower down."""
    depths = [lowest for lowest in (0.08, 0.15, 0.25) if rng.random() < 0.7] if rng.random() < 0.4 else []
    depths += [0.9] * (rng.random() < 0.1)
    if not (depths and labels.cup):
        return rgb
    height = labels.y1 - labels.y0
    across = (2 * _COLUMNS - labels.x0 - labels.x1) / (labels.x1 - labels.x0)
    # The rim's front is the lowest point of an ellipse that reaches the top of the box.
    opening = max(labels.rim_row - labels.y0, 0) / 2 + rng.uniform(-0.015, 0.015) * height
    arc = (opening * np.sqrt(np.maximum(1 - across**2, 0))).astype(np.float32)
    rings = np.zeros(cup.shape, np.float32)
    for lowest in depths:
        below = (_ROWS[:, None] - labels.rim_row + opening - rng.uniform(0, lowest) * height).astype(np.float32)
        thickness = rng.uniform(0.005, 0.02) * height
        front, back = (np.maximum(1 - np.abs(below - side * arc) / thickness, 0) for side in (1, -1))
        uneven = 1 + 0.6 * np.sin(across * rng.uniform(1, 7) + rng.uniform(0, 7))
        strength = rng.uniform(-0.18, 0.3) * (0.5 if lowest > 0.5 else 1)
        rings += (strength * uneven).astype(np.float32) * (front + rng.random() * back)
    return np.asarray(cv2.add(rgb, cv2.merge([rings * cup] * 3), dtype=cv2.CV_8U), np.uint8)


def _degraded(rgb: Pixels, cup: Pixels, other: Pixels, rng: np.random.Generator) -> Pixels:
    if rng.random() < 0.4:
        # Another picture, stretched as a curved wall would mirror it: reflections that the renderer does not make.
        ghost = cv2.resize(cv2.resize(other[::-1], (CROP_SIZE[0], int(rng.choice([1, 2, 6, 128])))), CROP_SIZE)
        opacity = np.maximum(cup, 255 * (rng.random() < 0.3)).astype(np.float32) * rng.uniform(0, 0.3 / 255)
        rgb = np.asarray(cv2.blendLinear(rgb, ghost, 1 - opacity, opacity), np.uint8)
    if rng.random() < 0.2:
        rgb = np.roll(rgb, 1, 2)
    rgb = camera_effects(rgb, rng, max_blur=1.3)
    if rng.random() < 0.25:
        # A distant cup is enlarged from few pixels, with their noise and the blocks of a video codec.
        shrink = rng.uniform(0.35, 0.9)
        small = cv2.resize(rgb, None, None, shrink * rng.uniform(0.7, 1), shrink, cv2.INTER_AREA)
        coded = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 100))])[1]
        rgb = np.asarray(cv2.resize(np.asarray(cv2.imdecode(coded, cv2.IMREAD_COLOR)), CROP_SIZE), np.uint8)
    return rgb
