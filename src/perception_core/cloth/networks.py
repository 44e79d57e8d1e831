"""The cloth network on any timm backbone, and its teacher. Needs the `train` extra."""

import difflib
from typing import Any, NamedTuple, Self

import timm
import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn
from torch.nn import functional

from perception_core.cloth.framing import Size
from perception_core.cloth.parts import PARTS_STRIDE, Part
from perception_core.cloth.states import CLASSES
from perception_core.errors import InputError, PerceptionError
from perception_core.training.loop import wide_filters

OUTPUTS = ("probabilities", "activations", "features", "parts")
TEACHER_BACKBONE = "vit_small_patch14_dinov2.lvd142m"
_TEACHER_WIDTH, _TEACHER_PATCH = 384, 14
_CELL_PARTS = 4  # cells of the parts map along one cell of the backbone's


class Prediction(NamedTuple):
    activations: Tensor  # (N, classes, rows, columns)
    parts: Tensor  # (N, parts, H / 8, W / 8)
    features: Tensor  # (N, channels, rows, columns)

    @property
    def logits(self) -> Tensor:
        """The mean over places, which makes `activations` exact class activation maps."""
        return self.activations.float().mean((2, 3))


def input_size(backbone: str, preferred: Size) -> Size:
    """`preferred`, unless the backbone takes one size only."""
    try:
        config = timm.get_pretrained_cfg(backbone, allow_unregistered=False)
    except RuntimeError:
        similar = difflib.get_close_matches(backbone, timm.list_pretrained(), cutoff=0.3)
        raise InputError(f"timm has no backbone {backbone!r}; similar names: {', '.join(similar) or 'none'}") from None
    assert config is not None
    return (config.input_size[2], config.input_size[1]) if config.fixed_input_size else preferred


class ClothNetwork(nn.Module):
    """What ships: uint8 frames (N, H, W, 3) in, OUTPUTS out."""

    mean: Tensor
    spread: Tensor

    def __init__(self, backbone: str, pretrained: bool, size: Size, **options: Any) -> None:
        super().__init__()
        self.size = size
        self.outputs: tuple[str, ...] = OUTPUTS
        try:
            layers: Any = timm.create_model(backbone, pretrained, num_classes=0, **options)
        except (OSError, RuntimeError) as error:
            raise PerceptionError(f"cannot get {backbone} from the model hub: {str(error).splitlines()[0]}") from error
        self.backbone: Any = layers
        config = layers.pretrained_cfg
        self.register_buffer("mean", 255 * torch.tensor(config.get("mean", IMAGENET_DEFAULT_MEAN)).view(3, 1, 1))
        self.register_buffer("spread", 255 * torch.tensor(config.get("std", IMAGENET_DEFAULT_STD)).view(3, 1, 1))
        self.states = nn.Conv2d(layers.num_features, len(CLASSES), 1)
        self.parts = nn.Conv2d(layers.num_features, _CELL_PARTS**2 * len(Part), 1)

    def _feature_map(self, images: Tensor) -> Tensor:
        features: Tensor = self.backbone.forward_features(images)
        if features.ndim == 3:  # a transformer's tokens
            features = features[:, getattr(self.backbone, "num_prefix_tokens", 0) :]
            rows = round((features.shape[1] * images.shape[2] / images.shape[3]) ** 0.5)
            features = features.unflatten(1, (rows, -1))
        return features if features.shape[1] == self.backbone.num_features else features.permute(0, 3, 1, 2)

    def predict(self, frames: Tensor) -> Prediction:
        images = (frames.permute(0, 3, 1, 2).float() - self.mean) / self.spread
        if images.shape[:1:-1] != self.size:
            images = functional.interpolate(images, self.size[::-1], mode="bilinear")
        features = self._feature_map(images)
        parts = functional.pixel_shuffle(self.parts(features), _CELL_PARTS)
        if parts.shape[2:] != (cells := (frames.shape[1] // PARTS_STRIDE, frames.shape[2] // PARTS_STRIDE)):
            parts = functional.interpolate(parts, cells, mode="bilinear")
        return Prediction(self.states(features), parts, features)

    def forward(self, frames: Tensor) -> tuple[Tensor, ...]:
        found = self.predict(frames)
        values = found.logits.softmax(1), found.activations, found.features.mean((2, 3)), found.parts.softmax(1)
        return values[: len(self.outputs)]


def teacher_network(size: Size) -> ClothNetwork:
    """DINOv2, whose features hold on real pictures, with one patch for 16 pixels of `size`. Too slow to ship."""
    width, height = (side // 16 * _TEACHER_PATCH for side in size)
    return ClothNetwork(TEACHER_BACKBONE, True, (width, height), img_size=(height, width))


class Trainee(nn.Module):
    """A network as it trains. With `keep_filters`, its stem and its wide depthwise filters stay as they are.

    They hold what was learnt on photographs, and on a CPU their gradients are a third of the work.
    """

    def __init__(self, network: ClothNetwork, keep_filters: bool = False, taught: bool = False) -> None:
        super().__init__()
        self.network = network
        self.to_teacher = nn.Conv2d(network.backbone.num_features, _TEACHER_WIDTH, 1) if taught else nn.Identity()
        self._kept = [*_stem(network.backbone), *wide_filters(network.backbone)] if keep_filters else []
        for layer in self._kept:
            layer.requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for layer in self._kept:
            layer.eval()
        return self

    def forward(self, frames: Tensor) -> Prediction:
        prediction = self.network.predict(frames)
        return prediction._replace(features=self.to_teacher(prediction.features))


def _stem(backbone: Any) -> list[nn.Module]:
    """The layers down to a quarter of the resolution."""
    ends = [stage["module"] for stage in getattr(backbone, "feature_info", []) if stage["reduction"] == 4]
    layers = [(name, layer) for name, layer in backbone.named_modules() if list(layer.parameters(recurse=False))]
    inside = [index for index, (name, _) in enumerate(layers) if ends and f"{name}.".startswith(f"{ends[0]}.")]
    return [layer for _, layer in layers[: max(inside, default=-1) + 1]]
