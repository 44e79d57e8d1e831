"""One recording's changes of state, kept as its rows of a label file."""

import fcntl
import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from perception_core.camera.region import Box
from perception_core.cloth.labels import ROI_COLUMN, Row, Span, file_cell, located, read_spans, write_rows
from perception_core.cloth.states import CLASSES
from perception_core.errors import InputError


class Mark(NamedTuple):
    frame: int
    state: str
    """From this frame to the next mark. Empty for frames that are left out."""


class MarkFile:
    """Other recordings' rows, and columns of the user's own, are kept."""

    def __init__(self, table: Path, recording: Path, roi: Box | None = None, topic: str | None = None) -> None:
        if table.suffix.lower() != ".csv":
            raise InputError(f"{table} is not a name for a label file; end it with .csv")
        self.table, self._recording = table, located(recording)
        self._given = {ROI_COLUMN: " ".join(f"{side:g}" for side in roi)} if roi else {}
        self._given |= {"topic": topic} if topic else {}
        table.parent.mkdir(parents=True, exist_ok=True)
        if not os.access(table.parent, os.W_OK):
            raise InputError(f"cannot write in {table.parent}; give another --out")
        recordings = self._all_spans()
        if any("first_frame" not in span.row for spans in recordings.values() for span in spans):
            raise InputError(f"{table} lists whole images, not spans of frames; give another --out")
        # An edit may delete a row that Undo brings back, and its columns must come back with it.
        self._loaded = recordings.get(self._recording, [])
        if topic and (others := {span.row.get("topic") for span in self._loaded} - {None, "", topic}):
            raise InputError(f"{table} has this bag's labels for the topic {others.pop()}; give another --out")

    def _all_spans(self) -> dict[Path, list[Span]]:
        return read_spans(self.table) if self.table.exists() and self.table.stat().st_size else {}

    @property
    def spans(self) -> list[Span]:
        return self._all_spans().get(self._recording, [])

    def read(self, frames: int) -> tuple[list[Mark], str]:
        """The marks, and a revision that changes with them."""
        spans, states = self.spans, {0: ""}
        for span in spans:
            if span.first >= frames:
                raise InputError(f"{self.table} has a span from frame {span.first}, past the last frame, {frames - 1}")
            states |= {span.first: span.state, span.last + 1: ""}
        marks = [Mark(frame, state) for frame, state in sorted(states.items()) if frame < frames]
        return marks if spans else [], _revision(spans)

    def write(self, marks: Sequence[Mark], frames: int, revision: str) -> str:
        """Replace the recording's rows, unless they have changed since `revision`. Returns the new revision."""
        edges = [*(mark.frame for mark in marks), frames]
        if edges[0] < 0 or any(later <= earlier for earlier, later in pairwise(edges)):
            raise InputError(f"marks must rise from frame 0 to at most {frames - 1}")
        if strange := {mark.state for mark in marks} - {*CLASSES, ""}:
            raise InputError(f"{min(strange)[:40]!r} is not a state")
        with self._locked():
            recordings = self._all_spans()
            old = recordings.pop(self._recording, [])
            if _revision(old) != revision:
                raise InputError(f"{self.table} was changed elsewhere; reload the page to go on from it")
            rows = [span.row for spans in recordings.values() for span in spans]
            rows += [self._row(mark, end - 1, old) for mark, end in zip(marks, edges[1:], strict=True) if mark.state]
            write_rows(self.table, rows)
            return _revision(self.spans)

    def _row(self, mark: Mark, last: int, old: Sequence[Span]) -> Row:
        def likeness(span: Span) -> tuple[bool, int]:
            return span[:3] == (mark.frame, last, mark.state), min(span.last, last) - max(span.first, mark.frame)

        nearest = max([*old, *self._loaded], key=likeness, default=None)
        span = {"first_frame": str(mark.frame), "last_frame": str(last), "state": mark.state}
        return (nearest.row if nearest else {}) | self._given | {"file": file_cell(self.table, self._recording), **span}

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Two pages may label two recordings into one file. The file is replaced, so its folder bears the lock."""
        folder = os.open(self.table.parent, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            yield
        finally:
            os.close(folder)


def _revision(spans: Sequence[Span]) -> str:
    return hashlib.sha256(repr([span[:3] for span in spans]).encode()).hexdigest()
