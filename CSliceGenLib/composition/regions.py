"""One network for the wall, the cavity, the retroperitoneum and what lies around them."""

import torch
from torch import Tensor

from CSliceGenLib.composition.labels import Region
from CSliceGenLib.networks.unet import UNet


class RegionNetwork(UNet):
    def __init__(self) -> None:
        super().__init__(1, len(Region), (16, 32, 64, 96, 128, 128))

    def probabilities(self, tone: Tensor) -> Tensor:
        """Averaged with the mirror image's, which steadies the borders."""
        direct, mirrored = self(torch.cat([tone, tone.flip(3)])).softmax(dim=1).chunk(2)
        return (direct + mirrored.flip(3)) / 2
