"""The cloth network, the extra heads that it trains with, and its teacher. Needs the `train` extra."""

from typing import Any, NamedTuple

import timm
import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn
from torch.nn import functional

from perception_core.cloth.classifier import INPUT_SIZE
from perception_core.cloth.parts import Part
from perception_core.cloth.states import CLASSES

BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"
TEACHER_BACKBONE = "vit_small_patch14_dinov2.lvd142m"
PARTS_STRIDE = 4
_FEATURES = 384  # the teacher's width
_GRID = (INPUT_SIZE[1] // 16, INPUT_SIZE[0] // 16)  # the teacher's patches match the student's stride-16 cells
_HEAD_GAIN = 8.0  # lets the teacher's new heads learn fast at the low rate that its backbone needs


class Prediction(NamedTuple):
    logits: Tensor  # (N, classes)
    parts: Tensor  # (N, parts, H / 4, W / 4)
    features: Tensor  # (N, 384, H / 16, W / 16)


class _Normalise(nn.Module):
    mean: Tensor
    spread: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(IMAGENET_DEFAULT_MEAN).view(3, 1, 1))
        self.register_buffer("spread", torch.tensor(IMAGENET_DEFAULT_STD).view(3, 1, 1))

    def forward(self, images: Tensor) -> Tensor:
        return (images - self.mean) / self.spread


class ClothNetwork(nn.Module):
    """What ships: letterboxed uint8 frames (N, H, W, 3) in, a probability for each of CLASSES out."""

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        self.normalise = _Normalise()
        self.backbone: Any = timm.create_model(BACKBONE, pretrained, num_classes=len(CLASSES), drop_rate=0.1)

    def forward(self, frames: Tensor) -> Tensor:
        return self.backbone(self.normalise(frames.permute(0, 3, 1, 2).float() / 255)).softmax(1)


def _block(inputs: int, outputs: int, kernel: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, padding="same", bias=False), nn.BatchNorm2d(outputs), nn.ReLU()
    )


class Student(nn.Module):
    """The cloth network with heads for parts and for the teacher's features. Takes float images (N, 3, H, W)."""

    def __init__(self, network: ClothNetwork) -> None:
        super().__init__()
        self.network = network
        fine, middle, coarse = (stage["num_chs"] for stage in network.backbone.feature_info[-3:])
        self.coarse = _block(coarse, 192, 1)
        self.middle = _block(192 + middle, 192, 1)
        self.features = nn.Conv2d(192, _FEATURES, 1)
        self.narrow = _block(192, 48, 1)
        self.parts = nn.Sequential(_block(48 + fine, 48, 3), nn.Conv2d(48, 4 * len(Part), 1), nn.PixelShuffle(2))

    def forward(self, images: Tensor) -> Prediction:
        backbone = self.network.backbone
        coarse, (fine, middle, _) = backbone.forward_intermediates(self.network.normalise(images), indices=3)
        middle = self.middle(torch.cat([functional.interpolate(self.coarse(coarse), scale_factor=2), middle], 1))
        fine = torch.cat([functional.interpolate(self.narrow(middle), scale_factor=2), fine], 1)
        return Prediction(backbone.forward_head(coarse), self.parts(fine), self.features(middle))


class Teacher(nn.Module):
    """DINOv2, whose features hold on real pictures, with the student's outputs. Too slow to ship."""

    def __init__(self) -> None:
        super().__init__()
        self.normalise = _Normalise()
        self.size = (14 * _GRID[0], 14 * _GRID[1])
        self.backbone: Any = timm.create_model(TEACHER_BACKBONE, True, img_size=self.size)
        self.backbone.patch_embed.requires_grad_(False)
        self.states = nn.Linear(2 * _FEATURES, len(CLASSES))
        self.parts = nn.Conv2d(_FEATURES, 16 * len(Part), 1)
        for head in (self.states, self.parts):
            nn.init.zeros_(head.weight)

    def forward(self, images: Tensor) -> Prediction:
        tokens = self.backbone.forward_features(
            self.normalise(functional.interpolate(images, self.size, mode="bilinear"))
        )
        features = tokens[:, 1:].unflatten(1, _GRID).permute(0, 3, 1, 2)
        logits = self.states(torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1))
        return Prediction(logits, functional.pixel_shuffle(self.parts(features) * _HEAD_GAIN, 4), features)
