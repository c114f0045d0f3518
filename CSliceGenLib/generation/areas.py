"""The target level's areas, and how far off they may be, forecast from a slice's description.

Each trait shifts the root of each tissue's share of the body by an amount that is piecewise linear in the source
level, and zero at the target. That regression and the layout network err differently, so the forecast is a blend.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from CSliceGenLib.choices import TARGETS
from CSliceGenLib.composition.labels import Tissue
from CSliceGenLib.composition.measures import MEASURES, TISSUES_TO_MEASURES
from CSliceGenLib.generation.description import TRAITS, Description
from CSliceGenLib.levels.scale import SOURCE_RANGE
from CSliceGenLib.scan.slices import Floats

SOURCE_NODES = np.arange(SOURCE_RANGE[0], SOURCE_RANGE[1] + 1)
DISTANCE_NODES = np.array([0, 0.4, 1, 2, 4])
# By tissue, and how much more from next to the target; chosen on held-out training people.
_LAYOUT_WEIGHTS, _NEARBY_WEIGHT = np.array([0.35, 0.25, 0.25, 0.2, 0.25]), 0.35
_MOST_SPREADS = 3.5  # a build unlike any in training counts as the most extreme of them
_CONSTANT = 10.0  # large, so that the average change between levels is hardly penalised


def hats(at: Floats | float, nodes: Floats) -> Floats:
    """The weights that interpolate linearly between the nodes."""
    return np.stack([np.interp(at, nodes, one) for one in np.eye(len(nodes))], axis=-1)


class Forecast(NamedTuple):
    tissue_cm2: Floats
    interval90_cm2: Floats
    """Low and high, in the order of `MEASURES`."""


class AreaModel(nn.Module):
    usual: Tensor
    spread: Tensor
    slopes: Tensor
    misses: Tensor
    """The 90th percentile of the error in the root of a share: by whether the level was given, target and distance."""

    def __init__(self) -> None:
        super().__init__()
        shapes = {
            "usual": (len(SOURCE_NODES), TRAITS),
            "spread": (TRAITS,),
            "slopes": (len(TARGETS), len(SOURCE_NODES), 1 + TRAITS, len(Tissue)),
            "misses": (2, len(TARGETS), len(DISTANCE_NODES), len(MEASURES)),
        }
        for name, shape in shapes.items():
            self.register_buffer(name, torch.zeros(shape))

    def unusual(self, traits: Floats, sources: Floats) -> Floats:
        """One row a slice: a constant, then each trait in spreads from what is usual at its level."""
        spreads = (traits - hats(sources, SOURCE_NODES) @ self.usual.numpy()) / self.spread.numpy()
        return np.column_stack([np.full(len(traits), _CONSTANT), spreads.clip(-_MOST_SPREADS, _MOST_SPREADS)])

    def roots(self, traits: Floats, sources: Floats, goal: int) -> Floats:
        """The root of each tissue's area at the target, over the body's area at the source."""
        shifts = self.unusual(traits, sources) @ self.slopes[goal].numpy()
        return traits[:, : len(Tissue)] + np.einsum("sn,nst->st", hats(sources, SOURCE_NODES), shifts)

    def shares(self, traits: Floats, sources: Floats, goal: int) -> Floats:
        return self.roots(traits, sources, goal).clip(0) ** 2

    def forecast(
        self, description: Description, layout_changes: Floats, source: float, goal: int, *, level_is_given: bool
    ) -> Forecast:
        regressed = self.shares(description.traits[None], np.array([source]), goal)[0]
        laid_out = (description.traits[: len(Tissue)] ** 2 + layout_changes).clip(0)
        shares = regressed + (_LAYOUT_WEIGHTS + _NEARBY_WEIGHT * np.exp(-abs(source - goal))) * (laid_out - regressed)
        miss = hats(abs(source - goal), DISTANCE_NODES) @ self.misses[int(level_is_given), goal].numpy()
        ends = (np.sqrt(shares @ TISSUES_TO_MEASURES)[:, None] + miss[:, None] * [-1, 1]).clip(0) ** 2
        return Forecast(shares * description.body_cm2, ends * description.body_cm2)
