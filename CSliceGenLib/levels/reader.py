"""The level and count networks, run on slices' canvases."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import starmap

import numpy as np
import torch
from torch import Tensor

from CSliceGenLib.composition.coarse_maps import coarse_maps
from CSliceGenLib.composition.materials import material_maps
from CSliceGenLib.composition.regions import RegionNetwork
from CSliceGenLib.levels.count import CountNetwork
from CSliceGenLib.levels.network import LevelNetwork
from CSliceGenLib.networks.canvas import FramedSlice
from CSliceGenLib.networks.inference import Loader
from CSliceGenLib.scan.slices import Floats

_CPU_BATCH = 4  # more would not fit the cache

Reading = tuple[float, complex, float]
"""As in `LevelReading`."""


@dataclass(frozen=True, eq=False)
class LevelReader:
    network: LevelNetwork
    regions: RegionNetwork
    counter: CountNetwork

    @classmethod
    def load(cls, loaded: Loader, regions: RegionNetwork) -> "LevelReader":
        return cls(loaded(LevelNetwork(), "level"), regions, loaded(CountNetwork(), "count"))

    def _batches(self, canvases: Tensor) -> tuple[Tensor, ...]:
        device = self.counter.usual.device
        return canvases.to(device).split(_CPU_BATCH if device.type == "cpu" else len(canvases))

    def read(self, tones: list[Tensor], *, twice: bool) -> Iterator[Reading]:
        """Among many slices, mirroring every other one steadies the fit as well as reading each `twice`."""
        canvases = torch.cat(tones)
        if not twice:
            canvases[1::2] = canvases[1::2].flip(3)
        for batch in self._batches(canvases):
            coarse, phase, turned = (part.tolist() for part in (self.network.read if twice else self.network)(batch))
            yield from zip(coarse, starmap(complex, phase), turned, strict=True)

    def count(self, tones: list[Tensor]) -> Floats:
        batches = self._batches(torch.cat(tones))
        return np.concatenate([self._counted(batch, self.regions.rough_labels(batch)) for batch in batches])

    def count_lone(self, framed: FramedSlice) -> Floats:
        """With a pass of the region network that outlining the slice needs anyway."""
        labels = self.regions.labels(framed)
        return self._counted(framed.tone.to(labels.device), labels)

    def _counted(self, tones: Tensor, labels: Tensor) -> Floats:
        return self.counter(coarse_maps(material_maps(tones, labels))).cpu().numpy()
