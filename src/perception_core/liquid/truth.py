"""Labelled pictures to score a model on: a CSV, the pouring paper's test masks, or a rendered set."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from perception_core.errors import InputError
from perception_core.files import read_csv
from perception_core.liquid.samples import LABELS_FILE, StoredSample, read_mask, read_samples
from perception_core.recordings.frame import list_entries
from perception_core.recordings.reader import IMAGE_SUFFIXES, read_frames, read_picture

_ROWS = ("rim_y_px", "surface_y_px", "outer_base_y_px")


@dataclass(frozen=True)
class Case:
    name: str
    rgb: NDArray[np.uint8]
    mask: NDArray[np.uint8] | None = None
    fill: float | None = None
    rows: tuple[float, ...] | None = None
    """Of the rim, the surface and the outer base."""


def read_cases(path: Path, topic: str | None = None) -> Iterator[Case]:
    if not path.is_dir():
        return _listed(path, topic)
    if masks := sorted(path.glob("**/*_json/label.png")):
        return map(_annotated, masks)
    if (path / LABELS_FILE).is_file() and not (path / "cup_mask_0.jpg").exists():
        return _listed(path / LABELS_FILE, topic)
    if not any(path.glob(f"**/{LABELS_FILE}")):
        raise InputError(f"{path} holds no {LABELS_FILE}, no <frame>_json/label.png and no rendered set")
    return (_rendered(stored) for stored in read_samples(path) if stored.labels.readable)


def _rendered(stored: StoredSample) -> Case:
    name, mask = stored.folder / f"rgb_{stored.number}.jpg", stored.picture("liquid_mask") > 127
    return Case(str(name), stored.picture("rgb"), mask * np.uint8(255), stored.labels.fill)


def _annotated(label: Path) -> Case:
    """Labelme puts the picture beside its mask; otherwise it is beside their folder."""
    folder, frame = label.parent, label.parent.name.removesuffix("_json")
    beside = (
        path for path in list_entries(folder.parent) if path.stem == frame and path.suffix.lower() in IMAGE_SUFFIXES
    )
    picture = folder / "img.png" if (folder / "img.png").exists() else next(beside, None)
    if picture is None:
        raise InputError(f"{label} has no picture; put it at {folder / 'img.png'} or {folder.parent / frame}.jpg")
    rgb = read_picture(picture)
    return Case(str(picture), rgb, read_mask(label, rgb))


@dataclass(frozen=True)
class _Label:
    mask: Path | None
    fill: float | None
    rows: tuple[float, ...] | None


def _listed(table: Path, topic: str | None) -> Iterator[Case]:
    """The whole table and its files are checked before the first picture is scored."""
    wanted: dict[Path, dict[int, _Label]] = defaultdict(dict)
    for row in read_csv(table, ("file",)):
        try:
            file, frame = _beside(table, row["file"]), _number(row, "frame") or 0
            if frame != int(frame) or frame < 0:
                raise InputError(f"frame {frame:g} is not a whole number from 0")
            if frame in wanted[file]:
                raise InputError(f"frame {frame:g} is listed twice")
            wanted[file][int(frame)] = _label(table, row)
        except InputError as error:
            raise InputError(f"{table}, the row of {row['file']!r}: {error}") from error
    if not wanted:
        raise InputError(f"{table} has no rows")
    return (case for file, labels in wanted.items() for case in _cases_in(file, labels, topic))


def _label(table: Path, row: dict[str, str]) -> _Label:
    fill, rows = _number(row, "fill"), tuple(value for name in _ROWS if (value := _number(row, name)) is not None)
    if fill is not None and not 0 <= fill <= 1:
        raise InputError(f"fill is {fill:g}; give a share from 0 to 1")
    if rows and not (len(rows) == len(_ROWS) and rows[0] <= rows[1] <= rows[2] > rows[0]):
        raise InputError(f"give all of {', '.join(_ROWS)}, counted from the top")
    if not (rows or row.get("mask")) and fill is None:
        raise InputError(f"it has no label; give fill, mask, or {', '.join(_ROWS)}")
    return _Label(_beside(table, row["mask"]) if row.get("mask") else None, fill, rows or None)


def _beside(table: Path, name: str) -> Path:
    if not name or "\0" in name or not (path := table.parent / name.replace("\\", "/")).exists():
        raise InputError(f"{name!r} does not exist; paths are relative to the table")
    return path


def _number(row: dict[str, str], name: str) -> float | None:
    if not (text := row.get(name)):
        return None
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise InputError(f"{name} is {text!r}; give a plain number with a point, such as 0.5")


def _cases_in(file: Path, labels: dict[int, _Label], topic: str | None) -> Iterator[Case]:
    for frame in read_frames(file, topic):
        if frame.source != str(file):
            raise InputError(f"{file} holds several pictures or recordings; list each in a row of its own")
        if label := labels.pop(frame.index, None):
            name = str(file) if frame.stamp_ns is None else f"{file}, frame {frame.index}"
            yield Case(
                name, frame.rgb, read_mask(label.mask, frame.rgb) if label.mask else None, label.fill, label.rows
            )
        if not labels:
            return
    raise InputError(f"{file} has no frame {min(labels)}; frames count from 0")
