"""The rendered data set, as `liquid render` writes it and `liquid train` reads it.

Each folder holds `labels.csv` and, for each of its rows, `rgb_<n>.jpg`, `liquid_mask_<n>.jpg` and `cup_mask_<n>.jpg`.
"""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from perception_core.errors import InputError
from perception_core.files import read_csv
from perception_core.recordings.reader import read_picture

SAMPLE_SIZE = (160, 320)
"""Width and height."""
STORED_SHARE = (0.66, 0.74)
"""How much of a close-up's width and height the cup's box takes."""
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
    """See `perception_core.liquid.geometry.fill_from_rows`. NaN where unknown."""
    fill: float = 0

    @property
    def rows(self) -> tuple[float, float, float]:
        return self.rim_row, self.surface_row, self.bottom_row

    def placed(self, scale: NDArray[np.float64], corner: ArrayLike = (0, 0)) -> "Labels":
        """In a picture that holds this one, stretched by `scale`, at `corner`."""
        left, top = np.asarray(corner)
        moved = {name: left + scale[0] * getattr(self, name) for name in ("x0", "x1")}
        rows = ("y0", "y1", "rim_row", "surface_row", "bottom_row")
        return self._replace(**moved, **{name: top + scale[1] * getattr(self, name) for name in rows})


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


@dataclass(frozen=True)
class StoredSample:
    folder: Path
    number: str
    labels: Labels

    def load(self) -> Sample:
        rgb, liquid, cup = map(self.picture, _IMAGES)
        return Sample(rgb, liquid, cup, self.labels)

    def picture(self, name: str) -> NDArray[np.uint8]:
        path = self.folder / f"{name}_{self.number}.jpg"
        encoded = np.frombuffer(path.read_bytes() or b"\0", np.uint8)
        image = cv2.imdecode(encoded, cv2.IMREAD_COLOR if name == "rgb" else cv2.IMREAD_GRAYSCALE)
        if image is None or image.shape[1::-1] != SAMPLE_SIZE:
            size = f"{SAMPLE_SIZE[0]}x{SAMPLE_SIZE[1]}"
            raise InputError(f"{path} is not a {size} image; delete its folder and render again")
        return np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2RGB) if name == "rgb" else image, np.uint8)


def read_mask(path: Path, rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """255 where the mask of `rgb` is set. JPEG masks are noisy; others may mark the liquid by any value but 0."""
    if (size := read_picture(path).shape[1::-1]) != rgb.shape[1::-1]:
        raise InputError(f"{path} is {size[0]}x{size[1]}, but its picture is {rgb.shape[1]}x{rgb.shape[0]}")
    # Again at its own depth: as a picture, a 16-bit mask of ones is black.
    values = np.asarray(cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)).max(2)
    least = 127 if path.suffix.lower() in (".jpg", ".jpeg") else values.max() // 8
    return np.asarray((values > least) * np.uint8(255))


def read_samples(root: Path) -> list[StoredSample]:
    """Every sample below `root`. Pictures are read when they are asked for."""
    samples = []
    for table in sorted(root.glob(f"**/{LABELS_FILE}")):
        for row in [] if table.parent.name.startswith(".") else read_csv(table, ("n", *Labels._fields)):
            try:
                samples.append(StoredSample(table.parent, row["n"], Labels(*(float(row[n]) for n in Labels._fields))))
            except ValueError:
                raise InputError(f"{table}: a label of sample {row['n']} is not a number; render it again") from None
    if not samples:
        raise InputError(f"{root} holds no samples and no coloured/ folder of pours; see `perception liquid render`")
    return samples
