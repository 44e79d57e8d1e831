"""Contrastive unpaired translation (Park et al., 2020) from coloured water to clear. Needs the `train` extra."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from perception_core.training.loop import Schedule, fit, training_device

Pixels = NDArray[np.uint8]

_WIDTHS = (12, 24, 48)
_PATCH = 64
"""It learns on squares of this side, so that it can work at the segmenter's full resolution."""
_BATCH = 4
_LEARNING_RATE = 1.5e-3
_CONTRAST_WEIGHT, _PIXEL_WEIGHT = 0.5, 10.0
_DYE_PACE = 5.0
_LOCATIONS, _EMBEDDING, _TEMPERATURE = 128, 64, 0.07


def _convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1), nn.LeakyReLU(0.2))


class Generator(nn.Module):
    """Takes red, green, blue and the mask of the dye, in -1..1. It starts as the identity."""

    def __init__(self) -> None:
        super().__init__()
        fine, middle, coarse = _WIDTHS
        self.encoder = nn.ModuleList(map(_convolution, (4, fine, middle), _WIDTHS, (1, 2, 2)))
        # It sees a small part of a square. With a wider view it would meet the square's edges, which a picture lacks.
        self.block = nn.Sequential(_convolution(coarse, coarse), nn.Conv2d(coarse, coarse, 1))
        self.narrowing = nn.ModuleList([nn.Conv2d(coarse, middle, 1), nn.Conv2d(middle, fine, 1)])
        self.decoder = nn.ModuleList([_convolution(middle, middle), _convolution(fine, fine)])
        self.correction = nn.Conv2d(fine, 6, 1)
        self.dye = nn.Parameter(torch.zeros(3, 1, 1))
        for weight in self.correction.parameters():
            nn.init.zeros_(weight)

    def encode(self, image: Tensor) -> list[Tensor]:
        levels = [image]
        for layer in self.encoder:
            levels.append(layer(levels[-1]))
        return levels[1:]

    def decode(self, image: Tensor, levels: Sequence[Tensor], strength: float = 1.0) -> Tensor:
        features = levels[-1] + self.block(levels[-1])
        for narrow, mix, skip in zip(self.narrowing, self.decoder, levels[-2::-1], strict=True):
            features = mix(functional.interpolate(narrow(features), scale_factor=2.0) + skip)
        # A dye absorbs a share of each colour, so one gain undoes it whatever lies behind.
        gain, offset = self.correction(features).chunk(2, 1)
        colours, mask = image[:, :3], image[:, 3:]
        gain = (gain + _DYE_PACE * self.dye * (mask + 1) / 2).tanh()
        return torch.cat([(colours + 1) * (2 * strength * gain).exp() + offset / 8 - 1, mask], 1)


class Cut(nn.Module):
    """Returns the generator's and the critic's losses as one sum, in which each reaches its own weights alone."""

    def __init__(self) -> None:
        super().__init__()
        self.generator = Generator()
        self.heads = nn.ModuleList(
            nn.Sequential(nn.Linear(width, _EMBEDDING), nn.ReLU(), nn.Linear(_EMBEDDING, _EMBEDDING))
            for width in _WIDTHS
        )
        layers = map(_convolution, (3, 24, 48, 64), (24, 48, 64, 64), (2, 2, 2, 1))
        self.critic = nn.Sequential(*layers, nn.Conv2d(64, 1, 3, padding=1))

    def forward(self, coloured: Tensor, clear: Tensor) -> Tensor:
        both = torch.cat([coloured, functional.pad(clear, (0, 0, 0, 0, 0, 1), value=-1)])
        before = self.generator.encode(both)
        translated = self.generator.decode(both, before)
        made_clear = translated[: len(coloured), :3]
        # On the coloured half this is the patch-contrastive loss, and on the clear half the identity loss.
        contrastive = sum(map(_patch_contrast, self.heads, before, self.generator.encode(translated))) / len(before)
        fixed_critic = {name: weight.detach() for name, weight in self.critic.named_parameters()}
        adversarial = (torch.func.functional_call(self.critic, fixed_critic, made_clear) - 1).square().mean()
        fake, real = self.critic(torch.cat([made_clear.detach(), clear])).float().chunk(2)
        judging = (fake.square().mean() + (real - 1).square().mean()) / 2
        # Features are blind to a slow drift of colour, so the identity is held to the pixels too.
        unchanged = functional.l1_loss(translated[len(coloured) :, :3].float(), clear)
        return adversarial + _CONTRAST_WEIGHT * contrastive + _PIXEL_WEIGHT * unchanged + judging


def _patch_contrast(head: nn.Module, before: Tensor, after: Tensor) -> Tensor:
    """Each place in the translation must be matched to the same place in the original, among others of that picture."""
    places = torch.randperm(before.shape[2] * before.shape[3], device=before.device)[:_LOCATIONS]
    keys, queries = (functional.normalize(head(level.flatten(2).mT[:, places]), dim=2) for level in (before, after))
    return -(queries @ keys.detach().mT / _TEMPERATURE).float().log_softmax(2).diagonal(0, 1, 2).mean()


def learn_translation(
    coloured: Sequence[Pixels],
    clear: Sequence[Pixels],
    steps: int,
    seed: int,
    checkpoint: Path,
    minutes: float = math.inf,
) -> Generator:
    """The pictures are unpaired, with sides in multiples of 4. The coloured have their mask as a fourth channel."""
    torch.manual_seed(seed)
    cut = Cut().to(memory_format=torch.channels_last)
    # A generator that outruns its critic overshoots into the dye's opposite colour.
    schedule = Schedule(
        steps, _LEARNING_RATE, weight_decay=0, seed=seed, minutes=minutes, momentum=0.5, paces={"generator": 0.25}
    )
    fit(cut, lambda replica: replica(*_patches(coloured, clear)), schedule, checkpoint)
    return cut.generator


def translate(generator: Generator, masked: Pixels, strength: float = 1.0) -> Pixels:
    with torch.inference_mode():
        image = _tensor([masked])
        made = (generator.decode(image, generator.encode(image), strength)[0, :3].permute(1, 2, 0) + 1) * 127.5
    return np.ascontiguousarray(made.round().clamp(0, 255).byte().cpu().numpy())


def _patches(*domains: Sequence[Pixels]) -> list[Tensor]:
    """At the same places in each domain, mostly on the cup, so that the dye is what sets them apart."""
    height, width = domains[0][0].shape[:2]
    corners = (torch.rand(_BATCH, 2, 2).mean(2) * torch.tensor([height - _PATCH, width - _PATCH])).int().tolist()
    return [
        _tensor([pictures[int(torch.randint(len(pictures), ()))][y : y + _PATCH, x : x + _PATCH] for y, x in corners])
        for pictures in domains
    ]


def _tensor(pictures: Sequence[Pixels]) -> Tensor:
    return torch.from_numpy(np.array(pictures)).to(training_device()).permute(0, 3, 1, 2) / 127.5 - 1
