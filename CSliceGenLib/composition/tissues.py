"""Tissues are regions cut by a range of HU. Needs no torch, so the panel can measure too."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from CSliceGenLib.choices import TISSUE_METHODS
from CSliceGenLib.composition.labels import LabelMap, Region, Tissue, in_cavity
from CSliceGenLib.errors import RefusedError
from CSliceGenLib.scan.slices import AxialSlice

GAS_HU = -300
_GAS_RIM_MM = 2.0
_QUANTILES = 2000

_FAT_IN = {
    Region.SUBCUTANEOUS: Tissue.SUBCUTANEOUS_FAT,
    Region.MUSCLE_WALL: Tissue.INTERMUSCULAR_FAT,
    Region.PERITONEAL_CAVITY: Tissue.INTRAPERITONEAL_FAT,
    Region.RETROPERITONEUM: Tissue.RETROPERITONEAL_FAT,
}


@dataclass(frozen=True)
class TissueRanges:
    """Both ends count."""

    fat_hu: tuple[float, float] = (-190, -30)
    muscle_hu: tuple[float, float] = (-29, 150)
    visceral_fat_hu: tuple[float, float] = (-190, -30)


STANDARD_RANGES = TissueRanges()
_PRESETS = {"hu": STANDARD_RANGES, "narrow-visceral": TissueRanges(visceral_fat_hu=(-150, -50))}


def tissue_ranges(method: str, axial: AxialSlice, regions: LabelMap) -> TissueRanges:
    if method not in TISSUE_METHODS:
        raise RefusedError(f"the tissue method must be one of {', '.join(TISSUE_METHODS)}, not {method!r}")
    return _PRESETS.get(method) or _fuzzy_ranges(axial, regions)


def _fuzzy_ranges(axial: AxialSlice, regions: LabelMap) -> TissueRanges:
    """Fuzzy c-means splits soft tissue into fat and lean; memberships are equal midway between the centres."""
    from skfuzzy.cluster import cmeans

    lowest, highest = STANDARD_RANGES.fat_hu[0], STANDARD_RANGES.muscle_hu[1]
    soft = axial.hu[
        (regions != Region.OUTSIDE) & (regions != Region.BONE) & (axial.hu >= lowest) & (axial.hu <= highest)
    ]
    # Evenly spaced quantiles have the same centres as all pixels, for a fraction of the work.
    values = np.sort(soft)[((np.arange(_QUANTILES) + 0.5) / _QUANTILES * soft.size).astype(int)]
    is_fat = values < values.mean()
    centres = cmeans(values[None], 2, 2, 1e-5, 200, init=np.array([is_fat, ~is_fat], float))[0]
    border = float(np.floor(centres.mean()))
    return TissueRanges((lowest, border), (border + 1, highest), (lowest, border))


def near_gas(axial: AxialSlice) -> NDArray[np.bool_]:
    """Gas and air, with the rim where partial volume gives them the values of fat."""
    reach = [int(_GAS_RIM_MM / mm) for mm in axial.spacing_mm]
    down, across = (np.arange(-pixels, pixels + 1) * mm for pixels, mm in zip(reach, axial.spacing_mm, strict=True))
    gas, (rows, columns) = np.pad(axial.hu <= GAS_HU, [(pixels, pixels) for pixels in reach]), axial.hu.shape
    half_widths = (np.hypot(down[:, None], across) <= _GAS_RIM_MM).sum(axis=1) // 2
    near, widened = np.zeros((rows, columns), bool), np.zeros((len(gas), columns), bool)
    for half_width in range(reach[1] + 1):  # a disc is a pile of rows, and each is a narrower one widened
        for column in {reach[1] - half_width, reach[1] + half_width}:
            widened |= gas[:, column : column + columns]
        for row in np.flatnonzero(half_widths == half_width):
            near |= widened[row : row + rows]
    return near


def tissue_map(axial: AxialSlice, regions: LabelMap, ranges: TissueRanges = STANDARD_RANGES) -> LabelMap:
    hu = axial.hu

    def within(ends: tuple[float, float]) -> NDArray[np.bool_]:
        return (hu >= ends[0]) & (hu <= ends[1])

    fat = within(ranges.fat_hu)
    if ranges.visceral_fat_hu != ranges.fat_hu:
        fat = np.where(in_cavity(regions), within(ranges.visceral_fat_hu), fat)
    muscle = within(ranges.muscle_hu) & (regions == Region.MUSCLE_WALL.value)
    # Masks are multiplied, since that is several times quicker than indexing by them.
    tissues, fat_regions = muscle * np.uint8(Tissue.MUSCLE), regions * (fat & ~near_gas(axial) & ~muscle)
    for region, tissue in _FAT_IN.items():
        tissues += (fat_regions == region.value) * np.uint8(tissue)
    return tissues
