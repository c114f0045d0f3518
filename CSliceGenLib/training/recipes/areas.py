"""The area model, by ridge regression. Its intervals come from people whom each fold's fit has not seen."""

import copy
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.linalg import block_diag
from tqdm import tqdm

from CSliceGenLib.choices import DEFAULT_TARGET, TARGETS, VERTEBRAE
from CSliceGenLib.composition.coarse_maps import CAVITY, FRAME, MAP_CELLS, MAPS, RIM
from CSliceGenLib.composition.labels import Tissue
from CSliceGenLib.composition.measures import MAIN_MEASURES, MEASURES, TISSUES_TO_MEASURES
from CSliceGenLib.errors import RefusedError
from CSliceGenLib.generation.areas import DISTANCE_NODES, AreaModel, waves
from CSliceGenLib.generation.description import PROPORTIONS
from CSliceGenLib.generation.intervals import weighted_quantiles
from CSliceGenLib.generation.trend import hats
from CSliceGenLib.networks.weights import load_weights, save_weights
from CSliceGenLib.scan.slices import Floats
from CSliceGenLib.training import processes
from CSliceGenLib.training.ridge import MOST_SLICES, fitted_slopes, learn_usual, misjudged, spaced_sources
from CSliceGenLib.training.run import Run
from CSliceGenLib.training.slice_store import StoredScan, abdomens, stored_scans

_FOLDS = 7
_FEWEST_PEOPLE = 3
_PHASE_SPREAD = 0.1  # the place within a vertebra is read more surely than the level
_MISCOUNT_CHANCE = 0.13
_STARTING_MODEL_WORTH_PEOPLE = 20
_RIPPLE_PENALTY, _STARTING_RIPPLE_PENALTY = 0.1, 4.0  # a few people are not to overrule the starting model's many
_COMPONENTS = 64
_PROPORTIONS_WEIGHT = 0.55
_Counts = dict[tuple[str, tuple[str, ...]], float]
_MAPS_BY_TISSUE: dict[tuple[Tissue, ...], _Counts] = {
    (Tissue.MUSCLE, Tissue.INTERMUSCULAR_FAT): {("wall", FRAME): 16, ("spine", FRAME): 20, ("body", RIM): 12},
    (Tissue.INTRAPERITONEAL_FAT, Tissue.RETROPERITONEAL_FAT): {("wall", CAVITY): 24, ("spine", CAVITY): 12},
    (Tissue.SUBCUTANEOUS_FAT,): {("spine", FRAME): 10, ("spine", RIM): 10},
}
"""The maps that each tissue is forecast from, and how much each counts. Chosen by cross-validation."""


class _Slices(NamedTuple):
    people: NDArray[np.str_]
    weights: Floats
    """They add up to one a scan, however thin its slices are."""
    levels: Floats
    traits: Floats
    body_cm2: Floats
    wanted: Floats
    """By target and tissue, the area there over the body's area here; NaN if the scan does not reach it."""

    def where(self, chosen: NDArray[np.bool_]) -> "_Slices":
        return _Slices._make(column[chosen] for column in self)


def _slices(scan: StoredScan, most: int) -> _Slices:
    order, areas = np.argsort(scan.levels), scan["tissue_cm2"]
    levels, goals = scan.levels[order], np.arange(len(TARGETS))
    at_goals = np.column_stack([np.interp(goals, levels, tissue) for tissue in areas[order].T])
    at_goals[(goals < levels[0] - 0.15) | (goals > levels[-1] + 0.15)] = np.nan
    kept = spaced_sources(scan.levels, most)
    body_cm2, count = scan["body_cm2"][kept], len(kept)
    wanted = at_goals / body_cm2[:, None, None]
    return _Slices(
        np.full(count, scan.person),
        np.full(count, 1 / count),
        scan.levels[kept],
        scan["traits"][kept],
        body_cm2,
        wanted,
    )


def _components(unusual: Floats, spread: Floats, counts: _Counts) -> Floats:
    """From a row of `unusual` to its constant and the main components of the traits, weighed by how much they count."""
    by_map = np.zeros(len(MAPS) * MAP_CELLS)
    for (wanted, materials), count in counts.items():
        chosen = np.repeat([grid == wanted and material in materials for grid, material in MAPS], MAP_CELLS)
        spreads = spread[PROPORTIONS:][chosen]
        by_map[chosen] = np.sqrt(count) * spreads / np.linalg.norm(spreads)
    weights = np.concatenate([np.full(PROPORTIONS, _PROPORTIONS_WEIGHT), by_map])
    used, basis = weights > 0, np.zeros((len(weights), _COMPONENTS))
    weighed = (unusual[:, 1:] * weights)[:, used]
    basis[used] = weights[used, None] * np.linalg.eigh(weighed.T @ weighed)[1][:, -_COMPONENTS:]
    return block_diag(1, basis)


