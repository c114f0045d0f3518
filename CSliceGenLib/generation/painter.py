"""The generator's second half: a sharp image on the layout, from the person's own texture where it fits."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from CSliceGenLib.composition.materials import MATERIALS
from CSliceGenLib.generation.layout import CONDITIONS, Layout, LevelCode, novelty
from CSliceGenLib.networks.canvas import CANVAS_SHAPE
from CSliceGenLib.networks.unet import UNet, enlarged

NOISE_SHAPE = (1, CANVAS_SHAPE[0] // 8, CANVAS_SHAPE[1] // 8)


class Painting(NamedTuple):
    tone: Tensor
    kept: Tensor
    """How much of `tone` comes from the source."""


class PainterNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.code = LevelCode()
        self.unet = UNet(4 + len(MATERIALS), 2, (16, 40, 72, 96, 128), CONDITIONS)

    def forward(self, tone: Tensor, layout: Layout, levels: Tensor, noise: Tensor) -> Painting:
        plan = torch.cat([layout.expected, layout.kept, layout.lost_bone()], dim=1)
        plan = enlarged(plan.contiguous(memory_format=torch.channels_last), tone)
        expected_tone, lost = plan[:, :1], plan[:, -1:]
        seen = torch.cat([torch.lerp(tone, expected_tone, lost), plan[:, :-1], 0.5 * enlarged(noise, tone)], dim=1)
        gate, change = self.unet(seen, self.code(levels)).split(1, dim=1)
        kept = (1 - novelty(levels) * gate.sigmoid()) * (1 - lost)
        return Painting(torch.lerp(expected_tone + 0.5 * change, tone, kept), kept)
