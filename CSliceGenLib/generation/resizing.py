"""Tissues thickened or thinned to given areas by one deformation of the whole slice.

Image and regions move together and no value is changed, so the masks stay those of the image.
"""

import numpy as np
import torch
from scipy.fft import next_fast_len
from torch import Tensor
from torch.nn import functional

from CSliceGenLib.composition.labels import Tissue, in_cavity
from CSliceGenLib.composition.measures import MAIN_MEASURES, MEASURES, TISSUES_TO_MEASURES, MeasuredSlice
from CSliceGenLib.networks.canvas import positions, sample_labels, sample_without_halo
from CSliceGenLib.scan.body import coarse_shape
from CSliceGenLib.scan.slices import Floats

_ROUNDS = 3
# By tissue; more would visibly distort. Much intermuscular fat is single pixels, which no deformation makes or removes.
_GROWTH_RANGE = np.array([[-1.0, -1.0, -1.0, -1.0, -0.4], [0.6, 0.6, 0.6, 0.6, 0.4]])
_MOST_ORGAN_GROWTH = 0.35
_OVERSHOOT = 1.35  # a tissue's thin parts grow less than they are asked to
_CLOSE_ENOUGH_CM2, _CLOSE_ENOUGH_SHARE = 0.2, 0.003
_COMPARTMENT_WITHIN_CM2 = 1.5
_SMOOTHING_MM = 0.7
_ROOM_MM = 25.0
_DITHER_PIXELS, _DITHER_PERIOD_PIXELS = 0.49, 13.7
VISCERAL = [Tissue.INTRAPERITONEAL_FAT - 1, Tissue.RETROPERITONEAL_FAT - 1]
_ORGANS = len(Tissue) + 1
_TO_MAIN = TISSUES_TO_MEASURES[:, [measure in MAIN_MEASURES for measure in MEASURES]]


def _pull(growth: Tensor, spacing_mm: Floats) -> Tensor:
    """The curl-free shift to each pixel's source whose divergence undoes `growth`: Poisson's equation by FFT."""
    rows, columns = growth.shape
    down = 2 * torch.pi * torch.fft.fftfreq(rows, spacing_mm[0], device=growth.device)[:, None]
    across = 2 * torch.pi * torch.fft.rfftfreq(columns, spacing_mm[1], device=growth.device)
    squared = down**2 + across**2
    potential = torch.fft.rfft2(growth) * (torch.exp(-0.5 * squared * _SMOOTHING_MM**2) / squared.clamp(min=1e-12))
    waves = [across * (2 / (columns * spacing_mm[1])), down * (2 / (rows * spacing_mm[0]))]
    return torch.fft.irfft2(torch.stack([1j * wave * potential for wave in waves]), (rows, columns))


def _sources(growth: Tensor, spacing_mm: tuple[float, float]) -> Tensor:
    """Where each pixel is taken from. The shifts are smooth, so very fine pixels share them."""
    shape, at = growth.shape, positions(torch.eye(3, device=growth.device), growth.shape)
    coarse = coarse_shape(shape, spacing_mm, _SMOOTHING_MM)
    coarse_growth = functional.interpolate(growth[None, None], coarse, mode="bilinear")[0, 0]
    shifts = _pull(coarse_growth, np.multiply(spacing_mm, shape) / coarse)
    across, down = functional.interpolate(shifts[None], shape, mode="bilinear")[0]
    return at.add_(torch.view_as_real(torch.complex(across, down)))


def _dither(shape: tuple[int, ...], device: torch.device) -> Tensor:
    """Shifts of under half a pixel. Without them a border stands still, then leaps a pixel along its whole length."""
    rows, columns = shape
    by_row, by_column = (
        _DITHER_PIXELS * (4 * abs(torch.arange(side, device=device) / _DITHER_PERIOD_PIXELS % 1 - 0.5) - 1)
        for side in shape
    )
    return torch.view_as_real(torch.complex(by_row[:, None] * (2 / columns), by_column * (2 / rows)))


