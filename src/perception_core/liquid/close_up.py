"""From the network's outputs for one close-up to a reading."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from perception_core.camera.region import Box
from perception_core.liquid.finder import sigmoid
from perception_core.liquid.geometry import BEND_GAIN, CROP_SIZE, STRIDE, bend_from_focal, fill_from_rows
from perception_core.liquid.reading import Floats, LevelReading

Outputs = dict[str, NDArray[np.float32]]

# These three were set on rendered scenes outside the training set.
_IN_SIGHT = 0.8
_IN_SIGHT_IF_CROSSED = 0.99
_SURFACE_TEMPERATURE = 1.5
_MASK_WEIGHT = 0.5
"""On renders the mask gains nothing over the rows alone. It is there for the false edges of real scenes."""
_ROW_TOLERANCES = (0.06, 0.04, 0.08)
"""For the rim, the surface and the inner bottom, as shares of the cup's height."""


@dataclass(frozen=True)
class CloseUp:
    """What the network made of the crop around `aim`."""

    aim: Box
    window: Box
    outputs: Outputs
    box: Box
    cup: float
    """The probability of a transparent cup."""
    mirrored: bool

    @property
    def drift(self) -> float:
        return float(np.abs(np.subtract(self.box, self.aim) / (2 * (self.aim.width, self.aim.height))).max())

    def averaged_with(self, other: Outputs) -> "CloseUp":
        """`other` is for the same window."""
        return replace(self, outputs={name: np.mean([self.outputs[name], other[name]], axis=0) for name in other})


def clipped(box: Box, height: int, width: int) -> Box:
    return Box(*np.clip(box, 0, (width, height, width, height)).astype(float).tolist())


def read_level(found: CloseUp, shape: tuple[int, ...], focal: float | None) -> LevelReading:
    window, verdict, height = found.window, found.outputs["verdict"], found.box.height
    outline = LevelReading(cup_box=clipped(found.box, *shape[:2]), mask_logits=found.outputs["masks"], window=window)
    rows = window.y0 + (np.arange(CROP_SIZE[1]) + 0.5) * window.height / CROP_SIZE[1]
    reaches, chances = np.multiply(_ROW_TOLERANCES, height), _softmax(found.outputs["rows"].astype(float))
    rim, bottom = (_likeliest(rows, chances[line], chances[line], reaches[line]) for line in (0, 2))
    in_sight = sigmoid(verdict)[1]
    if in_sight < (_IN_SIGHT_IF_CROSSED if _is_crossed(found) else _IN_SIGHT) or bottom - rim < 0.25 * height:
        return outline

    # A thread or a shelf's edge is a sharp line too, but it has no water below it and air above.
    support, support_if_dry = _mask_support(found, rows, rim, bottom)
    believed = _softmax(np.log(chances[1]) + support)
    surface = min(max(_likeliest(rows, believed, chances[1], reaches[1]), rim), bottom)
    if verdict[2] + support_if_dry - np.log(chances[1] @ np.exp(support)) > 0:
        surface = bottom
    # The mask is no independent witness, so it adds nothing to the confidence; where it overrules, that is low.
    chances[1] = _softmax(np.log(chances[1]) / _SURFACE_TEMPERATURE)
    near = np.abs(rows - np.array([[rim], [surface], [bottom]])) <= reaches[:, None]
    confidence = float(found.cup * in_sight * (chances * near).sum(1).prod())
    bend = float(verdict[3]) / BEND_GAIN
    if focal:
        bend = bend_from_focal(found.box, rim, bottom, outline.taper(rim, bottom), focal, shape[0] / 2)
    fill = fill_from_rows(rim, surface, bottom, bend)
    return replace(
        outline, fill=fill, surface_row=surface, confidence=confidence, rim_row=rim, bottom_row=bottom, bend=bend
    )


def _softmax(logits: Floats) -> Floats:
    chances = np.exp(np.maximum(logits - logits.max(-1, keepdims=True), -200))
    return np.asarray(chances / chances.sum(-1, keepdims=True))


def _middle_of_masks(found: CloseUp) -> NDArray[np.float32]:
    masks = found.outputs["masks"]
    return np.asarray(masks[..., 5 * masks.shape[2] // 16 : 11 * masks.shape[2] // 16].mean(2))


def _mask_support(found: CloseUp, rows: Floats, rim: float, bottom: float) -> tuple[Floats, float]:
    """By the liquid's mask: the log-likelihood of the surface at each row, and that of no liquid. The best is 0."""
    cells, box = rows.reshape(-1, STRIDE).mean(1), found.box
    wetness = np.clip(_middle_of_masks(found)[0], -3, 3) * (cells > box.y0) * (cells < bottom)
    wet_from = _MASK_WEIGHT * np.cumsum(wetness[::-1], dtype=float)[::-1]
    # Seen from above, the mask begins at the far side of the surface, whose ellipse opens wider than the rim's.
    opening = max(rim - box.y0, 0) + 0.3 * box.width
    may_begin = (cells[None] <= cells[:, None]) & (cells[None] >= cells[:, None] - opening)
    support = np.where(may_begin, wet_from, -np.inf).max(1)
    best = max(support.max(), 0)
    return np.interp(rows, cells, support) - best, -best


def _is_crossed(found: CloseUp) -> bool:
    """Whether something covers the middle of the cup from side to side, at any height."""
    cup = _middle_of_masks(found)[1]
    return bool(cup[3 * len(cup) // 16 : 13 * len(cup) // 16].min() < 0)


def _likeliest(rows: Floats, believed: Floats, chances: Floats, reach: float) -> float:
    """The mean of `chances` over the strongest mode of `believed`. The mean of two would be a row that neither is."""
    smoothed = cv2.GaussianBlur(believed[None], (0, 0), reach / 2 / (rows[1] - rows[0]), sigmaY=0.1)
    near = np.abs(rows - rows[smoothed.argmax()]) <= reach
    return float(np.average(rows[near], weights=chances[near]))
