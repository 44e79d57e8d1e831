"""From a track to its joint: set outliers aside, fit every model to the rest, and choose by BIC."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from perception_core.arm.compiled import kernel
from perception_core.articulation.joints import curves
from perception_core.articulation.joints.free import fit_path
from perception_core.articulation.joints.mlesac import draws
from perception_core.articulation.joints.model import Candidate, Floats, Indices, JointFit, Model, squares
from perception_core.articulation.joints.outliers import distinct, on_the_path
from perception_core.articulation.joints.selection import DECISIVE, Evidence, weigh
from perception_core.articulation.joints.stretches import everything, inflation, mean_square, progress, stretches
from perception_core.errors import InputError

MIN_POINTS = 3
_MAX_COORDINATE = 1e9
"""Beyond this a number is a tracker's mark for a lost sample, like NaN."""
_FEWEST_TO_TELL = 5


def fit_joint(positions: ArrayLike, orientations: ArrayLike | None = None, seed: int = 0) -> JointFit:
    """Fit positions (n, 3), in time order, and orientations (n, 4) if known. Rows with a NaN are left out."""
    samples = _samples(positions, orientations)
    if len(samples) >= MIN_POINTS and np.abs(samples).max() < _MAX_COORDINATE:
        return _fit(samples, seed)
    present = np.flatnonzero((np.abs(samples) < _MAX_COORDINATE).all(axis=1))
    if len(present) < MIN_POINTS:
        raise InputError(f"a joint needs at least {MIN_POINTS} points, but the track has {len(present)}; record more")
    fit = _fit(samples.take(present, axis=0), seed)
    values, inliers = np.full(len(samples), np.nan), np.zeros(len(samples), bool)
    values[present], inliers[present] = fit.values, fit.inliers
    return replace(fit, values=values, inliers=inliers)


def warm_up() -> None:
    """Compile every kernel, or load it from the cache."""
    # A hinge, a slide and a still part each have kernels of their own.
    angles = np.linspace(0, 1, 20)
    fit_joint(np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]))
    fit_joint(np.outer(angles, [1, 0, 0]))
    fit_joint(np.random.default_rng(0).normal(size=(20, 3)))


def _samples(positions: ArrayLike, orientations: ArrayLike | None) -> Floats:
    """(n, 3), or (n, 7) with unit quaternions."""
    points = np.asarray(positions, float)
    if points.ndim != 2 or points.shape[1] != 3:
        raise InputError(f"positions must have the shape (n, 3), not {points.shape}")
    if orientations is None:
        return points
    quaternions = np.asarray(orientations, float)
    if quaternions.shape != (len(points), 4):
        raise InputError(f"orientations must have the shape ({len(points)}, 4), not {quaternions.shape}")
    if not are_measured(quaternions):
        return points
    norms = np.sqrt(squares(quaternions))
    return np.column_stack([points, quaternions / np.where(norms > 0, norms, np.nan)[:, None]])


def are_measured(orientations: Floats) -> bool:
    """Orientations that never change by a digit are placeholders."""
    known = orientations[np.isfinite(orientations).all(axis=1)]
    return bool(np.any(known != known[:1]))


