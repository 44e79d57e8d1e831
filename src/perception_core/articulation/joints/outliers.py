"""Which samples lie on the part's path. Every model is then judged on the same ones."""

import numpy as np

from perception_core.articulation.joints.mlesac import consensus
from perception_core.articulation.joints.model import Floats, Indices, Mask, squares
from perception_core.articulation.joints.screening import directed, from_median, steady, trusted, unshifted

_FEWEST = 9
"""Among fewer samples, none can be called the odd one out."""
_STILL_SHARE = 0.6
_MOVING_SHARE = 0.3
"""Of samples that are `directed`. Drift reaches half of this."""
_PRIME_ROOTS = np.sqrt([2, 3, 5, 7, 11, 13, 17])


def distinct(samples: Floats) -> tuple[Indices, Indices]:
    """For each sample the first that equals it, and those first ones. A repeated reading is no new evidence."""
    # Sorting one number a row is several times faster than sorting rows. Irrational factors keep rows apart.
    keys = np.einsum("ij,j->i", samples, _PRIME_ROOTS[: samples.shape[1]])
    ordered = np.sort(keys)
    if not np.count_nonzero(ordered[1:] == ordered[:-1]):
        return np.arange(len(keys)), np.arange(len(keys))
    _, firsts, groups, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    originals, commonest = firsts[groups], counts.argmax()
    if _STILL_SHARE * len(samples) < counts[commonest] < len(samples):
        # The exception is a noise-free part at rest, to which the track comes back after every stray reading.
        away = groups != commonest
        returns = np.count_nonzero(away[:-1] & ~away[1:])
        if 3 * returns >= away.sum() and directed(np.ascontiguousarray(samples[away, :3])).mean() < _MOVING_SHARE:
            return originals, firsts[[commonest]]
    return originals, np.sort(firsts)


def on_the_path(points: Floats, fractions: Indices) -> Indices:
    kept = steady(points).nonzero()[0]
    if len(kept) < _FEWEST:
        return np.arange(len(points))
    points = points.take(kept, axis=0)
    if (home := _home(points)) is not None:
        kept, points = kept[home], points[home]
    offsets = consensus(points, fractions)
    # With the travel taken out, spikes show that were smaller than a step.
    kept, offsets, points = _only(steady(offsets), kept, offsets, points)
    kept, offsets, points = _only(unshifted(offsets, points), kept, offsets, points)
    return kept[trusted(offsets, points, 0.0)]


def _only(mask: Mask, *arrays: np.ndarray) -> tuple[np.ndarray, ...]:
    return arrays if np.count_nonzero(mask) == len(mask) else tuple(each.compress(mask, axis=0) for each in arrays)


def _home(points: Floats) -> Mask | None:
    """The samples of a still part, if the others stand still elsewhere. Any such burst is in line with the part."""
    moving = directed(points)
    if np.count_nonzero(moving) > _MOVING_SHARE * len(points):
        return None
    offsets = from_median(points)
    home = trusted(offsets, points, 0.0) & unshifted(offsets, points)
    staying = np.count_nonzero(home)
    if staying / len(home) < _STILL_SHARE or len(home) - staying < 3 or moving[~home].mean() > _MOVING_SHARE:
        return None
    away = offsets[~home]
    lag = len(away) // 8 + 1
    return home if 16 * np.median(squares(away[lag:] - away[:-lag])) < np.median(squares(away)) else None
