"""Axial slices and their place in the patient."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from CSliceGenLib.errors import RefusedError

Floats = NDArray[np.float64]

AIR_HU = -1000.0
SOLID_HU = -400
_LEAST_PADDING_SHARE = 0.002


def check_finite(values: NDArray[np.floating]) -> None:
    if not np.isfinite(values).all():
        raise RefusedError("the image holds values that are not numbers (NaN or infinity)")


def compact(hu: NDArray[np.float32]) -> NDArray[np.number]:
    """As 16-bit integers, if that loses nothing."""
    with np.errstate(invalid="ignore"):
        whole = hu.astype(np.int16)
    return whole if np.array_equal(whole, hu) else hu


def _without_bright_padding(hu: NDArray[np.float32]) -> NDArray[np.float32]:
    """Padding stored as 0, or wrapped round to a huge value, would be taken for a body. Headers often omit it."""
    corners = ([0, 0, -1, -1], [0, -1, 0, -1])
    for value in set(hu[corners][hu[corners] > SOLID_HU].tolist()):
        patches, _ = ndimage.label(hu == value)
        padding = np.isin(patches, patches[corners]) & (patches > 0)
        if padding.mean() > _LEAST_PADDING_SHARE and hu.min() <= SOLID_HU:  # with no other air, it is a window's floor
            hu = np.where(padding, np.float32(AIR_HU), hu)
    return hu


@dataclass(frozen=True)
class Protocol:
    """How a scan was acquired, as far as its header says."""

    scanner: str = ""
    kvp: float | None = None
    thickness_mm: float | None = None
    kernel: str = ""
    contrast: bool | None = None


@dataclass(frozen=True, eq=False)
class AxialSlice:
    """One slice on the grid that it was stored in.

    `hu` is indexed [row, column]. `index_to_lps_mm` (4 x 4) takes (column, row, 0, 1) to the patient.
    """

    hu: NDArray[np.float32]
    index_to_lps_mm: NDArray[np.float64]

    @cached_property
    def spacing_mm(self) -> tuple[float, float]:
        """Between rows, then between columns, as `hu` is indexed."""
        across, down = np.linalg.norm(self.index_to_lps_mm[:3, :2], axis=0)
        return float(down), float(across)

    @property
    def pixel_cm2(self) -> float:
        steps = self.index_to_lps_mm[:3, :2]
        return float(np.linalg.det(steps.T @ steps)) ** 0.5 / 100

    @cached_property
    def index_to_plane_mm(self) -> NDArray[np.float64]:
        """The 2 x 2 matrix from a (column, row) step to millimetres left and backwards within the slice."""
        steps = self.index_to_lps_mm[:3, :2]
        normal = np.cross(*steps.T)
        normal *= np.sign(normal[2]) / np.linalg.norm(normal)
        left = np.array([1.0, 0, 0]) - normal[0] * normal
        left /= np.linalg.norm(left)
        return np.stack([left, np.cross(normal, left)]) @ steps

    def with_hu(self, hu: NDArray[np.number]) -> "AxialSlice":
        return replace(self, hu=hu.astype(np.float32))


@dataclass(frozen=True, eq=False)
class Scan:
    """Parallel axial slices in the file's own order. Pixels are read when a slice is asked for."""

    shape: tuple[int, int]
    steps_mm: NDArray[np.float64]
    """3 x 3: its columns are the LPS steps to the next column, row and slice."""
    origins_mm: NDArray[np.float64]
    """Each slice's first pixel in LPS, so that gaps and tilt need no resampling."""
    read_pixels: Callable[[int], NDArray[np.number]]
    protocol: Protocol = Protocol()
    dicom_frames: tuple[tuple[Path, int], ...] = ()
    """Each slice's file and frame number, if the scan came as DICOM."""

    def __len__(self) -> int:
        return len(self.origins_mm)

    @property
    def centres_mm(self) -> NDArray[np.float64]:
        rows, columns = self.shape
        return self.origins_mm + self.steps_mm[:, :2] @ [(columns - 1) / 2, (rows - 1) / 2]

    @property
    def z_mm(self) -> NDArray[np.float64]:
        return self.centres_mm[:, 2]

    def slice(self, index: int) -> AxialSlice:
        if not 0 <= index < len(self):
            raise RefusedError(f"there is no slice {index}: slices count from 0 to {len(self) - 1}")
        hu = np.asarray(self.read_pixels(index), np.float32)
        check_finite(hu)
        placement = np.eye(4)
        placement[:3, :3], placement[:3, 3] = self.steps_mm, self.origins_mm[index]
        return AxialSlice(_without_bright_padding(hu), placement)
