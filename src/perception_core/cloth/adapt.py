"""Fit a model to one scene from a few labelled frames, without PyTorch."""

import filecmp
import logging
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from tqdm import tqdm

from perception_core.camera.effects import camera_effects
from perception_core.camera.region import Box
from perception_core.cloth.calibration import softmax
from perception_core.cloth.classifier import ClothClassifier, features
from perception_core.cloth.framing import shrunk
from perception_core.cloth.scene import Scene, nearness
from perception_core.cloth.sequences import LabelledFrame
from perception_core.cloth.states import CLASSES
from perception_core.errors import InputError
from perception_core.files import atomic_path, write_yaml
from perception_core.inference import CARD_FILE, WEIGHTS_FILE

Pixels = NDArray[np.uint8]
Regions = dict[tuple[int, int], Box]

_MOST_KEPT = 128  # frames of each state
_LONGEST_SIDE = 640
_VARIANTS = 256  # for each state
_CENTRES = 320
# In gaps between neighbouring centres. A second take lies at 1 to 2 of them, and most other states beyond 3.
_REACH, _LEAST_GAP = 2.2, 1e-3
_PENALTY = 1e-3
_SHAKE = 0.02  # of the frame's size, and in radians


def adapt(frames: Iterable[LabelledFrame], out: Path, model_dir: Path | None = None) -> dict[str, Any]:
    """Write the adapted model to `out`, and return what was taught. An adapted `model_dir` keeps what it knows."""
    classifier = ClothClassifier(model_dir)
    source = classifier.model.folder / WEIGHTS_FILE
    if "features" not in classifier.model.outputs:
        raise InputError(f"{source} has no features to adapt; renew it with `perception cloth train --start`")
    if (out / WEIGHTS_FILE).exists() and not filecmp.cmp(source, out / WEIGHTS_FILE, shallow=False):
        raise InputError(f"{out} holds another network, which would be lost; give it as --model too, or another --out")
    out.mkdir(parents=True, exist_ok=True)
    kept, counts, regions = _gather(frames, classifier)
    seen, scores, labels = [], [], []
    for rgb, state in tqdm(_lessons(kept), "adapting", unit="frame", mininterval=2, delay=2):
        looks = classifier.looks(rgb)
        seen.append(features(looks))
        scores.append(classifier.scores(looks))
        labels.append(CLASSES.index(state))
    scene = fit_scene(np.array(seen), np.array(scores), np.array(labels), regions)
    taught = {
        "frames": counts.total(),
        "states": [state for state in CLASSES if state in counts],
        "roi": list(min(regions.values())) if len(regions) == 1 else None,
    }
    with atomic_path(out / WEIGHTS_FILE) as draft:
        shutil.copyfile(source, draft)
    (classifier.scene.joined(scene) if classifier.scene else scene).write(out)
    write_yaml(out / CARD_FILE, classifier.model.card | {"scene": taught})
    return taught


def _gather(
    frames: Iterable[LabelledFrame], classifier: ClothClassifier
) -> tuple[dict[str, list[Pixels]], Counter[str], Regions]:
    """Evenly spaced crops of each state, however long the recordings; the states' counts; and the regions."""
    kept, strides, counts = defaultdict(list), dict.fromkeys(CLASSES, 1), Counter[str]()
    regions: dict[tuple[int, int], Counter[Box | None]] = defaultdict(Counter)
    for _, rgb, state, roi, _ in tqdm(frames, "reading", unit="frame", mininterval=2, delay=2):
        if state is None:
            continue
        roi = classifier.region(rgb, roi)
        regions[rgb.shape[1], rgb.shape[0]][roi] += 1
        if counts[state] % strides[state] == 0:
            kept[state].append(shrunk(roi.crop(rgb) if roi else rgb, _LONGEST_SIDE))
        if len(kept[state]) > _MOST_KEPT:
            kept[state], strides[state] = kept[state][::2], 2 * strides[state]
        counts[state] += 1
    if not counts:
        raise InputError("no labelled frame could be read; check the spans against the recordings")
    if any(len(boxes) > 1 for boxes in regions.values()):
        logging.warning("the labels have several regions; the commonest is stored, so give --roi to use another")
    return kept, counts, {size: box for size, boxes in regions.items() if (box := boxes.most_common()[0][0])}


def _lessons(kept: dict[str, list[Pixels]]) -> Iterator[tuple[Pixels, str]]:
    """The frames, and variants in which the light has changed and the camera has been nudged."""
    rng = np.random.default_rng(0)
    for state, images in kept.items():
        yield from ((image, state) for image in images)
        for index in np.linspace(0, len(images), _VARIANTS, endpoint=False).astype(int):
            size = images[index].shape[1::-1]
            angle, zoom, *shift = rng.normal(0, _SHAKE, 4)
            nudge = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), np.degrees(angle), np.exp(zoom))
            nudge[:, 2] += np.multiply(shift, size)
            moved = np.asarray(cv2.warpAffine(images[index], nudge, size, borderMode=cv2.BORDER_REPLICATE), np.uint8)
            strength = rng.random()
            varied = cv2.addWeighted(moved, 1 - strength, camera_effects(moved, rng), strength, 0)
            yield np.asarray(varied, np.uint8), state


def fit_scene(
    seen: NDArray[np.float32], scores: NDArray[np.float64], labels: NDArray[np.intp], regions: Regions
) -> Scene:
    """A small correction of `scores` that gives `labels`: logistic regression on nearness, states weighing alike."""
    chosen = np.linspace(0, len(seen) - 1, min(len(seen), _CENTRES)).astype(int)
    centres = seen[chosen].astype(np.float16).astype(np.float32)  # as they are stored
    gaps = 1 - np.sort(centres @ centres.T)[:, -2]
    reaches = np.full(len(centres), _REACH * max(np.quantile(gaps, 0.9), _LEAST_GAP), np.float32)
    basis, start = nearness(seen @ centres.T, reaches).astype(np.float64), np.log(scores)
    wanted, weights = np.eye(len(CLASSES))[labels], 1 / np.bincount(labels)[labels, None]

    def loss(flat: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        found = softmax(start + basis @ flat.reshape(-1, len(CLASSES)))
        gradient = (basis.T @ (weights * (found - wanted))).ravel() + _PENALTY * flat
        return float(_PENALTY / 2 * flat @ flat - np.sum(weights * wanted * np.log(found + 1e-300))), gradient

    best = minimize(loss, np.zeros(len(centres) * len(CLASSES)), jac=True, method="L-BFGS-B").x
    return Scene(centres, reaches, best.reshape(-1, len(CLASSES)).astype(np.float32), regions)
