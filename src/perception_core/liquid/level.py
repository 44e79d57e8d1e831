"""The level of the liquid in a transparent cup, from one picture."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from perception_core.camera.region import Box
from perception_core.errors import InputError
from perception_core.inference import Model
from perception_core.liquid.close_up import CloseUp, Outputs, clipped, read_level
from perception_core.liquid.finder import box_at, candidates, network_input, sigmoid
from perception_core.liquid.geometry import CROP_SIZE, window_around
from perception_core.liquid.reading import LevelReading

__all__ = ["LevelEstimator", "LevelReading"]

SMALLEST_CUP = 24
"""Pixels of height."""

_SEARCH_SIDES = (160, 384, 768)
_SURE = 0.99
_REFINEMENTS = 3
_STEADY = 0.04
"""The crop stays put until an edge of the cup is this share of its size away."""
_DITHER = 0.02
"""A tracked cup's crop is shaken by this share of its size, and mirrored half of the time. The network's error then
differs from frame to frame, so that a mean over frames is more exact than any one."""
_LEAST_EVIDENCE = 0.7
_BEYOND_DOUBT = 0.9
"""Below this confidence the cup is looked at in a mirror too."""


class LevelEstimator:
    """Finds a cup and follows it from frame to frame. Each level comes from its own frame alone."""

    def __init__(self, model_dir: Path | None = None, threads: int | None = None) -> None:
        self._model = Model("liquid", model_dir, threads)
        self._region: Box | None = None
        self.reset()

    def reset(self) -> None:
        """Forget the cup, before a picture that has nothing to do with the last."""
        self._tracked: Box | None = None
        self._dither = np.random.default_rng(0)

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
        tracked = self._tracked if region == self._region else None
        found = self._settle(rgb, tracked, region, dithered=True) if tracked else None
        found = found or self._search(rgb, region, given=cup is not None)
        self._tracked, self._region = found.aim if found else None, region
        if found is None:
            return LevelReading()
        reading = read_level(found, rgb.shape, focal)
        if reading.confidence < _BEYOND_DOUBT:
            second = self._outputs(rgb, found.window, not found.mirrored)
            reading = read_level(found.averaged_with(second), rgb.shape, focal)
        return reading

    def _search(self, rgb: NDArray[np.uint8], region: Box, given: bool) -> CloseUp | None:
        """From coarse to fine, so that the largest clear cup wins and the dearest search is seldom run."""
        if region.height < SMALLEST_CUP:
            return None
        best = None
        for side in _SEARCH_SIDES:
            guesses = candidates(self._model, rgb, region, side)
            if side == _SEARCH_SIDES[0]:
                # A user's box is likely to be tight, and a picture may be.
                guesses.insert(0 if given else len(guesses), region)
            for guess in guesses:
                found = self._settle(rgb, guess, region)
                if found and found.cup > _SURE:
                    return found
                if found and (best is None or found.cup > best.cup):
                    best = found
            if side > max(region.width, region.height):
                break
        return best

    def _settle(self, rgb: NDArray[np.uint8], aim: Box, region: Box, dithered: bool = False) -> CloseUp | None:
        """Move the crop until the cup is in its middle. Something that is no cup seldom holds still."""
        for _ in range(_REFINEMENTS + 1):
            if not _plausible(aim, region, rgb):
                return None
            close_up = self._look(rgb, aim, dithered)
            if close_up.cup < 0.1 or close_up.drift < _STEADY:
                break
            aim = close_up.box
        evidence = close_up.cup * sigmoid(close_up.outputs["finder"][0]).max()
        return close_up if evidence > _LEAST_EVIDENCE and close_up.drift < 3 * _STEADY else None

    def _look(self, rgb: NDArray[np.uint8], aim: Box, dithered: bool = False) -> CloseUp:
        *shake, coin = self._dither.uniform(-1, 1, 5) if dithered else np.zeros(5)
        shaken = np.add(window_around(aim), _DITHER * np.multiply(shake, 2 * (aim.width, aim.height)))
        window, mirrored = Box(*map(round, shaken.tolist())), bool(coin > 0)
        outputs = self._outputs(rgb, window, mirrored)
        finder = outputs["finder"]
        row, column = np.unravel_index(finder[0].argmax(), finder.shape[1:])
        box = box_at(finder, int(row), int(column), window)
        return CloseUp(aim, window, outputs, box, float(sigmoid(outputs["verdict"])[0]), mirrored)

    def _outputs(self, rgb: NDArray[np.uint8], window: Box, mirrored: bool) -> Outputs:
        """The right way round, however the crop was shown."""
        crop = network_input(rgb, window, CROP_SIZE)
        outputs = {name: value[0] for name, value in self._model(crop[..., ::-1].copy() if mirrored else crop).items()}
        if mirrored:
            outputs |= {name: outputs[name][..., ::-1].copy() for name in ("masks", "finder")}
            outputs["finder"][1] *= -1
        return outputs


def _plausible(box: Box, region: Box, rgb: NDArray[np.uint8]) -> bool:
    """Large enough to read, with its middle in `region`, and nearly all in the picture."""
    seen = clipped(box, rgb.shape[0], rgb.shape[1])
    middle = region.x0 <= (box.x0 + box.x1) / 2 <= region.x1 and region.y0 <= (box.y0 + box.y1) / 2 <= region.y1
    whole = seen.height > 0.88 * box.height and seen.width > 0.7 * box.width
    return middle and whole and box.height >= SMALLEST_CUP and box.width >= SMALLEST_CUP / 4
