"""What the level network is trained to get right. Needs the `train` extra."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from perception_core.liquid.batches import Batch
from perception_core.liquid.geometry import BEND_GAIN, FINDER_STRIDE, FINDER_UNIT

_ROW_SPREAD = 1.0
"""Pixels. A target wider than one row lets the mean of the answer fall between rows."""
_MODE_REACH = 8.0


def level_loss(network: nn.Module, batch: Batch) -> Tensor:
    masks, finder, rows, verdict = (output.float() for output in network(batch.images))
    with torch.autocast(masks.device.type, enabled=False):
        segmentation = functional.binary_cross_entropy_with_logits(masks, batch.masks)
        return 6 * segmentation + _finder_loss(finder, batch) + _rows_loss(rows, batch) + _verdict_loss(verdict, batch)


def _finder_loss(finder: Tensor, batch: Batch) -> Tensor:
    down, across = (torch.arange(cells, device=finder.device) + 0.5 for cells in finder.shape[2:])
    cells = FINDER_STRIDE * torch.stack(torch.meshgrid(across, down, indexing="xy"))
    low, high = (batch.stacked(f"x{end}", f"y{end}")[..., None, None] for end in "01")
    offsets, sizes = (low + high) / 2 - cells, high - low
    heat = (-0.5 * ((offsets / (sizes / 6).clamp(min=6)) ** 2).sum(1)).exp() * batch.labels["cup"][:, None, None]
    mass = heat.sum((1, 2), keepdim=True)
    # Easy background counts for little, and a small cup for about as much as a large one.
    focus = (finder[:, 0].sigmoid() - heat).abs() ** 2 * (1 + heat * 40 / (mass + 4))
    centres = functional.binary_cross_entropy_with_logits(finder[:, 0], heat, reduction="none") * focus
    misplaced = (finder[:, 1:3] * FINDER_UNIT - offsets).abs() / sizes
    missized = (finder[:, 3:] - (sizes / FINDER_UNIT).log()).abs()
    boxes = (2 * misplaced + missized).sum(1) * heat**2 / ((heat**2).sum((1, 2), keepdim=True) + 0.1)
    return (0.4 * centres.sum() + 2 * boxes.sum()) / len(finder)


def _rows_loss(rows: Tensor, batch: Batch) -> Tensor:
    truth = batch.stacked("rim_row", "surface_row", "bottom_row")
    offsets = torch.arange(rows.shape[2], device=rows.device) + 0.5 - truth[..., None]
    target = (-0.5 * (offsets / _ROW_SPREAD) ** 2).softmax(2)
    surprise = -(target * rows.log_softmax(2)).sum(2) - math.log(_ROW_SPREAD * math.sqrt(2 * math.pi * math.e))
    # The level is read as the mean of a mode, so that mean is held to the label too.
    mean = (rows.masked_fill(offsets.abs() > _MODE_REACH, -1e4).softmax(2) * offsets).sum(2)
    surprise = surprise + 0.5 * (mean.abs() / 0.5).log1p()
    labels = batch.labels
    weights = torch.stack([0.4 * labels["cup"], labels["readable"], 0.6 * labels["cup"]], 1)
    weights = weights * labels["close_up"][:, None] * (offsets.abs().amin(2) < 1)
    return 1.5 * (weights * surprise).sum() / len(rows)


def _verdict_loss(verdict: Tensor, batch: Batch) -> Tensor:
    labels = batch.labels
    truth = torch.stack([labels["cup"], labels["readable"], (labels["fill"] == 0).float()], 1)
    asked = torch.stack([torch.ones_like(labels["cup"]), labels["cup"], labels["readable"]], 1)
    classes = (functional.binary_cross_entropy_with_logits(verdict[:, :3], truth, reduction="none") * asked).sum(1)
    bend = (verdict[:, 3] / BEND_GAIN - labels["bend"].nan_to_num()).abs() * labels["cup"] * labels["bend"].isfinite()
    return ((classes + 20 * bend) * labels["close_up"]).mean()
