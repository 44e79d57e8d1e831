"""Labelled frames that belong together, and so must never be split between training and testing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from perception_core.camera.decode import decode_image_file
from perception_core.camera.region import Box
from perception_core.cloth.labels import Span
from perception_core.errors import FrameError, InputError
from perception_core.recordings.reader import IMAGE_SUFFIXES, Frame, read_frames


class LabelledFrame(NamedTuple):
    number: int
    rgb: NDArray[np.uint8]
    state: str | None
    """None between two spans."""
    roi: Box | None = None
    stamp_ns: int | None = None


class Example(NamedTuple):
    image: Path
    state: str


@dataclass(frozen=True)
class Pictures:
    """Image files, each with its state."""

    path: Path
    cloth: str
    examples: Sequence[Example]
    consecutive: bool
    """Whether they are the frames of a video, in order."""

    def frames(self) -> Iterator[LabelledFrame]:
        for number, (image, state) in enumerate(self.examples):
            try:
                yield LabelledFrame(number, decode_image_file(image.read_bytes()), state)
            except FrameError as error:
                raise InputError(f"{image}: {error}; replace it or remove it from the data set") from error

    @property
    def length(self) -> int:
        return len(self.examples)

    @property
    def states(self) -> set[str]:
        return {state for _, state in self.examples}


@dataclass(frozen=True)
class Recording:
    """A video, a bag, a folder of one video's frames or an image, with spans."""

    path: Path
    cloth: str
    spans: Sequence[Span]
    topic: str | None = None

    @property
    def consecutive(self) -> bool:
        return self.path.suffix.lower() not in IMAGE_SUFFIXES

    def frames(self) -> Iterator[LabelledFrame]:
        """From the start to the last span's end. Frames between spans come too, since the filter sees them."""
        spans, number = list(self.spans), -1
        for number, frame in numbered_frames(self.path, self.topic):
            while spans and number > spans[0].last:
                spans.pop(0)
            if not spans:
                return
            if roi := spans[0].roi:
                try:
                    roi.require_inside(frame.rgb)
                except InputError as error:
                    raise InputError(f"{self.path}: {error}") from None
            state = spans[0].state if number >= spans[0].first else None
            yield LabelledFrame(number, frame.rgb, state, roi, frame.stamp_ns)
        if spans[-1].first > number:
            raise InputError(
                f"{self.path} ends at frame {number}, but a span starts at {spans[-1].first}; frames count from 0"
            )

    @property
    def length(self) -> int:
        """How many frames `frames` should give."""
        return self.spans[-1].last + 1

    @property
    def states(self) -> set[str]:
        return {span.state for span in self.spans}


ClothSequence = Pictures | Recording


def numbered_frames(path: Path, topic: str | None) -> Iterator[tuple[int, Frame]]:
    """One recording's frames under the numbers that label files use. A folder's images count in order of name."""
    first = None
    for position, frame in enumerate(read_frames(path, topic)):
        is_image = Path(frame.source).suffix.lower() in IMAGE_SUFFIXES
        source = path if is_image else frame.source
        if source != (first := first or source):
            raise InputError(f"{path} holds more than one recording; name each video or bag itself")
        yield position if is_image else frame.index, frame
