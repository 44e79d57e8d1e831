"""The level of the liquid in a transparent cup, from one picture."""

from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from perception_core.camera.region import Box
from perception_core.errors import InputError
from perception_core.inference import Model
from perception_core.liquid.finder import box_at, candidates, network_input, sigmoid
from perception_core.liquid.geometry import BEND_GAIN, CROP_SIZE, bend_from_focal, crop_window, fill_from_rows

SMALLEST_CUP = 24
"""Pixels of height."""

_SEARCH_SIDES = (160, 384, 768)
_SURE = 0.99
_REFINEMENTS = 3
_STEADY = 0.04
"""The crop stays put until an edge of the cup is this share of its size away."""
# These four were set on rendered scenes outside the training set, where the network is too sure of itself.
_LEAST_EVIDENCE = 0.7
_IN_SIGHT = 0.8
_IN_SIGHT_IF_CROSSED = 0.99
_SURFACE_TEMPERATURE = 1.5
_ROW_TOLERANCES = (0.06, 0.04, 0.08)
"""For the rim, the surface and the inner bottom, as shares of the cup's height."""


@dataclass(frozen=True)
class LevelReading:
    """With no cup in sight everything is None. With a cup whose level is hidden, only `cup_box` is known."""

    fill: float | None = None
    """0 at the inner bottom and 1 at the rim, by height, corrected for the view."""
    surface_row: float | None = None
    """Where the surface meets the middle of the front wall. Pixel i covers rows i to i + 1."""
    cup_box: Box | None = None
    confidence: float = 0.0
    """The network's probability that this is a cup whose level is in sight, with the surface within 4% of the cup's
    height of `surface_row`, the rim within 6% and the inner bottom within 8% of where it took them to be."""
    liquid_logits: NDArray[np.float32] | None = field(default=None, repr=False, compare=False)
    """Coarse; they cover `window`, which may reach outside the picture."""
    window: Box | None = None

    def full_mask(self, height: int, width: int) -> NDArray[np.uint8]:
        """255 on the liquid and 0 elsewhere, for a picture of the size that was measured."""
        mask = np.zeros((height, width), np.uint8)
        if self.liquid_logits is not None and self.window is not None:
            x0, y0, x1, y1 = map(int, self.window)
            logits = cv2.resize(self.liquid_logits, (x1 - x0, y1 - y0))[max(-y0, 0) :, max(-x0, 0) :]
            target = mask[max(y0, 0) : max(y1, 0), max(x0, 0) : max(x1, 0)]
            target[logits[: target.shape[0], : target.shape[1]] > 0] = 255
        return mask


@dataclass(frozen=True)
class _CloseUp:
    """What the network made of the crop around `aim`."""

    aim: Box
    window: Box
    outputs: dict[str, NDArray[np.float32]]
    box: Box
    cup: float
    """The probability of a transparent cup."""

    @property
    def drift(self) -> float:
        return float(np.abs(np.subtract(self.box, self.aim) / (2 * (self.aim.width, self.aim.height))).max())


class LevelEstimator:
    """Finds a cup and follows it from frame to frame. Each level comes from its own frame alone."""

    def __init__(self, model_dir: Path | None = None, threads: int | None = None) -> None:
        self._model = Model("liquid", model_dir, threads)
        self._tracked: Box | None = None
        self._region: Box | None = None

    def reset(self) -> None:
        """Forget the cup, before a picture that has nothing to do with the last."""
        self._tracked = None

    def measure(self, rgb: NDArray[np.uint8], cup: Box | None = None, focal: float | None = None) -> LevelReading:
        """`cup` says where to look. It may be loose, but only a cup whose middle is inside it is read.

        Give `focal` (pixels) with a camera's whole frames: it corrects for perspective better than the network's guess.
        """
        if rgb.ndim != 3 or rgb.shape[2] != 3 or rgb.dtype != np.uint8 or rgb.size == 0:
            raise InputError(f"the picture is {rgb.dtype} of shape {rgb.shape}; give uint8 RGB, (height, width, 3)")
        if focal is not None and not 0 < focal < np.inf:
            raise InputError(f"the focal length is {focal}; give it in pixels, above 0, or leave it out")
        region = cup or Box(0, 0, rgb.shape[1], rgb.shape[0])
        region.require_inside(rgb)
        found = self._settle(rgb, self._tracked, region) if self._tracked and region == self._region else None
        found = found or self._search(rgb, region)
        self._tracked, self._region = found.aim if found else None, region
        return _reading(found, rgb.shape[0], rgb.shape[1], focal) if found else LevelReading()

    def _search(self, rgb: NDArray[np.uint8], region: Box) -> _CloseUp | None:
        """From coarse to fine, so that the largest clear cup wins and the dearest search is seldom run."""
        if region.height < SMALLEST_CUP:
            return None
        best = None
        for side in _SEARCH_SIDES:
            guesses = candidates(self._model, rgb, region, side)
            if side == _SEARCH_SIDES[0]:
                guesses.append(region)  # The picture may be a tight crop.
            for guess in guesses:
                found = self._settle(rgb, guess, region)
                if found and found.cup > _SURE:
                    return found
                if found and (best is None or found.cup > best.cup):
                    best = found
            if side > max(region.width, region.height):
                break
        return best

    def _settle(self, rgb: NDArray[np.uint8], aim: Box, region: Box) -> _CloseUp | None:
        """Move the crop until the cup is in its middle. Something that is no cup seldom holds still."""
        for _ in range(_REFINEMENTS + 1):
            if not _plausible(aim, region, rgb):
                return None
            close_up = self._look(rgb, aim)
            if close_up.cup < 0.1 or close_up.drift < _STEADY:
                break
            aim = close_up.box
        evidence = close_up.cup * sigmoid(close_up.outputs["finder"][0]).max()
        return close_up if evidence > _LEAST_EVIDENCE and close_up.drift < 3 * _STEADY else None

    def _look(self, rgb: NDArray[np.uint8], aim: Box) -> _CloseUp:
        window = Box(*map(round, crop_window(aim)))
        outputs = {name: value[0] for name, value in self._model(network_input(rgb, window, CROP_SIZE)).items()}
        finder = outputs["finder"]
        row, column = np.unravel_index(finder[0].argmax(), finder.shape[1:])
        box = box_at(finder, int(row), int(column), window)
        return _CloseUp(aim, window, outputs, box, float(sigmoid(outputs["verdict"])[0]))


