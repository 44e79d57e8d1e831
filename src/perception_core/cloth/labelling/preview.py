"""A recording made ready for scrubbing: a picture of each frame, and the model's guesses."""

import os
from collections.abc import Iterable
from typing import IO

import cv2
import numpy as np
import simplejpeg
from scipy.ndimage import uniform_filter1d
from tqdm import tqdm

from perception_core.camera.region import Box
from perception_core.cloth.classifier import ClothClassifier
from perception_core.cloth.framing import shrunk
from perception_core.cloth.labelling.marks import Mark
from perception_core.cloth.states import CLASSES
from perception_core.recordings.reader import Frame

_LONGEST_SIDE = 960
_SHORTEST_GUESS = 8  # frames; the user would have to delete each flicker by hand


class Preview:
    """The pictures go into `store`, a scratch file, so that memory stays flat however long the recording is."""

    def __init__(
        self, frames: Iterable[tuple[int, Frame]], classifier: ClothClassifier, roi: Box | None, store: IO[bytes]
    ) -> None:
        self._store = store
        self._places: list[tuple[int, int]] = []
        scores: list[np.ndarray] = []
        for number, frame in tqdm(frames, "reading", unit="frame", mininterval=1, delay=1):
            reading = classifier.classify(frame.rgb, roi)
            if region := classifier.region(frame.rgb, roi):
                x0, y0, x1, y1 = map(round, region)
                cv2.rectangle(frame.rgb, (x0, y0), (x1 - 1, y1 - 1), (80, 220, 120))
            jpeg = simplejpeg.encode_jpeg(shrunk(frame.rgb, _LONGEST_SIDE), 80, colorsubsampling="420")
            # A damaged frame keeps its number, and shows the next good picture.
            count = number + 1 - len(scores)
            self._places += [(len(jpeg), store.tell())] * count
            scores += [reading.scores] * count
            store.write(jpeg)
        store.flush()
        self.guesses = guessed_marks(np.array(scores))

    def __len__(self) -> int:
        return len(self._places)

    def jpeg(self, number: int) -> bytes:
        return os.pread(self._store.fileno(), *self._places[number])


def guessed_marks(scores: np.ndarray) -> list[Mark]:
    """The changes of state in probabilities (frames, classes). Unlike the live filter, this looks both ways."""
    states = uniform_filter1d(scores, _SHORTEST_GUESS + 1, axis=0).argmax(axis=1)
    starts = [0, *(np.flatnonzero(np.diff(states)) + 1)]
    marks: list[Mark] = []
    for start, end in zip(starts, [*starts[1:], len(states)], strict=True):
        state = CLASSES[states[start]]
        if end - start >= _SHORTEST_GUESS and (not marks or marks[-1].state != state):
            marks.append(Mark(int(start) if marks else 0, state))
    return marks or [Mark(0, CLASSES[scores.sum(axis=0).argmax()])]
