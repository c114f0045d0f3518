"""Levels by body-part regression, for one slice or a whole scan."""

from collections.abc import Callable, Iterator
from itertools import starmap

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from CSliceGenLib.choices import VERTEBRAE
from CSliceGenLib.errors import RefusedError
from CSliceGenLib.levels.fitting import fit_levels
from CSliceGenLib.levels.network import LevelNetwork
from CSliceGenLib.levels.survey import Survey
from CSliceGenLib.networks.canvas import FramedSlice
from CSliceGenLib.progress import Progress
from CSliceGenLib.scan.slices import Scan

_OVERVIEW_SLICES = 12
_SPINE_SLICES = 24
_CPU_BATCH = 4  # more would not fit the cache


def _spread(indices: NDArray[np.int64], most: int) -> list[int]:
    return indices[np.linspace(0, len(indices) - 1, min(most, len(indices))).round().astype(int)].tolist()


def _read(network: LevelNetwork, tones: list[Tensor], *, twice: bool) -> Iterator[tuple[float, complex, float]]:
    """Among many slices, mirroring every other one steadies the fit as well as reading each `twice`."""
    device, canvases = network.coarse.weight.device, torch.cat(tones)
    if not twice:
        canvases[1::2] = canvases[1::2].flip(3)
    for batch in canvases.to(device).split(_CPU_BATCH if device.type == "cpu" else len(tones)):
        coarse, phase, turned = (part.tolist() for part in (network.read if twice else network)(batch))
        yield from zip(coarse, starmap(complex, phase), turned, strict=True)


@torch.inference_mode()
def survey_scan(network: LevelNetwork, scan: Scan, frame: Callable[[int], FramedSlice], progress: Progress) -> Survey:
    """Reads a few slices to find the abdomen, then more of them there, however long the scan is."""
    readings: dict[int, tuple[float, complex, float]] = {}
    refusals: dict[int, RefusedError] = {}
    z_mm = scan.z_mm

    def survey_after_reading(indices: list[int]) -> Survey:
        tones: dict[int, Tensor] = {}
        for index in (index for index in indices if index not in readings and index not in refusals):
            done = len(readings) + len(refusals) + len(tones)
            progress("Finding levels", done, min(len(scan), _OVERVIEW_SLICES + _SPINE_SLICES))
            try:
                tones[index] = frame(index).tone
            except RefusedError as error:  # the ends of a long scan may hold no trunk
                refusals[index] = error
        if tones:
            read = _read(network, list(tones.values()), twice=len(scan) <= _OVERVIEW_SLICES)
            readings.update(zip(tones, read, strict=True))
        if not readings:
            raise refusals[indices[len(indices) // 2]]
        coarse, phase, turned = map(np.array, zip(*readings.values(), strict=True))
        if np.median(turned) > 0:
            raise RefusedError("the image is not an upright trunk where its header says so: check its orientation")
        _check_direction(coarse, z_mm[list(readings)])
        return fit_levels(coarse, phase, z_mm[list(readings)], z_mm)

    survey = survey_after_reading(_spread(np.argsort(z_mm), _OVERVIEW_SLICES))
    in_abdomen = np.flatnonzero((survey.levels > VERTEBRAE["T11"]) & (survey.levels < VERTEBRAE["S1"]))
    if len(scan) > _OVERVIEW_SLICES and in_abdomen.size:
        survey = survey_after_reading(_spread(in_abdomen[np.argsort(z_mm[in_abdomen])], _SPINE_SLICES))
    return survey


def _check_direction(coarse: NDArray[np.float64], z_mm: NDArray[np.float64]) -> None:
    if np.ptp(z_mm) > 60 and np.ptp(coarse) > 2 and np.corrcoef(coarse, z_mm)[0, 1] > 0.8:
        raise RefusedError(
            "the anatomy runs from feet to head where the header says head to feet: check its orientation"
        )
