"""The two ways to train: ours, and the paper's for comparison."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from perception_core.cloth.framing import Size


@dataclass(frozen=True)
class Method:
    backbone: str
    size: Size
    batch: int
    learning_rate: float
    """When starting from a model folder."""
    imagenet_learning_rate: float
    look_weights: tuple[float, ...]
    """Before calibration, one for each look."""


METHODS = {
    "two-looks": Method("mobilenetv4_conv_small.e2400_r224_in1k", (160, 128), 32, 2e-4, 1.5e-3, (0.35, 0.75)),
    "paper": Method("efficientnet_b0.ra_in1k", (224, 224), 64, 0.1, 0.1, (1.0,)),
}
STEPS, PAPER_EPOCHS = 2000, 20


@dataclass(frozen=True)
class Recipe:
    """What is None follows the method."""

    method: Literal["two-looks", "paper"] = "two-looks"
    start: Path | None = None
    """The model folder to start from; None for ImageNet weights from the model hub."""
    backbone: str | None = None
    steps: int | None = None
    minutes: float = math.inf
    batch: int | None = None
    learning_rate: float | None = None
    hold_out: tuple[str, ...] = ()
    """Cloths to test on and never train on."""
    teacher_steps: int = 0
    """0 trains without a teacher."""
    teacher_minutes: float = math.inf
    seed: int = 0
