"""One network for the wall, the cavity, the retroperitoneum and what lies around them."""

import numpy as np
import torch
from torch import Tensor

from CSliceGenLib.composition.labels import LabelMap, Region
from CSliceGenLib.networks.canvas import FramedSlice, sample
from CSliceGenLib.networks.unet import UNet


class RegionNetwork(UNet):
    def __init__(self) -> None:
        super().__init__(1, len(Region), (16, 32, 64, 96, 128, 128))

    def probabilities(self, tone: Tensor) -> Tensor:
        """Averaged with the mirror image's, which steadies the borders."""
        direct, mirrored = self(torch.cat([tone, tone.flip(3)])).softmax(dim=1).chunk(2)
        return (direct + mirrored.flip(3)) / 2

    @torch.inference_mode()
    def outline(self, framed: FramedSlice) -> LabelMap:
        """Regions on the slice's own grid."""
        device = self.head.weight.device
        inside = torch.from_numpy(framed.body_mask).to(device)
        at = framed.slice_on_canvas(device)[:, inside][:, None]
        chances = sample(self.probabilities(framed.tone.to(device)), at)[0, :, 0]
        regions = np.zeros(framed.body_mask.shape, np.uint8)
        regions[framed.body_mask] = chances.max(dim=0).indices.cpu().numpy()
        return regions
