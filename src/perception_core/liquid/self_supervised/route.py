"""From a folder of unlabelled pours to a set of samples. Needs the `train` extra."""

import hashlib
import logging
import math
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from perception_core.camera.region import Box
from perception_core.errors import InputError
from perception_core.files import write_bytes
from perception_core.liquid.level import LevelEstimator
from perception_core.liquid.samples import Sample, StoredSample, read_samples, write_samples
from perception_core.liquid.self_supervised import layouts
from perception_core.liquid.self_supervised.cut import learn_translation, translate
from perception_core.liquid.self_supervised.lessons import Masked, labelled, lessons, masked
from perception_core.liquid.self_supervised.pours import Pixels, Pour, read_pour
from perception_core.training.loop import is_lead_process, wait_for_all_processes

SHEET_FILE = "translation.jpg"
_SHOWN = 10
_STRENGTHS = (0.9, 1.1)


@dataclass(frozen=True)
class Route:
    translation_steps: int
    """0 skips CUT: the segmenter then learns on the coloured pictures."""
    start: Path | None = None
    """The model that will be fine-tuned."""
    cup: Box | None = None
    topic: str | None = None
    seed: int = 0
    minutes: float = math.inf
    """The most that CUT may take."""


def make_samples(data: Path, work: Path, sheet: Path, route: Route) -> list[StoredSample]:
    """`work` keeps what a stopped run goes on from. `sheet` gets some masks and translations, to be looked at."""
    teacher = LevelEstimator(route.start) if route.start else None
    shots, clear = _read(data, route, teacher)
    # Named by what it is made from, so that other recordings or options never meet a stale translation.
    digest = hashlib.sha256(repr(route).encode())
    for rgb in (*(shot.rgb for shot in shots), *(shot.liquid for shot in shots), *clear):
        digest.update(rgb.tobytes())
    folder = work / f"samples_{digest.hexdigest()[:12]}"
    if not folder.is_dir():
        samples = [labelled(shot, teacher) for shot in shots]
        if route.translation_steps:
            samples = _made_clear(samples, clear, route, folder.with_suffix(".safetensors"))
        if is_lead_process():
            _write_sheet(shots, samples, sheet)
            draft = folder.with_name(f".{folder.name}")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(parents=True)
            write_samples(lessons(shots, samples, route.seed), draft)
            draft.rename(folder)
    wait_for_all_processes()
    return read_samples(folder)


def _made_clear(samples: Sequence[Sample], clear: Sequence[Pixels], route: Route, checkpoint: Path) -> list[Sample]:
    coloured = [np.dstack([sample.rgb, sample.liquid_mask]) for sample in samples]
    generator = learn_translation(coloured, clear, route.translation_steps, route.seed, checkpoint, route.minutes)
    # Whatever tint the translation leaves would give the water away, unless it is as often overdone.
    strengths = np.random.default_rng(route.seed).uniform(*_STRENGTHS, len(samples)).tolist()
    made = tqdm(
        map(partial(translate, generator), coloured, strengths), "translating", len(samples), False, disable=None
    )
    return [replace(sample, rgb=rgb) for sample, rgb in zip(samples, made, strict=True)]


def _read(data: Path, route: Route, teacher: LevelEstimator | None) -> tuple[list[Masked], list[Pixels]]:
    raw = layouts.folder_named(data, layouts.COLOURED)
    coloured = raw or layouts.folder_named(data, ("trainA",))
    clear = layouts.folder_named(data, layouts.CLEAR if raw else ("trainB",)) if route.translation_steps else None
    if coloured is None or (route.translation_steps and clear is None):
        raise InputError(f"{data} needs both coloured/ and clear/, or the authors' trainA/ and trainB/")
    if raw is None:
        return list(layouts.prepared(coloured)), [shot.rgb for shot in layouts.prepared(clear)] if clear else []
    finder = teacher or (None if route.cup else LevelEstimator())

    def pours(folder: Path) -> list[Pour]:
        found = tqdm(layouts.recordings(folder, route.topic), f"reading {folder.name}", leave=False, disable=None)
        return [read_pour(recording, route.cup, finder) for recording in found]

    shots = [shot for pour in pours(coloured) for shot in masked(pour, finder)]
    return shots, [rgb for pour in (pours(clear) if clear else ()) for rgb in pour.close_ups]


def _write_sheet(shots: Sequence[Masked], samples: Sequence[Sample], path: Path) -> None:
    columns = []
    for index in np.linspace(0, len(shots) - 1, _SHOWN).astype(int):
        outlined, sample = shots[index].rgb.copy(), samples[index]
        outlines, _ = cv2.findContours(sample.liquid_mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(outlined, outlines, -1, (255, 0, 255))
        for row in map(int, sample.labels.rows):
            outlined[row : row + 1, 65:95] = (255, 255, 0)
        columns.append(np.vstack([outlined, sample.rgb]))
    write_bytes(path, cv2.imencode(".jpg", np.hstack(columns)[..., ::-1])[1].tobytes())
    logging.warning("look at %s: the masks above, and below them what the segmenter learns from", path)
