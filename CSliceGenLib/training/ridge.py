"""A `Trend`'s ridge regression, smooth along the spine."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.linalg import block_diag

from CSliceGenLib.generation.trend import SOURCE_NODES, Trend, hats
from CSliceGenLib.scan.slices import Floats
from CSliceGenLib.training.pairs import is_source

MOST_SLICES = 20_000
_STEEPNESS_PENALTY, _BENDING_PENALTY = 2.0, 8.0


def spaced_sources(levels: Floats, most: int) -> NDArray[np.intp]:
    """Those of a scan's slices that can be sources, thinned evenly to at most `most`."""
    sources = np.flatnonzero(is_source(levels))
    return sources[:: 1 + len(sources) // most]


def misjudged(levels: Floats, seed: int = 0, spread: float = 0.2, miscount_chance: float = 0.0) -> Floats:
    chance = np.random.default_rng(seed)
    miscounts = chance.choice([-1, 1], len(levels)) * (chance.random(len(levels)) < miscount_chance)
    return levels + spread * chance.normal(size=len(levels)) + miscounts


def learn_usual(model: Trend, traits: Floats, levels: Floats) -> None:
    nearness, mean = hats(levels, SOURCE_NODES), traits.mean(axis=0)
    usual = mean + np.linalg.lstsq(nearness, traits - mean, rcond=None)[0]
    model.usual[:] = torch.from_numpy(usual)
    model.spread[:] = torch.from_numpy((traits - nearness @ usual).std(axis=0) + 1e-3)


def fitted_slopes(
    rows: Floats,
    sources: Floats,
    change: Floats,
    weights: Floats,
    goal: int,
    *others: Floats,
    others_penalty: float = 0,
) -> tuple[Floats, Floats]:
    """By source node, column of `rows` and column of `change`; then those of any `others`, which have no nodes."""
    free = goal != SOURCE_NODES  # a slice at the target stays as it is
    steepness, bending = (np.diff(np.eye(len(SOURCE_NODES)), order, axis=0)[:, free] for order in (1, 2))
    roughness = _STEEPNESS_PENALTY * steepness.T @ steepness + _BENDING_PENALTY * bending.T @ bending
    penalty = block_diag(others_penalty * np.eye(len(others)), np.kron(roughness, np.eye(rows.shape[1])))
    along_spine = (hats(sources, SOURCE_NODES)[:, free, None] * rows[:, None]).reshape(len(rows), -1)
    terms, trust = np.column_stack([*others, along_spine]), 1.0
    for _ in range(2):  # the second fit discounts slices that the first could not explain
        weighted = terms.T * (weights * trust)
        slopes = np.linalg.solve(weighted @ terms + penalty, weighted @ change)
        left = change - terms @ slopes
        trust = 0.7 / np.sqrt(((left / (left.std(axis=0) + 1e-9)) ** 2).mean(axis=1)).clip(0.7)
    by_node = np.zeros((len(SOURCE_NODES), rows.shape[1], change.shape[1]))
    by_node[free] = slopes[len(others) :].reshape(by_node[free].shape)
    return by_node, slopes[: len(others)]
