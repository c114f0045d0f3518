"""What the field of view cuts off."""

import numpy as np
from numpy.typing import NDArray

from CSliceGenLib.composition.labels import LabelMap, Region
from CSliceGenLib.errors import RefusedError
from CSliceGenLib.scan.slices import SOLID_HU, AxialSlice

_RIM_PIXELS = 2
_LEAST_CUT_MM = 25.0
_MOST_CUT_CAVITY_MM = 60.0
_MOST_CUT_SHARE = 0.6
_QUARTER_CIRCLE = np.pi / 2


def cut_lengths_mm(axial: AxialSlice, regions: LabelMap) -> NDArray[np.float64]:
    """For each region, how far it runs along the edge of the image or of the reconstruction circle."""
    body = (regions != Region.OUTSIDE.value) & (axial.hu > SOLID_HU)
    if not body.any():
        return np.zeros(len(Region))
    sides, pixel_mm = zip(axial.hu.shape, axial.spacing_mm, strict=True), float(np.mean(axial.spacing_mm))
    down_mm, across_mm = ((np.arange(side, dtype=np.float32) - (side - 1) / 2) * mm for side, mm in sides)
    squared_radius = (down_mm[:, None] ** 2 + across_mm**2) * body
    farthest_mm = np.sqrt(squared_radius.max())
    at_edge = squared_radius > (farthest_mm - _RIM_PIXELS * pixel_mm) ** 2
    # Padding and air can have the same value, so a circle shows only in how the body ends.
    ends_at_inscribed_circle = abs(farthest_mm - min(down_mm[-1], across_mm[-1])) < _RIM_PIXELS * pixel_mm
    ends_in_a_long_arc = np.count_nonzero(at_edge) * pixel_mm / _RIM_PIXELS > _QUARTER_CIRCLE * farthest_mm
    at_edge &= ends_at_inscribed_circle or ends_in_a_long_arc
    body[_RIM_PIXELS:-_RIM_PIXELS, _RIM_PIXELS:-_RIM_PIXELS] = False
    return np.bincount(regions[at_edge | body], minlength=len(Region)) * pixel_mm / _RIM_PIXELS


def truncation_warnings(axial: AxialSlice, regions: LabelMap) -> list[str]:
    """Names the measures that come out too small, and refuses a slice that has lost more than its rim."""
    cut_mm = cut_lengths_mm(axial, regions)
    girth_mm = 2 * np.sqrt(np.pi * np.count_nonzero(regions) * axial.pixel_cm2 * 100)
    cavity_mm = cut_mm[Region.PERITONEAL_CAVITY] + cut_mm[Region.RETROPERITONEUM]
    if cavity_mm > _MOST_CUT_CAVITY_MM or cut_mm.sum() > _MOST_CUT_SHARE * girth_mm:
        raise RefusedError("much of the body is cut off by the field of view")
    lengths = {
        "subcutaneous fat": cut_mm.sum(),
        "muscle": cut_mm[Region.MUSCLE_WALL] + cavity_mm,
        "visceral fat": cavity_mm,
    }
    spoilt = [name for name, mm in lengths.items() if mm > _LEAST_CUT_MM]
    return [f"The field of view cuts the body, so these areas are too small: {', '.join(spoilt)}."] if spoilt else []