def _fit(samples: Floats, seed: int) -> JointFit:
    originals, used = distinct(samples)
    used = used[on_the_path(samples[:, :3].take(used, axis=0), draws(seed)[0])]
    points = samples[:, :3].take(used, axis=0)
    sizes, weights = stretches(progress(points))
    candidates = curves.fit_curves(points, weights)
    if samples.shape[1] > 3:
        from perception_core.articulation.joints.poses import with_orientations

        candidates = with_orientations(candidates, points, samples[used, 3:], sizes, draws(seed)[1])
    low, high = _range(curves.values_on(candidates["prismatic"], points))
    extent = high - low
    evidence = weigh(candidates, sizes, extent)
    model = min(evidence.bic, key=evidence.bic.__getitem__)

    path = None
    if model == "free":
        path, distances, offsets = fit_path(points)
        chosen = Candidate(points[0] - offsets[0], offsets, values=distances)
    else:
        chosen = candidates[model]
    own_values = curves.values_on(chosen, points)
    axis_sd, center_sd, radius_sd = _deviations(model, chosen, own_values, weights, sizes)
    values = _spread(own_values, used, originals, model == "revolute")
    low, high = _range(values)
    if chosen.axis is not None and -low > high:
        chosen, values = replace(chosen, axis=-chosen.axis), -values
    inliers = np.zeros(len(samples), bool)
    inliers[used] = upright = everything(len(used)) if chosen.upright is None else chosen.upright
    rms = math.sqrt(mean_square(chosen.offsets, upright))
    # Without orientations, a circle may only be curling up in the noise.
    vague = chosen.twists is None and (chosen.radius or math.inf) < max(3 * (radius_sd or 0), 10 * rms)
    note = _doubt(model, evidence, len(used), extent, vague)
    return JointFit(
        model=model,
        axis=chosen.axis,
        center=points[0] - chosen.offsets[0] if model == "prismatic" else chosen.center,
        radius=chosen.radius,
        rms=rms,
        values=values,
        span=high - low,
        inliers=inliers[originals],
        noise=evidence.noise,
        axis_sd=axis_sd,
        center_sd=center_sd,
        radius_sd=radius_sd,
        bic=evidence.bic,
        too_short=bool(note),
        note=note,
        path=path,
    )


@kernel
def _range(values: Floats) -> tuple[float, float]:
    low = high = values[0]
    for value in values:
        low, high = min(low, value), max(high, value)
    return low, high


@kernel
def _spread(own: Floats, used: Indices, originals: Indices, is_angle: bool) -> Floats:
    """A value for every sample, from 0: a repeat gets its original's, and an outlier one between its neighbours'."""
    count = len(originals)
    measured, values = np.full(count, np.nan), np.zeros(count)
    for index, sample in enumerate(used):
        measured[sample] = own[index]
    last, first, turns = -1, 0.0, 0.0
    for index in range(count):
        value = measured[originals[index]]
        if math.isnan(value):
            values[index] = values[max(last, 0)]
            continue
        if last < 0:
            first = value
        elif is_angle:
            turns += np.rint((value - measured[originals[last]]) / math.tau)
        values[index] = value - first - math.tau * turns
        if last >= 0:
            for between in range(last + 1, index):
                values[between] += (values[index] - values[last]) * (between - last) / (index - last)
        last = index
    return values


def _deviations(
    model: Model, chosen: Candidate, values: Floats, weights: Floats, sizes: Indices
) -> tuple[float | None, float, float | None]:
    """Of the axis, the centre and the radius."""
    factor = inflation(chosen.offsets, sizes)
    if model == "prismatic":
        direction, start = curves.line_variances(chosen.offsets, values, weights)
        return math.sqrt(direction * factor), math.sqrt(start * factor), None
    if model == "revolute":
        variances = (
            factor * curves.circle_variances(chosen, values, weights) if chosen.variances is None else chosen.variances
        ).tolist()
        return math.sqrt(sum(variances[:2])), math.sqrt(sum(variances[2:5])), math.sqrt(variances[5])
    share = 1 if model == "free" else factor * (weights @ weights)
    return None, math.sqrt(mean_square(chosen.offsets, everything(len(values))) * share), None


def _doubt(model: Model, evidence: Evidence, count: int, extent: float, vague: bool) -> str:
    """Why the motion cannot tell the models apart, or nothing."""
    if model == "rigid":
        unsure = evidence.creeps or 1 < count < _FEWEST_TO_TELL
        return "The motion is too short to tell a joint from noise or drift; move the part farther." if unsure else ""
    if count < _FEWEST_TO_TELL:
        return f"The track is too short: {count} distinct points cannot tell the models apart; record more."
    margin = min(evidence.bic["prismatic"], evidence.bic["rigid"]) - evidence.bic[model]
    if evidence.hides_hinge if model == "prismatic" else vague or margin < DECISIVE:
        return f"A motion of {1000 * extent:.0f} mm is too short to tell a hinge from a slide; move the part farther."
    return ""


if __name__ == "__main__":
    warm_up()
