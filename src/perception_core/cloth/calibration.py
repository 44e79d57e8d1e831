"""Make a confidence mean what it says: of the frames read with 0.8, eight in ten are right."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

_PRIOR_STRENGTH = 20.0  # keeps a handful of frames, all read rightly, from making every reading certain
_BINS = 10


def softmax(logits: NDArray[np.floating]) -> NDArray[np.float64]:
    """Along the last axis. SciPy's would add a quarter of a second to each command's start."""
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


def combine(log_probabilities: NDArray[np.floating], weights: Sequence[float]) -> NDArray[np.float64]:
    """Probabilities (..., classes) from those of each look (..., looks, classes). The weights also calibrate."""
    return softmax(np.asarray(weights) @ log_probabilities)


def fit_look_weights(
    log_probabilities: NDArray[np.float32], labels: NDArray[np.intp], start: list[float]
) -> list[float]:
    """The likeliest weights of the looks (frames, looks, classes). For one look this is temperature scaling."""
    from scipy.optimize import minimize

    def surprise(weights: NDArray[np.float64]) -> float:
        right = combine(log_probabilities, weights.tolist())[np.arange(len(labels)), labels]
        return float(_PRIOR_STRENGTH * np.square(weights - start).sum() - np.log(right + 1e-12).sum())

    return [round(float(weight), 3) for weight in minimize(surprise, start, bounds=[(0.02, 4)] * len(start)).x]


def calibration_error(confidences: ArrayLike, right: ArrayLike) -> float:
    """The mean gap between confidence and accuracy, over ten equal bins of confidence."""
    confidences = np.asarray(confidences)
    bins = np.minimum(confidences * _BINS, _BINS - 1).astype(np.intp)
    return float(np.abs(np.bincount(bins, confidences - np.asarray(right))).sum() / len(bins))
