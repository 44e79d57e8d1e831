"""From a detector on a model hub to a model folder. This alone needs PyTorch and Transformers."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from perception_core.articulation.outline.coco import OUTPUTS, SKILL
from perception_core.errors import InputError
from perception_core.training.export import export_model

_SIDE = 640


class _Decoded(nn.Module):
    """Takes RGB from 0 to 1 and gives class scores, so that running needs nothing from the hub."""

    def __init__(self, network: nn.Module, classes: int, mean: list[float], spread: list[float]) -> None:
        super().__init__()
        self.network, self.classes = network, classes
        self.mean, self.spread = (nn.Buffer(torch.tensor(values)[:, None, None]) for values in (mean, spread))

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        found = self.network(pixel_values=(image - self.mean) / self.spread)
        # DETR has a last class for "nothing"; its successors score each class on its own.
        exclusive = found.logits.shape[-1] > self.classes
        return found.logits.softmax(-1)[..., :-1] if exclusive else found.logits.sigmoid(), found.pred_boxes


def fetch_detector(name: str, folder: Path) -> list[str]:
    """Convert the hub's model `name`, such as facebook/detr-resnet-50, and return its classes."""
    from transformers import AutoImageProcessor, AutoModelForObjectDetection

    try:
        network = AutoModelForObjectDetection.from_pretrained(name, trust_remote_code=False)
        processor = AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        reason = str(error).strip().splitlines()[0]
        raise InputError(f"cannot load {name!r} ({reason}); name a detector such as facebook/detr-resnet-50") from error
    return convert(network, processor, name, folder)


def convert(network: Any, processor: Any, name: str, folder: Path, side: int = _SIDE) -> list[str]:
    """Write a network of the DETR family, once ONNX Runtime has reproduced its outputs."""
    classes = [str(network.config.id2label[index]) for index in range(len(network.config.id2label))]
    mean, spread = (processor.image_mean, processor.image_std) if processor.do_normalize else ([0.0] * 3, [1.0] * 3)
    card = {
        "skill": SKILL,
        "classes": classes,
        "input": f"RGB from 0 to 1, stretched to {side}x{side}",
        "training_command": f"perception articulation fetch-detector {name} --out DIR",
        "data": f"see the hub's page for {name}",
        "licence": f"that of {name}",
    }
    blocks = np.random.default_rng(0).random((6, 6, 3), np.float32)
    example = torch.from_numpy(cv2.resize(blocks, (side, side), interpolation=cv2.INTER_NEAREST)).permute(2, 0, 1)[None]
    try:
        export_model(
            _Decoded(network, len(classes), list(mean), list(spread)), example.contiguous(), OUTPUTS, folder, card
        )
    except torch.onnx.OnnxExporterError as error:
        raise InputError(
            f"{name} cannot be exported to ONNX; name a detector such as facebook/detr-resnet-50"
        ) from error
    return classes
