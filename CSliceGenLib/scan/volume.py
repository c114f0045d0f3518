"""A voxel array in any axis order, checked and seen as axial slices."""

import numpy as np
from numpy.typing import NDArray

from CSliceGenLib.errors import RefusedError
from CSliceGenLib.scan.slices import Scan

LARGEST_SIDE = 4096
MOST_SLICES = 10_000
MOST_VOXELS = 2**31
MOST_TILT_DEGREES = 30
PIXEL_RANGE_MM = (0.1, 5.0)


def check_size(size: tuple[int, ...]) -> None:
    """Refuse from the header alone, before anything is allocated."""
    *sides, longest = sorted(size)
    if longest > MOST_SLICES or max(sides) > LARGEST_SIDE or np.prod(size, dtype=float) > MOST_VOXELS:
        raise RefusedError(
            f"the image is {' x '.join(map(str, size))}; the limits are {LARGEST_SIDE} pixels a side, "
            f"{MOST_SLICES} slices and {MOST_VOXELS} voxels"
        )


def check_plane(steps_mm: NDArray[np.float64]) -> None:
    """`steps_mm` has the steps to the next column and row as its first two columns."""
    spacing = np.linalg.norm(steps_mm[:, :2], axis=0)
    if not all(PIXEL_RANGE_MM[0] <= mm <= PIXEL_RANGE_MM[1] for mm in spacing):
        raise RefusedError(
            "pixels of {:.3g} x {:.3g} mm are outside {:g} to {:g} mm: check the spacing".format(
                *spacing, *PIXEL_RANGE_MM
            )
        )
    if abs(np.cross(*steps_mm.T[:2])[2]) < np.cos(np.radians(MOST_TILT_DEGREES)) * spacing.prod():
        raise RefusedError(f"the slice is not axial: it is tilted by more than {MOST_TILT_DEGREES} degrees")


def scan_from_array(voxels: NDArray[np.number], index_to_lps_mm: NDArray[np.float64]) -> Scan:
    """`voxels` is in HU and indexed [k, j, i]; the 4 x 4 matrix takes (i, j, k, 1) to LPS millimetres."""
    if voxels.ndim != 3:
        raise RefusedError("the image is not one grey-scale volume (it has colours, or more than three dimensions)")
    if voxels.dtype.itemsize == 1:
        raise RefusedError("the image has 8-bit values, not Hounsfield units")
    check_size(voxels.shape[::-1])
    steps = np.asarray(index_to_lps_mm, float)[:3, :3]
    if not abs(np.linalg.det(steps)) > 0:
        raise RefusedError("the image has no valid spacing and orientation")
    axial = int(np.argmax(abs(steps[2]) / np.linalg.norm(steps, axis=0)))
    stack = np.moveaxis(voxels, 2 - axial, 0)
    if min(stack.shape[1:]) < 32:
        raise RefusedError("the image is not axial: it is a coronal or sagittal view, or too small")
    steps = steps[:, [*(axis for axis in range(3) if axis != axial), axial]]
    check_plane(steps)
    origins = index_to_lps_mm[:3, 3] + np.arange(len(stack))[:, None] * steps[:, 2]
    return Scan((stack.shape[1], stack.shape[2]), steps, origins, stack.__getitem__)
