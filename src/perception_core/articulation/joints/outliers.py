"""Which positions lie on the part's path. Every model is then judged on the same ones."""

import numpy as np

from perception_core.articulation.joints.mlesac import consensus
from perception_core.articulation.joints.model import Floats, Indices
from perception_core.articulation.joints.screening import directed, steady, trusted

_FEWEST = 9
"""Among fewer samples, none can be called the odd one out."""
_STILL_SHARE = 0.6


def on_the_path(points: Floats, random: np.random.Generator) -> Indices:
    kept = np.flatnonzero(steady(points))
    if len(kept) < _FEWEST:
        return np.arange(len(points))
    points = points[kept]
    moving = directed(points)
    # Any burst of bad readings is in line with a still part, so that case goes first.
    if moving.mean() < 0.1:
        home = trusted(points - np.partition(points, len(points) // 2, axis=0)[len(points) // 2], points, 0.0)
        if _STILL_SHARE < home.mean() < 1 and moving[~home].mean() < 0.25:
            kept, points = kept[home], points[home]
    offsets = consensus(points, random)
    # With the travel taken out, spikes show that were smaller than a step.
    calm = steady(offsets)
    return kept[calm][trusted(offsets[calm], points[calm], 0.0)]
