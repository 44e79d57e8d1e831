"""The parallel lines at which a face may end, in a picture that is square to it, and how good each pair is."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from perception_core.articulation.outline import edges
from perception_core.articulation.outline.plane import Image
from perception_core.geometry import Floats

BIN = 4
"""Cells of about a pixel that make one sample along a line."""
_LINES = 10
"""Tried on each side of the points."""
_GROOVE, _GAP = 0.08, 0.4
"""Shares of light lost in a line that is surely no gap, and in one that surely is."""
_NO_DEPTH = 0.25
"""The level of a cell without depth, which is lost at edges and on grazed sides more often than on a face."""
_UNSEEN = {False: 0.28, True: 0.6}
"""The evidence granted beyond the picture, to a cover and to a front."""
_SAME_LINE = 0.008

Indices = NDArray[np.intp]


def nearness(distance: Floats) -> Floats:
    """A weight for metres from the points. Where depth shows no rim, the picture holds the whole table."""
    return 1 / (1 + (distance / 0.2) ** 4)


class Verdict(NamedTuple):
    """On two opposite sides."""

    merit: Floats
    weakest: Floats
    """The evidence for the side with less, from 0 to 1."""
    doubt: Floats
    """From 0 to 1: that the face runs on past a corner, or that a gap divides it."""


@dataclass(frozen=True, eq=False)
class Borders:
    places: Floats
    """In metres and in order."""
    samples: Floats
    """The same, as samples along a line that crosses them."""
    low: int
    """How many lie before the points on the part."""
    evidence: Image
    """(lines, samples) that the face ends there."""
    certain: Image
    """The part of it that neither print nor a shadow could give."""
    gaps: Image | None
    """Only on a cabinet."""

    @classmethod
    def along_rows(
        cls,
        picture: Image,
        level: Image,
        seen: NDArray[np.bool_],
        along: Floats,
        places: Floats,
        spots: Floats,
        inset: bool,
    ) -> "Borders":
        """`level` and `seen` have one value for `BIN` cells each way.

        `along` and `places` are the columns' and the rows' metres from the points' middle, and `spots` the points' own.
        """
        picture, places = edges.binned(picture[: len(level) * BIN], BIN), places[: len(level) * BIN]
        before = (places < spots.mean())[:, None]
        level = np.nan_to_num(level, nan=_NO_DEPTH)
        padded = np.pad(level, ((1, 1), (0, 0)), "edge")
        fall = (padded[:-2] - padded[2:]) * cv2.erode(seen.astype(np.uint8), np.ones((3, 1), np.uint8))
        fall = np.asarray(cv2.resize(fall, picture.shape[1::-1]), np.float32)
        fall = np.clip(np.where(before, -fall, fall), 0, 1)
        visible, gaps = np.repeat(seen * np.minimum(2 * edges.widened(level, 1), 1), BIN, axis=0), None
        if inset:
            down, up = (np.clip((lost - _GROOVE) / (_GAP - _GROOVE), 0, 1) for lost in edges.darkness(picture, 4))
            gaps = edges.widened(np.minimum(down, up) * visible, 1)
            # Against a dark frame a gap shows only as a step.
            sharp = np.where(before, up, down) * visible
            certain = np.maximum(gaps, fall)
            evidence = np.maximum(certain, 0.9 * edges.widened(sharp, 1))
        else:
            sharp = edges.belief(edges.crests(edges.contrast(picture))) * visible
            sharp[3:-3] *= edges.parting(picture[:-6], picture[6:], faint=0.05)
            certain, evidence = fall, (edges.widened(sharp, 1) + fall) / 2
        found = edges.peaks(
            gaussian_filter1d(((sharp + 2 * evidence) * nearness(along[: level.shape[1] * BIN : BIN])).sum(axis=1), 0.8)
        )
        first, last = found[places[found] < spots.min()][:_LINES], found[places[found] > spots.max()][:_LINES]
        # A face that leaves the picture must be able to win, or some line upon it would pass for its side.
        unseen = ~np.repeat(seen, BIN, axis=0)
        evidence[unseen], ends = _UNSEEN[inset], np.array([0, len(places) - 1])
        rows = np.unique(np.concatenate([first, last, ends[unseen[ends].all(axis=1)]]))
        gaps = None if gaps is None else gaps[rows]
        return cls(places[rows], (rows + 0.5) / BIN, int(before[rows].sum()), evidence[rows], certain[rows], gaps)

    def halves(self) -> tuple[Indices, Indices]:
        return np.arange(self.low), np.arange(self.low, len(self.places))

    def judge(self, across: "Borders", first: Indices, last: Indices, start: Indices, end: Indices) -> Verdict:
        """Lines `first` and `last` as the sides that run from line `start` to line `end` of `across`."""
        crossings = np.tile(across.samples, (len(self.places), 1))
        lines = edges.Lines(self.evidence, crossings)
        means, behind, ahead = lines.between(), lines.beside(-5, -1.5), lines.beside(1.5, 5)
        sides = means[first, start, end], means[last, start, end]
        merit, doubt = (sides[0] + sides[1]) / 2, np.zeros(())
        certain = edges.Lines(across.certain, np.tile(self.samples, (len(across.places), 1))).between()
        for at, inside, outside in ((start, ahead, behind), (end, behind, ahead)):
            # Sides reach their corners and stop there. Both running on marks a printed band or a shadow.
            overrun = np.minimum(outside[first, at], outside[last, at])
            overrun = overrun * np.clip(1 - 2 * certain[at, first, last], 0, 1)
            merit = merit + 0.2 * (inside[first, at] + inside[last, at]) / 2
            if self.gaps is None:
                merit = merit - (outside[first, at] + outside[last, at]) / 4
            else:
                # A front's gaps do not cross the frame beside it, however faint the gap between the two.
                doubt = np.maximum(doubt, 1 - 2 * np.maximum(inside[first, at], inside[last, at]))
            doubt = np.maximum(doubt, overrun)
        if self.gaps is not None:
            # A handle's shadow is dark too, but stops short of the sides: hence the square.
            dividing = edges.Lines(self.gaps, crossings).between() ** 2
            after, before = (self.places - self.places[:, None] > _SAME_LINE), self.places[:, None] - self.places
            within = after[: self.low, None] & (before > _SAME_LINE)[None, self.low :]
            doubt = np.maximum(
                doubt, (within[..., None, None] * dividing).max(axis=2)[first, last - self.low, start, end]
            )
        return Verdict(merit, np.minimum(*sides), doubt)
