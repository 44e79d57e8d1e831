"""Contrastive unpaired translation (Park et al., 2020) from coloured water to clear. Needs the `train` extra."""

import math
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

import cv2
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
_CONTRAST_WEIGHT, _PIXEL_WEIGHT = 0.3, 30.0
_LOCATIONS, _EMBEDDING, _TEMPERATURE = 128, 64, 0.07


def _convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1), nn.LeakyReLU(0.2))


class Generator(nn.Module):
    """Takes red, green, blue and roughly where the dye is, in -1..1. `dye` is the log of what that lets through."""

    def __init__(self, dye: Tensor) -> None:
        super().__init__()
        fine, middle, coarse = _WIDTHS
        self.encoder = nn.ModuleList(map(_convolution, (4, fine, middle), _WIDTHS, (1, 2, 2)))
        # It sees a small part of a square. With a wider view it would meet the square's edges, which a picture lacks.
        self.block = nn.Sequential(_convolution(coarse, coarse), nn.Conv2d(coarse, coarse, 1))
        self.narrowing = nn.ModuleList([nn.Conv2d(coarse, middle, 1), nn.Conv2d(middle, fine, 1)])
        self.decoder = nn.ModuleList([_convolution(middle, middle), _convolution(fine, fine)])
        self.correction = nn.Conv2d(fine, 4, 1)
        self.dye = nn.Parameter(dye.view(3, 1, 1))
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
        depth, gain = (3 * self.correction(features)).split([1, 3], 1)
        colours, hint = image[:, :3], image[:, 3:]
        gain = 0.5 * gain.tanh() - self.dye * ((hint + 1) / 4 + depth).clamp(-0.5, 2.5)
        return torch.cat([(colours + 1) * (strength * gain).exp() - 1, hint], 1)


class Cut(nn.Module):
    """Returns the generator's and the critic's losses as one sum, in which each reaches its own weights alone."""

    def __init__(self, dye: Tensor) -> None:
        super().__init__()
        self.generator = Generator(dye)
        self.heads = nn.ModuleList(
            nn.Sequential(nn.Linear(width, _EMBEDDING), nn.ReLU(), nn.Linear(_EMBEDDING, _EMBEDDING))
            for width in _WIDTHS
        )
        layers = map(_convolution, (6, 24, 48, 64), (24, 48, 64, 64), (2, 2, 2, 1))
        self.critic = nn.Sequential(*layers, nn.Conv2d(64, 1, 3, padding=1))

    def forward(self, coloured: Tensor, clear: Tensor, context: Tensor) -> Tensor:
        """The critic also sees `context`, clear pictures of the same places, or any colour of the room would do."""
        # Half of the clear pictures are dyed here, and must come back as they were. That shows the generator where a
        # dye ends, to the pixel, long before the critic could; a fringe along the mask would give the water away.
        depths = torch.rand_like(clear[:, :1, :1, :1]) + 0.5
        depths[::2] = 0
        dyed = (clear + 1) * (self.generator.dye.detach() * depths * (coloured[:, 3:] + 1) / 2).exp() - 1
        both = _hinted(torch.cat([coloured, torch.cat([dyed, coloured[:, 3:]], 1)]))
        before = self.generator.encode(both)
        translated = self.generator.decode(both, before)
        made_clear = torch.cat([translated[: len(coloured), :3], context], 1)
        # On the coloured half this is the patch-contrastive loss, and on the clear half the identity loss.
        contrastive = sum(map(_patch_contrast, self.heads, before, self.generator.encode(translated))) / len(before)
        fixed_critic = {name: weight.detach() for name, weight in self.critic.named_parameters()}
        adversarial = (torch.func.functional_call(self.critic, fixed_critic, made_clear) - 1).square().mean()
        fake, real = self.critic(torch.cat([made_clear.detach(), torch.cat([clear, context], 1)])).float().chunk(2)
        judging = (fake.square().mean() + (real - 1).square().mean()) / 2
        unchanged = functional.l1_loss(translated[len(coloured) :, :3].float(), clear)
        return adversarial + _CONTRAST_WEIGHT * contrastive + _PIXEL_WEIGHT * unchanged + judging


def _hinted(images: Tensor) -> Tensor:
    """With each mask made coarse, since its own edge is not to be trusted."""
    coarse = functional.interpolate(functional.max_pool2d(images[:, 3:], 16, 8, 4), images.shape[2:], mode="bilinear")
    return torch.cat([images[:, :3], coarse], 1)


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
    """The pictures are unpaired, with sides in multiples of 8. The coloured have their mask as a fourth channel."""
    torch.manual_seed(seed)
    cut = Cut(_dye(coloured, clear)).to(memory_format=torch.channels_last)
    # A generator that outruns its critic overshoots into the dye's opposite colour.
    schedule = Schedule(
        steps, _LEARNING_RATE, weight_decay=0, seed=seed, minutes=minutes, momentum=0.5, paces={"generator": 0.6}
    )
    fit(cut, lambda replica: replica(*_patches(coloured, clear, clear)), schedule, checkpoint)
    return cut.generator


def _dye(coloured: Sequence[Pixels], clear: Sequence[Pixels]) -> Tensor:
    """The log of what the dye lets through of each colour, against clear pictures under the same masks."""
    pairs = [(picture, other) for picture, other in zip(coloured, cycle(clear)) if picture[..., 3].any()]
    means = [[cv2.mean(each, pair[0][..., 3].copy())[:3] for each in pair] for pair in pairs]
    dyed, plain = torch.tensor(means).reshape(-1, 2, 3).sum(0) + 1
    return (dyed / plain).log().clamp(-2, 2)


def translate(generator: Generator, masked: Pixels, strength: float = 1.0) -> Pixels:
    with torch.inference_mode():
        image = _hinted(_tensor([masked]))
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