def _fitted(slices: _Slices, start: AreaModel | None) -> AreaModel:
    """With a starting model, the penalties pull towards it instead of towards no change."""
    model = copy.deepcopy(start) if start else AreaModel()
    if not start:
        learn_usual(model, slices.traits, slices.levels)
    sources = misjudged(slices.levels)
    closer_sources = misjudged(slices.levels, 2, _PHASE_SPREAD)
    stiffness = _STARTING_RIPPLE_PENALTY if start else _RIPPLE_PENALTY
    unusual = model.unusual(slices.traits, sources)
    bases = [
        (np.subtract(tissues, 1), _components(unusual, model.spread.numpy(), counts))
        for tissues, counts in _MAPS_BY_TISSUE.items()
    ]
    for goal in range(len(TARGETS)):
        known = np.isfinite(slices.wanted[:, goal, 0])
        if not known.any():
            continue
        known_waves = waves(closer_sources[known] - goal)
        so_far = model.roots(slices.traits[known], sources[known], goal, known_waves)
        change, weights = np.sqrt(slices.wanted[known, goal]) - so_far, slices.weights[known]
        for tissues, basis in bases:
            slopes, ripple = fitted_slopes(
                unusual[known] @ basis, sources[known], change, weights, goal, *known_waves, others_penalty=stiffness
            )
            model.slopes[goal][..., tissues] += torch.from_numpy(basis @ slopes[..., tissues]).float()
            model.ripple[goal][:, tissues] += torch.from_numpy(ripple[:, tissues]).float()
    return model


def _blind_forecast(
    blind: dict[int, AreaModel], folds: NDArray[np.int64], slices: _Slices, sources: Floats, goal: int
) -> Floats:
    """Each slice's measures, by the model that has not seen its fold."""
    forecast = np.zeros((len(sources), len(MEASURES)))
    for fold, unseeing in blind.items():
        own = folds == fold
        forecast[own] = unseeing.shares(slices.traits[own], sources[own], goal) @ TISSUES_TO_MEASURES
    return forecast


def _report(slices: _Slices, forecast: Floats, goal: int) -> None:
    true, own = slices.wanted[:, goal] @ TISSUES_TO_MEASURES, slices.traits[:, : len(Tissue)] ** 2 @ TISSUES_TO_MEASURES
    distance, at_centre = abs(slices.levels - goal), abs(slices.levels - slices.levels.round().clip(0, 5)) < 0.25
    for name, chosen in (
        ("other vertebrae", at_centre & (distance > 0.75)),
        ("1 to 2 cm", abs(distance - 0.45) < 0.15),
    ):
        weights, trust = chosen * slices.weights * slices.body_cm2, np.sqrt(chosen * slices.weights + 1e-12)
        ratios = dict(zip(MEASURES, weights @ abs(forecast - true) / (weights @ abs(own - true) + 1e-9), strict=True))
        slopes = {
            measure: np.polyfit(slices.body_cm2 * real, slices.body_cm2 * made, 1, w=trust)[0]
            for measure, real, made in zip(MEASURES, true.T, forecast.T, strict=True)
        }
        figures = ", ".join(f"{one} {ratios[one]:.2f} (slope {slopes[one]:.2f})" for one in MAIN_MEASURES)
        tqdm.write(f"areas at {TARGETS[goal]} from {name}, cross-validated error over the copy's: {figures}")


def train(run: Run) -> None:
    scans = abdomens(stored_scans(run).training)
    if processes.rank():
        return
    each = [_slices(scan, max(4, MOST_SLICES // len(scans))) for scan in scans]
    slices = _Slices(*map(np.concatenate, zip(*each, strict=True)))
    people, numbers = np.unique(slices.people, return_inverse=True)
    if len(people) < _FEWEST_PEOPLE:
        raise RefusedError(
            f"the area model needs scans of at least {_FEWEST_PEOPLE} people, to calibrate its intervals"
        )
    start = load_weights(AreaModel(), run.start_from, "areas") if run.start_from else None
    folds = np.random.default_rng(run.seed).permutation(len(people))[numbers] % _FOLDS
    blind = {fold: _fitted(slices.where(folds != fold), start) for fold in set(folds)}
    model = _fitted(slices, start)
    trust = len(people) / (len(people) + _STARTING_MODEL_WORTH_PEOPLE) if start else 1.0

    for goal in range(len(TARGETS)):
        reaches = np.isfinite(slices.wanted[:, goal, 0])
        known = slices.where(reaches)
        if not reaches.any():
            if start:
                continue
            raise RefusedError(f"no scan reaches {TARGETS[goal]}: fine-tune with --start-from instead")
        sources = misjudged(known.levels, 1, _PHASE_SPREAD)
        forecast = _blind_forecast(blind, folds[reaches], known, sources, goal)
        misses = abs(np.sqrt(forecast) - np.sqrt(known.wanted[:, goal] @ TISSUES_TO_MEASURES))
        nearness = hats(abs(sources - goal), DISTANCE_NODES).T * known.weights
        widths = [[weighted_quantiles(column, weights, 0.9) for column in misses.T] for weights in nearness]
        model.misses[goal].lerp_(torch.from_numpy(np.maximum.accumulate(widths)).float(), trust)
        if goal == VERTEBRAE[DEFAULT_TARGET]:
            miscounted = misjudged(known.levels, 1, _PHASE_SPREAD, _MISCOUNT_CHANCE)
            _report(known, _blind_forecast(blind, folds[reaches], known, miscounted, goal), goal)
    save_weights(model, run.models, "areas")
