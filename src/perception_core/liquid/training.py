"""Train the level network on samples and write a model folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import nn

from perception_core.liquid.batches import Batches
from perception_core.liquid.geometry import CROP_SIZE
from perception_core.liquid.losses import level_loss
from perception_core.liquid.network import BACKBONE, OUTPUTS, LevelNetwork
from perception_core.liquid.samples import StoredSample
from perception_core.training.export import export_model, load_weights
from perception_core.training.loop import Schedule, fit, is_lead_process, training_device, wide_filters

CHECKPOINT_FILE = "checkpoint.safetensors"


def train(
    sets: Sequence[Sequence[StoredSample]],
    out: Path,
    schedule: Schedule,
    batch_size: int,
    start: Path | None,
    facts: dict[str, Any],
) -> int:
    """Start from the model folder `start`, or else from an ImageNet backbone, and return the number of steps taken.

    A run that was stopped goes on from its checkpoint in `out`. `facts` go on the model's card.
    """
    out.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(schedule.seed)
    network, batches = LevelNetwork(pretrained=start is None), Batches(sets)
    if start is not None:
        load_weights(network, start, "liquid")
    if training_device().type == "cpu":
        # Their gradients are a fifth of the work there, and what they learnt on photographs serves.
        for layer in (*list(network.stages[0].children())[:3], *wide_filters(network)):
            layer.requires_grad_(False)
    network.to(memory_format=torch.channels_last)
    steps = fit(
        network, lambda replica: level_loss(replica, batches.random(batch_size)), schedule, out / CHECKPOINT_FILE
    )
    if is_lead_process():
        export(network, out, {**facts, "steps": steps, "scores": {}})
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
