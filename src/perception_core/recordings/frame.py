"""What every kind of input yields, and how it tells of damage."""

import logging
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from perception_core.errors import InputError

OnProblem = Callable[[str], None]
log_problem: OnProblem = logging.getLogger("perception.recordings").warning


@dataclass(frozen=True, eq=False)
class Frame:
    source: str  # the path of the image, video or bag
    index: int  # position in the source, from 0; a skipped frame leaves a gap
    stamp_ns: int | None  # a bag's header stamp, or the time since a video's start; None for an image
    rgb: NDArray[np.uint8]  # (height, width, 3), contiguous
    frame_id: str = ""


def skipped(source: Path, index: int, cause: object, what: str = "frame") -> str:
    return f"{source}: {what} {index} skipped: {cause}"


def cut_short(source: Path) -> str:
    return f"{source} is cut short or damaged; it was read as far as it goes"


def unreadable(path: Path, error: OSError) -> InputError:
    return InputError(f"cannot read {path}: {error.strerror or error}")


def list_entries(folder: Path) -> list[Path]:
    """The folder's visible entries, in natural order: rgb_2 before rgb_10, whatever the case."""

    def natural(path: Path) -> tuple[list[int | str], str]:
        parts = re.split(r"(\d+)", path.name.casefold())
        return [int(part) if position % 2 else part for position, part in enumerate(parts)], path.name

    return sorted((path for path in folder.iterdir() if path.name[0] != "."), key=natural)
