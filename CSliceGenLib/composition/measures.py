"""A slice with its masks, and the areas that those masks have."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from CSliceGenLib.composition.labels import LabelMap, Tissue
from CSliceGenLib.composition.tissues import STANDARD_RANGES, TissueRanges, tissue_map
from CSliceGenLib.scan.noise import noise_hu
from CSliceGenLib.scan.slices import AxialSlice

MEASURES = {
    "muscle": (Tissue.MUSCLE,),
    "visceral_fat": (Tissue.INTRAPERITONEAL_FAT, Tissue.RETROPERITONEAL_FAT),
    "intraperitoneal_fat": (Tissue.INTRAPERITONEAL_FAT,),
    "retroperitoneal_fat": (Tissue.RETROPERITONEAL_FAT,),
    "subcutaneous_fat": (Tissue.SUBCUTANEOUS_FAT,),
    "intermuscular_fat": (Tissue.INTERMUSCULAR_FAT,),
}
MAIN_MEASURES = ("muscle", "visceral_fat", "subcutaneous_fat")
TISSUES_TO_MEASURES = np.array([[tissue in parts for parts in MEASURES.values()] for tissue in Tissue], float)

Areas = dict[str, float]
Intervals = dict[str, tuple[float, float]]


def tissue_areas_cm2(tissues: NDArray[np.integer], pixel_cm2: float) -> NDArray[np.float64]:
    """In the order of `Tissue`."""
    return np.array([np.count_nonzero(tissues == tissue.value) for tissue in Tissue]) * pixel_cm2


def by_measure(tissue_cm2: NDArray[np.floating]) -> Areas:
    return dict(zip(MEASURES, (tissue_cm2 @ TISSUES_TO_MEASURES).tolist(), strict=True))


@dataclass(frozen=True, eq=False)
class MeasuredSlice:
    axial: AxialSlice
    regions: LabelMap
    ranges: TissueRanges = STANDARD_RANGES
    automatic_regions: LabelMap | None = None
    """The regions before any edit; None while nothing is edited."""
    painted_tissues: LabelMap | None = None
    """The tissues, if they were edited directly and so no longer follow from the regions alone."""

    @cached_property
    def tissues(self) -> LabelMap:
        if self.painted_tissues is not None:
            return self.painted_tissues
        return tissue_map(self.axial, self.regions, self.ranges)

    @property
    def is_edited(self) -> bool:
        return self.automatic_regions is not None

    @cached_property
    def automatic(self) -> "MeasuredSlice | None":
        """The slice as it was before it was edited."""
        return (
            None if self.automatic_regions is None else MeasuredSlice(self.axial, self.automatic_regions, self.ranges)
        )

    @property
    def edited_cm2(self) -> float:
        before = self.automatic or self
        changed = (self.regions != before.regions) | (self.tissues != before.tissues)
        return np.count_nonzero(changed) * self.axial.pixel_cm2

    def edited(self, regions: LabelMap | None = None, tissues: LabelMap | None = None) -> "MeasuredSlice":
        """With other masks. Without `tissues`, tissues follow the regions except where they were painted."""
        regions, before = self.regions if regions is None else regions, self.automatic or self
        following = tissue_map(self.axial, regions, self.ranges)
        if tissues is None:
            tissues = self._with_paint(following)
        painted = None if np.array_equal(tissues, following) else tissues
        if painted is None and np.array_equal(regions, before.regions):
            return before
        return MeasuredSlice(self.axial, regions, self.ranges, before.regions, painted)

    def with_edits_of(self, other: "MeasuredSlice") -> "MeasuredSlice":
        """`other` is the same image, perhaps measured with other ranges."""
        return self.edited(other.regions, other._with_paint(tissue_map(self.axial, other.regions, self.ranges)))

    def _with_paint(self, tissues: LabelMap) -> LabelMap:
        if self.painted_tissues is None:
            return tissues
        is_painted = self.painted_tissues != tissue_map(self.axial, self.regions, self.ranges)
        return np.where(is_painted, self.painted_tissues, tissues)

    @cached_property
    def tissue_cm2(self) -> NDArray[np.float64]:
        return tissue_areas_cm2(self.tissues, self.axial.pixel_cm2)

    @property
    def areas_cm2(self) -> Areas:
        return by_measure(self.tissue_cm2)

    @property
    def visceral_to_subcutaneous(self) -> float | None:
        areas = self.areas_cm2
        return areas["visceral_fat"] / areas["subcutaneous_fat"] if areas["subcutaneous_fat"] else None

    @cached_property
    def attenuation_hu(self) -> dict[str, float | None]:
        """Mean HU by measure. It has a meaning for acquired slices only."""
        sums = np.array([self.axial.hu[self.tissues == tissue.value].sum(dtype=float) for tissue in Tissue])
        areas, totals = self.areas_cm2, by_measure(sums * self.axial.pixel_cm2)
        return {name: total / areas[name] if areas[name] else None for name, total in totals.items()}

    @cached_property
    def noise_hu(self) -> float:
        return noise_hu(self.axial)
