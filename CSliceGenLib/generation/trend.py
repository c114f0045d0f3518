"""How some numbers change between a slice's level and the target's, in a person with given traits.

Each trait adds an amount that is piecewise linear in the source level, and zero at the target.
"""

import numpy as np
import torch
from torch import Tensor, nn

from CSliceGenLib.choices import TARGETS
from CSliceGenLib.levels.scale import SOURCE_RANGE
from CSliceGenLib.scan.slices import Floats

SOURCE_NODES = np.arange(SOURCE_RANGE[0], SOURCE_RANGE[1] + 1)
_MOST_SPREADS = 3.5  # a build unlike any in training counts as the most extreme of them
_CONSTANT = 10.0  # large, so that the average change between levels is hardly penalised


def hats(at: Floats | float, nodes: Floats) -> Floats:
    """The weights that interpolate linearly between the nodes."""
    return np.stack([np.interp(at, nodes, one) for one in np.eye(len(nodes))], axis=-1)


class Trend(nn.Module):
    usual: Tensor
    spread: Tensor
    slopes: Tensor

    def __init__(self, traits: int, numbers: int) -> None:
        super().__init__()
        self.register_buffer("usual", torch.zeros(len(SOURCE_NODES), traits))
        self.register_buffer("spread", torch.zeros(traits))
        self.register_buffer("slopes", torch.zeros(len(TARGETS), len(SOURCE_NODES), 1 + traits, numbers))

    def unusual(self, traits: Floats, sources: Floats) -> Floats:
        """One row a slice: a constant, then each trait in spreads from what is usual at its level."""
        spreads = (traits - hats(sources, SOURCE_NODES) @ self.usual.numpy()) / self.spread.numpy()
        return np.column_stack([np.full(len(traits), _CONSTANT), spreads.clip(-_MOST_SPREADS, _MOST_SPREADS)])

    def changes(self, traits: Floats, sources: Floats, goal: int) -> Floats:
        by_node = self.unusual(traits, sources) @ self.slopes[goal].numpy()
        return np.einsum("sn,nst->st", hats(sources, SOURCE_NODES), by_node)
