"""DICOM files and series: pydicom reads the headers, and SimpleITK decodes the slices that are asked for."""

import struct
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
import SimpleITK as sitk
from numpy.typing import NDArray
from pydicom.errors import BytesLengthException

from CSliceGenLib.errors import RefusedError
from CSliceGenLib.progress import Progress, silent
from CSliceGenLib.scan.images import SYNTHETIC_REFUSAL
from CSliceGenLib.scan.slices import Scan
from CSliceGenLib.scan.volume import check_plane, check_size

_SAME_POSITION_MM = 0.01


class _NotAxialCTError(RefusedError):
    """A sound file of another kind: refused alone, passed over in a folder."""


@dataclass(frozen=True, eq=False)
class _Frame:
    path: Path
    number: int
    series: tuple[str, str]
    """The series' UID, and a name for messages that holds nothing about the patient."""
    shape: tuple[int, int]
    steps_mm: NDArray[np.float64]
    origin_mm: NDArray[np.float64]
    thickness_mm: float


def read_dicom(paths: Sequence[Path], progress: Progress = silent) -> Scan:
    """One file, or the one axial CT series among several files."""
    frames: list[_Frame] = []
    passed_over: list[RefusedError] = []
    for done, path in enumerate(paths):
        progress("Reading headers", done, len(paths))
        try:
            frames += _frames(path)
        except _NotAxialCTError as error:
            passed_over.append(error)
        except RefusedError as error:
            raise RefusedError(f"{path.name}: {error}" if len(paths) > 1 else str(error)) from error
    if not frames:
        raise (
            passed_over[0]
            if len(passed_over) == 1
            else RefusedError("the folder holds no axial CT images in DICOM format")
        )
    return _stacked(frames)


def _frames(path: Path) -> list[_Frame]:
    with path.open("rb") as file:
        start = file.read(132)
    if start[128:] != b"DICM" and start[:2] != b"\x08\x00":  # older archives drop the preamble and start at group 8
        raise _NotAxialCTError("not a DICOM, NIfTI, NRRD or MetaImage file")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # pydicom quotes malformed values, names among them
            header = pydicom.dcmread(path, defer_size=1024, force=True)
            _check_kind(header)
            count = int(header.get("NumberOfFrames") or 1)
            check_size((header.Columns, header.Rows, count))
            _check_complete(header, path)
            return [_frame(header, path, number) for number in range(count)]
    except RefusedError:
        raise
    except (AttributeError, BytesLengthException, EOFError, IndexError, TypeError, ValueError, struct.error) as error:
        raise RefusedError("the DICOM file is damaged or cut off") from error


def _check_kind(header: pydicom.FileDataset) -> None:
    if not header or (
        "Modality" not in header and header.file_meta.get("MediaStorageSOPClassUID") == pydicom.uid.CTImageStorage
    ):
        raise EOFError
    if header.get("Modality") != "CT":
        raise _NotAxialCTError(f"not a CT image: the modality is {header.get('Modality') or 'not given'}")
    if "LOCALIZER" in (header.get("ImageType") or []):
        raise _NotAxialCTError("a scout (localizer), not an axial slice")
    if header.get("SOPClassUID") == pydicom.uid.SecondaryCaptureImageStorage and "ImagePositionPatient" not in header:
        raise _NotAxialCTError("a screen capture, not a CT slice")
    if header.SamplesPerPixel != 1 or header.BitsAllocated <= 8:
        raise _NotAxialCTError("the image has 8-bit or colour values, not Hounsfield units")
    if header.get("SyntheticData") == "YES":
        raise RefusedError(SYNTHETIC_REFUSAL)


def _check_complete(header: pydicom.Dataset, path: Path) -> None:
    """GDCM fills the missing end of uncompressed pixels with zeros."""
    pixels: Any = header.get_item("PixelData", keep_deferred=True)
    syntax = header.file_meta.get("TransferSyntaxUID", pydicom.uid.ImplicitVRLittleEndian)
    if pixels is None or (
        not (syntax.is_compressed or syntax.is_deflated) and pixels.value_tell + pixels.length > path.stat().st_size
    ):
        raise EOFError