def _around_body(measured: MeasuredSlice) -> tuple[slice, ...]:
    """Rows and columns, with room to grow, in numbers that the FFT is quick at."""
    window = []
    for axis, (side, mm) in enumerate(zip(measured.regions.shape, measured.axial.spacing_mm, strict=True)):
        filled = np.flatnonzero(measured.regions.any(axis=1 - axis))
        first, last = (filled[0], filled[-1]) if filled.size else (0, side)
        length = min(side, next_fast_len(int(last - first + 2 * _ROOM_MM / mm), real=True))
        start = np.clip((first + last + 1 - length) // 2, 0, side - length)
        window.append(slice(start, start + length))
    return tuple(window)


def resize_tissues(measured: MeasuredSlice, wanted_cm2: Floats, device: torch.device) -> MeasuredSlice:
    """`wanted_cm2` is in the order of `Tissue`. The result's own areas say how near it came."""
    window, hu, regions = _around_body(measured), measured.axial.hu.copy(), measured.regions.copy()
    body = MeasuredSlice(measured.axial.with_hu(hu[window]), regions[window].copy(), measured.ranges)
    resized = _resized(body, wanted_cm2, device)
    if resized is body:
        return measured
    hu[window], regions[window] = resized.axial.hu, resized.regions
    return MeasuredSlice(measured.axial.with_hu(hu), regions, measured.ranges)


def _next_growth(growth: Floats, found_cm2: Floats, wanted_cm2: Floats) -> Floats:
    """The visceral total comes first: what one compartment cannot give, the other does."""
    asked = growth + _OVERSHOOT * np.log((wanted_cm2 + 0.5) / (found_cm2 + 0.5))
    given = asked.clip(*_GROWTH_RANGE)
    lacking_cm2 = ((asked - given) * found_cm2)[VISCERAL]
    given[VISCERAL] += lacking_cm2[::-1] / (found_cm2[VISCERAL] + 0.5)
    return given.clip(*_GROWTH_RANGE)


def _resized(measured: MeasuredSlice, wanted_cm2: Floats, device: torch.device) -> MeasuredSlice:
    wanted_main_cm2 = wanted_cm2 @ _TO_MAIN
    tolerance_cm2 = _CLOSE_ENOUGH_CM2 + _CLOSE_ENOUGH_SHARE * wanted_main_cm2

    def miss(attempt: MeasuredSlice) -> float:
        return (abs(attempt.tissue_cm2 @ _TO_MAIN - wanted_main_cm2) / tolerance_cm2).max()

    if miss(measured) <= 1 and all(abs(measured.tissue_cm2 - wanted_cm2)[VISCERAL] <= _COMPARTMENT_WITHIN_CM2):
        return measured
    axial = measured.axial
    is_organ = in_cavity(measured.regions) & (measured.tissues == 0)
    organs_cm2 = max(1.0, np.count_nonzero(is_organ) * axial.pixel_cm2)
    parts = torch.from_numpy(measured.tissues + is_organ * np.uint8(_ORGANS)).to(device, torch.int32)
    hu, regions = (torch.from_numpy(array)[None, None].to(device).float() for array in (axial.hu, measured.regions))
    attempts, growth, dither = [measured], np.zeros(len(Tissue)), _dither(axial.hu.shape, device)
    for _ in range(_ROUNDS):  # stopping when close enough would turn a device's rounding into a round more or less
        growth = _next_growth(growth, attempts[-1].tissue_cm2, wanted_cm2)
        # Organs give way to visceral fat, so that the outline stays the person's.
        organ_growth = np.clip(
            -(growth * measured.tissue_cm2)[VISCERAL].sum() / organs_cm2, -_MOST_ORGAN_GROWTH, _MOST_ORGAN_GROWTH
        )
        growths = torch.tensor([0, *growth, organ_growth], dtype=torch.float32, device=device)
        at = _sources(growths.index_select(0, parts.flatten()).view_as(parts), axial.spacing_mm)
        moved_hu, moved_regions = sample_without_halo(hu, at).round_(), sample_labels(regions, at + dither).byte()
        attempts.append(
            MeasuredSlice(
                axial.with_hu(moved_hu[0, 0].cpu().numpy()), moved_regions[0, 0].cpu().numpy(), measured.ranges
            )
        )
    return min(reversed(attempts), key=lambda attempt: max(1, miss(attempt)))  # the latest that is close enough
