"""What `cloth adapt` adds to a model: a correction of its scores that fades with the distance from the taught frames.

The network stays as it is, so frames unlike the taught ones read as they did before.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from perception_core.camera.region import Box
from perception_core.cloth.calibration import softmax
from perception_core.cloth.states import CLASSES
from perception_core.errors import InputError
from perception_core.files import atomic_path
from perception_core.inference import Model

FORMAT_VERSION = 1
SCENE_FILE = "scene.npz"


@dataclass(frozen=True)
class Scene:
    centres: NDArray[np.float32]
    """(centres, features), of unit length."""
    reaches: NDArray[np.float32]
    """(centres,): the cosine distance at which each one's say has fallen to 1/e."""
    shifts: NDArray[np.float32]
    """(centres, classes): what each adds to the log probabilities."""
    regions: dict[tuple[int, int], Box]
    """The region that was taught, by the frame's width and height."""

    def region(self, rgb: NDArray[np.uint8]) -> Box | None:
        return self.regions.get((rgb.shape[1], rgb.shape[0]))

    def correct(self, scores: NDArray[np.float64], features: NDArray[np.float32]) -> NDArray[np.float64]:
        # Not a matrix product: BLAS would leave threads spinning between frames.
        say = nearness(np.einsum("cf,f", self.centres, features), self.reaches)
        return softmax(np.log(scores) + say @ self.shifts)

    def joined(self, later: "Scene") -> "Scene":
        return Scene(
            np.concatenate([self.centres, later.centres]),
            np.concatenate([self.reaches, later.reaches]),
            np.concatenate([self.shifts, later.shifts]),
            self.regions | later.regions,
        )

    def write(self, folder: Path) -> None:
        regions = np.array([(*size, *box) for size, box in self.regions.items()]).reshape(-1, 6)
        arrays: dict[str, Any] = {
            "centres": self.centres.astype(np.float16),
            "reaches": self.reaches,
            "shifts": self.shifts,
        }
        with atomic_path(folder / SCENE_FILE) as draft:
            np.savez(draft, format_version=FORMAT_VERSION, regions=regions, **arrays)


def nearness(cosines: NDArray[np.float32], reaches: NDArray[np.float32]) -> NDArray[np.float32]:
    """Flat near a centre, where a second take lies, and then falling fast. The cap keeps off slow denormal numbers."""
    return np.asarray(np.exp(-np.minimum(np.square(np.square((1 - cosines) / reaches)), 30)))


def read_scene(model: Model) -> Scene | None:
    """None for a model that was never adapted."""
    if "scene" not in model.card:
        return None
    path = model.folder / SCENE_FILE
    try:
        with np.load(path) as stored:
            if (version := stored["format_version"].item()) != FORMAT_VERSION:
                raise InputError(f"{path} has format_version {version}; upgrade perception-stack")
            centres, reaches, shifts = (stored[name].astype(np.float32) for name in ("centres", "reaches", "shifts"))
            regions = {(int(width), int(height)): Box(*box) for width, height, *box in stored["regions"].tolist()}
            return Scene(centres, reaches, shifts.reshape(len(centres), len(CLASSES)), regions)
    except (OSError, EOFError, BadZipFile, KeyError, ValueError) as error:
        raise InputError(f"{path} is missing or damaged; copy the whole model folder, or adapt again") from error
