"""The shape model, by ridge regression."""

import numpy as np
import torch

from CSliceGenLib.choices import TARGETS
from CSliceGenLib.generation.description import PROPORTIONS
from CSliceGenLib.generation.reshaping import ShapeModel, shape_traits
from CSliceGenLib.generation.shape import IS_ODD, NUMBERS, Shape
from CSliceGenLib.networks.canvas import positions
from CSliceGenLib.networks.weights import load_weights, save_weights
from CSliceGenLib.scan.slices import Floats
from CSliceGenLib.training import processes
from CSliceGenLib.training.ridge import MOST_SLICES, fitted_slopes, learn_usual, misjudged, spaced_sources
from CSliceGenLib.training.run import Run
from CSliceGenLib.training.slice_store import StoredScan, abdomens, stored_scans

_TRAITS_WEIGHT = 0.3  # chosen by cross-validation
_MOST_SLICES_A_SCAN = 30
_NEAR_ENOUGH = 0.2


def _slices(scan: StoredScan, most: int) -> tuple[Floats, ...]:
    """Each source's weight, level and traits, and the shape at each target: NaN if the scan does not reach that."""
    kept = spaced_sources(scan.levels, most)
    misses = abs(scan.levels[:, None] - np.arange(len(TARGETS)))
    goals = np.flatnonzero(misses.min(axis=0) < _NEAR_ENOUGH)
    wanted = np.full((len(kept), len(TARGETS), NUMBERS), np.nan)
    for row, index in enumerate(kept.tolist()):
        _, regions = scan.on_canvas([index, *misses.argmin(axis=0)[goals]], positions(torch.eye(3)))
        for goal, target in zip(goals, regions.split(1, dim=1)[1:], strict=True):
            wanted[row, goal] = Shape.of(target).numbers.numpy()
    traits = shape_traits(scan["traits"][kept], scan["shape"][kept])
    return np.full(len(kept), 1 / len(kept)), scan.levels[kept], traits, wanted


def train(run: Run) -> None:
    """With a starting model, the penalties pull towards it instead of towards no change."""
    scans = abdomens(stored_scans(run).training)
    if processes.rank():
        return
    each = [_slices(scan, int(np.clip(MOST_SLICES // len(scans), 4, _MOST_SLICES_A_SCAN))) for scan in scans]
    weights, levels, traits, wanted = map(np.concatenate, zip(*each, strict=True))
    model, sources = ShapeModel(), misjudged(levels)
    if run.start_from:
        load_weights(model, run.start_from, "shape")
    else:
        learn_usual(model, traits, levels)
    scales = np.array([1, *[_TRAITS_WEIGHT] * traits.shape[1]])
    rows = model.unusual(traits, sources) * scales
    for goal in range(len(TARGETS)):
        known = np.isfinite(wanted[:, goal, 0])
        if not known.any():
            continue
        left = wanted[known, goal] - model.numbers(traits[known], sources[known], goal)
        for odd in (False, True):  # a lopsided change follows from lopsided traits, and an even one from even ones
            used, outputs = np.array([odd, *[False] * PROPORTIONS, *IS_ODD]) == odd, np.equal(IS_ODD, odd)
            slopes, _ = fitted_slopes(rows[known] * used, sources[known], left[:, outputs], weights[known], goal)
            model.slopes[goal][..., torch.from_numpy(outputs)] += torch.from_numpy(scales[:, None] * slopes).float()
    save_weights(model, run.models, "shape")
