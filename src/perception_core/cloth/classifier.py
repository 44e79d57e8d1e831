"""From one RGB frame to a cloth state."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from perception_core.camera.region import Box
from perception_core.cloth.states import CLASSES, STATES, UNKNOWN
from perception_core.errors import InputError
from perception_core.inference import CARD_FILE, Model

SKILL = "cloth"
INPUT_SIZE = (192, 128)
"""Width and height of the network's input."""


@dataclass(frozen=True)
class ClothReading:
    state: str
    """One of STATES, or UNKNOWN when the frame more likely than not shows no cloth."""
    confidence: float
    """The probability of `state`."""
    probabilities: NDArray[np.float32]
    """In the order of STATES. What they lack to sum to 1 is the probability of no cloth."""


def letterbox(image: NDArray[np.uint8], size: tuple[int, int] = INPUT_SIZE, labels: bool = False) -> NDArray[np.uint8]:
    """Fit `image` into `size`, centred on zeros. Stretching it would make a flat cloth look like a folded one."""
    scale = min(size[0] / image.shape[1], size[1] / image.shape[0])
    width, height = max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale))
    fitted: NDArray[np.generic] = image
    if labels:
        fitted = cv2.resize(image, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    elif scale < 0.5:
        # Averaging is fast only for a factor of exactly two, so a cheaper step goes first.
        doubled = cv2.resize(image, (2 * width, 2 * height), interpolation=cv2.INTER_LINEAR)
        fitted = cv2.resize(doubled, (width, height), interpolation=cv2.INTER_AREA)
    elif scale != 1:
        fitted = cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR)
    canvas = np.zeros((size[1], size[0], *image.shape[2:]), np.uint8)
    top, left = (size[1] - height) // 2, (size[0] - width) // 2
    canvas[top : top + height, left : left + width] = fitted
    return canvas


class ClothClassifier:
    """Judges each frame alone, with the shipped model unless `model_dir` is given."""

    def __init__(self, model_dir: Path | None = None, threads: int | None = None) -> None:
        self.model = Model(SKILL, model_dir, threads)
        if self.model.card.get("classes") != list(CLASSES):
            raise InputError(f"{self.model.folder / CARD_FILE} must list the classes {', '.join(CLASSES)}, in order")

    def classify(self, rgb: NDArray[np.uint8], roi: Box | None = None) -> ClothReading:
        """Name the state of the cloth in `rgb` (height, width, 3), or in its part `roi`."""
        if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or rgb.size == 0:
            raise InputError(f"a frame must be uint8 RGB of shape (height, width, 3), not {rgb.dtype} {rgb.shape}")
        scores = self.model(letterbox(roi.crop(rgb) if roi else rgb)[None])["probabilities"][0]
        probabilities, no_cloth = scores[: len(STATES)], float(scores[-1])
        if no_cloth > 0.5:
            return ClothReading(UNKNOWN, no_cloth, probabilities)
        best = int(probabilities.argmax())
        return ClothReading(STATES[best], float(probabilities[best]), probabilities)
