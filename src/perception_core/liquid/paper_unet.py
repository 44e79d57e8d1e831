"""The standard U-Net that the pouring paper segments with, as the yardstick for speed."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from perception_core.liquid.network import conv_block

PAPER_SIZE = (150, 300)
"""Width and height."""


class PaperUNet(nn.Module):
    """Five levels from 64 channels, with bilinear upsampling: the lighter of the two usual forms."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(map(_double_conv, (3, 64, 128, 256, 512), *2 * [(64, 128, 256, 512, 512)]))
        self.up = nn.ModuleList(map(_double_conv, (1024, 512, 256, 128), (512, 256, 128, 64), (256, 128, 64, 64)))
        self.liquid = nn.Conv2d(64, 1, 1)

    def forward(self, image: Tensor) -> Tensor:
        skips: list[Tensor] = []
        for block in self.down:
            skips.append(block(functional.max_pool2d(skips[-1], 2) if skips else image))
        features = skips.pop()
        for block, skip in zip(self.up, reversed(skips), strict=True):
            features = block(torch.cat([skip, functional.interpolate(features, skip.shape[2:], mode="bilinear")], 1))
        return self.liquid(features)


def _double_conv(inputs: int, middle: int, outputs: int) -> nn.Module:
    return nn.Sequential(conv_block(inputs, middle, 3), conv_block(middle, outputs, 3))
