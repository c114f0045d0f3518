"""The level of every slice in a scan. Needs no torch."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from CSliceGenLib.levels.scale import depth_mm

SCANNED_WITHIN_MM = 5.0
MISCOUNTS = (-1, 0, 1)
"""What may have to be added to every level."""
CountChances = tuple[float, float, float]
"""The chance of each of `MISCOUNTS`."""
SURE_COUNT = (0.0, 1.0, 0.0)


@dataclass(frozen=True)
class Location:
    slice: int
    z_mm: float
    distance_mm: float
    """From that slice to the level that was asked for."""

    @property
    def is_scanned(self) -> bool:
        return self.distance_mm <= SCANNED_WITHIN_MM


@dataclass(frozen=True, eq=False)
class Survey:
    levels: NDArray[np.float64]
    z_mm: NDArray[np.float64]
    count_chances: CountChances = SURE_COUNT

    def locate(self, level: float) -> Location:
        """The slice nearest a level."""
        index = int(abs(self.levels - level).argmin())
        order = np.argsort(self.levels)
        if self.levels.min() < level < self.levels.max():
            distance = np.interp(level, self.levels[order], self.z_mm[order]) - self.z_mm[index]
        else:
            distance = depth_mm(level) - depth_mm(self.levels[index])
        return Location(index, float(self.z_mm[index]), abs(float(distance)))

    def overruled(self, index: int, level: float) -> "Survey":
        """The whole count moves with the slice whose level is given."""
        return Survey(self.levels - self.levels[index] + level, self.z_mm)
