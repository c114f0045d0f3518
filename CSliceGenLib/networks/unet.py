"""The U-Net behind the region, layout and painter networks."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from CSliceGenLib.networks.canvas import positions


def convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)
    )


def enlarged(features: Tensor, like: Tensor) -> Tensor:
    return functional.interpolate(features, like.shape[2:], mode="bilinear")


class Residual(nn.Module):
    """A convolution added to its input, scaled and shifted by a condition where there is one."""

    def __init__(self, width: int, conditions: int) -> None:
        super().__init__()
        self.convolve = convolution(width, width)
        self.modulate = nn.Linear(conditions, 2 * width) if conditions else None

    def forward(self, features: Tensor, condition: Tensor | None) -> Tensor:
        if self.modulate is not None:
            scale, shift = self.modulate(condition)[..., None, None].chunk(2, dim=1)
            features = torch.addcmul(shift, features, 1 + scale)
        change = self.convolve(features)
        return features + change if change.requires_grad else change.add_(features)  # fresh memory is slow to touch


class UNet(nn.Module):
    """`widths[0]` is at the input's resolution, and each further one halves it. Pixels know their canvas position."""

    def __init__(self, inputs: int, outputs: int, widths: tuple[int, ...], conditions: int = 0) -> None:
        super().__init__()
        self.stem = convolution(inputs + 2, widths[0])
        self.down = nn.ModuleList(convolution(fine, coarse, 2) for fine, coarse in pairwise(widths))
        self.encode = nn.ModuleList(Residual(width, conditions) for width in widths[1:])
        self.context = nn.Linear(widths[-1], widths[-1])
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for coarse, fine in pairwise(widths[::-1]))
        self.merge = nn.ModuleList(convolution(width, width) for width in widths[-2::-1])
        self.decode = nn.ModuleList(Residual(width, conditions) for width in widths[-2:0:-1])
        self.head = nn.Conv2d(widths[0], outputs, 1)

    def forward(self, images: Tensor, condition: Tensor | None = None) -> Tensor:
        where = positions(torch.eye(3, device=images.device), images.shape[2:]).permute(0, 3, 1, 2)
        placed = torch.cat([images, where.expand(len(images), -1, -1, -1)], dim=1)
        features = self.stem(placed.to(self.head.weight.dtype).contiguous(memory_format=torch.channels_last))
        condition = None if condition is None else condition.to(self.head.weight.dtype)
        skips = []
        for down, encode in zip(self.down, self.encode, strict=True):
            skips.append(features)
            features = encode(down(features), condition)
        features = features + self.context(features.mean(dim=(2, 3)))[..., None, None]
        for depth, (narrow, merge) in enumerate(zip(self.narrow, self.merge, strict=True)):
            features = merge(enlarged(narrow(features), skips[-1]).add_(skips.pop()))
            if skips:
                features = self.decode[depth](features, condition)
        return self.head(features).float()
