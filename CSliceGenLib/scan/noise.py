"""How noisy a slice is, and the slice with less of that noise."""

import numpy as np
from PIL import Image
from scipy import ndimage

from CSliceGenLib.scan.body import coarse_shape, shrunk
from CSliceGenLib.scan.slices import AxialSlice

_PATCH_MM, _FEWEST_PATCH_PIXELS = 6.0, 3
_SOFT_TISSUE_HU = 150
_PLAINEST_SHARE = 0.25  # in the other patches, anatomy adds to the spread
_CELL_MM, _CELLS = 1.5, 3
_MOST_NOISE_VARIANCES = 1.2  # noise is not even: it is greatest deep in the body


def noise_hu(axial: AxialSlice) -> float:
    """The standard deviation within small patches of plain fat or lean tissue; 0 if there is none."""
    down, across = (max(_FEWEST_PATCH_PIXELS, round(_PATCH_MM / mm)) for mm in axial.spacing_mm)
    rows, columns = np.floor_divide(axial.hu.shape, (down, across))
    grid = axial.hu[: rows * down, : columns * across].reshape(rows, down, columns, across).swapaxes(1, 2)
    patches = grid.reshape(-1, down * across)
    soft = patches[abs(patches.mean(axis=1)) < _SOFT_TISSUE_HU]
    return float(np.quantile(soft.std(axis=1, ddof=1), _PLAINEST_SHARE)) if len(soft) else 0.0


def quietened(axial: AxialSlice, noise: float, share: float) -> AxialSlice:
    """Less that share of its noise. This is a guided filter: where values vary by more than noise, they stay."""
    hu, cells = axial.hu, coarse_shape(axial.hu.shape, axial.spacing_mm, _CELL_MM)
    mean, square = (ndimage.uniform_filter(shrunk(values, cells), _CELLS) for values in (hu, hu * hu))
    most_variance = _MOST_NOISE_VARIANCES * noise**2
    pull = share * most_variance / np.maximum(square - mean * mean, most_variance)
    by_cell = (Image.fromarray(ndimage.uniform_filter(one, _CELLS)) for one in (pull, pull * mean))
    lost, gained = (np.asarray(one.resize(hu.shape[::-1], Image.Resampling.BILINEAR)) for one in by_cell)
    return axial.with_hu((1 - lost) * hu + gained)
