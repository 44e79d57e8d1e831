"""Write a simulated data set in the layout that `perception cloth train` reads."""

import csv
from collections.abc import Iterator
from enum import IntEnum
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from perception_core.cloth.dataset import COLUMNS, TABLE_SUFFIX
from perception_core.cloth.parts import PARTS_SUFFIX
from perception_core.cloth.states import DATA_SET_LABELS
from perception_sim.appearance import Appearance
from perception_sim.cloth.frames import Picture, pictures
from perception_sim.cloth.scripts import snapshots
from perception_sim.shards import write_shards


class Stream(IntEnum):
    """The first word of every random seed, so that no seed a user picks can repeat a training cloth or scene."""

    TRAINING = 0
    BENCHMARK = 1
    CAMERA = 2


def random_pictures(
    stream: Stream, seed: int, number: int, appearance: Appearance, count: int, draft: bool = False
) -> Iterator[Picture]:
    """Simulate every script once, each on a new cloth, and draw `count` pictures of them."""
    motions = snapshots(np.random.default_rng([stream, seed, number]))
    return pictures(np.random.default_rng([stream, seed, number, 1]), appearance, motions, count, draft)


def _write_shard(appearance: Appearance, seed: int, count: int, draft: bool, number: int, folder: Path) -> None:
    cv2.setNumThreads(1)  # the other cores have shards of their own
    qualities = np.random.default_rng(number).integers(35, 98, count).tolist()
    drawn = random_pictures(Stream.TRAINING, seed, number, appearance, count, draft)
    with (folder / TABLE_SUFFIX).open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(COLUMNS)
        for index, (rgb, parts, state) in enumerate(drawn):
            name = f"{seed}_{number}_{index}"
            jpeg = cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, qualities[index]])[1]
            (folder / f"{name}.jpg").write_bytes(jpeg.tobytes())
            (folder / f"{name}{PARTS_SUFFIX}").write_bytes(cv2.imencode(".png", parts)[1].tobytes())
            table.writerow([name, DATA_SET_LABELS[state], ""])


def render_dataset(
    out: Path,
    shards: int,
    frames: int,
    appearance: Path | None,
    draft: bool = False,
    seed: int = 0,
    workers: int = 0,
    minutes: float = 0,
) -> list[Path]:
    """Write those of `shards` folders of `frames` pictures that `out` lacks, and return all that are complete."""
    write = partial(_write_shard, Appearance(appearance), seed, frames, draft)
    return write_shards(write, range(shards), out / f"seed_{seed}", workers, minutes)
