"""A slice with its masks, and the areas that those masks have."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from CSliceGenLib.composition.labels import LabelMap, Tissue
from CSliceGenLib.composition.tissues import STANDARD_RANGES, TissueRanges, tissue_map
from CSliceGenLib.scan.slices import AxialSlice

MEASURES = {
    "muscle": (Tissue.MUSCLE,),
    "visceral_fat": (Tissue.INTRAPERITONEAL_FAT, Tissue.RETROPERITONEAL_FAT),
    "intraperitoneal_fat": (Tissue.INTRAPERITONEAL_FAT,),
    "retroperitoneal_fat": (Tissue.RETROPERITONEAL_FAT,),
    "subcutaneous_fat": (Tissue.SUBCUTANEOUS_FAT,),
    "intermuscular_fat": (Tissue.INTERMUSCULAR_FAT,),
}
TISSUES_TO_MEASURES = np.array([[tissue in parts for parts in MEASURES.values()] for tissue in Tissue], float)

Areas = dict[str, float]
Intervals = dict[str, tuple[float, float]]


def tissue_areas_cm2(tissues: NDArray[np.integer], pixel_cm2: float) -> NDArray[np.float64]:
    """In the order of `Tissue`."""
    return np.array([np.count_nonzero(tissues == tissue) for tissue in Tissue]) * pixel_cm2


def by_measure(tissue_cm2: NDArray[np.float64]) -> Areas:
    return dict(zip(MEASURES, (tissue_cm2 @ TISSUES_TO_MEASURES).tolist(), strict=True))


@dataclass(frozen=True, eq=False)
class MeasuredSlice:
    axial: AxialSlice
    regions: LabelMap
    ranges: TissueRanges = STANDARD_RANGES

    @cached_property
    def tissues(self) -> LabelMap:
        return tissue_map(self.axial, self.regions, self.ranges)

    @cached_property
    def tissue_cm2(self) -> NDArray[np.float64]:
        return tissue_areas_cm2(self.tissues, self.axial.pixel_cm2)

    @property
    def areas_cm2(self) -> Areas:
        return by_measure(self.tissue_cm2)
