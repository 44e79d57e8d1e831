"""A data set held in memory, compressed, so that a large one fits."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import lz4.block
import numpy as np
import simplejpeg
from numpy.typing import NDArray
from tqdm import tqdm

from perception_core.camera.region import Box
from perception_core.cloth.classifier import ClothClassifier
from perception_core.cloth.dataset import parts_file
from perception_core.cloth.framing import look, shrunk
from perception_core.cloth.parts import Part
from perception_core.cloth.sequences import ClothSequence, Pictures
from perception_core.cloth.states import CLASSES
from perception_core.errors import InputError

_LONGEST_SIDE = 512  # leaves a close look at a small cloth some detail
_PARTS_SIDE = 128


class Sample(NamedTuple):
    name: str
    jpeg: bytes
    packed_parts: bytes
    """At a resolution of their own. LZ4 unpacks ten times faster than PNG does."""
    parts_width: int
    label: int
    """An index into CLASSES."""

    def image(self) -> NDArray[np.uint8]:
        try:
            return shrunk(simplejpeg.decode_jpeg(self.jpeg), _LONGEST_SIDE)
        except ValueError as error:
            raise InputError(f"{self.name} is not a whole JPEG file ({error}); replace it or delete its row") from error

    def parts(self) -> NDArray[np.uint8]:
        return np.frombuffer(lz4.block.decompress(self.packed_parts), np.uint8).reshape(-1, self.parts_width)


def load_samples(sequences: Sequence[ClothSequence], finder: ClothClassifier | None) -> list[Sample]:
    """Every labelled frame. In those that have no parts image, `finder` guesses the parts."""
    samples = (sample for sequence in sequences for sample in _samples(sequence, finder))
    return list(tqdm(samples, "loading", unit="frame", mininterval=2, delay=2))


def _samples(sequence: ClothSequence, finder: ClothClassifier | None) -> Iterator[Sample]:
    if isinstance(sequence, Pictures) and all(_is_rendered(image) for image, _ in sequence.examples):
        for image, state in sequence.examples:
            yield _sample(str(image), image.read_bytes(), _read_parts(parts_file(image)), state)
        return
    for number, rgb, shown, roi, _ in sequence.frames():
        if shown:
            rgb = shrunk(roi.crop(rgb) if roi else rgb, _LONGEST_SIDE)
            parts = _guessed_parts(finder, rgb) if finder else np.full((1, 1), Part.PADDING, np.uint8)
            yield _sample(f"{sequence.path}, frame {number}", simplejpeg.encode_jpeg(rgb, 90), parts, shown)


def _sample(name: str, jpeg: bytes, parts: NDArray[np.uint8], state: str) -> Sample:
    return Sample(name, jpeg, lz4.block.compress(parts.tobytes()), parts.shape[1], CLASSES.index(state))


def _is_rendered(image: Path) -> bool:
    return image.suffix == ".jpg" and parts_file(image).exists()


def _read_parts(path: Path) -> NDArray[np.uint8]:
    parts = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    if parts is None or parts.max() >= len(Part):
        raise InputError(f"{path} is not an image of part numbers below {len(Part)}; delete it")
    return np.asarray(parts, np.uint8)


def _guessed_parts(finder: ClothClassifier, rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
    window, outputs = finder.first_look(rgb)
    maps = (255 * outputs["parts"][Part.BACKGROUND :].transpose(1, 2, 0)).astype(np.uint8)
    corners = np.array([0, 0, rgb.shape[1], rgb.shape[0]]) - np.tile(window[:2], 2)
    frame = Box(*corners * maps.shape[1] / window.width)
    size = shrunk(rgb, _PARTS_SIDE).shape[1::-1]
    return np.asarray(Part.BACKGROUND + look(maps, frame, (size[0], size[1])).argmax(axis=2), np.uint8)
