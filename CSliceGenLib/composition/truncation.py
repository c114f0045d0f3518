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
    body = np.argwhere((regions != Region.OUTSIDE) & (axial.hu > SOLID_HU))
    if not body.size:
        return np.zeros(len(Region))
    last, pixel_mm = np.subtract(axial.hu.shape, 1), float(np.mean(axial.spacing_mm))
    radius_mm = np.hypot(*((body - last / 2) * axial.spacing_mm).T)
    farthest_mm = radius_mm.max()
    outermost = radius_mm > farthest_mm - _RIM_PIXELS * pixel_mm
    # Padding and air can have the same value, so a circle shows only in how the body ends.
    ends_at_inscribed_circle = abs(farthest_mm - min(last * axial.spacing_mm) / 2) < _RIM_PIXELS * pixel_mm
    ends_in_a_long_arc = outermost.sum() * pixel_mm / _RIM_PIXELS > _QUARTER_CIRCLE * farthest_mm
    at_edge = ((body < _RIM_PIXELS) | (body > last - _RIM_PIXELS)).any(axis=1)
    if ends_at_inscribed_circle or ends_in_a_long_arc:
        at_edge |= outermost
    return np.bincount(regions[tuple(body[at_edge].T)], minlength=len(Region)) * pixel_mm / _RIM_PIXELS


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
