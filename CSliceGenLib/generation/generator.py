"""What a generator gives, and the shipped one: layout, paint, then resize to the forecast areas."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from CSliceGenLib.composition.labels import LabelMap
from CSliceGenLib.composition.measures import MEASURES, TISSUES_TO_MEASURES, Intervals, MeasuredSlice
from CSliceGenLib.composition.regions import RegionNetwork
from CSliceGenLib.composition.tissues import STANDARD_RANGES
from CSliceGenLib.generation.areas import AreaModel
from CSliceGenLib.generation.description import describe
from CSliceGenLib.generation.layout import LayoutNetwork
from CSliceGenLib.generation.painter import PainterNetwork
from CSliceGenLib.generation.resizing import resize_tissues
from CSliceGenLib.generation.synthesis import synthesise
from CSliceGenLib.networks.canvas import FramedSlice


class Journey(NamedTuple):
    source: float
    goal: int
    level_is_given: bool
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
        self, framed: FramedSlice, acquired: MeasuredSlice, journey: Journey, outliner: RegionNetwork
    ) -> Generated: ...


@dataclass(frozen=True, eq=False)
class LayoutGenerator:
    layout: LayoutNetwork
    painter: PainterNetwork
    areas: AreaModel
    only_target = None

    def generate(
        self, framed: FramedSlice, acquired: MeasuredSlice, journey: Journey, outliner: RegionNetwork
    ) -> Generated:
        source, goal, level_is_given, sample = journey
        axial, uncertainty, changes = synthesise(
            self.layout, self.painter, framed, acquired.regions, source, goal, sample
        )
        painted = FramedSlice.of(axial)
        outlined = MeasuredSlice(axial.with_hu(painted.body_hu), outliner.outline(painted), acquired.ranges)

        standard = acquired if acquired.ranges == STANDARD_RANGES else replace(acquired, ranges=STANDARD_RANGES)
        forecast = self.areas.forecast(describe(framed, standard), changes, source, goal, level_is_given=level_is_given)
        # The model knows the standard ranges; others are taken to keep their ratio to those.
        wanted_cm2 = forecast.tissue_cm2 * (acquired.tissue_cm2 + 0.01) / (standard.tissue_cm2 + 0.01)
        ratios = (wanted_cm2 @ TISSUES_TO_MEASURES + 0.01) / (forecast.tissue_cm2 @ TISSUES_TO_MEASURES + 0.01)
        measured = resize_tissues(outlined, wanted_cm2, outliner.head.weight.device)

        shown_cm2 = measured.tissue_cm2 @ TISSUES_TO_MEASURES
        low, high = forecast.interval90_cm2.T * ratios
        ends = zip(np.minimum(low, shown_cm2).tolist(), np.maximum(high, shown_cm2).tolist(), strict=True)
        return Generated(measured, dict(zip(MEASURES, ends, strict=True)), uncertainty * (measured.regions > 0))
