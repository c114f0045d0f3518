"""The target level's areas, and how far off they may be, forecast from a slice's description.

A trend in the root of each tissue's share of the body, and the layout network, err differently, so the forecast is
a blend of the two.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from CSliceGenLib.choices import TARGETS
from CSliceGenLib.composition.labels import Tissue
from CSliceGenLib.composition.measures import MEASURES, TISSUES_TO_MEASURES
from CSliceGenLib.generation.description import TRAITS, Description
from CSliceGenLib.generation.intervals import interval90
from CSliceGenLib.generation.trend import Trend, hats
from CSliceGenLib.levels.survey import MISCOUNTS, CountChances
from CSliceGenLib.scan.slices import Floats

DISTANCE_NODES = np.array([0, 0.4, 1, 2, 4])
_LAYOUT_WEIGHTS = np.array([0.15, 0.35, 0.35, 0.2, 0.45])  # by tissue; chosen by cross-validation
_RIGHT_COUNT = MISCOUNTS.index(0)


def waves(offsets: Floats) -> Floats:
    """Two, a vertebra long, zero at each one's centre, and fading with the source's offset from the target."""
    angles = 2 * np.pi * offsets
    return np.array([np.sin(angles), np.cos(angles) - 1]) * np.exp(-0.5 * offsets**2)


class Forecast(NamedTuple):
    tissue_cm2: Floats
    interval90_cm2: Floats
    """Low and high, in the order of `MEASURES`."""
    laid_out_cm2: Floats
    """What the layout alone gives."""


class AreaModel(Trend):
    misses: Tensor
    """The 90th percentile of the error in the root of a share when the count is right: by target and distance."""
    ripple: Tensor
    """By target, wave and tissue. A slice through a disc has other areas than one through the transverse processes."""

    def __init__(self) -> None:
        super().__init__(TRAITS, len(Tissue))
        self.register_buffer("misses", torch.zeros(len(TARGETS), len(DISTANCE_NODES), len(MEASURES)))
        self.register_buffer("ripple", torch.zeros(len(TARGETS), 2, len(Tissue)))
        self.register_load_state_dict_pre_hook(_take_stored_before_ripple)

    def roots(self, traits: Floats, sources: Floats, goal: int, source_waves: Floats) -> Floats:
        """The root of each tissue's area at the target, over the body's area at the source."""
        ripple = source_waves.T @ self.ripple[goal].numpy()
        return traits[:, : len(Tissue)] + self.changes(traits, sources, goal) + ripple

    def shares(self, traits: Floats, sources: Floats, goal: int) -> Floats:
        return self.roots(traits, sources, goal, waves(sources - goal)).clip(0) ** 2

    def forecast(
        self, description: Description, layout_changes: Floats, source: float, goal: int, count_chances: CountChances
    ) -> Forecast:
        """The areas are those of `source`. The interval also allows for a miscount, as far as one is likely."""
        sources = source + np.array(MISCOUNTS)
        regressed = self.shares(np.tile(description.traits, (len(sources), 1)), sources, goal)
        laid_out = (description.traits[: len(Tissue)] ** 2 + layout_changes).clip(0)
        blended = (regressed + _LAYOUT_WEIGHTS * (laid_out - regressed[_RIGHT_COUNT])).clip(0)
        misses = hats(abs(sources - goal), DISTANCE_NODES) @ self.misses[goal].numpy()
        ends = interval90(np.sqrt(blended @ TISSUES_TO_MEASURES), misses, np.array(count_chances)).clip(0) ** 2
        return Forecast(*(share * description.body_cm2 for share in (blended[_RIGHT_COUNT], ends, laid_out)))


def _take_stored_before_ripple(model: AreaModel, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    """Models from before 0.5.0 have no ripple, and misses for an estimated level ahead of those for a given one."""
    if f"{prefix}ripple" not in state and f"{prefix}misses" in state:
        state[f"{prefix}ripple"], state[f"{prefix}misses"] = torch.zeros_like(model.ripple), state[f"{prefix}misses"][1]