def _plausible(box: Box, region: Box, rgb: NDArray[np.uint8]) -> bool:
    """Large enough to read, with its middle in `region`, and nearly all in the picture."""
    seen = _clipped(box, rgb.shape[0], rgb.shape[1])
    middle = region.x0 <= (box.x0 + box.x1) / 2 <= region.x1 and region.y0 <= (box.y0 + box.y1) / 2 <= region.y1
    whole = seen.height > 0.88 * box.height and seen.width > 0.7 * box.width
    return middle and whole and box.height >= SMALLEST_CUP and box.width >= SMALLEST_CUP / 4


def _clipped(box: Box, height: int, width: int) -> Box:
    return Box(*np.clip(box, 0, (width, height, width, height)).astype(float).tolist())


def _reading(found: _CloseUp, height: int, width: int, focal: float | None) -> LevelReading:
    box, window, verdict = _clipped(found.box, height, width), found.window, found.outputs["verdict"]
    _, in_sight, empty, _ = sigmoid(verdict)
    logits = found.outputs["rows"].astype(float)
    chances = np.exp(logits - logits.max(1, keepdims=True))
    chances /= chances.sum(1, keepdims=True)
    rows = window.y0 + (np.arange(CROP_SIZE[1]) + 0.5) * window.height / CROP_SIZE[1]
    reaches = np.multiply(_ROW_TOLERANCES, found.box.height)
    rim, surface, bottom = (_likeliest(rows, *line) for line in zip(chances, reaches, strict=True))
    if in_sight < (_IN_SIGHT_IF_CROSSED if _is_crossed(found) else _IN_SIGHT) or bottom - rim < 0.25 * found.box.height:
        return LevelReading(cup_box=box)
    surface = bottom if empty > 0.5 else min(max(surface, rim), bottom)
    near = np.abs(rows - np.array([[rim], [surface], [bottom]])) <= reaches[:, None]
    chances[1] **= 1 / _SURFACE_TEMPERATURE
    confidence = float(found.cup * in_sight * ((chances * near).sum(1) / chances.sum(1)).prod())
    bend = bend_from_focal(found.box, rim, bottom, focal, height / 2) if focal else float(verdict[3]) / BEND_GAIN
    fill = fill_from_rows(rim, surface, bottom, bend)
    return LevelReading(fill, surface, box, confidence, found.outputs["masks"][0] if fill > 0 else None, window)


def _is_crossed(found: _CloseUp) -> bool:
    """Whether something covers the middle of the cup from side to side, at any height."""
    cup = found.outputs["masks"][1]
    rows, columns = cup.shape
    return bool(cup[3 * rows // 16 : 13 * rows // 16, 5 * columns // 16 : 11 * columns // 16].mean(1).min() < 0)


def _likeliest(rows: NDArray[np.float64], chances: NDArray[np.float64], reach: float) -> float:
    """The mean of the strongest mode. The mean of two modes would be a row that neither suggests."""
    smoothed = cv2.GaussianBlur(chances[None], (0, 0), reach / 2 / (rows[1] - rows[0]), sigmaY=0.1)
    near = np.abs(rows - rows[smoothed.argmax()]) <= reach
    return float(np.average(rows[near], weights=chances[near]))
