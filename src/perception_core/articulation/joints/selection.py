"""The Bayesian information criterion, counted over stretches of the path instead of samples.

Real residuals are not independent: a mechanism has play, a tracker's error changes slowly with the view, and a part at
rest repeats one observation. Counted sample by sample, any bow in a drawer's run is overwhelming evidence of a hinge.
So each stretch gives one observation, its mean residual, whose variance is the jitter of that mean plus the play.
"""

import math
from dataclasses import dataclass

import numpy as np

from perception_core.articulation.joints.model import RESOLUTION, Candidate, Floats, Indices, Model, squares

STRETCHES = 16
PLAY = 0.01
"""Of the track's extent: the most slow wander that is put down to the mechanism or the tracker."""
_DRIFT = 1.5e-3
"""Metres that are allowed in the same way however small the track."""
_TURN_PLAY = math.radians(3)
_REDNESS = 6.0
"""Wander is strongest at the longest wavelength, which a fit absorbs. A random walk needs 4; smoother wander more."""
_DEPTH_NOISE = 15.0
"""The most by which the noise along one direction exceeds that across it."""
_PARAMETERS: dict[Model, int] = {"rigid": 3, "prismatic": 4, "revolute": 6}


@dataclass(frozen=True)
class Evidence:
    bic: dict[Model, float]
    noise: float
    inflation: float
    """The factor by which slow wander raises a variance that was worked out for independent noise."""
    creeps: bool
    """The positions move by more than jitter explains."""


def progress(points: Floats) -> Floats:
    """(n,) from 0 to 1, mostly by the distance travelled, so that a rest counts for little."""
    count = len(points)
    # Means over blocks keep jitter from passing for travel.
    edges = np.arange(0, count + max(count // 48, 1), max(count // 48, 1)).clip(max=count)
    sizes = edges[1:] - edges[:-1]
    means = np.add.reduceat(points, edges[:-1]) / sizes[:, None]
    travel = np.concatenate([[0], np.sqrt(squares(means[1:] - means[:-1])).cumsum()])
    order = np.arange(count)
    travelled = np.interp(order, edges[:-1] + (sizes - 1) / 2, travel) / (travel[-1] + RESOLUTION**2)
    return 0.75 * travelled + 0.25 * order / count


def stretches(points: Floats) -> Indices:
    """The number of samples in each stretch."""
    if len(points) <= STRETCHES:
        return np.ones(len(points), np.intp)
    sizes = np.bincount((progress(points) * STRETCHES).astype(np.intp))
    return sizes[sizes > 0]


def _jitter(residuals: Floats) -> Floats:
    """The noise's principal variances, smallest first. Second differences remove all that is slow."""
    if len(residuals) < 3:
        return np.full(3, RESOLUTION**2)
    bends = residuals[2:] - 2 * residuals[1:-1] + residuals[:-2]
    return np.linalg.eigvalsh(bends.T @ bends / (6 * len(bends))) + RESOLUTION**2


def _variances(means: Floats, sizes: Floats, jitter: Floats, most_play: float) -> tuple[Floats, float]:
    """Of each stretch's mean, given the best model's squared means; and the inflation that their excess implies."""
    white = jitter.sum() * (1 / sizes).mean()
    slow = means.sum() / max(len(means) - 3, 1)
    # Twice the expected value, because with so few stretches chance alone goes that far.
    excess = _REDNESS * max(slow - 2 * white, 0)
    return jitter[-1] / sizes + min(excess, most_play**2), 1 + excess / (2 * white)


def weigh(candidates: dict[Model, Candidate], sizes: Indices, extent: float) -> Evidence:
    starts, count = sizes.cumsum() - sizes, len(sizes)
    means = {name: squares(np.add.reduceat(each.offsets, starts)) / sizes**2 for name, each in candidates.items()}
    best = min(("prismatic", "revolute"), key=lambda name: means[name].sum())
    # With three samples a circle leaves no residual by which to judge the noise.
    jitter = _jitter(candidates[best if count > 3 else "prismatic"].offsets) * (1 + 8 / sizes.sum() ** 2 * 4)
    variances, inflation = _variances(means[best], sizes, jitter, max(PLAY * extent, _DRIFT))
    misfit = {name: float((each / variances).sum()) for name, each in means.items()}
    # A line through a still part's noise takes up its longest direction, which therefore has to be measured apart.
    depth = min(_jitter(candidates["rigid"].offsets)[-1], _DEPTH_NOISE**2 * jitter[-1])
    misfit["rigid"] = float((means["rigid"] / (variances + max(depth - jitter[-1], 0) / sizes)).sum())
    creeps = float(means["rigid"] @ sizes / depth) > 6 * count

    turn_means, turn_sizes, turn_jitters = {}, {}, {}
    for name, each in candidates.items():
        if each.twists is not None and each.upright is not None:
            turn_sizes[name] = np.add.reduceat(each.upright, starts, dtype=float).clip(min=1)
            turn_means[name] = squares(np.add.reduceat(each.twists * each.upright[:, None], starts))
            turn_means[name] /= turn_sizes[name] ** 2
            turn_jitters[name] = _jitter(each.twists[each.upright])
    if turn_means:
        best = min(turn_means, key=lambda name: turn_means[name].sum())
        turn_jitter = np.maximum(turn_jitters[best], np.minimum(turn_jitters["rigid"], 25 * turn_jitters[best][-1]))
        for name, each_means in turn_means.items():
            variances, _ = _variances(turn_means[best], turn_sizes[name], turn_jitter, _TURN_PLAY)
            misfit[name] += float((each_means / variances).sum())

    # A joint has a value in every stretch. A free path has all coordinates, and so no misfit.
    coordinates = 6 if turn_means else 3
    cost = math.log(coordinates * count)
    bic = {
        name: misfit[name] + cost * (size + coordinates - 3 + count * (name != "rigid"))
        for name, size in _PARAMETERS.items()
    }
    bic["free"] = cost * (coordinates * count + 3)
    return Evidence(bic, math.sqrt(jitter[-1]), inflation, creeps)
