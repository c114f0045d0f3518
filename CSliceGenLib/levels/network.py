"""Body-part regression: what one slice says of its level."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from CSliceGenLib.networks.resnet import WIDTHS, ResNetTrunk

_HEAD_GAIN = 2


class LevelReading(NamedTuple):
    coarse: Tensor
    """The level, from the anatomy at large."""
    phase: Tensor
    """Cosine and sine of the way from one vertebra's centre to the next; shorter when unsure."""
    turned: Tensor
    """The log odds that the image is not upright."""


class LevelNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trunk = ResNetTrunk()
        self.attend = nn.Conv2d(WIDTHS[-1], 2, 1)
        self.drop = nn.Dropout(0.15)
        self.coarse = nn.Linear(2 * WIDTHS[-1], 1)
        self.phase = nn.Linear(WIDTHS[-1], 2)
        self.turned = nn.Linear(WIDTHS[-1], 1)

    def forward(self, tone: Tensor) -> LevelReading:
        maps = self.trunk(tone.contiguous(memory_format=torch.channels_last))[-1].float()
        attention = self.attend(maps).flatten(2).float().softmax(dim=2)
        with torch.autocast(tone.device.type, enabled=False):  # bfloat16 would round the level to a thirtieth
            features = maps.flatten(2)
            landmarks, spine = self.drop(attention @ features.transpose(1, 2)).unbind(dim=1)
            whole = self.drop(features.mean(dim=2))
            coarse = 2 + _HEAD_GAIN * self.coarse(torch.cat([whole, landmarks], dim=1))[:, 0]
            return LevelReading(coarse, self.phase(spine), self.turned(whole)[:, 0])

    def shift(self, vertebrae: float) -> None:
        self.coarse.bias.data += vertebrae / _HEAD_GAIN

    def read(self, tone: Tensor) -> LevelReading:
        """Averaged with the mirror image's reading."""
        return LevelReading(
            *(torch.stack(value.chunk(2)).mean(dim=0) for value in self(torch.cat([tone, tone.flip(3)])))
        )
