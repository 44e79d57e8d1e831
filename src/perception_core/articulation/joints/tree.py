"""Which part is jointed to which: the spanning tree of least BIC, grown from the fixed world by Prim's algorithm."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from perception_core.articulation.joints.fit import MIN_POINTS, are_measured, fit_joint
from perception_core.articulation.joints.model import RESOLUTION, Floats, JointFit, Mask
from perception_core.articulation.joints.selection import DECISIVE, complexity
from perception_core.articulation.joints.stretches import STRETCHES
from perception_core.articulation.joints.tracks import Track
from perception_core.errors import InputError

WORLD = "world"


@dataclass(frozen=True)
class Edge:
    parent: str
    child: str
    fit: JointFit
    """In the parent's frame. A parent without orientations has the axes of its own parent at the first sample."""


@dataclass(frozen=True)
class _Part:
    positions: Floats
    rotations: Rotation | None
    seen: Mask


def fit_tree(tracks: Mapping[str, Track], seed: int = 0) -> list[Edge]:
    """An edge for each track, parents first. The tracks are sampled at the same instants.

    A part without orientations is taken to turn as its own joint says, so chains are found from positions alone. That
    fails for a point on its hinge's axis, and beyond a free joint.
    """
    if WORLD in tracks:
        raise InputError(f"the name {WORLD!r} stands for the fixed frame; rename that track")
    lengths = {name: len(track.positions) for name, track in tracks.items()}
    if len(set(lengths.values())) > 1:
        listed = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        raise InputError(f"the tracks of a tree need a row for each instant, but {listed}; write NaN for lost samples")
    waiting = {name: _part(name, track) for name, track in tracks.items()}
    count = max(lengths.values(), default=1)
    placed = {WORLD: _Part(np.zeros((count, 3)), Rotation.identity(count), np.ones(count, bool))}
    edges: list[Edge] = []
    offers: list[Edge] = []
    newest = WORLD
    while waiting:
        offers += [
            Edge(newest, name, _relative_fit(placed[newest], part, seed))
            for name, part in waiting.items()
            if np.count_nonzero(placed[newest].seen & part.seen) >= (MIN_POINTS if newest == WORLD else STRETCHES // 2)
        ]
        edge = min((offer for offer in offers if offer.child in waiting), key=_cost)
        edges.append(edge)
        newest = edge.child
        placed[newest] = _oriented(waiting.pop(newest), placed[edge.parent], edge.fit)
    return edges


def _part(name: str, track: Track) -> _Part:
    seen, rotations = np.asarray(np.isfinite(track.positions).all(axis=1)), None
    if track.orientations is not None and are_measured(track.orientations):
        seen &= np.isfinite(track.orientations).all(axis=1) & track.orientations.any(axis=1)
        rotations = Rotation.from_quat(np.where(seen[:, None], track.orientations, [0, 0, 0, 1]))
    if seen.sum() < MIN_POINTS:
        raise InputError(f"{name}: a joint needs at least {MIN_POINTS} points, but it has {seen.sum()}; record more")
    return _Part(np.where(seen[:, None], track.positions, np.nan), rotations, seen)


def _relative_fit(parent: _Part, child: _Part, seed: int) -> JointFit:
    assert parent.rotations is not None
    back = parent.rotations.inv()
    orientations = None if child.rotations is None else (back * child.rotations).as_quat()
    return fit_joint(back.apply(child.positions - parent.positions), orientations, seed)


def _oriented(part: _Part, parent: _Part, fit: JointFit) -> _Part:
    if part.rotations is not None:
        return part
    if fit.model != "revolute" or fit.axis is None:
        seen, turns = part.seen & parent.seen, Rotation.identity()
    else:
        seen, turns = np.isfinite(fit.values), Rotation.from_rotvec(np.outer(np.nan_to_num(fit.values), fit.axis))
    return _Part(np.where(seen[:, None], part.positions, np.nan), parent.rotations * turns, seen)


def _cost(edge: Edge) -> float:
    """The edge's BIC, made comparable with other edges'.

    Each edge's noise comes from its own residuals, so the misfits differ by chance alone and are left out. A parent's
    noisy orientation blurs all its children, so the residual's size only breaks ties.
    """
    fit = edge.fit
    return complexity(STRETCHES, 3)[fit.model] + math.log(fit.rms + RESOLUTION) + DECISIVE * fit.too_short
