"""Find unlabelled pours in a folder: ours, or the raw or prepared layout of the pouring paper's authors."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from perception_core.camera.region import Box
from perception_core.errors import InputError
from perception_core.liquid.finder import cut_out
from perception_core.liquid.samples import SAMPLE_SIZE, read_mask
from perception_core.liquid.self_supervised.lessons import Masked
from perception_core.liquid.self_supervised.pours import Pixels, Recording, close_up_window
from perception_core.recordings.frame import list_entries
from perception_core.recordings.reader import IMAGE_SUFFIXES, read_frames, read_picture, recordings_below

COLOURED, CLEAR = ("coloured", "colored", "opaque"), ("clear", "transparent")
_WRAPPERS = ("pouring_training_videos", "pouring_dataset")
_MOST_PREPARED, _MOST_EMPTY = 3000, 30


def folder_named(data: Path, names: tuple[str, ...]) -> Path | None:
    """In `data`, or in the folder that one of the authors' archives unpacks to."""
    roots = [root for root in (data, *(data / wrapper for wrapper in _WRAPPERS)) if root.is_dir()]
    wanted = [name.lower() for name in names]
    entries = (entry for root in roots for entry in list_entries(root) if entry.is_dir())
    return next((entry for entry in entries if entry.name.lower() in wanted), None)


def holds_pours(data: Path) -> bool:
    return folder_named(data, (*COLOURED, "trainA")) is not None


def recordings(folder: Path, topic: str | None) -> Iterator[Recording]:
    """Each video and bag, and each folder's pictures. What is named `empty_cup*` serves its folder and those below."""
    found = recordings_below(folder)
    empties = [path for path in found if _shows_empty_cup(path.relative_to(folder))]
    pours: dict[Path, list[Path]] = {}
    for path in found:
        if path not in empties:
            pours.setdefault(path.parent if path.suffix.lower() in IMAGE_SUFFIXES else path, []).append(path)
    if not pours:
        raise InputError(f"{folder} holds no video, bag or folder of frames")

    def pictures(paths: list[Path]) -> Iterator[Pixels]:
        return (frame.rgb for path in paths for frame in read_frames(path, topic))

    for pour, paths in pours.items():
        nearest = ([path for path in empties if _served(path) == above] for above in (pour, *pour.parents))
        yield Recording(pour, pictures(paths), list(islice(pictures(next(filter(None, nearest), [])), _MOST_EMPTY)))


def _shows_empty_cup(path: Path) -> bool:
    return any(part.lower().startswith("empty_cup") for part in path.parts)


def _served(empty: Path) -> Path:
    return empty.parent.parent if _shows_empty_cup(Path(empty.parent.name)) else empty.parent


def prepared(folder: Path) -> Iterator[Masked]:
    """The authors' crops in `trainA` or `trainB`, with the masks that lie beside that folder."""
    crops = [path for path in list_entries(folder) if path.suffix.lower() in IMAGE_SUFFIXES]
    if not crops:
        raise InputError(f"{folder} holds no picture")
    for path in crops[:: -(-len(crops) // _MOST_PREPARED)]:
        rgb, number = read_picture(path), re.sub(r"^rgb_", "", path.stem)
        liquid, cup = (
            folder.with_name(f"{folder.name}_{kind}_masks") / f"{kind}_mask_{number}.jpg" for kind in ("liquid", "cup")
        )
        liquid_mask = read_mask(liquid, rgb) if folder.name.lower() == "traina" else np.zeros_like(rgb[..., 0])
        cup_mask = read_mask(cup, rgb) if cup.exists() else None
        x, y, width, height = cv2.boundingRect(cup_mask) if cup_mask is not None else (0, 0, 0, 0)
        window, box = close_up_window(Box(x, y, x + width, y + height) if width else Box(0, 0, *rgb.shape[1::-1]))

        def placed(image: Pixels, window: Box = window) -> Pixels:
            return cut_out(image, window, SAMPLE_SIZE)

        yield Masked(
            placed(rgb), placed(liquid_mask), box, placed(cup_mask) if cup_mask is not None and width else None
        )
