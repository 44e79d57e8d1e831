"""Label files: CSV rows that give a span of frames in a recording its state."""

import csv
import io
import os
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from perception_core.camera.region import Box
from perception_core.cloth.states import parse_state
from perception_core.errors import InputError
from perception_core.files import read_csv, write_bytes
from perception_core.recordings.reader import IMAGE_SUFFIXES

FORMAT_VERSION = 1
COLUMNS = ("file", "first_frame", "last_frame", "state")
ROI_COLUMN = "roi_x0y0x1y1"

Row = dict[str, str]


class Span(NamedTuple):
    first: int
    last: int
    """Included."""
    state: str
    roi: Box | None
    row: Row
    """As written, with any columns of the user's own."""


def read_spans(table: Path) -> dict[Path, list[Span]]:
    """Each recording's spans, in order. Recordings are absolute paths, whether or not they exist."""
    recordings = defaultdict(list)
    rows = read_csv(table, ("file", "state"))
    # Only a list of images may leave the frame columns out; a misspelt one would label every frame alike.
    if any(Path(row["file"]).suffix.lower() not in IMAGE_SUFFIXES or "first_frame" in row for row in rows):
        rows = read_csv(table, COLUMNS)
    for row in rows:
        try:
            span = _span(row)
        except InputError as error:
            written = ",".join(row.get(name, "") for name in COLUMNS)
            raise InputError(f"{table}, row {written[:120]!r}: {error}") from None
        recordings[located(table.parent / Path(row["file"]).expanduser())].append(span)
    for path, spans in recordings.items():
        spans.sort(key=lambda span: span.first)
        for earlier, later in pairwise(spans):
            if later.first <= earlier.last:
                raise InputError(f"{table}: two spans of {path.name} hold frame {later.first}; last_frame is included")
    return dict(recordings)


def _span(row: Row) -> Span:
    if (row.get("format_version") or str(FORMAT_VERSION)) != str(FORMAT_VERSION):
        raise InputError(f"this release reads format_version {FORMAT_VERSION}; upgrade perception-stack")
    if not row["file"] or "\0" in row["file"]:
        raise InputError("it names no file")
    first, last = (_frame(row[name]) for name in COLUMNS[1:3]) if "first_frame" in row else (0, 0)
    if last < first:
        raise InputError("last_frame is before first_frame")
    roi = Box.parse(row[ROI_COLUMN]) if row.get(ROI_COLUMN) else None
    return Span(first, last, parse_state(row["state"]), roi, row)


def _frame(text: str) -> int:
    digits = text.removesuffix(".0")  # as pandas and some spreadsheets write whole numbers
    if not (digits.isdecimal() and len(digits) < 12):
        raise InputError(f"{text[:20]!r} is not a frame number; frames are whole numbers from 0")
    return int(digits)


def located(recording: Path) -> Path:
    """An absolute path. A link to a file is not followed, since its target may lack the suffix that tells its kind."""
    return recording.resolve() if recording.is_dir() else recording.parent.resolve() / recording.name


def file_cell(table: Path, recording: Path) -> str:
    """How `table` names `recording`. A leading ./ keeps a spreadsheet from running a name such as =A1.mp4."""
    name = os.path.relpath(located(recording), table.parent.resolve())
    return name if name[0].isalnum() or name[0] == "." else f"./{name}"


def write_rows(table: Path, rows: Iterable[Row]) -> None:
    rows = [row | {"format_version": str(FORMAT_VERSION)} for row in rows]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys([*COLUMNS, *(name for row in rows for name in row)])))
    writer.writeheader()
    writer.writerows(rows)
    write_bytes(table, text.getvalue().encode())
