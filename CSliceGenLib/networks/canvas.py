"""The picture that every network sees: the body alone, upright, centred and scaled to fit.

The frame comes from the body in millimetres, so field of view, pixel size and storage order do not matter.
Positions are torch's normalised ones: -1 to 1 across the canvas, or across the slice.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from CSliceGenLib.scan.body import Body, Mask, around, coarse_shape, find_body, shrunk
from CSliceGenLib.scan.hounsfield import check_hounsfield
from CSliceGenLib.scan.slices import AIR_HU, AxialSlice, Scan

CANVAS_SHAPE = (160, 224)
FINENESS = 2
"""The fine canvas has that many pixels along each of the canvas's."""
BRIGHTEST_HU = 275.0
"""Most training scans are clipped here, so the networks see nothing above it."""
_BODY_SHARE = 0.85  # leaves room for a target level that is wider than the source
_COARSE_PIXEL_MM = 1.5
_WORTH_SHARING = 30_000
_BICUBIC_REACH = 4
_KNEE_HU, _KNEE_TONE = -175.0, -0.7
_GAS_SLOPE = (_KNEE_TONE + 1) / (_KNEE_HU - AIR_HU)
_TISSUE_SLOPE = (1 - _KNEE_TONE) / (BRIGHTEST_HU - _KNEE_HU)
_SQUEEZE = _GAS_SLOPE / _TISSUE_SLOPE


def to_tone(hu: Tensor) -> Tensor:
    """HU as -1..1, with most of the range spent on tissue while air stays apart from fat."""
    above = hu.clamp(AIR_HU, BRIGHTEST_HU).sub_(_KNEE_HU).mul_(_TISSUE_SLOPE)
    return functional.leaky_relu_(above, _SQUEEZE).add_(_KNEE_TONE)


def to_hu(tone: Tensor) -> Tensor:
    above = tone.clamp(-1, 1).sub_(_KNEE_TONE).div_(_TISSUE_SLOPE)
    return functional.leaky_relu(above, 1 / _SQUEEZE) + _KNEE_HU


def pixel_centres(side: int, device: torch.device) -> Tensor:
    """The positions of the pixels along one axis."""
    return torch.linspace(1 / side - 1, 1 - 1 / side, side, device=device)


def positions(affine: Tensor, shape: tuple[int, ...] = CANVAS_SHAPE) -> Tensor:
    """Where a 3 x 3 affine sends each pixel of a grid: [1, rows, columns, 2]."""
    rows, columns = (pixel_centres(side, affine.device) for side in shape)
    down, across = rows[:, None] * affine[:2, 1], columns[:, None] * affine[:2, 0] + affine[:2, 2]
    # As complex numbers, since torch broadcasts slowly over a last axis of two.
    return torch.view_as_real(torch.view_as_complex(down)[:, None] + torch.view_as_complex(across))[None]


