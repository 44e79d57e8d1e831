"""A converted COCO detector, which names things. Their outlines are then found inside its boxes."""

import math
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from perception_core.articulation.outline.detection import Detection, box_around, corners_of
from perception_core.articulation.outline.polygons import overlap
from perception_core.articulation.outline.quadrilaterals import find_quadrilaterals
from perception_core.camera.region import Box
from perception_core.errors import InputError
from perception_core.geometry import Floats
from perception_core.inference import CARD_FILE, Model

SKILL = "detector"
OUTPUTS = ("scores", "boxes")
"""(1, n, classes) from 0 to 1, and (1, n, 4) as centre x, centre y, width and height in shares of the picture."""
_LEAST_SCORE, _MOST = 0.5, 20
_MARGIN = 0.15
"""Of a box, searched around it."""


class CocoDetector:
    def __init__(self, folder: Path) -> None:
        self._model = Model(SKILL, folder)
        classes = self._model.card.get("classes")
        if not isinstance(classes, list) or tuple(self._model.outputs) != OUTPUTS:
            raise InputError(
                f"{folder} lacks its classes or outputs; run `perception articulation fetch-detector` again"
            )
        self._names = [str(name) for name in classes]

    def __call__(self, rgb: NDArray[np.uint8]) -> list[Detection]:
        batch = cv2.resize(rgb, self._model.input_shape[:1:-1], interpolation=cv2.INTER_AREA).transpose(2, 0, 1)[None]
        scores, boxes = (output[0] for output in self._model(batch.astype(np.float32) / 255).values())
        if scores.shape[1] != len(self._names):
            raise InputError(f"{self._model.folder / CARD_FILE} does not list the model's classes; fetch it again")
        found: list[Detection] = []
        for index in np.argsort(-scores.max(axis=1))[:_MOST]:
            name, score = self._names[scores[index].argmax()], float(scores[index].max())
            ends = np.clip(boxes[index, :2] + np.outer((-0.5, 0.5), boxes[index, 2:]), 0, 1) * rgb.shape[1::-1]
            box = box_around(ends)
            if score < _LEAST_SCORE or min(box.width, box.height) < 1:
                continue
            if not any(name == other.name and overlap(corners_of(box), corners_of(other.box)) > 0.7 for other in found):
                found.append(Detection(name, score, box, outline_in(rgb, box)))
        return found


def outline_in(rgb: NDArray[np.uint8], box: Box) -> Floats:
    """The outline that best fills `box`; the box's own corners around a thing that has none."""
    margin, (height, width) = math.ceil(_MARGIN * max(box.width, box.height)), rgb.shape[:2]
    left, top = max(int(box.x0) - margin, 0), max(int(box.y0) - margin, 0)
    outlines, scores = find_quadrilaterals(
        Box(left, top, min(box.x1 + margin, width), min(box.y1 + margin, height)).crop(rgb)
    )
    outlines += (left, top)
    fits = np.array([overlap(corners_of(box_around(outline)), corners_of(box)) for outline in outlines])
    merits = scores * fits * (fits > 0.6)
    return np.asarray(outlines[merits.argmax()]) if merits.any() else corners_of(box)