def _frame(header: pydicom.Dataset, path: Path, number: int) -> _Frame:
    groups = [
        *header.get("PerFrameFunctionalGroupsSequence", [])[number : number + 1],
        *header.get("SharedFunctionalGroupsSequence", []),
    ]

    def value(keyword: str, group: str, count: int, meaning: str) -> NDArray[np.float64]:
        holder = next((item[group][0] for item in groups if group in item), header)
        numbers = np.array(holder.get(keyword) or [], float)
        if numbers.shape != (count,) or not np.isfinite(numbers).all():
            raise RefusedError(f"the header gives no {meaning}")
        return numbers

    if number and not groups:
        raise RefusedError("the multi-frame file gives no position for its frames")
    rescales = {
        str(item.PixelValueTransformationSequence[0])
        for item in header.get("PerFrameFunctionalGroupsSequence", [])[: number + 1 : number or 1]
        if "PixelValueTransformationSequence" in item
    }
    if len(rescales) > 1:
        raise RefusedError("the frames have different rescale slopes or intercepts, which is not supported")
    between_rows, between_columns = value(
        "PixelSpacing", "PixelMeasuresSequence", 2, "pixel spacing, so areas cannot be measured"
    )
    across, down = value("ImageOrientationPatient", "PlaneOrientationSequence", 6, "orientation").reshape(2, 3)
    steps = np.stack([across * between_columns, down * between_rows], axis=1)
    try:
        check_plane(steps)
    except RefusedError as error:
        raise _NotAxialCTError(str(error)) from error
    return _Frame(
        path,
        number,
        (str(header.get("SeriesInstanceUID")), f"series {header.get('SeriesNumber') or 'without a number'}"),
        (header.Rows, header.Columns),
        steps,
        value("ImagePositionPatient", "PlanePositionSequence", 3, "position"),
        abs(float(header.get("SliceThickness") or 0)) or 1.0,
    )


def _stacked(frames: list[_Frame]) -> Scan:
    first, series = frames[0], Counter(frame.series for frame in frames)
    if len(series) > 1:
        listed = "; ".join(f"{name}, {count} slices" for (_, name), count in series.items())
        raise RefusedError(f"the folder holds {len(series)} CT series ({listed}): put one in a folder of its own")
    if any(
        frame.shape != first.shape or not np.allclose(frame.steps_mm, first.steps_mm, atol=1e-4) for frame in frames
    ):
        raise RefusedError("the slices of the series differ in size, spacing or orientation")
    check_size((*first.shape, len(frames)))
    normal = np.cross(*first.steps_mm.T)
    normal /= np.linalg.norm(normal)
    if len({frame.path for frame in frames}) > 1:
        frames = sorted(frames, key=lambda frame: frame.origin_mm @ normal)
    origins = np.array([frame.origin_mm for frame in frames])
    gaps_mm = np.diff(np.sort(origins @ normal))
    if (gaps_mm < _SAME_POSITION_MM).any():
        raise RefusedError(
            "several slices lie at the same position (two phases, or copies): put one phase in a folder of its own"
        )
    step = normal * (np.median(gaps_mm) if gaps_mm.size else first.thickness_mm)

    @lru_cache(maxsize=1)
    def decoded(path: Path) -> NDArray[np.number]:
        try:
            return sitk.GetArrayFromImage(sitk.ReadImage(path, imageIO="GDCMImageIO"))
        except RuntimeError as error:
            raise RefusedError(f"the pixels of {path.name} are damaged or cut off") from error

    return Scan(
        first.shape,
        np.column_stack([first.steps_mm, step]),
        origins,
        lambda index: decoded(frames[index].path)[frames[index].number],
    )
