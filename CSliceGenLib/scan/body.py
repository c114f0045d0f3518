"""The trunk in a slice, without table or arms."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from CSliceGenLib.errors import RefusedError
from CSliceGenLib.scan.slices import SOLID_HU, AxialSlice

_SEARCH_PIXEL_MM = 3.0
_TABLE_RADIUS_MM = 8.0
_ARM_RADIUS_MM = 60.0
_SMALLEST_ARM_CM2 = 12.0
_SMALLEST_TRUNK_CM2 = 100.0
_TELLING_ELONGATION = (0.05, 0.15)
_MOST_ROLL = np.radians([25, 40])

Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Body:
    coarse_mask: Mask
    """Over the slice's whole field, with a few millimetres of air around the skin."""
    centre_mm: NDArray[np.float64]
    """Left of and behind the image's centre."""
    axes_mm: NDArray[np.float64]
    """2 x 2: its columns reach from the centre to the side and the back of the ellipse with the same second moments."""

    def mask_on(self, shape: tuple[int, ...]) -> Mask:
        rows, columns = (
            ((np.arange(new) + 0.5) * old / new).astype(int)
            for old, new in zip(self.coarse_mask.shape, shape, strict=True)
        )
        return self.coarse_mask.take(columns, axis=1).take(rows, axis=0)


def coarse_shape(shape: tuple[int, ...], spacing_mm: tuple[float, float], cell_mm: float) -> tuple[int, ...]:
    """In cells of about that size, each a whole number of pixels."""
    return tuple(side // max(1, round(cell_mm / mm)) for side, mm in zip(shape, spacing_mm, strict=True))


def shrunk(values: NDArray[np.float32], shape: tuple[int, ...]) -> NDArray[np.float32]:
    """Block means."""
    shortcut = None if np.mod(values.shape, shape).any() else 1.0  # with pixels left over, it would favour one side
    return np.array(Image.fromarray(values).resize((shape[1], shape[0]), Image.Resampling.BOX, reducing_gap=shortcut))


def around(mask: Mask, pixels: int) -> tuple[slice, ...]:
    """The rows and columns that hold a mask, with a margin."""
    ends = (np.flatnonzero(mask.any(axis=axis))[[0, -1]] for axis in (1, 0))
    return tuple(slice(max(0, first - pixels), last + 1 + pixels) for first, last in ends)


def grown(mask: Mask) -> Mask:
    """By one pixel, corners too."""
    padded = np.pad(mask, 1)
    tall = padded[:-2] | padded[1:-1] | padded[2:]
    return tall[:, :-2] | tall[:, 1:-1] | tall[:, 2:]


def find_body(axial: AxialSlice) -> Body:
    extent_mm = np.multiply(axial.hu.shape, axial.spacing_mm)
    hu = shrunk(axial.hu.clip(-1000, 300), tuple(np.ceil(extent_mm / _SEARCH_PIXEL_MM).astype(int)))
    pixel_mm = extent_mm / hu.shape
    solid = _filled(hu > SOLID_HU)
    depth_mm = ndimage.distance_transform_edt(solid, pixel_mm)
    body = _opened(depth_mm, _TABLE_RADIUS_MM, pixel_mm)
    if body.sum() * pixel_mm.prod() / 100 < _SMALLEST_TRUNK_CM2:
        raise RefusedError("no body was found in the slice")
    near = around(body, 2)
    body[near] &= ~_arms(hu[near], body[near], depth_mm[near], pixel_mm)

    rows_and_columns = (np.argwhere(body) + 0.5) / body.shape - 0.5
    points_mm = (rows_and_columns * axial.hu.shape)[:, ::-1] @ axial.index_to_plane_mm.T
    roll = _roll(points_mm)
    directions = np.array([[np.cos(roll), -np.sin(roll)], [np.sin(roll), np.cos(roll)]])
    return Body(grown(body), points_mm.mean(axis=0), 2 * directions * (points_mm @ directions).std(axis=0))


def _roll(points_mm: NDArray[np.float64]) -> float:
    """How far the person lies turned, in radians. A round body does not show it, and one on its side is left so."""
    (across, mixed), (_, down) = np.cov(points_mm.T)
    elongation = complex(across - down, 2 * mixed) / (across + down)
    angle = np.angle(elongation) / 2
    return angle * np.interp(abs(elongation), _TELLING_ELONGATION, (0, 1)) * np.interp(abs(angle), _MOST_ROLL, (1, 0))


def _filled(mask: Mask) -> Mask:
    """Holes filled; one labelling pass, several times quicker than SciPy's repeated dilation."""
    gaps, _ = ndimage.label(np.pad(~mask, 1, constant_values=True))
    return gaps[1:-1, 1:-1] != gaps[0, 0]


def _opened(depth_mm: NDArray[np.float64], radius_mm: float, pixel_mm: NDArray[np.float64]) -> Mask:
    """What a disc can sweep inside the largest part that it fits in."""
    cores, count = ndimage.label(depth_mm > radius_mm)
    if not count:
        return np.zeros(depth_mm.shape, bool)
    core, reach_mm = cores == 1 + np.bincount(cores.ravel())[1:].argmax(), radius_mm + pixel_mm.max() / 2
    near, swept = around(core, int(reach_mm / pixel_mm.min())), np.zeros(core.shape, bool)
    swept[near] = ndimage.distance_transform_edt(~core[near], pixel_mm) <= reach_mm
    return swept & (depth_mm > 0)


def _arms(hu: NDArray[np.float32], body: Mask, depth_mm: NDArray[np.float64], pixel_mm: NDArray[np.float64]) -> Mask:
    """Lean lumps that stick out of the trunk. Folds of fat stick out too, and stay."""
    trunk = _opened(depth_mm, min(_ARM_RADIUS_MM, 0.7 * depth_mm.max()), pixel_mm)
    lumps, _ = ndimage.label(ndimage.binary_opening(body & ~trunk))
    pixels = np.bincount(lumps.ravel())
    lean = np.bincount(lumps.ravel(), (hu > 0).ravel())
    is_arm = (pixels * pixel_mm.prod() / 100 > _SMALLEST_ARM_CM2) & (lean > 0.25 * pixels)
    is_arm[0] = False
    return ndimage.binary_dilation(is_arm[lumps], iterations=2) & ~trunk if is_arm.any() else np.zeros_like(body)
