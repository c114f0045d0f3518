"""Levels by body-part regression, for one slice or a whole scan."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from CSliceGenLib.choices import VERTEBRAE
from CSliceGenLib.errors import RefusedError
from CSliceGenLib.levels.fitting import fit_levels
from CSliceGenLib.levels.reader import LevelReader, Reading
from CSliceGenLib.levels.survey import Survey
from CSliceGenLib.networks.canvas import FramedSlice, canvas_tone
from CSliceGenLib.progress import Progress
from CSliceGenLib.scan.slices import Floats, Scan

_OVERVIEW_STEP_MM, _OVERVIEW_SLICES = 60.0, (6, 12)
_SPINE_SLICES = 12  # on held-out people, more of these or of the next make the fit hardly better
_COUNTED_SLICES = 3
_MOST_DISAGREEMENT = 1.5
_MOST_THREADS = 4

_CoarseSlice = tuple[NDArray[np.float32], Tensor]


def _spread(indices: NDArray[np.int64], most: int) -> list[int]:
    return indices[np.linspace(0, len(indices) - 1, min(most, len(indices))).round().astype(int)].tolist()


def _overview(z_mm: Floats) -> list[int]:
    count = np.clip(1 + np.ceil(np.ptp(z_mm) / _OVERVIEW_STEP_MM), *_OVERVIEW_SLICES)
    return _spread(np.argsort(z_mm), int(count) if len(z_mm) > _SPINE_SLICES else len(z_mm))


def _filled_in(chosen: list[int], abdomen: NDArray[np.int64], z_mm: Floats) -> list[int]:
    """With enough of the abdomen's slices, each as far as can be from those before."""
    chosen = chosen.copy()
    for _ in range(min(_SPINE_SLICES, len(abdomen)) - np.isin(abdomen, chosen).sum()):
        chosen.append(int(abdomen[abs(z_mm[abdomen, None] - z_mm[chosen]).min(axis=1).argmax()]))
    return chosen


def _in_abdomen(levels: Floats, z_mm: Floats) -> NDArray[np.int64]:
    order = np.argsort(z_mm)
    return order[(levels[order] > VERTEBRAE["T11"]) & (levels[order] < VERTEBRAE["S1"])]


def _side_by_side[Answer](work: Callable[[int], Answer], indices: list[int]) -> Iterator[Answer]:
    with ThreadPoolExecutor(min(torch.get_num_threads(), _MOST_THREADS)) as threads:
        yield from (threads.map if len(indices) > 1 else map)(work, indices)


@torch.inference_mode()
def survey_scan(reader: LevelReader, scan: Scan, frame: Callable[[int], FramedSlice], progress: Progress) -> Survey:
    """Reads a few slices to find the abdomen, then more of them there, however long the scan is."""
    tones: dict[int, Tensor] = {}
    readings: dict[int, Reading] = {}
    refusals: dict[int, RefusedError] = {}
    z_mm, is_short = scan.z_mm, len(scan) <= _SPINE_SLICES
    overview = _overview(z_mm)

    def coarsened(index: int) -> _CoarseSlice | RefusedError:
        try:
            framed = frame(index)
        except RefusedError as error:  # the ends of a long scan may hold no trunk
            return error
        return framed.coarse_hu, framed.canvas_to_slice

    def read(indices: list[int]) -> tuple[Floats, NDArray[np.complex128], Floats]:
        """The coarse level, phase and height of every slice that has been read."""
        wanted = [index for index in indices if index not in tones and index not in refusals]
        coarse_slices: dict[int, _CoarseSlice] = {}
        for index, found in zip(wanted, _side_by_side(coarsened, wanted), strict=True):
            done = len(tones) + len(refusals) + len(coarse_slices)
            progress("Finding levels", done, min(len(scan), len(overview) + _SPINE_SLICES))
            if isinstance(found, RefusedError):
                refusals[index] = found
            else:
                coarse_slices[index] = found
        # Only now, since torch's threads would spin on the cores that find the bodies.
        tones.update({index: canvas_tone(*found) for index, found in coarse_slices.items()})
        if not tones:
            raise refusals[indices[len(indices) // 2]]
        if new := [index for index in tones if index not in readings]:
            answers = reader.read([tones[index] for index in new], twice=is_short)
            readings.update(zip(new, answers, strict=True))
        coarse, phase, turned = map(np.array, zip(*readings.values(), strict=True))
        if np.median(turned) > 0:
            raise RefusedError("the image is not an upright trunk where its header says so: check its orientation")
        _check_direction(coarse, z_mm[list(readings)])
        return coarse, phase, z_mm[list(readings)]

    coarse, phase, read_z_mm = read(overview)
    if not is_short:
        abdomen = _in_abdomen(fit_levels(coarse, phase, read_z_mm, z_mm).levels, z_mm)
        coarse, phase, read_z_mm = read(_filled_in(overview, abdomen, z_mm))
    if counted := _spread(_in_abdomen(coarse, read_z_mm), _COUNTED_SLICES):
        canvases = list(tones.values())
        counts = reader.count([canvases[one] for one in counted]) if len(scan) > 1 else reader.count_lone(frame(0))
        coarse += _correction(coarse[counted], counts)
    return fit_levels(coarse, phase, read_z_mm, z_mm)


def _correction(coarse: Floats, counted: Floats) -> float:
    """Halfway to the count. A person's build misleads all their slices alike, so one figure serves the whole scan."""
    return float((counted - coarse).clip(-_MOST_DISAGREEMENT, _MOST_DISAGREEMENT).mean() / 2)


def _check_direction(coarse: NDArray[np.float64], z_mm: NDArray[np.float64]) -> None:
    if np.ptp(z_mm) > 60 and np.ptp(coarse) > 2 and np.corrcoef(coarse, z_mm)[0, 1] > 0.8:
        raise RefusedError(
            "the anatomy runs from feet to head where the header says head to feet: check its orientation"
        )
