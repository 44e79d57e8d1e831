"""The Bayesian information criterion, counted over stretches of the path instead of samples.

Real residuals are not independent: a mechanism has play, a tracker's error changes slowly with the view, and a part at
rest repeats one observation. Counted sample by sample, any bow in a drawer's run is overwhelming evidence of a hinge.
So each stretch gives one observation, its mean residual, whose variance is the jitter of that mean plus the play.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from perception_core.arm.compiled import kernel
from perception_core.articulation.joints.model import RESOLUTION, Candidate, Floats, Indices, Mask, Model
from perception_core.articulation.joints.stretches import everything, principal_jitter, roughness, stretch_means

PLAY = 0.01
"""Of the track's extent: the most slow wander that is put down to the mechanism or the tracker."""
DECISIVE = 6.0
"""A difference in BIC that is commonly called strong evidence."""
_DRIFT = 1.5e-3
"""Metres that are allowed in the same way however small the track."""
TURN_PLAY = math.radians(3)
_REDNESS = 6.0
"""Wander is strongest at the longest wavelength, which a fit absorbs. A random walk needs 4; smoother wander more."""
_CREDIT = (0.0, 0.1, 0.5), (2.5, 1.0, 0.5)
"""By the share of a joint's misfit that is rough, the credit for following it freely: play is rough, a cam smooth."""
_DEPTH_NOISE = 15.0
"""The most by which the noise along one direction exceeds that across it."""
_DEPTH_JITTER = 0.01
"""Metres. A cloud that is both thin and longer than this is not noise."""
_WIDEST_HINGE = 1.0
"""Metres: a room's door."""
LONGEST_ARM = 3.0
"""Metres: a farm gate."""


@dataclass(frozen=True)
class Evidence:
    bic: dict[Model, float]
    noise: float
    creeps: bool
    """The positions move by more than jitter explains."""
    hides_hinge: bool
    """A hinge of a plausible radius would look as straight as this over so short a way."""


class _Residuals:
    """Of the positions or of the orientations, under each model."""

    def __init__(self, residuals: dict[Model, tuple[Floats, Mask]], sizes: Indices) -> None:
        self._residuals = residuals
        self.means: dict[Model, Floats] = {}
        self.slow: dict[Model, float] = {}
        self._squared: dict[Model, tuple[Floats, Floats]] = {}
        for name, (each, accepted) in residuals.items():
            self.means[name], squared, counts = stretch_means(each, sizes, accepted)
            self._squared[name] = squared, counts
            self.slow[name] = sum(squared.tolist()) / max(len(sizes) - 3, 1) + RESOLUTION**2

    def jitter(self, name: Model) -> list[float]:
        return principal_jitter(*self._residuals[name])

    def judge(self, best: Model, most_play: float, most_jitter: float) -> "_Verdict":
        """The noise is what the best model leaves, and every model is held to it."""
        # A poor model adds to the differences of its residuals, and a fast motion to those of the samples.
        raw = self.jitter("rigid")
        jitter = min(self.jitter(best), raw, key=sum)
        total, (still, counts) = sum(jitter), self._squared["rigid"]
        # Twice the expected value, because with so few stretches chance alone goes that far.
        excess = self.slow[best] - 2 * total * sum(1 / each for each in self._squared[best][1].tolist()) / len(still)
        # A tracker that jitters is biased by as much.
        play = min(_REDNESS * max(excess, 0), max(most_play**2, min(total, 4 * most_jitter**2)))
        noises = dict.fromkeys(self._squared, (jitter[-1], play))
        # A joint fitted to a still part takes up the noise's longest direction, so that is measured apart.
        longest = max(9 * jitter[-1], min(_DEPTH_NOISE**2 * jitter[-1], most_jitter**2))
        depth = max(min(raw[-1], longest), jitter[-1])
        noises["rigid"] = depth, play * min(depth / jitter[-1], 25)
        misfits = {name: _misfit(*self._squared[name], *noise) for name, noise in noises.items()}
        creeps = _misfit(still, counts, depth, 0.0)[0] > 5 * len(counts)
        return _Verdict(
            {name: each[0] for name, each in misfits.items()}, math.sqrt(jitter[-1]), creeps, misfits[best][1]
        )


@kernel
def _misfit(squared: Floats, counts: Floats, jitter: float, play: float) -> tuple[float, float]:
    """The sum of the stretches' squared means over their variances, and that sum if every mean were one."""
    misfit, sensitivity = 0.0, 0.0
    for stretch, count in enumerate(counts):
        precision = 1 / (jitter / count + play)
        misfit, sensitivity = misfit + squared[stretch] * precision, sensitivity + precision
    return misfit, sensitivity


class _Verdict(NamedTuple):
    misfits: dict[Model, float]
    noise: float
    creeps: bool
    sensitivity: float
    """The misfit that a residual of one unit in every stretch would add."""


def complexity(count: int, coordinates: int) -> dict[Model, float]:
    """BIC's charge for each model's parameters, over `count` stretches with 3 or 6 coordinates."""
    # Whatever moves has a value in every stretch. A free path also has a knot there.
    parameters: dict[Model, int] = {
        "rigid": coordinates,
        "prismatic": coordinates + 1 + count,
        "revolute": coordinates + 3 + count,
        "free": coordinates * count + count,
    }
    return {name: size * math.log(count) for name, size in parameters.items()}


def weigh(candidates: dict[Model, Candidate], sizes: Indices, extent: float) -> Evidence:
    samples = len(candidates["rigid"].offsets)
    parts = [_Residuals({name: (each.offsets, everything(samples)) for name, each in candidates.items()}, sizes)]
    twists = {
        name: (each.twists, each.upright)
        for name, each in candidates.items()
        if each.twists is not None and each.upright is not None
    }
    if twists:
        parts.append(_Residuals(twists, sizes))
    # A circle passes through any three positions, which leaves nothing to judge the noise by.
    joints: list[Model] = ["prismatic", "revolute"] if samples * len(parts) > 3 else ["prismatic"]
    best = min(joints, key=lambda name: math.prod(part.slow[name] for part in parts))
    limits = (max(PLAY * extent, _DRIFT), _DEPTH_JITTER), (TURN_PLAY, TURN_PLAY)
    verdicts = [part.judge(best, *limit) for part, limit in zip(parts, limits, strict=False)]

    count = max(len(sizes), 3)
    cost, penalties = math.log(count), complexity(count, 3 * len(parts))
    bic = {name: penalty + sum(each.misfits.get(name, 0) for each in verdicts) for name, penalty in penalties.items()}
    rough = roughness(parts[0].means[best]) / parts[0].slow[best]
    bic["free"] += verdicts[0].misfits[best] * (1 - float(np.interp(rough, *_CREDIT)))
    if twists:
        # A free path need not turn.
        bic["free"] += min(verdicts[1].misfits["rigid"] - cost * 3 * (count - 1), 0)
    # The prior on the radius has a steep tail: a wider arc is a slide that is not quite straight.
    bic["revolute"] += 8 * math.log(max((candidates["revolute"].radius or 0) / LONGEST_ARM, 1))
    # What the widest hinge would show over this extent, as roots of mean squares: its bow, and its turn.
    signs = 0.3 * extent**2 / (8 * _WIDEST_HINGE), 0.29 * extent / _WIDEST_HINGE
    visible = sum(sign**2 * each.sensitivity for sign, each in zip(signs, verdicts, strict=False))
    return Evidence(bic, verdicts[0].noise, any(each.creeps for each in verdicts), visible < 2 * cost + DECISIVE)
