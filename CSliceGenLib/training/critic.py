"""The painter's critic: one head on the pixels, and one on each stage of a frozen ImageNet trunk.

Pretrained features give useful criticism within hundreds of steps, which makes training on a CPU practical.
On the disc each organ has its place, so the heads also learn what to look for where, at each level.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm

from CSliceGenLib.choices import TARGETS
from CSliceGenLib.networks.resnet import WIDTHS
from CSliceGenLib.networks.unet import enlarged

_GAIN = 2.5
_MARKS, _PLACES = 16, (10, 14)


def _head(*widths: int, kernel: int, stride: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [spectral_norm(nn.Conv2d(inputs, outputs, kernel, stride, 1)), nn.LeakyReLU(0.2, inplace=True)]
    return nn.Sequential(*layers, nn.Conv2d(widths[-1], _MARKS, 3, 1, 1))


class Critic(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        pixels = _head(1, 16, 48, 64, kernel=4, stride=2)
        fine, middle, coarse = WIDTHS
        self.heads = nn.ModuleList(
            [
                pixels,
                _head(fine, 48, 64, kernel=3, stride=2),
                _head(middle, 48, 48, kernel=3, stride=1),
                _head(coarse, 64, 64, kernel=3, stride=1),
            ]
        )
        self.wanted = nn.Parameter(0.1 * torch.randn(len(TARGETS), len(self.heads) * _MARKS, *_PLACES))

    def forward(self, views: list[Tensor], levels: Tensor) -> list[Tensor]:
        """`views` is the tone and its feature maps. Returns each head's scores, one a patch."""
        nearness = (-2 * (levels[:, None] - torch.arange(len(TARGETS), device=levels.device)).square()).softmax(dim=1)
        marks = [head(_GAIN * view).float() for head, view in zip(self.heads, views, strict=True)]
        wanted = torch.tensordot(nearness, self.wanted, dims=1).float().split(_MARKS, dim=1)
        return [
            found[:, 0] + (found * enlarged(due, found)).sum(dim=1) for found, due in zip(marks, wanted, strict=True)
        ]
