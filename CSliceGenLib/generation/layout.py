"""The generator's first half: what tissue to expect where on the disc."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from CSliceGenLib.composition.materials import MATERIALS, ORGANS, VISCERAL_FAT, material_maps
from CSliceGenLib.networks.canvas import blurred
from CSliceGenLib.networks.unet import UNet

CONDITIONS = 64
_ORGANS, _VISCERAL_FAT = ([1 + MATERIALS.index(name) for name in names] for names in (ORGANS, VISCERAL_FAT))
_BONE = 1 + MATERIALS.index("bone")
_ORGAN_OVER_FAT_TONE = 0.65
_MOST_LOG_ODDS = 1.8


def novelty(levels: Tensor) -> Tensor:
    """0 when source and target level are the same, so that the slice then comes back unchanged; soon 1."""
    return torch.tanh((levels[:, 1] - levels[:, 0]).abs() / 0.15)[:, None, None, None]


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
    source: Tensor
    """The source's tone and materials."""
    expected: Tensor
    """The target's tone, and the chance of each material."""
    kept: Tensor
    """How much of `expected` comes from `source`."""

    def with_visceral_fat(self, share: Tensor) -> "Layout":
        """With the odds of fat against organs changed alike everywhere, to give each image that share of fat."""
        organs, fat = self.expected[:, _ORGANS], self.expected[:, _VISCERAL_FAT]
        both, log_odds, now = organs + fat + 1e-6, torch.zeros_like(share), fat
        for _ in range(3):  # Newton's method
            found, slope = (maps.sum(dim=1).mean(dim=(1, 2)) for maps in (now, now * (1 - now / both)))
            log_odds = (log_odds + (share - found) / (slope + 1e-4)).clamp(-_MOST_LOG_ODDS, _MOST_LOG_ODDS)
            favoured = fat * log_odds.exp()[:, None, None, None]
            now = favoured * (organs + fat) / (favoured + organs + 1e-6)
        expected = self.expected.clone()
        expected[:, _ORGANS], expected[:, _VISCERAL_FAT] = organs + fat - now, now
        expected[:, 0] -= _ORGAN_OVER_FAT_TONE * (now - fat).sum(dim=1)
        return self._replace(expected=expected)

    def lost_bone(self) -> Tensor:
        """1 on and around the source's ribs and iliac wings, where the target has none."""
        before, after = (blurred(maps[:, _BONE, None], 1.0) for maps in (self.source, self.expected))
        return (4 * before).clamp(max=1) * (1 - 5 * after / (before + 1e-3)).clamp(min=0)


def visceral_share(materials: Tensor) -> Tensor:
    return materials[:, [channel - 1 for channel in _VISCERAL_FAT]].sum(dim=1).mean(dim=(1, 2))


class LayoutNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.code = LevelCode()
        self.unet = UNet(1 + len(MATERIALS), 2 + len(MATERIALS), (24, 48, 64, 96, 128), CONDITIONS)

    def forward(self, tone: Tensor, regions: Tensor, levels: Tensor) -> Layout:
        """`levels` holds each image's source and target level."""
        source = torch.cat([functional.avg_pool2d(tone, 2), material_maps(tone, regions)], dim=1)
        gate, new_tone, logits = self.unet(source, self.code(levels)).contiguous().split([1, 1, len(MATERIALS)], dim=1)
        changed = novelty(levels) * gate.sigmoid()
        new = torch.cat([new_tone, logits.softmax(dim=1)], dim=1)
        return Layout(source, torch.lerp(source, new, changed), 1 - changed)
