"""The generator's first half: where the person's anatomy moves to, and what tissue to expect where."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from CSliceGenLib.composition.materials import MATERIALS, material_maps
from CSliceGenLib.networks.canvas import positions, sample
from CSliceGenLib.networks.unet import UNet, enlarged

_TISSUE_MATERIALS = [
    MATERIALS.index(name)
    for name in ("muscle", "intraperitoneal fat", "retroperitoneal fat", "subcutaneous", "intermuscular fat")
]
CONDITIONS = 64


def novelty(levels: Tensor) -> Tensor:
    """0 when source and target level are the same, so that the slice then comes back unchanged; soon 1."""
    return torch.tanh((levels[:, 1] - levels[:, 0]).abs() / 0.15)[:, None, None, None]


def warped(images: Tensor, flow: Tensor, mode: str = "bilinear") -> Tensor:
    here = positions(torch.eye(3, device=images.device), images.shape[2:])
    return sample(images, here + enlarged(flow, images).permute(0, 2, 3, 1), mode)


class LevelCode(nn.Module):
    """Source and target level as a condition. The waves of one vertebra's length tell a disc from a body."""

    def __init__(self) -> None:
        super().__init__()
        self.mix = nn.Sequential(nn.Linear(16, CONDITIONS), nn.SiLU(), nn.Linear(CONDITIONS, CONDITIONS), nn.SiLU())

    def forward(self, levels: Tensor) -> Tensor:
        distance = levels[:, 1:] - levels[:, :1]
        angles = torch.cat([levels * math.pi / 3, levels * math.pi / 1.5, levels[:, 1:] * 2 * math.pi], dim=1)
        straight = [
            levels / 2 - 1.25,
            distance / 2,
            distance.abs() / 2,
            torch.tanh(2 * distance),
            torch.exp(-2 * distance.abs()),
        ]
        return self.mix(torch.cat([*straight, angles.sin(), angles.cos()], dim=1))


class Layout(NamedTuple):
    flow: Tensor
    """From each target position to the source position that it takes after, in canvas units."""
    moved: Tensor
    """The source's tone and materials, warped by the flow."""
    expected: Tensor
    """The target's tone, and the chance of each material."""
    kept: Tensor
    """How much of `expected` comes from `moved`."""
    source: Tensor
    """The source's tone and materials."""

    def tissue_changes(self) -> Tensor:
        """By `Tissue`: how much each grows on the way to the target, as a share of the source's body."""
        before, after = (maps[:, 1:].mean(dim=(2, 3)) for maps in (self.source, self.expected))
        return (after - before)[:, _TISSUE_MATERIALS] / (1 - before[:, :1])


class LayoutNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.code = LevelCode()
        self.unet = UNet(1 + len(MATERIALS), 4 + len(MATERIALS), (24, 48, 96, 128, 160), CONDITIONS)

    def forward(self, tone: Tensor, regions: Tensor, levels: Tensor) -> Layout:
        """`levels` holds each image's source and target level."""
        source = torch.cat([functional.avg_pool2d(tone, 2), material_maps(tone, regions)], dim=1)
        flow, gate, new_tone, logits = (
            self.unet(source, self.code(levels)).contiguous().split([2, 1, 1, len(MATERIALS)], dim=1)
        )
        reach = torch.tanh((levels[:, 1] - levels[:, 0]).abs() / 0.7)[:, None, None, None]
        flow = functional.interpolate(0.05 * reach * functional.avg_pool2d(flow, 4), scale_factor=4, mode="bicubic")
        moved, changed = warped(source, flow), novelty(levels) * gate.sigmoid()
        expected = torch.lerp(moved, torch.cat([new_tone, logits.softmax(dim=1)], dim=1), changed)
        return Layout(flow, moved, expected, 1 - changed, source)
