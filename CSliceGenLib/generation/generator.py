"""What a generator gives, and the shipped one: shape, layout, paint, then resize to the forecast areas."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np
import torch

from CSliceGenLib.composition.labels import LabelMap, Tissue
from CSliceGenLib.composition.measures import MEASURES, TISSUES_TO_MEASURES, Intervals, MeasuredSlice
from CSliceGenLib.composition.outliner import Outliner
from CSliceGenLib.composition.tissues import STANDARD_RANGES
from CSliceGenLib.generation.areas import AreaModel
from CSliceGenLib.generation.description import describe
from CSliceGenLib.generation.layout import LayoutNetwork, novelty
from CSliceGenLib.generation.painter import PainterNetwork
from CSliceGenLib.generation.reshaping import ShapeModel
from CSliceGenLib.generation.resizing import VISCERAL, resize_tissues
from CSliceGenLib.generation.streaks import with_streaks
from CSliceGenLib.generation.synthesis import Station, planned, synthesised
from CSliceGenLib.levels.survey import CountChances
from CSliceGenLib.networks.canvas import FramedSlice
from CSliceGenLib.scan.noise import quietened
from CSliceGenLib.scan.slices import AxialSlice, Floats

_SOFTENING_CM2 = 5.0
_CLEAR_AIR_HU = -950
_USUAL_NOISE_HU = 20.0
_MOSTLY_KEPT_VERTEBRAE = 0.25  # so near a slice is outlined just as its source was, or its areas would drift


class Journey(NamedTuple):
    source: float
    goal: int
    count_chances: CountChances
    sample: int
    """0 is the usual answer, and each other number draws another plausible one."""


class Generated(NamedTuple):
    measured: MeasuredSlice
    interval90_cm2: Intervals | None = None
    uncertainty: LabelMap | None = None
    """For each pixel, the chance in per cent that another kind of tissue belongs there."""


class Generator(Protocol):
    @property
    def only_target(self) -> int | None: ...

    def generate(
        self, framed: FramedSlice, acquired: MeasuredSlice, journey: Journey, outliner: Outliner
    ) -> Generated: ...


def _in_its_surroundings(generated: MeasuredSlice, source: FramedSlice) -> AxialSlice:
    """With the table back under it, which is the same at every level."""
    is_free = (generated.axial.hu <= _CLEAR_AIR_HU) & (generated.regions == 0) & ~source.body_mask
    return generated.axial.with_hu(np.where(is_free, source.axial.hu, generated.axial.hu))


def _as_if_full_dose(framed: FramedSlice, noise_hu: float, journey: Journey) -> FramedSlice:
    """Heavy noise smears the painter's organs, and would stay in patches wherever the source is kept."""
    if noise_hu <= _USUAL_NOISE_HU:
        return framed
    share = (1 - _USUAL_NOISE_HU / noise_hu) * float(novelty(torch.tensor([[journey.source, journey.goal]])))
    return replace(framed, axial=quietened(framed.axial, noise_hu, share))


def _scaled(cm2: Floats, before_cm2: Floats, after_cm2: Floats) -> Floats:
    """In proportion, and softened so that a tissue that is all but absent is not multiplied."""
    return np.maximum(
        0, (cm2 + _SOFTENING_CM2) * (after_cm2 + _SOFTENING_CM2) / (before_cm2 + _SOFTENING_CM2) - _SOFTENING_CM2
    )


@dataclass(frozen=True, eq=False)
class LayoutGenerator:
    shape: ShapeModel
    layout: LayoutNetwork
    painter: PainterNetwork
    areas: AreaModel
    only_target = None

    def generate(self, framed: FramedSlice, acquired: MeasuredSlice, journey: Journey, outliner: Outliner) -> Generated:
        source, goal, count_chances, sample = journey
        # The forecasts know the network's regions and the standard ranges. Corrections and other ranges scale them.
        known = acquired.automatic or acquired
        known = known if known.ranges == STANDARD_RANGES else replace(known, ranges=STANDARD_RANGES)
        description = describe(framed, known)
        way = Station(source, description.shape), Station(goal, self.shape.forecast(description, source, goal))
        quiet = _as_if_full_dose(framed, acquired.noise_hu, journey)
        plan = planned(self.layout, quiet, acquired.regions, *way)
        forecast = self.areas.forecast(description, plan.tissue_changes, source, goal, count_chances)
        fat_cm2 = (cm2[VISCERAL].sum() + _SOFTENING_CM2 for cm2 in (forecast.tissue_cm2, forecast.laid_out_cm2))
        fat_factor = np.divide(*fat_cm2)
        axial, uncertainty = synthesised(self.layout, self.painter, quiet, plan, float(fat_factor), sample)
        painted = FramedSlice.of(axial)
        regions = outliner.outline(painted, twice=abs(source - goal) < _MOSTLY_KEPT_VERTEBRAE)
        outlined = MeasuredSlice(axial.with_hu(painted.body_hu), regions, acquired.ranges)

        by_tissue = forecast.tissue_cm2, known.tissue_cm2, acquired.tissue_cm2
        wanted_cm2 = _scaled(*by_tissue)
        visceral_cm2 = _scaled(*(cm2[VISCERAL].sum(keepdims=True) for cm2 in by_tissue))
        wanted_cm2[VISCERAL] *= visceral_cm2 / max(1e-6, wanted_cm2[VISCERAL].sum())  # a moved border keeps the total
        streaked = with_streaks(outlined, wanted_cm2[Tissue.INTERMUSCULAR_FAT - 1])
        measured = resize_tissues(streaked, wanted_cm2, outliner.device)
        measured = replace(measured, axial=_in_its_surroundings(measured, framed))

        shown_cm2 = measured.tissue_cm2 @ TISSUES_TO_MEASURES
        low, high = _scaled(
            forecast.interval90_cm2.T, *(areas @ TISSUES_TO_MEASURES for areas in (forecast.tissue_cm2, wanted_cm2))
        )
        ends = zip(np.minimum(low, shown_cm2).tolist(), np.maximum(high, shown_cm2).tolist(), strict=True)
        return Generated(measured, dict(zip(MEASURES, ends, strict=True)), uncertainty * (measured.regions > 0))
