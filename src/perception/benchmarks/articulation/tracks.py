"""Joint fitting: the type on real and synthetic tracks, with outliers; the radii of repeated runs; and speed."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.signal import lfilter
from scipy.spatial.transform import Rotation

from perception.benchmarks.options import Options, median_milliseconds
from perception_core.articulation.joints.fit import fit_joint
from perception_core.articulation.joints.model import Model
from perception_core.articulation.joints.tracks import read_track
from perception_core.files import read_csv
from perception_core.geometry import Floats, unit

MODELS: tuple[Model, ...] = ("rigid", "prismatic", "revolute", "free")
OUTLIERS = ("box", "near", "burst", "stuck")
_SHARE = 0.3
_POINTS = 300


@dataclass(frozen=True)
class Synthetic:
    positions: Floats
    orientations: Floats
    axis: Floats
    center: Floats
    radius: float


def synthetic_track(
    model: Model,
    random: np.random.Generator,
    count: int = 100,
    radius: float = 0.4,
    turn: float = 1.5,
    noise: float = 0.002,
    turn_noise: float = 0.03,
    memory: float = 0.0,
    rest: float = 0.0,
    returns: bool = False,
) -> Synthetic:
    """A motion that is `radius * turn` long, in a random frame.

    `noise` lies along a random viewing ray, with a third as much across it. `memory` is its correlation from one sample
    to the next, and `rest` the share of the samples taken at the two ends.
    """
    phase = np.clip((np.linspace(0, 1, count) - rest / 2) / (1 - rest), 0, 1)
    phase = 1 - np.abs(2 * phase - 1) if returns else phase
    angles, zero = turn * (phase + (1 - np.cos(np.pi * phase)) / 2) / 2, np.zeros(count)
    wave = turn * random.uniform(0.1, 0.25) * np.sin(angles / turn * np.pi * random.uniform(2, 4))
    shape = {
        "rigid": (zero, zero, zero),
        "prismatic": (zero, zero, angles),
        "revolute": (np.cos(angles), np.sin(angles), zero),
        "free": (angles, wave, random.uniform(0, 0.3) * angles**2 / turn),
    }[model]
    frame, view, start = (Rotation.from_quat(random.normal(size=4)) for _ in range(3))
    center, axis = random.uniform(-1, 1, 3), frame.apply([0, 0, 1])
    errors = random.normal(size=(count + 200, 6))
    errors = lfilter([np.sqrt(1 - memory**2)], [1, -memory], errors, axis=0)[200:]
    positions = (
        center + frame.apply(radius * np.column_stack(shape)) + view.apply(errors[:, :3] * [1, 1, 3]) * noise / 3
    )
    turns = Rotation.from_rotvec(np.outer(angles * (model == "revolute"), axis))
    orientations = Rotation.from_rotvec(errors[:, 3:] * turn_noise / np.sqrt(3)) * turns * start
    return Synthetic(positions, orientations.as_quat(), axis, center, radius)


def with_outliers(
    positions: Floats, orientations: Floats | None, kind: str, random: np.random.Generator
) -> tuple[Floats, Floats | None]:
    """Insert bad samples until they are 30% of the track. `kind` is one of OUTLIERS."""
    count = round(len(positions) * _SHARE / (1 - _SHARE))
    places = random.integers(len(positions), size=count)
    size = max(float(np.linalg.norm(np.ptp(positions, axis=0))), 0.1)
    low, high = positions.min(axis=0) - size / 4, positions.max(axis=0) + size / 4
    if kind == "box":
        bad = random.uniform(low, high, (count, 3))
    elif kind == "near":
        bad = positions[places] + random.normal(0, size / 20, (count, 3))
    else:
        group = np.arange(count) * 3 // count
        places = places[:3][group]
        if kind == "stuck":
            bad = random.uniform(low, high, (3, 3))[group]
        else:
            # The tracker follows something else that moves with the part.
            shifts = unit(random.normal(size=(3, 3))) * random.uniform(0.15, 0.4, (3, 1)) * size
            followed = np.minimum(places + np.arange(count) % (count // 3 + 1), len(positions) - 1)
            bad = positions[followed] + shifts[group] + random.normal(0, 0.001, (count, 3))
    if orientations is not None:
        turns = unit(random.normal(size=(count, 4)))
        orientations = np.insert(orientations, places, turns[group] if kind == "stuck" else turns, axis=0)
    return np.insert(positions, places, bad, axis=0), orientations


def measure(options: Options) -> dict[str, float]:
    random = np.random.default_rng(options.seed)
    figures = _synthetic(options.trials or 200, random) | _speed(random)
    if options.data is not None:
        figures |= _real(options.data / "articulation" / "tracks", random)
    return figures


def _synthetic(trials: int, random: np.random.Generator) -> dict[str, float]:
    hits = defaultdict(list)
    for trial in range(trials):
        model = MODELS[trial % len(MODELS)]
        track = synthetic_track(
            model,
            random,
            count=int(random.integers(30, 400)),
            radius=random.uniform(0.2, 0.9),
            turn=random.uniform(0.6, 2.5),
            noise=random.uniform(0.001, 0.005),
            memory=random.choice([0, 0.5, 0.9]),
            rest=random.choice([0, 0.2, 0.6]),
            returns=random.random() < 0.3,
        )
        orientations = track.orientations if random.random() < 0.5 else None
        hits["synthetic_type_accuracy"].append(fit_joint(track.positions, orientations).model == model)
        spoilt = with_outliers(track.positions, orientations, random.choice(OUTLIERS), random)
        hits["synthetic_type_accuracy_outliers"].append(fit_joint(*spoilt).model == model)
    return {name: float(np.mean(each)) for name, each in hits.items()}


def _real(folder: Path, random: np.random.Generator) -> dict[str, float]:
    hits, radii = defaultdict(list), defaultdict(list)
    for row in read_csv(folder / "labels.csv", ["file", "joint_type"]):
        if not row["joint_type"]:
            continue
        track = read_track(folder / row["file"])
        fit = fit_joint(track.positions, track.orientations)
        hits["real_type_accuracy"].append(fit.model == row["joint_type"])
        for kind in OUTLIERS * 5:
            spoilt = fit_joint(*with_outliers(track.positions, track.orientations, kind, random))
            name = "real_type_accuracy_outliers" + ("" if kind == "box" else f"_{kind}")
            hits[name].append(spoilt.model == row["joint_type"])
        if row["file"].startswith("mechanisms_iros_2010") and row["joint_type"] == "revolute":
            # A run that is not taken for a hinge deviates by all of the radius.
            radii[Path(row["file"]).parent.name].append(fit.radius or 0.0)
    figures = {name: float(np.mean(each)) for name, each in hits.items()}
    for mechanism, each in radii.items():
        figures[f"radius_deviation_{mechanism}"] = float(np.median(np.abs(np.array(each) / np.median(each) - 1)))
    return figures


def _peer(points: Floats, noise: float) -> Callable[[], object]:
    """scikit-image at its default of up to 100 trials a model, told the true noise, with a plane for its circle."""
    from skimage.measure import CircleModel, LineModelND, ransac

    def classify() -> bool:
        centred = points - points.mean(axis=0)
        flat = centred @ np.linalg.eigh(centred.T @ centred)[1][:, 1:]
        _, on_line = ransac(points, LineModelND, 2, 3 * noise, rng=0)
        _, on_circle = ransac(flat, CircleModel, 3, 3 * noise, rng=0)
        return bool(on_circle.sum() > on_line.sum())

    return classify


def _speed(random: np.random.Generator) -> dict[str, float]:
    noise = 0.002
    short, long = (synthetic_track("revolute", random, count, noise=noise) for count in (_POINTS, 10 * _POINTS))
    slide = synthetic_track("prismatic", random, _POINTS, noise=noise).positions
    good = synthetic_track("revolute", random, round(_POINTS * (1 - _SHARE)), noise=noise).positions
    spoilt, _ = with_outliers(good, None, "near", random)
    times = median_milliseconds(
        {
            "ours": lambda: fit_joint(short.positions),
            "peer": _peer(short.positions, noise),
            "ours_outliers": lambda: fit_joint(spoilt),
            "peer_outliers": _peer(spoilt, noise),
            "ours_slide": lambda: fit_joint(slide),
            "peer_slide": _peer(slide, noise),
            "poses": lambda: fit_joint(short.positions, short.orientations),
            "long": lambda: fit_joint(long.positions),
        }
    )
    return {
        "fit_ms": times["ours"],
        "fit_poses_ms": times["poses"],
        "skimage_ms": times["peer"],
        "speedup_vs_skimage": times["peer"] / times["ours"],
        "speedup_vs_skimage_outliers": times["peer_outliers"] / times["ours_outliers"],
        "speedup_vs_skimage_slide": times["peer_slide"] / times["ours_slide"],
        "time_ratio_10x_points": times["long"] / times["ours"],
    }
