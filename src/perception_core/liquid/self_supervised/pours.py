"""A recorded pour, cut down to close-ups of its cup."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from perception_core.camera.region import Box
from perception_core.errors import InputError
from perception_core.liquid.finder import cut_out
from perception_core.liquid.geometry import window_around
from perception_core.liquid.level import LevelEstimator
from perception_core.liquid.samples import SAMPLE_SIZE, STORED_SHARE

Pixels = NDArray[np.uint8]

_EMPTY_FRAMES = 5
_MOST_FRAMES = 160


@dataclass(frozen=True)
class Recording:
    """The camera and the cup stand still."""

    path: Path
    frames: Iterator[Pixels]
    empty: Sequence[Pixels] = ()
    """Pictures of the empty cup. Without any, the first frames are taken for that."""


@dataclass(frozen=True)
class Pour:
    path: Path
    backdrop: Pixels
    """A whole frame."""
    window: Box
    """The part of it that the close-ups show, at `SAMPLE_SIZE`."""
    cup: Box
    """In the close-ups."""
    empty: Sequence[Pixels]
    close_ups: Sequence[Pixels]


def close_up_window(cup: Box) -> tuple[Box, Box]:
    """The window that a sample shows, and where the cup is in that sample."""
    window = Box(*map(round, window_around(cup, STORED_SHARE)))
    corners = (np.reshape(cup, (2, 2)) - window[:2]) * SAMPLE_SIZE / (window.width, window.height)
    return window, Box(*corners.ravel().tolist())


def read_pour(recording: Recording, cup: Box | None, finder: LevelEstimator | None) -> Pour:
    """With a `finder`, `cup` says only where to look. Without one it is needed, and must be tight."""
    first = list(islice(recording.frames, _EMPTY_FRAMES))
    empty = recording.empty or first
    try:
        if cup is not None:
            cup.require_inside(empty[0])
        window, inside = close_up_window(_found(finder, [*empty[:1], *first], cup))
    except InputError as error:
        raise InputError(f"{recording.path}: {error}") from error

    def close_up(rgb: Pixels) -> Pixels:
        if rgb.shape != empty[0].shape:
            raise InputError(f"{recording.path} has frames of different sizes; keep each pour in a folder of its own")
        return cut_out(rgb, window, SAMPLE_SIZE)

    # The length is unknown ahead, so the spacing doubles whenever too many are kept.
    kept, spacing = [], 1
    for index, rgb in enumerate(chain(first, recording.frames)):
        if index % spacing == 0:
            kept.append(close_up(rgb))
        if len(kept) > _MOST_FRAMES:
            kept, spacing = kept[::2], 2 * spacing
    return Pour(recording.path, empty[0], window, inside, list(map(close_up, empty)), kept)


def _found(finder: LevelEstimator | None, frames: Sequence[Pixels], given: Box | None) -> Box:
    if finder is not None:
        finder.reset()
        if boxes := [box for rgb in frames if (box := finder.measure(rgb, given).cup_box)]:
            return Box(*np.median(boxes, axis=0).tolist())
    if given is None:
        raise InputError("no cup is found in the first frames; give a tight box around it with --cup")
    return given
