"""One network for the wall, the cavity, the retroperitoneum and what lies around them."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from CSliceGenLib.composition.labels import Region
from CSliceGenLib.networks.canvas import FINENESS, FramedSlice
from CSliceGenLib.networks.unet import UNet

_WIDTHS_BY_FINENESS = {1: (16, 32, 64, 96, 128, 128), FINENESS: (32, 48, 64, 96, 128, 128)}


class RegionNetwork(UNet):
    """It sees and answers on a finer canvas, whose pixels it folds into channels, so the detail costs little."""

    def __init__(self, fineness: int = FINENESS) -> None:
        super().__init__(fineness**2, len(Region) * fineness**2, _WIDTHS_BY_FINENESS[fineness])
        self.fineness = fineness
        self.register_load_state_dict_pre_hook(_take_stored_size)

    def scores(self, tone: Tensor) -> Tensor:
        # One copy, where torch's pixel_shuffle takes two to leave the channels-last layout.
        return self._folded_scores(tone).permute(0, 1, 4, 2, 5, 3).reshape(len(tone), len(Region), *tone.shape[2:])

    def _folded_scores(self, tone: Tensor) -> Tensor:
        """By image, region, place within a canvas pixel (down, then across), row and column."""
        folded = self(functional.pixel_unshuffle(tone, self.fineness))
        return folded.unflatten(1, (len(Region), self.fineness, self.fineness))

    def probabilities(self, framed: FramedSlice, *, twice: bool = True) -> Tensor:
        """`twice` averages them with the mirror image's, which steadies the borders."""
        tone = (framed.fine_tone if self.fineness > 1 else framed.tone).to(self.head.weight.device)
        if not twice:
            return self.scores(tone).softmax(dim=1)
        direct, mirrored = self.scores(torch.cat([tone, tone.flip(3)])).softmax(dim=1).chunk(2)
        return mirrored.flip(3).add_(direct).div_(2)

    def rough_labels(self, tone: Tensor) -> Tensor:
        """From the plain canvas, and on it."""
        folded = self._folded_scores(functional.interpolate(tone, scale_factor=self.fineness, mode="bilinear"))
        return folded.contiguous().sum(dim=(2, 3)).max(dim=1, keepdim=True).indices


def _take_stored_size(network: RegionNetwork, state: Mapping[str, Tensor], prefix: str, *_: Any) -> None:
    """Model folders and checkpoints from 0.1.0 hold a narrower network that works on the plain canvas."""
    if network.fineness > 1 and len(state.get(f"{prefix}head.bias", ())) == len(Region):
        RegionNetwork.__init__(network, fineness=1)
