"""Training batches: stored samples, cut out and degraded afresh on the training device."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from perception_core.camera.effects import camera_effects
from perception_core.liquid.geometry import CROP_SIZE, CUP_SHARE, STRIDE
from perception_core.liquid.samples import SAMPLE_SIZE, Labels


def uniform(images: Tensor, low: float, high: float) -> Tensor:
    """One random number for each image, shaped to broadcast over the batch."""
    return torch.empty(len(images), 1, 1, 1, device=images.device).uniform_(low, high)


def sometimes(images: Tensor, chance: float) -> Tensor:
    return (uniform(images, 0, 1) < chance).float()


@dataclass(frozen=True)
class Batch:
    """Positions are in the pixels of `images`."""

    images: Tensor
    masks: Tensor
    centres: Tensor
    """(N, 2), of the cup's box."""
    sizes: Tensor
    rows: Tensor
    """(N, 3): rim, surface and inner bottom."""
    labels: dict[str, Tensor]
    """As stored, by name."""


def augmented(pixels: Tensor, table: Tensor) -> Batch:
    """`pixels` and `table` are some of what `read_samples` returns."""
    labels = dict(zip(Labels._fields, table.T, strict=True))
    low, high = (torch.stack([labels[f"x{end}"], labels[f"y{end}"]], 1) for end in "01")
    centre, size, close = (low + high) / 2, high - low, labels["close_up"][:, None] > 0
    stored, out, share = (table.new_tensor(pair) for pair in (SAMPLE_SIZE, CROP_SIZE, CUP_SHARE))

    def spread(columns: int) -> Tensor:
        return torch.randn(len(table), columns, device=table.device).clamp(-2.5, 2.5)

    def chance(probability: float) -> Tensor:
        return torch.rand(len(table), 1, device=table.device) < probability

    # A close-up is usually cut around a box that is nearly right, and at times around a first guess.
    error = torch.where(chance(0.2), torch.where(chance(0.4), 0.28, 0.12), 0.035) * table.new_tensor([1.3, 1.0])
    far_extent = out * (0.12 * spread(1) + 0.04 * spread(2)).exp()
    extent = torch.where(close, size / share * (error * spread(2)).exp(), far_extent)
    far_middle = torch.lerp(stored / 2, centre, table.new_tensor([0.5, 0.3])) + 0.04 * stored * spread(2)
    middle = torch.where(close, centre + 0.6 * error * size * spread(2), far_middle)
    step = extent / out * torch.cat([1 - 2 * chance(0.5).float(), torch.ones_like(extent[:, :1])], 1)
    roll = 0.015 * spread(1)[:, 0]
    to_stored = torch.stack([roll.cos(), -roll.sin(), roll.sin(), roll.cos()], 1).view(-1, 2, 2) * step[:, None]

    def placed(points: Tensor) -> Tensor:
        offset = points - middle
        turned = offset * roll.cos()[:, None] + offset.flip(1) * roll.sin()[:, None] * table.new_tensor([1, -1])
        return turned / step + out / 2

    theta = torch.cat([to_stored * out / stored[:, None], (2 * middle / stored - 1)[..., None]], 2)
    grid = functional.affine_grid(theta, [len(table), 5, *CROP_SIZE[::-1]], align_corners=False)
    planes = functional.grid_sample(pixels.permute(0, 3, 1, 2) / 255, grid, padding_mode="border", align_corners=False)
    # The picture may end at the cup's very edge, as a tight crop does; beyond it, all is black.
    margins = torch.rand(len(table), 4, device=table.device) ** 2 * 0.2 - table.new_tensor([0.04, 0.03, 0.04, 0.02])
    margins = torch.where(chance(0.45) & close, margins, 10.0)
    first = (2 * (low - margins[:, :2] * size) / stored - 1).clamp(min=-1)[:, None, None]
    last = (2 * (high + margins[:, 2:] * size) / stored - 1).clamp(max=1)[:, None, None]
    inside = ((grid > first) & (grid < last)).all(3)[:, None]

    rows = [
        placed(torch.stack([centre[:, 0], labels[f"{name}_row"]], 1))[:, 1] for name in ("rim", "surface", "bottom")
    ]
    masks = functional.avg_pool2d(planes[:, 3:] * inside, STRIDE)
    centre_out, size_out, cups = placed(centre), size / step.abs(), planes[:, 4:]
    images = _degraded(_ringed(planes[:, :3], cups, centre_out, size_out, rows[0]), cups) * inside
    images = images.contiguous(memory_format=torch.channels_last)
    return Batch(images, masks, centre_out, size_out, torch.stack(rows, 1), labels)


def _ringed(images: Tensor, cups: Tensor, centres: Tensor, sizes: Tensor, rims: Tensor) -> Tensor:
    """Rings on the wall that are not water: mostly the bands and threads under a rim, at times a seam lower down."""
    x, y, width, height, rim = (value[:, None, None, None] for value in (*centres.T, *sizes.T, rims))
    across = (torch.arange(images.shape[3], device=images.device) + 0.5 - x) / (width / 2)
    down = torch.arange(images.shape[2], device=images.device)[:, None] + 0.5
    # The rim's front is the lowest point of an ellipse that reaches the top of the box.
    opening = (rim - y + height / 2).clamp(min=0) / 2 + uniform(images, -0.015, 0.015) * height
    arc = opening * (1 - across**2).clamp(min=0).sqrt()
    rings, banded = torch.zeros_like(cups), sometimes(images, 0.4)
    for lowest, present in ((0.08, banded), (0.15, banded), (0.25, banded), (0.9, 0.5 * sometimes(images, 0.12))):
        middle, thickness = rim - opening + uniform(images, 0, lowest) * height, uniform(images, 0.003, 0.012) * height
        front, back = (
            ((down - middle - side * arc) / thickness).square().clamp(max=20).neg().exp() for side in (1, -1)
        )
        uneven = 1 + 0.6 * (across * uniform(images, 1, 7) + uniform(images, 0, 7)).sin()
        strength = present * sometimes(images, 0.7) * uniform(images, -0.18, 0.3) * uneven
        rings += strength * (front + uniform(images, 0, 1) * back)
    return (images + rings * cups).clamp(0, 1)


def _degraded(images: Tensor, cups: Tensor) -> Tensor:
    # Another picture, stretched as a curved wall would mirror it: reflections that the renderer does not make.
    other = images.roll(1, 0).flip(2)
    streaks = other.mean(2, keepdim=True)
    ghost = torch.lerp(other, streaks.expand_as(other), uniform(images, 0, 2).clamp(max=1))
    opacity = sometimes(images, 0.4) * uniform(images, 0, 0.3) * torch.maximum(cups, sometimes(images, 0.3))
    images = torch.lerp(images, ghost, opacity)
    images = torch.where(sometimes(images, 0.2) > 0, images.roll(1, 1), images)
    rng = np.random.default_rng(int(torch.randint(1 << 62, ())))
    pictures = (255 * images).round().byte().permute(0, 2, 3, 1).contiguous().cpu().numpy()
    pictures = np.stack([camera_effects(picture, rng, max_blur=1.3) for picture in pictures])
    images = torch.from_numpy(pictures).to(images.device).permute(0, 3, 1, 2) / 255
    # A distant cup is enlarged from few pixels, noise and all.
    count, shrink = len(images) // 5, 0.35 + 0.45 * float(torch.rand(()))
    if count:
        small = functional.interpolate(images[:count], scale_factor=shrink, mode="bilinear", antialias=True)
        images[:count] = functional.interpolate(small, images.shape[2:], mode="bilinear")
    return images
