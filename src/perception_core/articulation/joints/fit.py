"""From a track to its joint: set outliers aside, fit every model to the rest, and choose by BIC."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from perception_core.articulation.joints import curves
from perception_core.articulation.joints.free import fit_path
from perception_core.articulation.joints.model import Candidate, Floats, Indices, JointFit, Model, squares
from perception_core.articulation.joints.outliers import on_the_path
from perception_core.articulation.joints.screening import first_copies
from perception_core.articulation.joints.selection import DECISIVE, Evidence, inflation, stretches, weigh
from perception_core.errors import InputError

MIN_POINTS = 3
MAX_COORDINATE = 1e9


def fit_joint(positions: ArrayLike, orientations: ArrayLike | None = None, seed: int = 0) -> JointFit:
    """Fit positions (n, 3), in time order, and orientations (n, 4) if known. Rows with a NaN are left out."""
    samples = _samples(positions, orientations)
    present = np.flatnonzero(np.isfinite(samples).all(axis=1))
    if len(present) < MIN_POINTS:
        raise InputError(f"a joint needs at least {MIN_POINTS} points, but the track has {len(present)}; record more")
    originals = np.arange(len(samples))
    originals[present] = present[first_copies(samples[present])]
    random, everywhere = np.random.default_rng(seed), np.ascontiguousarray(samples[:, :3])
    used = present[originals[present] == present]
    used = used[on_the_path(everywhere[used], random)]

    points = everywhere[used]
    sizes = stretches(points)
    weights = np.repeat(1 / (sizes * len(sizes)), sizes)
    candidates = curves.fit_curves(points, weights)
    # Orientations that never change by a digit are placeholders.
    if np.any(samples[used, 3:] != samples[used[0], 3:]):
        from perception_core.articulation.joints.poses import with_orientations

        candidates = with_orientations(candidates, points, samples[used, 3:], sizes, random)
    along = candidates["rigid"].offsets @ candidates["prismatic"].axis
    extent = float(along.max() - along.min())
    evidence = weigh(candidates, sizes, extent)
    model = min(evidence.bic, key=evidence.bic.__getitem__)

    path = None
    if model == "free":
        path, distances, offsets = fit_path(points)
        chosen = Candidate(path[0], offsets, values=distances)
    else:
        chosen = candidates[model]
    values = _values(chosen, everywhere, used)
    inliers = np.zeros(len(samples), bool)
    inliers[used] = True if chosen.upright is None else chosen.upright
    values[originals != np.arange(len(samples))] = values[originals[originals != np.arange(len(samples))]]
    values[~np.isfinite(everywhere[:, 0])] = np.nan
    axis_sd, center_sd, radius_sd = _deviations(model, chosen, values[used], weights, sizes)
    values -= values[used[0]]
    low, high = values[used].min(), values[used].max()
    if chosen.axis is not None and -low > high:
        chosen, values = replace(chosen, axis=-chosen.axis), -values
    rms = math.sqrt(squares(chosen.offsets[inliers[used]]).mean())
    doubt = _doubt(model, evidence, len(used), extent)
    return JointFit(
        model=model,
        axis=chosen.axis,
        center=points[0] - chosen.offsets[0] if model == "prismatic" else chosen.center,
        radius=chosen.radius,
        rms=rms,
        values=values,
        span=float(high - low),
        inliers=inliers[originals],
        noise=evidence.noise,
        axis_sd=axis_sd,
        center_sd=center_sd,
        radius_sd=radius_sd,
        bic=evidence.bic,
        too_short=bool(doubt),
        note=doubt,
        path=path,
    )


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
    norms = np.sqrt(squares(quaternions))
    return np.column_stack([points, quaternions / np.where(norms > 0, norms, np.nan)[:, None]])


def _values(chosen: Candidate, points: Floats, used: Indices) -> Floats:
    order = np.arange(len(points))
    if chosen.values is not None:
        return np.interp(order, used, chosen.values if chosen.radius is None else np.unwrap(chosen.values))
    if chosen.axis is None:
        return np.zeros(len(points))
    if chosen.radius is None:
        return np.interp(order, used, (points[used] - chosen.center) @ chosen.axis)
    return np.interp(order, used, np.unwrap(curves.angles_about(chosen.center, chosen.axis, points[used])))


def _deviations(
    model: Model, chosen: Candidate, values: Floats, weights: Floats, sizes: Indices
) -> tuple[float | None, float, float | None]:
    factor = inflation(chosen.offsets, sizes) if chosen.covariance is None else 1
    if model == "prismatic":
        direction, start = curves.line_variances(chosen, values, weights)
        return math.sqrt(direction * factor), math.sqrt(start * factor), None
    if model == "revolute":
        covariance = (
            curves.circle_covariance(chosen, values, weights) if chosen.covariance is None else chosen.covariance
        )
        variances = covariance.diagonal() * factor
        return math.sqrt(variances[:2].sum()), math.sqrt(variances[2:5].sum()), math.sqrt(variances[5])
    return None, math.sqrt(squares(chosen.offsets).mean() * (weights @ weights) * factor), None


def _doubt(model: Model, evidence: Evidence, count: int, extent: float) -> str:
    if model == "rigid":
        return f"The part shifts by {1000 * extent:.0f} mm, too little to tell a joint from drift." * evidence.creeps
    straight = min(evidence.bic["prismatic"], evidence.bic["rigid"]) - evidence.bic[model] < DECISIVE
    if count < 5 or (evidence.hides_hinge if model == "prismatic" else straight):
        return f"A motion of {1000 * extent:.0f} mm is too short to tell a hinge from a slide; move the part farther."
    return ""
