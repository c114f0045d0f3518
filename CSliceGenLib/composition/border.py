"""The retroperitoneum's front border as a line that can be dragged. Points are (column, row) of the slice."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from CSliceGenLib.composition.labels import LabelMap, Region, in_cavity
from CSliceGenLib.composition.measures import MeasuredSlice

HANDLES = 9
_BAND_MM = 3.0
_FULL_EFFECT_MM = 4.0

Points = NDArray[np.float64]


def _cavity(measured: MeasuredSlice) -> tuple[NDArray[np.intp], Points]:
    """Its pixels as (row, column), and in millimetres left and back."""
    pixels = np.argwhere(in_cavity(measured.regions))
    return pixels, pixels[:, ::-1] @ measured.axial.index_to_plane_mm.T


def border_handles(measured: MeasuredSlice) -> Points:
    """From the patient's right to left; none if the slice has no cavity."""
    pixels, points_mm = _cavity(measured)
    if not len(pixels):
        return np.empty((0, 2))
    is_behind = measured.regions[tuple(pixels.T)] == Region.RETROPERITONEUM.value
    spanned = points_mm[is_behind if is_behind.any() else slice(None), 0]
    handles = []
    for left_mm in np.linspace(np.percentile(spanned, 0.5), np.percentile(spanned, 99.5), HANDLES):
        away_mm = abs(points_mm[:, 0] - left_mm)
        band = away_mm <= away_mm.min() + _BAND_MM
        # The depth that leaves as many pixels behind it as the retroperitoneum has here.
        handles.append([left_mm, np.quantile(points_mm[band, 1], 1 - is_behind[band].mean())])
    return np.linalg.solve(measured.axial.index_to_plane_mm, np.transpose(handles)).T


class BorderDrag:
    """Where the line has not moved, the regions keep their own finer border. Where it has, it becomes the border."""

    def __init__(self, measured: MeasuredSlice, line: Points) -> None:
        self._measured = measured
        self._pixels, self._points_mm = _cavity(measured)
        self._start, self._start_mm = line, self._depths_mm(line)
        front, back = (self._distance_mm(region) for region in (Region.PERITONEAL_CAVITY, Region.RETROPERITONEUM))
        self._behind_mm = (front - back)[tuple(self._pixels.T)]

    def _distance_mm(self, region: Region) -> NDArray[np.float64]:
        elsewhere = self._measured.regions != region.value
        if elsewhere.all():
            return np.full(elsewhere.shape, 100.0)
        return ndimage.distance_transform_edt(elsewhere, self._measured.axial.spacing_mm)

    def _depths_mm(self, line: Points) -> NDArray[np.float64]:
        """The line's, over each pixel of the cavity."""
        line_mm = line @ self._measured.axial.index_to_plane_mm.T
        return np.interp(self._points_mm[:, 0], *line_mm[np.argsort(line_mm[:, 0])].T)

    def regions(self, line: Points) -> LabelMap:
        depths_mm = self._depths_mm(line)
        reach_mm = (np.concatenate([self._start, line]) @ self._measured.axial.index_to_plane_mm.T)[:, 0]
        past_mm = abs(self._points_mm[:, 0] - self._points_mm[:, 0].clip(reach_mm.min(), reach_mm.max()))
        moved_mm = (depths_mm - self._start_mm) * (past_mm < _BAND_MM)  # what lies beyond the line's ends stays
        effect = (abs(moved_mm) / _FULL_EFFECT_MM).clip(max=1) ** 2
        behind_mm = (1 - effect) * (self._behind_mm - moved_mm) + effect * (self._points_mm[:, 1] - depths_mm)
        regions = self._measured.regions.copy()
        regions[tuple(self._pixels.T)] = np.where(behind_mm > 0, Region.RETROPERITONEUM, Region.PERITONEAL_CAVITY)
        return regions
