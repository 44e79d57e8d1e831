"""From masked close-ups to the samples that the network trains on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from perception_core.camera.region import Box
from perception_core.errors import InputError
from perception_core.liquid.confidence import TRUSTED
from perception_core.liquid.finder import cut_out
from perception_core.liquid.geometry import fill_from_rows
from perception_core.liquid.level import LevelEstimator
from perception_core.liquid.samples import SAMPLE_SIZE, Labels, Sample
from perception_core.liquid.self_supervised.masks import Subtractor, front_row
from perception_core.liquid.self_supervised.pours import Pixels, Pour

_BELOW_THE_TOP = (-0.06, 0.55)
"""How far below the mask's top the front of the surface can be, in widths of the cup."""
_LEAST_RISE = 0.1
_SURE = 0.9


@dataclass(frozen=True)
class Masked:
    """A close-up of `SAMPLE_SIZE`."""

    rgb: Pixels
    liquid: Pixels
    cup: Box
    cup_mask: Pixels | None = None
    pour: Pour | None = None


def masked(pour: Pour, teacher: LevelEstimator | None = None) -> list[Masked]:
    if teacher is not None:
        teacher.reset()
        seen = teacher.measure(pour.empty[0])
        if seen.confidence > _SURE and (seen.fill or 0) > 2 * _LEAST_RISE:
            raise InputError(f"{pour.path} starts {seen.fill:.0%} full; put a picture named empty_cup beside it")
    subtractor = Subtractor(pour.empty, pour.cup)
    masks = [subtractor.liquid(rgb) for rgb in pour.close_ups]
    if max(cv2.boundingRect(mask)[3] for mask in masks) < _LEAST_RISE * pour.cup.height:
        raise InputError(
            f"{pour.path} shows no coloured water arriving; start with the cup empty, and use a strong dye"
        )
    # The cup's outline, as far as the water shows it, and from there to the top and the foot of its box.
    x0, y0, x1, y1 = map(round, pour.cup)
    wet = cv2.findNonZero(np.max(masks, axis=0)).reshape(-1, 2)
    foot = wet[wet[:, 1] > wet[:, 1].max() - _LEAST_RISE * pour.cup.height]
    points = np.vstack([wet, np.add(foot, (0, y1 - 1 - wet[:, 1].max())), [[x0, y0], [x1 - 1, y0]]]).astype(np.int32)
    cup = np.asarray(cv2.fillConvexPoly(np.zeros_like(masks[0]), cv2.convexHull(points), 255), np.uint8)
    return [Masked(rgb, mask, pour.cup, cup, pour) for rgb, mask in zip(pour.close_ups, masks, strict=True)]


def labelled(shot: Masked, teacher: LevelEstimator | None) -> Sample:
    """A mask shows the rim and the inner bottom only roughly. So the model that is being fine-tuned, which reads
    coloured water well, gives the rows wherever the mask bears it out."""
    box, wet, liquid, cup = shot.cup, shot.liquid.any(), shot.liquid, shot.cup_mask
    _, top, _, height = cv2.boundingRect(liquid)
    rim, bottom, bend = box.y0, top + height if wet else box.y1, np.nan
    surface = front_row(liquid) if wet else np.inf
    if teacher is not None:
        teacher.reset()
        seen = teacher.measure(shot.rgb)
        if seen.confidence >= TRUSTED and seen.rim_row and seen.bottom_row and seen.surface_row:
            rim, bottom, bend, cup = seen.rim_row, seen.bottom_row, seen.bend, seen.cup_mask(*liquid.shape)
            if wet and seen.fill and _BELOW_THE_TOP[0] < (seen.surface_row - top) / box.width < _BELOW_THE_TOP[1]:
                surface = seen.surface_row
    if cup is None:
        cup = np.zeros_like(liquid)
        box.crop(cup)[:] = 255
    surface = min(max(surface, rim), bottom)
    fill = fill_from_rows(rim, surface, bottom, np.nan_to_num(bend))
    return Sample(shot.rgb, liquid, cup, Labels(1, 1, 1, *box, rim, surface, bottom, bend, fill))


def lessons(shots: Sequence[Masked], samples: Sequence[Sample], seed: int) -> Iterator[Sample]:
    """Each sample, and for some a counter-example. On cups alone the network would unlearn to say that it sees none."""
    rng = np.random.default_rng(seed)
    for shot, sample in zip(shots, samples, strict=True):
        yield sample
        if rng.random() < 0.06:
            yield _covered(sample, rng)
        if shot.pour is not None and rng.random() < 0.12:
            yield _from_afar(sample, shot.pour, rng)
        if shot.pour is not None and rng.random() < 0.06:
            yield _without_cup(sample, shot.pour, rng)


def _covered(sample: Sample, rng: np.random.Generator) -> Sample:
    labels = sample.labels
    above, below = rng.uniform(0.08, 0.3, 2) * (labels.y1 - labels.y0)
    rows = slice(max(int(labels.surface_row - above), 0), int(labels.surface_row + below))
    rgb, liquid, cup = sample.rgb.copy(), sample.liquid_mask.copy(), sample.cup_mask.copy()
    # Blotched, since still water before a plain table is as flat as a board.
    blotches = cv2.resize(rng.integers(0, 256, (6, 3, 3), np.uint8), SAMPLE_SIZE)
    rgb[rows], liquid[rows], cup[rows] = blotches[rows], 0, 0
    return Sample(rgb, liquid, cup, labels._replace(readable=0))


def _from_afar(sample: Sample, pour: Pour, rng: np.random.Generator) -> Sample:
    """The close-up, put back into a part of the whole frame."""
    window = pour.window
    zoom = min(SAMPLE_SIZE[0] / window.width, SAMPLE_SIZE[1] / window.height) * rng.uniform(0.3, 0.95)
    size = np.round(zoom * np.array([window.width, window.height])).astype(int)
    x, y = corner = rng.integers(SAMPLE_SIZE - size + 1)
    origin = window[:2] - corner / zoom
    around = Box(*np.round(np.append(origin, origin + np.divide(SAMPLE_SIZE, zoom))).tolist())
    planes = cut_out(pour.backdrop, around, SAMPLE_SIZE), np.zeros_like(sample.cup_mask), np.zeros_like(sample.cup_mask)
    for plane, close_up in zip(planes, (sample.rgb, sample.liquid_mask, sample.cup_mask), strict=True):
        plane[y : y + size[1], x : x + size[0]] = cv2.resize(close_up, size.tolist(), interpolation=cv2.INTER_AREA)
    labels = sample.labels.placed(size / SAMPLE_SIZE, corner)._replace(close_up=0)
    return Sample(*planes, labels)


def _without_cup(sample: Sample, pour: Pour, rng: np.random.Generator) -> Sample:
    """What stands beside the cup. Beyond the frame's edge that is black, which is no cup either."""
    shift = pour.window.width * rng.choice([-1, 1]) * rng.uniform(0.9, 1.5), pour.window.height * rng.normal(0, 0.2)
    beside = Box(*np.round(pour.window + np.tile(shift, 2)).tolist())
    nothing = np.zeros_like(sample.cup_mask)
    labels = sample.labels._replace(cup=0, readable=0)
    return replace(
        sample, rgb=cut_out(pour.backdrop, beside, SAMPLE_SIZE), liquid_mask=nothing, cup_mask=nothing, labels=labels
    )
