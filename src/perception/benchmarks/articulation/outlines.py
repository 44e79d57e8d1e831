"""Outlines of a real book, from colour alone."""

from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from perception.benchmarks.options import Options, median_milliseconds
from perception_core.articulation.outline.detectors import make_detector
from perception_core.articulation.outline.polygons import overlap
from perception_core.geometry import Floats
from perception_core.recordings.reader import read_frames, read_picture

# The front cover's corners, model-labelled, to about 2 pixels. In the video an arm hides the lower ones, which are
# extrapolated along the sides, to about 5.
_PHOTO = ((399, 86), (66, 463), (572, 687), (817, 227))
_VIDEO = {
    0: ((319, 127), (312, 278), (441, 287), (464, 134)),
    20: ((319, 127), (312, 277), (441, 287), (465, 135)),
    40: ((319, 128), (313, 277), (438, 307), (466, 149)),
    320: ((321, 127), (314, 278), (446, 296), (471, 142)),
    340: ((321, 127), (314, 278), (444, 287), (467, 135)),
    355: ((321, 127), (314, 278), (444, 287), (467, 135)),
}

Case = tuple[NDArray[np.uint8], Floats]


def labelled(data: Path) -> dict[str, list[Case]]:
    folder = data / "articulation" / "book"
    frames = (frame for frame in read_frames(folder / "book01.avi") if frame.index in _VIDEO)
    return {
        "photo": [(read_picture(folder / "book.JPG"), np.array(_PHOTO, float))],
        "video": [(frame.rgb, np.array(_VIDEO[frame.index], float)) for frame in frames],
    }


def measure(options: Options) -> dict[str, float]:
    """The default detector's first outline in each picture. One that finds nothing scores an IoU of 0."""
    if options.data is None:
        return {}
    detector, metrics = make_detector(), {}
    for name, cases in labelled(options.data).items():
        pairs = [(found[0].outline, truth) for rgb, truth in cases if (found := detector(rgb))]
        metrics[f"outline_{name}_iou"] = sum(overlap(*pair) for pair in pairs) / len(cases)
        if pairs:
            metrics[f"outline_{name}_corner_px"] = float(np.mean([_corner_error(*pair) for pair in pairs]))
        metrics |= median_milliseconds({f"outline_{name}_ms": partial(detector, cases[0][0])}, rounds=1, calls=3)
    return metrics


def _corner_error(outline: Floats, truth: Floats) -> float:
    return min(float(np.linalg.norm(np.roll(outline, turn, axis=0) - truth, axis=1).mean()) for turn in range(4))
