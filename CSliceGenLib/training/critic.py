"""The painter's critic: one head on the pixels, and one on each stage of a frozen ImageNet trunk.

Pretrained features give useful criticism within hundreds of steps, which makes training on a CPU practical.
"""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm

from CSliceGenLib.networks.resnet import WIDTHS


def _head(*widths: int, kernel: int, stride: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [spectral_norm(nn.Conv2d(inputs, outputs, kernel, stride, 1)), nn.LeakyReLU(0.2, inplace=True)]
    return nn.Sequential(*layers, nn.Conv2d(widths[-1], 1, 3, 1, 1))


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

    def forward(self, views: list[Tensor]) -> list[Tensor]:
        """`views` is the tone and its feature maps. Returns each head's scores, one a patch."""
        return [head(view).float() for head, view in zip(self.heads, views, strict=True)]
