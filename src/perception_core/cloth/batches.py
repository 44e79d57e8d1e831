"""A data set held on the training device, and augmented batches from it. Needs the `train` extra."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from perception_core.camera.decode import decode_image_file
from perception_core.cloth.classifier import INPUT_SIZE, letterbox
from perception_core.cloth.dataset import Example
from perception_core.cloth.networks import PARTS_STRIDE
from perception_core.cloth.parts import PARTS_SUFFIX, Part
from perception_core.errors import FrameError, InputError
from perception_core.training.augment import camera_effects, sometimes, uniform

_WIDTH, _HEIGHT = INPUT_SIZE
_PARTS_SIZE = (_WIDTH // PARTS_STRIDE, _HEIGHT // PARTS_STRIDE)
_CHUNK = 128


class Batch(NamedTuple):
    images: Tensor  # (N, 3, H, W), 0..1
    parts: Tensor  # (N, H / 4, W / 4); all Part.PADDING for a frame that has no parts image
    labels: Tensor


def _decode(examples: Sequence[Example]) -> tuple[Tensor, Tensor]:
    frames = np.zeros((len(examples), _HEIGHT, _WIDTH, 3), np.uint8)
    parts = np.zeros((len(examples), *_PARTS_SIZE[::-1]), np.uint8)
    for index, (image, _) in enumerate(examples):
        try:
            frames[index] = letterbox(decode_image_file(image.read_bytes()))
        except FrameError as error:
            raise InputError(f"{image}: {error}; replace it or delete its row") from error
        if (parts_file := image.with_name(image.stem + PARTS_SUFFIX)).exists():
            codes = cv2.imread(str(parts_file), cv2.IMREAD_GRAYSCALE)
            if codes is None or codes.max() >= len(Part):
                raise InputError(f"{parts_file} is not an image of part numbers below {len(Part)}; delete it")
            parts[index] = letterbox(np.asarray(codes, np.uint8), _PARTS_SIZE, labels=True)
    return torch.from_numpy(frames), torch.from_numpy(parts)


class Frames:
    """Every example, decoded once."""

    def __init__(self, examples: Sequence[Example], device: torch.device) -> None:
        try:
            self.frames = torch.empty(len(examples), _HEIGHT, _WIDTH, 3, dtype=torch.uint8, device=device)
        except RuntimeError as error:
            raise InputError(f"{len(examples)} frames do not fit in {device} memory; use fewer") from error
        self.parts = torch.empty(len(examples), *_PARTS_SIZE[::-1], dtype=torch.uint8, device=device)
        self.labels = torch.tensor([example.label for example in examples], device=device)

        def load(first: int) -> None:
            chunk = slice(first, first + _CHUNK)
            self.frames[chunk], self.parts[chunk] = _decode(examples[chunk])

        chunks = range(0, len(examples), _CHUNK)
        with ThreadPoolExecutor(min(8, torch.get_num_threads())) as pool:
            list(tqdm(pool.map(load, chunks), "loading", len(chunks), mininterval=2))

    def plain(self, indices: Tensor) -> Batch:
        return Batch(self.frames[indices].permute(0, 3, 1, 2) / 255, self.parts[indices], self.labels[indices])

    def augmented(self, count: int) -> Batch:
        """A random batch, drawn with torch's global generator."""
        images, parts, labels = self.plain(torch.randint(len(self.labels), (count,), device=self.labels.device))
        with torch.autocast(images.device.type, enabled=False):
            grid = _random_warp(images)
            images = functional.grid_sample(images, grid.permute(0, 2, 3, 1), align_corners=False)
            coarse = functional.avg_pool2d(grid, PARTS_STRIDE).permute(0, 2, 3, 1)
            parts = functional.grid_sample(parts[:, None].float(), coarse, "nearest", align_corners=False)[:, 0]
            inside = images.amax(1, keepdim=True) > 0
            # A faint second picture dirties surfaces that render too clean; a turn of the channels varies the hues.
            images = torch.lerp(images, images.roll(1, 0), sometimes(images, 0.25) * uniform(images, 0, 0.15))
            images[: count // 10] = images[: count // 10].roll(1, 1)
            return Batch(camera_effects(images, max_blur=1.5) * inside, parts.long(), labels)


def _random_warp(images: Tensor) -> Tensor:
    """Sampling positions (N, 2, H, W): a flip, a small turn, zoom and shift, and a slight wobble."""
    count, device = len(images), images.device
    strength = sometimes(images, 0.75)
    angle, zoom = strength * uniform(images, -0.1, 0.1), strength * uniform(images, -0.12, 0.12)
    scale = (zoom + strength * uniform(images, -0.04, 0.04, channels=2)).exp()
    x = ((torch.arange(_WIDTH, device=device) + 0.5) / _WIDTH * 2 - 1) * (1 - 2 * sometimes(images, 0.5))
    y = ((torch.arange(_HEIGHT, device=device) + 0.5) / _HEIGHT * 2 - 1)[:, None]
    aspect = _WIDTH / _HEIGHT
    turned = torch.cat([x * angle.cos() - y * angle.sin() / aspect, x * angle.sin() * aspect + y * angle.cos()], 1)
    wobble = torch.randn(count, 2, 12, 16, device=device) * uniform(images, 0, 0.005)
    shift = strength * (wobble + uniform(images, -0.07, 0.07, channels=2))
    return turned * scale + functional.interpolate(shift, (_HEIGHT, _WIDTH), mode="bilinear")
