"""Train the level network on rendered samples and write a model folder."""

import math
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from perception_core.liquid.batches import Batch, augmented
from perception_core.liquid.geometry import BEND_GAIN, CROP_SIZE, FINDER_STRIDE, FINDER_UNIT
from perception_core.liquid.network import BACKBONE, OUTPUTS, LevelNetwork
from perception_core.liquid.samples import read_samples
from perception_core.training.export import export_model, load_weights
from perception_core.training.loop import Schedule, fit, is_lead_process, training_device

CHECKPOINT_FILE = "checkpoint.safetensors"

_ROW_SPREAD = 1.3
"""Pixels. A target wider than one row lets the mean of the answer fall between rows."""


def train(data: Path, out: Path, schedule: Schedule, batch_size: int, start: Path | None) -> int:
    """Start from the model folder `start`, or else from an ImageNet backbone, and return the number of steps taken.

    A run that was stopped goes on from its checkpoint in `out`.
    """
    out.mkdir(parents=True, exist_ok=True)
    pixels, table = (torch.from_numpy(array).to(training_device()) for array in read_samples(data))
    torch.manual_seed(schedule.seed)
    network = LevelNetwork(pretrained=start is None)
    if start is not None:
        load_weights(network, start, "liquid")

    def batch_loss(replica: nn.Module) -> Tensor:
        chosen = torch.randint(len(table), (batch_size,), device=table.device)
        return sample_loss(replica, pixels[chosen], table[chosen])

    steps = fit(network.to(memory_format=torch.channels_last), batch_loss, schedule, out / CHECKPOINT_FILE)
    if is_lead_process():
        options = (
            f"--steps {steps} --batch {batch_size} --learning-rate {schedule.learning_rate:g} --seed {schedule.seed}"
        )
        command = f"perception liquid train DATA --out DIR {'--start MODEL' if start else '--from-imagenet'} {options}"
        export(network, out, {"training_command": command, "data": f"{len(table)} rendered pictures", "scores": {}})
        (out / CHECKPOINT_FILE).unlink()
    return steps


def export(network: nn.Module, out: Path, facts: dict[str, Any]) -> None:
    card = {
        "skill": "liquid",
        "classes": ["liquid", "cup"],
        "input": "RGB in 0..1, (1, 3, H, W), H and W multiples of 32; a close-up is 256 high and 128 wide",
        "backbone": f"timm/{BACKBONE} (Apache-2.0)",
        **facts,
        "licence": "Apache-2.0",
    }
    export_model(network, torch.rand(1, 3, *CROP_SIZE[::-1]), OUTPUTS, out, card, free_axes=(2, 3))


def sample_loss(network: nn.Module, pixels: Tensor, table: Tensor) -> Tensor:
    with torch.autocast(table.device.type, enabled=False):
        batch = augmented(pixels, table)
    masks, finder, rows, verdict = (output.float() for output in network(batch.images))
    with torch.autocast(table.device.type, enabled=False):
        segmentation = functional.binary_cross_entropy_with_logits(masks, batch.masks)
        return 4 * segmentation + _finder_loss(finder, batch) + _rows_loss(rows, batch) + _verdict_loss(verdict, batch)


def _finder_loss(finder: Tensor, batch: Batch) -> Tensor:
    down, across = (torch.arange(cells, device=finder.device) + 0.5 for cells in finder.shape[2:])
    cells = FINDER_STRIDE * torch.stack(torch.meshgrid(across, down, indexing="xy"))
    offsets, sizes = batch.centres[..., None, None] - cells, batch.sizes[..., None, None]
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
    offsets = torch.arange(rows.shape[2], device=rows.device) + 0.5 - batch.rows[..., None]
    target = (-0.5 * (offsets / _ROW_SPREAD) ** 2).softmax(2)
    surprise = -(target * rows.log_softmax(2)).sum(2) - math.log(_ROW_SPREAD * math.sqrt(2 * math.pi * math.e))
    labels = batch.labels
    weights = torch.stack([0.4 * labels["cup"], labels["readable"], 0.5 * labels["cup"]], 1)
    weights = weights * labels["close_up"][:, None] * (offsets.abs().amin(2) < 1)
    return 1.5 * (weights * surprise).sum() / len(rows)


def _verdict_loss(verdict: Tensor, batch: Batch) -> Tensor:
    labels = batch.labels
    truth = torch.stack([labels["cup"], labels["readable"], (labels["fill"] == 0).float()], 1)
    asked = torch.stack([torch.ones_like(labels["cup"]), labels["cup"], labels["readable"]], 1)
    classes = (functional.binary_cross_entropy_with_logits(verdict[:, :3], truth, reduction="none") * asked).sum(1)
    bend = (verdict[:, 3] / BEND_GAIN - labels["bend"]).abs() * labels["cup"]
    return ((classes + 20 * bend) * labels["close_up"]).mean()
