"""DICOM files sorted into series and phases. SimpleITK decodes only the slices that are asked for."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from CSliceGenLib.errors import RefusedError
from CSliceGenLib.progress import Progress, silent
from CSliceGenLib.scan.dicom_headers import Frame, NotAxialCTError, SeriesHeader, read_frames
from CSliceGenLib.scan.slices import Scan
from CSliceGenLib.scan.volume import check_size

_SAME_POSITION_MM = 0.01


@dataclass(frozen=True, eq=False)
class Series:
    """Frames of one series, geometry and phase."""

    frames: Sequence[Frame]

    @property
    def header(self) -> SeriesHeader:
        return self.frames[0].series

    @property
    def paths(self) -> list[Path]:
        return sorted({frame.path for frame in self.frames})

    def __str__(self) -> str:
        first, count = self.frames[0], len(self.frames)
        facts = [
            self.header.day,
            self.header.number is not None and f"series {self.header.number}",
            first.acquisition is not None and f"acquisition {first.acquisition}",
            f"{count} slice{'s' * (count > 1)}",
            first.protocol.thickness_mm and f"{first.protocol.thickness_mm:g} mm",
            first.protocol.contrast and "contrast",
        ]
        return ", ".join(str(fact) for fact in facts if fact)

    def scan(self) -> Scan:
        first, frames = self.frames[0], list(self.frames)
        check_size((*first.shape, len(frames)))
        normal = np.cross(*first.steps_mm.T)
        normal /= np.linalg.norm(normal)
        if len(self.paths) > 1:
            frames.sort(key=lambda frame: frame.origin_mm @ normal)
        origins = np.array([frame.origin_mm for frame in frames])
        gaps_mm = np.diff(np.sort(origins @ normal))
        if (gaps_mm < _SAME_POSITION_MM).any():
            raise RefusedError(
                "several slices lie at the same position, and the headers do not tell their phases apart: "
                "put one phase in a folder of its own"
            )
        step = normal * (np.median(gaps_mm) if gaps_mm.size else first.protocol.thickness_mm or 1.0)
        first_rescales = {frame.path: frame.rescale for frame in frames if frame.number == 0}

        @lru_cache(maxsize=1)
        def decoded(path: Path) -> NDArray[np.number]:
            try:
                return sitk.GetArrayFromImage(sitk.ReadImage(path, imageIO="GDCMImageIO"))
            except RuntimeError as error:
                raise RefusedError(f"the pixels of {path.name} are damaged or cut off") from error

        def read_pixels(index: int) -> NDArray[np.number]:
            frame = frames[index]
            pixels = decoded(frame.path)[frame.number]
            applied = first_rescales.get(frame.path) or read_frames(frame.path)[0].rescale
            if applied == frame.rescale:
                return pixels
            # GDCM rescales every frame of a file as it does the first.
            return (pixels - applied[1]) / applied[0] * frame.rescale[0] + frame.rescale[1]

        return Scan(
            first.shape,
            np.column_stack([first.steps_mm, step]),
            origins,
            read_pixels,
            frames[len(frames) // 2].protocol,
            tuple((frame.path, frame.number) for frame in frames),
        )


@dataclass(frozen=True, eq=False)
class Inventory:
    series: list[Series]
    """By person, date, series number and phase."""
    damaged: dict[Path, str]
    passed_over: dict[Path, str]


def take_inventory(paths: Sequence[Path], progress: Progress = silent) -> Inventory:
    frames: dict[Hashable, Frame] = {}
    damaged, passed_over = {}, {}
    for done, path in enumerate(paths):
        progress("Reading headers", done, len(paths))
        try:
            for frame in read_frames(path):  # a second copy of a file adds nothing
                frames.setdefault((frame.series, frame.instance_uid, frame.acquisition, *frame.origin_mm), frame)
        except NotAxialCTError as error:
            passed_over[path] = str(error)
        except RefusedError as error:
            damaged[path] = str(error)
        except OSError as error:
            damaged[path] = f"it cannot be read: {error.strerror}"
    stacks = _grouped(frames.values(), lambda frame: (frame.series, frame.shape, *frame.steps_mm.round(3).flat))
    series = [Series(phase) for stack in stacks for phase in _phases(stack)]
    series.sort(
        key=lambda one: (
            one.header.subject,
            one.header.day or date.min,
            one.header.number or 0,
            one.header.uid,
            one.frames[0].acquisition or 0,
            -len(one.frames),
        )
    )
    return Inventory(series, damaged, passed_over)


def _grouped(frames: Iterable[Frame], key: Callable[[Frame], Hashable]) -> list[list[Frame]]:
    groups = defaultdict(list)
    for frame in frames:
        groups[key(frame)].append(frame)
    return list(groups.values())


def _phases(stack: list[Frame]) -> list[list[Frame]]:
    """Acquisitions that follow on from each other are one pass of the table; those that overlap are phases."""
    acquisitions = _grouped(stack, lambda frame: frame.acquisition)
    heights = [[frame.origin_mm[2] for frame in frames] for frames in acquisitions]
    spans = sorted((min(z), max(z)) for z in heights)
    overlap = any(upper[0] < lower[1] + _SAME_POSITION_MM for lower, upper in pairwise(spans))
    return acquisitions if overlap else [stack]


def read_dicom(paths: Sequence[Path], series: int | None = None, progress: Progress = silent) -> Scan:
    """The one axial CT series among the files, or the one that `series` picks from the listing, counted from 1."""
    found = take_inventory(paths, progress)
    for path, reason in found.damaged.items():
        raise RefusedError(f"{path.name}: {reason}" if len(paths) > 1 else reason)
    if not found.series:
        reasons = set(found.passed_over.values())
        raise RefusedError(
            reasons.pop() if len(reasons) == 1 else "the folder holds no axial CT images in DICOM format"
        )
    if series is None and len(found.series) == 1:
        series = 1
    if series is None or not 1 <= series <= len(found.series):
        listing = "; ".join(f"[{number}] {one}" for number, one in enumerate(found.series, 1))
        raise RefusedError(f"it holds {len(found.series)} CT series or phases; choose one with --series: {listing}")
    return found.series[series - 1].scan()
