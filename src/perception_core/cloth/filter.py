"""Steady states from a video's frame-by-frame readings. It never looks ahead."""

import numpy as np

from perception_core.cloth.classifier import ClothReading
from perception_core.cloth.states import CLASSES, TRANSITIONS

MOST_DELAY = 3
"""Frames. A state that is read once more than this in a row is always taken."""

_FULL_VOTE = np.log(3)  # A frame counts in full against a state that it finds this many times less likely.
_LEAST_VOTE = 1e-3
_MEMORY = 0.5  # the share of the probabilities that comes from earlier frames
_LONGEST_GAP_NS = 1_000_000_000
# In votes: a change in the state graph takes three decisive frames, and any other four.
_COSTS = np.array([[0 if a == b else 2.5 if (a, b) in TRANSITIONS else 3.5 for b in CLASSES] for a in CLASSES])


class StateFilter:
    """Reports where the cheapest path through the state graph ends: Viterbi's recursion, with no tracing back."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Forget the past, as for another recording. The next reading is taken as it is."""
        self._standing = np.zeros(len(CLASSES))
        self._scores = np.zeros(len(CLASSES), np.float32)
        self._shown, self._read, self._run = -1, -1, 0
        self._stamp_ns: int | None = None

    def update(self, reading: ClothReading, stamp_ns: int | None = None) -> ClothReading:
        """A stamp that goes back, or comes over a second after the last, starts afresh."""
        if (
            stamp_ns is not None
            and self._stamp_ns is not None
            and not 0 <= stamp_ns - self._stamp_ns <= _LONGEST_GAP_NS
        ):
            self.reset()
        scores, read = reading.scores, CLASSES.index(reading.state)
        self._scores = _MEMORY * self._scores + (1 - _MEMORY) * scores if self._run else scores
        self._read, self._run, self._stamp_ns = read, self._run + 1 if read == self._read else 1, stamp_ns
        votes = np.clip(np.log(scores[read] / (scores + 1e-12)) / _FULL_VOTE, _LEAST_VOTE, 1)
        votes[read] = 0
        self._standing = (self._standing[:, None] + _COSTS).min(axis=0) + votes
        if self._run > MOST_DELAY:
            self._standing[read] = min(self._standing[read], self._standing.min() - _LEAST_VOTE)
        self._standing -= self._standing.min()
        if (best := int(self._standing.argmin())) != self._shown:
            # A state that is shown is committed to; otherwise one frame could bring the last one back.
            self._shown, self._standing = best, _COSTS[best]
        return ClothReading(CLASSES[best], float(self._scores[best]), self._scores[:-1], reading.activations)
