"""The fat between painted muscles, brought back to its contrast.

The streaks are thinner than the disc's pixels, so they come out too pale to count as fat.
"""

import numpy as np

from CSliceGenLib.composition.labels import Region, Tissue
from CSliceGenLib.composition.measures import MeasuredSlice
from CSliceGenLib.scan.body import grown

_MOST_CONTRAST = 1.6
_PURE_FAT_HU = -100
_CLOSE_ENOUGH_CM2 = 0.3


def with_streaks(measured: MeasuredSlice, wanted_cm2: float) -> MeasuredSlice:
    """What is darker than muscle gets darker still, until that much is intermuscular fat. The borders stay."""
    lacking = round((wanted_cm2 - measured.tissue_cm2[Tissue.INTERMUSCULAR_FAT - 1]) / measured.axial.pixel_cm2)
    if lacking * measured.axial.pixel_cm2 < _CLOSE_ENOUGH_CM2:
        return measured
    inside = ~grown(measured.regions != Region.MUSCLE_WALL.value)
    values, highest_fat_hu = measured.axial.hu[inside], measured.ranges.fat_hu[1]
    lean = np.sort(values[values > highest_fat_hu])
    if not lean.size:
        return measured
    muscle_hu, last_streak_hu = lean[lean.size // 2], lean[min(lacking, lean.size // 2)]
    contrast = min(_MOST_CONTRAST, (muscle_hu - highest_fat_hu) / max(1, muscle_hu - last_streak_hu))
    hu = measured.axial.hu.copy()
    hu[inside] = np.minimum(values, np.maximum(_PURE_FAT_HU, muscle_hu + contrast * (values - muscle_hu)).round())
    return MeasuredSlice(measured.axial.with_hu(hu), measured.regions, measured.ranges)
