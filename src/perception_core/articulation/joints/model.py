"""What a fit returns, and the candidates that it chooses between. Metres and radians throughout."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

# As in `geometry`, whose import of SciPy a track of positions need not wait for.
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]
Model = Literal["rigid", "prismatic", "revolute", "free"]

RESOLUTION = 1e-6
"""No noise is taken to be smaller, so that exact data and rounded files need no case of their own."""


@dataclass(frozen=True)
class JointFit:
    model: Model
    axis: Floats | None
    """Unit. The turn about it, or the travel along it, from the start to the farthest sample is positive."""
    center: Floats
    """Of the circle; for the other models, the first position on the model."""
    radius: float | None
    rms: float
    """Of the inliers' distances from the model."""
    values: Floats
    """(n,) from the first inlier: the unwrapped angle, or the distance travelled. NaN for a missing sample;
    an outlier's is interpolated."""
    span: float
    """The range of the inliers' values."""
    inliers: Mask
    """(n,) False where the position or the orientation is missing or an outlier."""
    noise: float
    """The standard deviation of the positions' jitter across the path, in its worst direction."""
    axis_sd: float | None
    """The root of the expected squared angle between `axis` and the truth."""
    center_sd: float
    """The root of the expected squared distance between `center` and the truth; for a slide, across it."""
    radius_sd: float | None
    bic: dict[Model, float]
    """The lowest wins. Only differences mean anything."""
    too_short: bool
    """The motion cannot tell the models apart, and `model` is the best guess."""
    note: str
    """Why the motion is too short, as a sentence for the user, or empty."""
    path: Floats | None = None
    """(m, 3) for a free motion."""


@dataclass(frozen=True)
class Candidate:
    """One model fitted to the n trusted samples."""

    center: Floats
    offsets: Floats
    """(n, 3) from the model to each position."""
    axis: Floats | None = None
    radius: float | None = None
    values: Floats | None = None
    """(n,) where orientations help to fix them; otherwise they follow from the positions."""
    twists: Floats | None = None
    """(n, 3) rotation vectors from the model to each orientation."""
    upright: Mask | None = None
    """(n,) the orientations that this model accepts."""
    variances: Floats | None = None
    """Of a hinge that was fitted to poses: the axis' tilt (2), the centre (3) and the radius."""


def squares(vectors: Floats) -> Floats:
    return np.einsum("ij,ij->i", vectors, vectors)
