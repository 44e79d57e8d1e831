"""The detectors by name, and the default one."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from perception_core.articulation.outline.detection import UNNAMED, Detection, Detector, box_around
from perception_core.articulation.outline.polygons import area, shared_area
from perception_core.articulation.outline.quadrilaterals import find_quadrilaterals
from perception_core.errors import InputError
from perception_core.geometry import Floats

__all__ = ["Detection", "Detector", "detect_by_edges", "make_detector"]

_LEAST_SCORE, _MOST = 0.3, 10


def detect_by_edges(rgb: NDArray[np.uint8]) -> list[Detection]:
    """Rectangular things, without names."""
    found: list[Detection] = []
    for outline, score in zip(*find_quadrilaterals(rgb), strict=True):
        if score < _LEAST_SCORE or len(found) == _MOST:
            break
        if not any(_part_of(outline, score, other) for other in found):
            found.append(Detection(UNNAMED, float(score), box_around(outline), outline))
    return found


def _part_of(outline: Floats, score: float, better: Detection) -> bool:
    """Another reading of the same edges, or print. A small, clear thing on a large one, such as a mat, is its own."""
    apart = area(outline) < 0.3 * area(better.outline) and score > 0.8 * better.score
    return not apart and shared_area(outline, better.outline) > 0.5 * area(outline)


def make_detector(spec: str = "") -> Detector:
    """`spec` is empty or "edges" for the default, or a folder that `fetch-detector` wrote."""
    if spec in ("", "edges"):
        return detect_by_edges
    if not (folder := Path(spec).expanduser()).is_dir():
        raise InputError(
            f"there is no detector {spec!r}; give edges, or a folder from `perception articulation fetch-detector`"
        )
    from perception_core.articulation.outline.coco import CocoDetector

    return CocoDetector(folder)
