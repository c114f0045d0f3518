"""A slice's regions on its own grid: the region network's, with the wall's borders from the edge network."""

from dataclasses import dataclass

import numpy as np
import torch

from CSliceGenLib.composition.edges import EdgeNetwork, border_evidence, in_doubt
from CSliceGenLib.composition.labels import LabelMap, Region
from CSliceGenLib.composition.regions import RegionNetwork
from CSliceGenLib.networks.canvas import FramedSlice, sample
from CSliceGenLib.networks.inference import Loader


@dataclass(frozen=True, eq=False)
class Outliner:
    regions: RegionNetwork
    edges: EdgeNetwork

    @classmethod
    def load(cls, loaded: Loader) -> "Outliner":
        return cls(loaded(RegionNetwork(), "regions"), loaded(EdgeNetwork(), "edges"))

    @property
    def device(self) -> torch.device:
        return self.regions.head.weight.device

    @torch.inference_mode()
    def outline(self, framed: FramedSlice) -> LabelMap:
        inside = torch.from_numpy(np.flatnonzero(framed.body_mask)).to(self.device)
        points = framed.slice_on_canvas(self.device).view(-1, 2).index_select(0, inside)
        chances = self.regions.probabilities(framed.tone.to(self.device))
        own = sample(chances, points[None, None])[0, :, 0]
        labels, doubtful = own.max(dim=0).indices, in_doubt(own[Region.MUSCLE_WALL]).nonzero()[:, 0]
        labels[doubtful] = self.edges(border_evidence(chances, points[doubtful], framed)).argmax(dim=1)
        regions = np.zeros(framed.body_mask.shape, np.uint8)
        regions[framed.body_mask] = labels.cpu().numpy()
        return regions
