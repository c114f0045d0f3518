"""A second opinion on a slice's level, from where its muscle and bone lie.

The level network also looks at organs, which lie higher in one person than in another, so the two err differently.
"""

import torch
from torch import Tensor, nn

from CSliceGenLib.composition.coarse_maps import MAP_CELLS, MAPS, MUSCLE_WALL

# The wall counts whole, so that muscle which turns to fat with age does not read as another level.
_READ = [number for number, (_, material) in enumerate(MAPS) if material in (MUSCLE_WALL, "bone")]
_WIDTH = 128


class CountNetwork(nn.Module):
    usual: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("usual", torch.zeros(len(MAPS), MAP_CELLS))
        self.read = nn.Sequential(nn.Linear(len(_READ) * MAP_CELLS, _WIDTH), nn.GELU(), nn.Linear(_WIDTH, 1))

    def forward(self, maps: Tensor) -> Tensor:
        """From `coarse_maps` to levels."""
        with torch.autocast(maps.device.type, enabled=False):
            return 2.5 + 2 * self.read(4 * (maps - self.usual)[:, _READ].flatten(1))[:, 0]
