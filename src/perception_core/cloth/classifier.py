"""From one RGB frame to a cloth state."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from perception_core.camera.region import Box
from perception_core.cloth.calibration import combine
from perception_core.cloth.framing import centre_window, close_window, find_cloth, look, wide_window
from perception_core.cloth.scene import Scene, read_scene
from perception_core.cloth.states import CLASSES, STATES, UNKNOWN
from perception_core.errors import InputError
from perception_core.inference import CARD_FILE, Model

SKILL = "cloth"


class Activations(NamedTuple):
    maps: NDArray[np.float32]
    """(classes, rows, columns): each place's evidence for each class."""
    window: Box
    """The pixels of the frame that the maps cover. It may reach past the frame."""


@dataclass(frozen=True)
class ClothReading:
    state: str
    """One of STATES, or UNKNOWN when the frame more likely than not shows no cloth."""
    confidence: float
    """The probability of `state`."""
    probabilities: NDArray[np.float32]
    """In the order of STATES. What they lack to sum to 1 is the probability of no cloth."""
    activations: Activations | None = field(default=None, repr=False)

    @classmethod
    def likeliest(cls, scores: NDArray[np.floating], activations: Activations | None = None) -> "ClothReading":
        """From a probability for each of CLASSES."""
        best = len(STATES) if scores[-1] > 0.5 else int(scores[:-1].argmax())
        return cls(CLASSES[best], float(scores[best]), scores[:-1].astype(np.float32), activations)

    @property
    def scores(self) -> NDArray[np.float32]:
        """A probability for each of CLASSES."""
        no_cloth = self.confidence if self.state == UNKNOWN else max(0.0, 1 - float(self.probabilities.sum()))
        return np.append(self.probabilities, np.float32(no_cloth))


class Look(NamedTuple):
    window: Box
    outputs: dict[str, NDArray[np.float32]]

    @property
    def log_probabilities(self) -> NDArray[np.float32]:
        return np.asarray(np.log(self.outputs["probabilities"] + np.float32(1e-12)))


class ClothClassifier:
    """Judges each frame alone, with the shipped model unless `model_dir` is given."""

    def __init__(self, model_dir: Path | None = None, threads: int | None = None) -> None:
        self.model = Model(SKILL, model_dir, threads)
        card, path = self.model.card, self.model.folder / CARD_FILE
        if card.get("classes") != list(CLASSES):
            raise InputError(f"{path} must list the classes {', '.join(CLASSES)}, in order")
        self.size = self.model.input_shape[2], self.model.input_shape[1]
        self._first_window = centre_window if card.get("centre_crop") else wide_window
        self.weights: list[float] = card.get("look_weights", [1.0])
        most = 1 + ("parts" in self.model.outputs)
        if not (
            isinstance(self.weights, list) and 1 <= len(self.weights) <= most and all(map(_is_weight, self.weights))
        ):
            raise InputError(f"{path}: look_weights must list up to {most} numbers from 0 to 10, as training wrote it")
        self.scene: Scene | None = read_scene(self.model)

    def region(self, rgb: NDArray[np.uint8], roi: Box | None) -> Box | None:
        """`roi`, or else the one that the model was adapted with, if the frame has that camera's size."""
        return roi or (self.scene.region(rgb) if self.scene else None)

    def first_look(self, image: NDArray[np.uint8]) -> Look:
        return self._look(image, self._first_window(image, self.size))

    def looks(self, rgb: NDArray[np.uint8], roi: Box | None = None) -> list[Look]:
        """Run the network on the whole of `rgb` or `roi` and, if it takes two looks, on the cloth that it finds."""
        if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or rgb.size == 0:
            raise InputError(f"a frame must be uint8 RGB of shape (height, width, 3), not {rgb.dtype} {rgb.shape}")
        image = roi.crop(rgb) if roi else rgb
        wide = self.first_look(image)
        if len(self.weights) == 1:
            return [wide]
        cloth = find_cloth(wide.outputs["parts"], wide.window)
        return [wide, self._look(image, close_window(cloth, wide.window, self.size)) if cloth else wide]

    def _look(self, image: NDArray[np.uint8], window: Box) -> Look:
        outputs = self.model(look(image, window, self.size)[None])
        return Look(window, {name: batch[0] for name, batch in outputs.items()})

    def scores(self, looks: Sequence[Look]) -> NDArray[np.float64]:
        """A probability for each of CLASSES."""
        scores = combine(np.array([each.log_probabilities for each in looks]), self.weights)
        return self.scene.correct(scores, features(looks)) if self.scene else scores

    def classify(self, rgb: NDArray[np.uint8], roi: Box | None = None) -> ClothReading:
        """Name the state of the cloth in `rgb` (height, width, 3), or in its part `roi`."""
        roi = self.region(rgb, roi)
        looks = self.looks(rgb, roi)
        scores = self.scores(looks)
        window, outputs = looks[-1]
        if "activations" not in outputs:
            return ClothReading.likeliest(scores)
        left, top = (int(roi.x0), int(roi.y0)) if roi else (0, 0)
        window = Box(window.x0 + left, window.y0 + top, window.x1 + left, window.y1 + top)
        return ClothReading.likeliest(scores, Activations(outputs["activations"], window))


def features(looks: Sequence[Look]) -> NDArray[np.float32]:
    """What adaptation tells frames apart by: a unit vector, to which each look and no single channel adds much."""
    values = np.array([each.outputs["features"] for each in looks])
    shares = values / np.maximum(np.abs(values).sum(axis=1, keepdims=True) * len(looks), 1e-12)
    return np.asarray(np.copysign(np.sqrt(np.abs(shares)), shares).ravel())


def _is_weight(value: object) -> bool:
    return isinstance(value, int | float) and 0 <= value <= 10