def moments(profile: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and the standard deviation of `places`, weighed by each row of `profile`."""
    weights = (profile + 1e-6) / (profile + 1e-6).sum(dim=1, keepdim=True)
    mean = (weights * places).sum(dim=1, keepdim=True)
    return mean, (weights * (places - mean).square()).sum(dim=1, keepdim=True).sqrt()


def blurred(maps: Tensor, pixels: float) -> Tensor:
    rows, columns = (torch.arange(side, device=maps.device) for side in maps.shape[2:])
    down, across = ((-0.5 * ((at[:, None] - at) / pixels) ** 2).clamp(min=-20).softmax(dim=1) for at in (rows, columns))
    return down @ maps @ across.T


def through(affine: Tensor, canvas_positions: Tensor) -> Tensor:
    across, down = canvas_positions.unbind(dim=-1)
    planes = (torch.addcmul(row[2], across, row[0]).addcmul_(down, row[1]) for row in affine[:2])
    return torch.view_as_real(torch.complex(*planes))


def sample(images: Tensor, at: Tensor, mode: str = "bilinear", beyond: str = "border") -> Tensor:
    """On a CPU torch gives each image one thread, so a lone image's many positions are dealt out as a batch."""
    count, shares = at[0, ..., 0].numel(), torch.get_num_threads()
    if len(images) > 1 or shares == 1 or count < _WORTH_SHARING or at.device.type != "cpu":
        return functional.grid_sample(images, at, mode, beyond, align_corners=False)
    dealt = functional.pad(at.reshape(-1, 2), [0, 0, 0, -count % shares]).view(shares, 1, -1, 2)
    found = functional.grid_sample(images.expand(shares, -1, -1, -1), dealt, mode, beyond, align_corners=False)
    return found.transpose(0, 1).flatten(1)[:, :count].reshape(1, -1, *at.shape[1:3])


def sample_hu(hu: Tensor, at: Tensor) -> Tensor:
    """Beyond the image is air. The fine canvas has pixels enough to do without the slower bicubic filter."""
    return sample(hu - AIR_HU, at, "bilinear" if at.shape[1] > CANVAS_SHAPE[0] else "bicubic", "zeros") + AIR_HU


def sample_without_halo(hu: Tensor, at: Tensor) -> Tensor:
    """For pictures that people see. The step down to air is flattened first, or its ringing would whiten the skin."""
    air = (AIR_HU - _KNEE_HU) * _SQUEEZE
    flattened = functional.leaky_relu_(hu - _KNEE_HU, _SQUEEZE).sub_(air)
    darkest = sample(flattened.clamp(0, -air), at, "bilinear", "zeros")  # or ringing in noisy fat comes back as gas
    moved = sample(flattened, at, "bicubic", "zeros").clamp_(min=darkest).add_(air)
    return functional.leaky_relu_(moved, 1 / _SQUEEZE).add_(_KNEE_HU)


def sample_labels(labels: Tensor, at: Tensor) -> Tensor:
    return sample(labels.float(), at, "nearest", "zeros").long()


def canvas_tone(hu: NDArray[np.float32], canvas_to_slice: Tensor, fineness: int = 1) -> Tensor:
    at = positions(canvas_to_slice, tuple(fineness * side for side in CANVAS_SHAPE))
    return to_tone(sample_hu(torch.from_numpy(hu)[None, None], at))


@dataclass(frozen=True, eq=False)
class FramedSlice:
    """A slice with its body found and a canvas laid over it."""

    axial: AxialSlice
    body: Body
    canvas_to_slice: Tensor

    @classmethod
    def of(cls, axial: AxialSlice) -> "FramedSlice":
        body = find_body(axial)
        plane_to_slice = np.diag(2 / np.array(axial.hu.shape[::-1])) @ np.linalg.inv(axial.index_to_plane_mm)
        affine = np.eye(3)
        affine[:2, :2] = plane_to_slice @ body.axes_mm / _BODY_SHARE
        affine[:2, 2] = plane_to_slice @ body.centre_mm
        return cls(axial, body, torch.tensor(affine, dtype=torch.float32))

    @cached_property
    def body_mask(self) -> Mask:
        return self.body.mask_on(self.axial.hu.shape)

    @cached_property
    def body_hu(self) -> NDArray[np.float32]:
        """The slice with air in place of table, arms and padding."""
        return np.maximum(self.axial.hu, AIR_HU, out=np.full_like(self.axial.hu, AIR_HU), where=self.body_mask)

    @cached_property
    def cropped_body(self) -> tuple[Tensor, Tensor]:
        """`body_hu` without most of its air, and the affine from the canvas to that image."""
        hu, affine = self.body_hu, torch.eye(3)
        window = around(self.body_mask, _BICUBIC_REACH)
        for axis, part in zip((1, 0), window, strict=True):
            first, end, _ = part.indices(side := hu.shape[1 - axis])
            affine[axis, axis], affine[axis, 2] = side / (end - first), (side - first - end) / (end - first)
        return torch.from_numpy(hu[window])[None, None], affine @ self.canvas_to_slice

    def averaged_hu(self, fineness: int) -> NDArray[np.float32]:
        """Small pixels averaged, so that sampling a canvas of that fineness does not alias their noise."""
        shape = coarse_shape(self.axial.hu.shape, self.axial.spacing_mm, _COARSE_PIXEL_MM / fineness)
        if shape == self.axial.hu.shape:
            return np.minimum(self.body_hu, BRIGHTEST_HU)
        averaged = shrunk(self.axial.hu.clip(AIR_HU, BRIGHTEST_HU), shape)
        return np.where(self.body.mask_on(shape), averaged, np.float32(AIR_HU))

    @cached_property
    def coarse_hu(self) -> NDArray[np.float32]:
        return self.averaged_hu(1)

    @property
    def canvas_pixel_mm(self) -> NDArray[np.float64]:
        """Between rows, then between columns."""
        to_index = self.canvas_to_slice[:2, :2].numpy() * np.array(self.axial.hu.shape[::-1])[:, None]
        return np.linalg.norm(self.axial.index_to_plane_mm @ to_index, axis=0)[::-1] / CANVAS_SHAPE

    @cached_property
    def tone(self) -> Tensor:
        """The canvas: [1, 1, rows, columns]."""
        return canvas_tone(self.coarse_hu, self.canvas_to_slice)

    @property
    def fine_tone(self) -> Tensor:
        return canvas_tone(self.averaged_hu(FINENESS), self.canvas_to_slice, FINENESS)

    def slice_on_canvas(self, device: torch.device) -> Tensor:
        """The canvas position of each of the slice's pixels."""
        return positions(self.canvas_to_slice.inverse().to(device), self.axial.hu.shape)


def framer(scan: Scan) -> Callable[[int], FramedSlice]:
    """Gives a scan's slices checked and framed, and remembers the last two. Threads may share it."""
    reading = threading.Lock()

    @lru_cache(maxsize=2)
    def frame(index: int) -> FramedSlice:
        with reading:
            axial = scan.slice(index)
        check_hounsfield(axial)
        return FramedSlice.of(axial)

    return frame
