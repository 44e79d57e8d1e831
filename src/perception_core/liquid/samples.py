"""The rendered data set, as `liquid render` writes it and `liquid train` reads it.

Each folder holds `labels.csv` and, for each of its rows, `rgb_<n>.jpg`, `liquid_mask_<n>.jpg` and `cup_mask_<n>.jpg`.
"""

import csv
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from perception_core.errors import InputError
from perception_core.files import read_csv

SAMPLE_SIZE = (160, 320)
"""Width and height."""
LABELS_FILE = "labels.csv"
_IMAGES = ("rgb", "liquid_mask", "cup_mask")


class Labels(NamedTuple):
    """Pixels. Rows are at the middle of the front wall."""

    close_up: float = 0
    """1 where the picture is a crop around the (supposed) cup, 0 where it is part of a whole frame."""
    cup: float = 0
    """1 where a transparent cup can be seen."""
    readable: float = 0
    """1 where its level can be seen too."""
    x0: float = 0
    y0: float = 0
    x1: float = 1
    y1: float = 1
    rim_row: float = 0
    surface_row: float = 0
    bottom_row: float = 0
    bend: float = 0
    """See `perception_core.liquid.geometry.fill_from_rows`."""
    fill: float = 0


@dataclass(frozen=True)
class Sample:
    rgb: NDArray[np.uint8]
    liquid_mask: NDArray[np.uint8]
    cup_mask: NDArray[np.uint8]
    labels: Labels


def write_samples(samples: Iterable[Sample], folder: Path) -> None:
    with (folder / LABELS_FILE).open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["n", *Labels._fields])
        for number, sample in enumerate(samples):
            # Cameras compress their pictures by all amounts.
            options = [cv2.IMWRITE_JPEG_QUALITY, 95 - 11 * number % 41]
            for name, image in zip(_IMAGES, (sample.rgb[..., ::-1], sample.liquid_mask, sample.cup_mask), strict=True):
                (folder / f"{name}_{number}.jpg").write_bytes(cv2.imencode(".jpg", image, options)[1].tobytes())
            table.writerow([number, *(f"{value:.5g}" for value in sample.labels)])


def read_samples(root: Path) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """Every sample below `root`: (N, H, W, 5) of red, green, blue, liquid and cup, and (N, len(Labels))."""
    tables = [path for path in sorted(root.glob(f"**/{LABELS_FILE}")) if not path.parent.name.startswith(".")]
    rows = [(table, row) for table in tables for row in read_csv(table, ("n", *Labels._fields))]
    if not rows:
        raise InputError(f"{root} holds no samples; make some with `perception liquid render {root}`")
    pixels = np.empty((len(rows), *SAMPLE_SIZE[::-1], 5), np.uint8)
    labels = np.empty((len(rows), len(Labels._fields)), np.float32)

    def load(start: int) -> None:
        for index, (table, row) in enumerate(rows[start : start + 256], start):
            try:
                labels[index] = [float(row[name]) for name in Labels._fields]
            except ValueError:
                raise InputError(f"{table}: a label of sample {row['n']} is not a number; render it again") from None
            rgb, liquid, cup = (_read(table.with_name(f"{name}_{row['n']}.jpg"), name == "rgb") for name in _IMAGES)
            cv2.mixChannels([rgb, liquid, cup], [pixels[index]], [2, 0, 1, 1, 0, 2, 3, 3, 4, 4])

    with ThreadPoolExecutor() as pool:
        list(pool.map(load, range(0, len(rows), 256)))
    return pixels, labels


def _read(path: Path, colour: bool) -> NDArray[np.uint8]:
    encoded = np.frombuffer(path.read_bytes() or b"\0", np.uint8)
    image = cv2.imdecode(encoded, cv2.IMREAD_COLOR if colour else cv2.IMREAD_GRAYSCALE)
    if image is None or image.shape[1::-1] != SAMPLE_SIZE:
        raise InputError(f"{path} is not a {SAMPLE_SIZE[0]}x{SAMPLE_SIZE[1]} image; delete its folder and render again")
    return np.asarray(image, np.uint8)
