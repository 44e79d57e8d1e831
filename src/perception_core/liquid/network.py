"""One network, run on whole frames to find cups and on a close-up to read one."""

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from perception_core.liquid.geometry import STRIDE

BACKBONE = "mobilenetv3_large_100.ra_in1k"
OUTPUTS = ("masks", "finder", "rows", "verdict")

_ROW_CHANNELS = 96


class LevelNetwork(nn.Module):
    """Takes RGB in 0..1, (N, 3, H, W) with H and W multiples of 32, and returns:

    - `masks` (N, 2, H/4, W/4): logits of liquid and of cup.
    - `finder` (N, 5, H/8, W/8): the logit of a cup's centre, the way there from the cell, and the logarithms of the
      cup's width and height, all in `geometry.FINDER_UNIT`.
    - `rows` (N, 3, H): logits over the rows for the rim, the surface and the inner bottom, at the front wall.
    - `verdict` (N, 4): the logits of a cup, of its level being in sight and of its being empty; then the bend.

    The last two have meaning only for a close-up.
    """

    def __init__(self, pretrained: bool = False) -> None:
        super().__init__()
        backbone = timm.create_model(BACKBONE, pretrained=pretrained, drop_path_rate=0.1)
        stem, blocks = (
            [backbone.get_submodule(name) for name in ("conv_stem", "bn1")],
            list(backbone.get_submodule("blocks").children()),
        )
        groups = ([*stem, *blocks[:2]], blocks[2:3], blocks[3:5], blocks[5:6])
        self.stages = nn.ModuleList(nn.Sequential(*group) for group in groups)
        self.top = conv_block(160, 96, 1)
        self.merges = nn.ModuleList([_Merge(96, 112, 96), _Merge(96, 40, 64), _Merge(64, 24, 32)])
        self.row_hint = nn.Conv2d(_ROW_CHANNELS, 32, 1)
        self.masks = nn.Sequential(nn.ReLU(), nn.Conv2d(32, 2, 1))
        self.finder = nn.Sequential(conv_block(64, 48, 1), nn.Conv2d(48, 5, 3, padding=1))
        self.fine_rows, self.coarse_rows = _RowPool(32), _RowPool(64)
        self.row_entry = conv_block(2 * (32 + 64), _ROW_CHANNELS, 1)
        self.row_blocks = nn.ModuleList(
            conv_block(_ROW_CHANNELS, _ROW_CHANNELS, (3, 1), gap) for gap in (1, 3, 9, 20, 2, 1)
        )
        self.rows = nn.Conv2d(_ROW_CHANNELS, 3 * STRIDE, (3, 1), padding=(1, 0))
        self.verdict = nn.Sequential(nn.Linear(160 + 2 * _ROW_CHANNELS, 192), nn.ReLU(), nn.Linear(192, 4))

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        levels = [(image - 0.45) / 0.225]
        for stage in self.stages:
            levels.append(stage(levels[-1]))
        merged = [self.top(levels[-1])]
        for merge, skip in zip(self.merges, levels[-2:0:-1], strict=True):
            merged.append(merge(merged[-1], skip))
        coarse, fine = merged[-2:]
        doubled = functional.interpolate(self.coarse_rows(coarse), scale_factor=(2.0, 1.0))
        column = self.row_entry(torch.cat([self.fine_rows(fine), doubled], 1))
        for block in self.row_blocks:
            column = column + block(column)
        rows = self.rows(column).squeeze(3).unflatten(1, (3, STRIDE)).transpose(2, 3).flatten(2)
        summary = torch.cat([levels[-1].mean((2, 3)), column.mean((2, 3)), column.amax((2, 3))], 1)
        return self.masks(fine + self.row_hint(column)), self.finder(coarse), rows, self.verdict(summary)


class _Merge(nn.Module):
    def __init__(self, coarse: int, skip: int, channels: int) -> None:
        super().__init__()
        self.coarse, self.skip, self.mix = (
            conv_block(coarse, channels, 1),
            conv_block(skip, channels, 1),
            conv_block(channels, channels, 3),
        )

    def forward(self, coarse: Tensor, skip: Tensor) -> Tensor:
        return self.mix(functional.interpolate(self.coarse(coarse), scale_factor=2.0) + self.skip(skip))


class _RowPool(nn.Module):
    """Sums up each row: by its mean, and by attention, so that it can look past a stream or a finger."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.values, self.attention = conv_block(channels, channels, 1), nn.Conv2d(channels, 1, 1)

    def forward(self, features: Tensor) -> Tensor:
        values = self.values(features)
        attended = (values * self.attention(features).softmax(3)).sum(3, keepdim=True)
        return torch.cat([values.mean(3, keepdim=True), attended], 1)


def conv_block(inputs: int, outputs: int, kernel: int | tuple[int, int], dilation: int = 1) -> nn.Module:
    rows, columns = (kernel, kernel) if isinstance(kernel, int) else kernel
    padding = (dilation * (rows // 2), columns // 2)
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=padding, dilation=(dilation, 1), bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))
