"""The generator's second half: a sharp image on the layout, from the person's own texture where it fits."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from CSliceGenLib.composition.materials import MATERIALS
from CSliceGenLib.generation.layout import CONDITIONS, Layout, LevelCode, novelty, warped
from CSliceGenLib.networks.canvas import CANVAS_SHAPE
from CSliceGenLib.networks.unet import UNet, enlarged

NOISE_SHAPE = (1, CANVAS_SHAPE[0] // 8, CANVAS_SHAPE[1] // 8)


class Painting(NamedTuple):
    tone: Tensor
    moved: Tensor
    """The warped source."""
    kept: Tensor
    """How much of `tone` comes from `moved`."""


class PainterNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.code = LevelCode()
        self.unet = UNet(4 + len(MATERIALS), 2, (16, 40, 72, 96, 128), CONDITIONS)

    def forward(self, tone: Tensor, layout: Layout, levels: Tensor, noise: Tensor) -> Painting:
        moved = warped(tone, layout.flow, "bicubic").clamp(-1, 1)
        plan = enlarged(
            torch.cat([layout.expected, layout.kept], dim=1).contiguous(memory_format=torch.channels_last), tone
        )
        gate, change = self.unet(torch.cat([moved, plan, 0.5 * enlarged(noise, tone)], dim=1), self.code(levels)).split(
            1, dim=1
        )
        changed = novelty(levels) * gate.sigmoid()
        return Painting(torch.lerp(moved, plan[:, :1] + 0.5 * change, changed), moved, 1 - changed)
