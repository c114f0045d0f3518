"""A slice's regions on its own grid: the region network's, with the wall's borders from the edge network."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from CSliceGenLib.composition.edges import Border, EdgeNetwork, in_doubt
from CSliceGenLib.composition.labels import LabelMap, Region
from CSliceGenLib.composition.regions import RegionNetwork
from CSliceGenLib.networks.canvas import FramedSlice, sample
from CSliceGenLib.networks.inference import Loader

_UNSETTLED = len(Region)
_POINTS_IN_CACHE = 8192


def _settled(chances: Tensor) -> Tensor:
    """The region of each canvas pixel where it and its neighbours give it over half, and no doubt about the wall."""
    below_unsettled = torch.arange(_UNSETTLED, 0, -1, dtype=chances.dtype, device=chances.device)
    labels = _UNSETTLED - torch.einsum("r,irhw->ihw", below_unsettled, chances.round())[:, None]
    labels.masked_fill_(in_doubt(chances[:, [Region.MUSCLE_WALL]]), _UNSETTLED)
    lowest = highest = functional.pad(labels, [1] * 4, "replicate").byte()
    for axis in (2, 3):
        lowest = reduce(torch.minimum, lowest.unfold(axis, 3, 1).unbind(dim=-1))
        highest = reduce(torch.maximum, highest.unfold(axis, 3, 1).unbind(dim=-1))
    return highest.masked_fill(lowest < highest, _UNSETTLED).float()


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
    def outline(self, framed: FramedSlice, *, twice: bool = True) -> LabelMap:
        """Only the pixels near a border are looked at one by one. Not looking `twice` is quicker, and less steady."""
        chances, at = self.regions.probabilities(framed, twice=twice), framed.slice_on_canvas(self.device)
        regions = sample(_settled(chances), at, "nearest")[0, 0].byte().cpu().numpy() * framed.body_mask
        unsettled = np.flatnonzero(regions == _UNSETTLED)
        points = at.view(-1, 2).index_select(0, torch.from_numpy(unsettled).to(self.device))
        own = sample(chances, points[None, None])[0, :, 0]
        labels, doubtful = own.max(dim=0).indices, in_doubt(own[Region.MUSCLE_WALL]).nonzero()[:, 0]
        border = Border.of(chances, framed)
        for some in doubtful.split(_POINTS_IN_CACHE if self.device.type == "cpu" else len(points) + 1):
            labels[some] = self.edges(border.evidence(points[some])).max(dim=1).indices
        regions.put(unsettled, labels.cpu().numpy())
        return regions
