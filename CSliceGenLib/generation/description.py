"""A slice's build in a few dozen proportions and some coarse maps, from which the area model forecasts."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage

from CSliceGenLib.composition.coarse_maps import MAP_CELLS, MAPS, coarse_maps
from CSliceGenLib.composition.labels import Region, in_cavity
from CSliceGenLib.composition.materials import material_maps
from CSliceGenLib.composition.measures import MeasuredSlice
from CSliceGenLib.composition.tissues import STANDARD_RANGES
from CSliceGenLib.generation.shape import Shape
from CSliceGenLib.networks.canvas import FramedSlice, positions, sample_labels, to_hu
from CSliceGenLib.scan.body import Mask

PROPORTIONS = 30
TRAITS = PROPORTIONS + len(MAPS) * MAP_CELLS
_SOLID_ORGAN_RADIUS_MM = 16.0
_THICK_FAT_RADIUS_MM = 7.0
_SPINE_RADIUS_MM = 55.0


@dataclass(frozen=True, eq=False)
class Description:
    body_cm2: float
    traits: NDArray[np.float64]
    """Proportions, so that the body's size counts only once, then maps. The roots of the tissues' shares come first."""
    shape: Shape


def describe(framed: FramedSlice, measured: MeasuredSlice) -> Description:
    """`measured` has the standard ranges."""
    regions = measured.regions
    body_cm2 = max(1, int(np.count_nonzero(regions))) * framed.axial.pixel_cm2
    on_canvas = sample_labels(torch.from_numpy(regions)[None, None], positions(framed.canvas_to_slice))
    hu, labels = to_hu(framed.tone)[0, 0].numpy(), on_canvas[0, 0].numpy()
    pixel_mm = framed.canvas_pixel_mm
    back_mm, left_mm = ((np.indices(hu.shape).T + 0.5 - np.divide(hu.shape, 2)) * pixel_mm).T
    radius_mm = 10 * np.sqrt(body_cm2 / np.pi)

    def share(mask: Mask) -> float:
        return np.sqrt(np.count_nonzero(mask) * pixel_mm.prod() / 100 / body_cm2)

    def thick(mask: Mask, mm: float) -> Mask:
        core = ndimage.distance_transform_edt(mask[::2, ::2], 2 * pixel_mm) > mm
        swept = ndimage.distance_transform_edt(~core, 2 * pixel_mm) <= mm if core.any() else core
        return mask & swept.repeat(2, axis=0).repeat(2, axis=1)

    def moments(mask: Mask) -> tuple[float, float, float]:
        """How far back it lies, and its depth and width."""
        if not mask.any():
            return 0.0, 1.0, 1.0
        return back_mm[mask].mean(), 2 * back_mm[mask].std() + 1, 2 * left_mm[mask].std() + 1

    is_fat = (hu >= STANDARD_RANGES.fat_hu[0]) & (hu <= STANDARD_RANGES.fat_hu[1])
    is_lean = hu > STANDARD_RANGES.fat_hu[1]
    cavity = in_cavity(labels)
    bone = labels == Region.BONE
    _, depth_mm, width_mm = moments(labels > 0)
    cavity_back_mm, cavity_depth_mm, cavity_width_mm = moments(cavity)
    spine_back_mm, *_ = moments(bone & (abs(left_mm) < _SPINE_RADIUS_MM / 2) & (back_mm > -_SPINE_RADIUS_MM))
    sideways = abs(left_mm) / width_mm > abs(back_mm) / depth_mm
    sectors = (~sideways & (back_mm < 0), sideways, ~sideways & (back_mm > 0))
    visceral, organs = cavity & is_fat, cavity & is_lean
    solid_organs, thick_fat = thick(organs, _SOLID_ORGAN_RADIUS_MM), thick(visceral, _THICK_FAT_RADIUS_MM)
    traits = [
        *np.sqrt(measured.tissue_cm2 / body_cm2),
        *(share((labels == Region.SUBCUTANEOUS) & is_fat & sector) for sector in sectors),
        *(share((labels == Region.MUSCLE_WALL) & is_lean & sector) for sector in sectors),
        *(share(organs & (labels == region)) for region in (Region.PERITONEAL_CAVITY, Region.RETROPERITONEUM)),
        *map(share, (solid_organs, organs & ~solid_organs, thick_fat, visceral & ~thick_fat)),
        *map(share, (cavity, cavity & ~is_fat & ~is_lean, visceral & (back_mm < cavity_back_mm))),
        *map(share, (bone, bone & (abs(left_mm) > _SPINE_RADIUS_MM))),
        np.count_nonzero(visceral) / max(1, int(np.count_nonzero(cavity))),
        np.log(body_cm2),
        np.log(width_mm / depth_mm),
        np.log(cavity_width_mm / cavity_depth_mm),
        cavity_depth_mm / radius_mm,
        cavity_back_mm / radius_mm,
        spine_back_mm / radius_mm,
        (spine_back_mm - cavity_back_mm + cavity_depth_mm) / radius_mm,
    ]
    maps = coarse_maps(material_maps(framed.tone, on_canvas))
    return Description(body_cm2, np.concatenate([traits, maps.flatten().numpy()]), Shape.of(on_canvas))
