"""What one DICOM file says of its axial CT frames. No pixels are read."""

import logging
import struct
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom.errors import BytesLengthException

from CSliceGenLib.errors import RefusedError
from CSliceGenLib.scan.slices import Protocol
from CSliceGenLib.scan.synthetic import SYNTHETIC_REFUSAL
from CSliceGenLib.scan.volume import check_plane, check_size


class NotAxialCTError(RefusedError):
    """A sound file of another kind: refused alone, passed over in a folder."""


@dataclass(frozen=True)
class SeriesHeader:
    """Holds no name and no birth date."""

    uid: str
    number: int | None
    subject: str
    """The patient ID."""
    day: date | None


@dataclass(frozen=True, eq=False)
class Frame:
    path: Path
    number: int
    instance_uid: str
    series: SeriesHeader
    acquisition: int | None
    shape: tuple[int, int]
    steps_mm: NDArray[np.float64]
    origin_mm: NDArray[np.float64]
    rescale: tuple[float, float]
    """Slope and intercept, where each frame has its own."""
    protocol: Protocol


_SILENCING = threading.RLock()  # both switches are the whole process's: one thread must not undo another's


@contextmanager
def discreetly() -> Iterator[None]:
    """pydicom and highdicom quote odd values, names among them, in warnings and in the log."""
    with _SILENCING, warnings.catch_warnings(action="ignore"):
        before = logging.root.manager.disable
        logging.disable(logging.WARNING)
        try:
            yield
        finally:
            logging.disable(before)


def read_frames(path: Path) -> list[Frame]:
    with path.open("rb") as file:
        start = file.read(132)
    if start[128:] != b"DICM" and start[:2] != b"\x08\x00":  # older archives drop the preamble and start at group 8
        raise NotAxialCTError("not a DICOM, NIfTI, NRRD or MetaImage file")
    try:
        with discreetly():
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
    stored_as = header.file_meta.get("MediaStorageSOPClassUID")
    if not header or ("Modality" not in header and stored_as == pydicom.uid.CTImageStorage):
        raise EOFError
    if header.get("Modality") != "CT":
        raise NotAxialCTError(f"not a CT image: the modality is {header.get('Modality') or 'not given'}")
    if header.get("SyntheticData") == "YES":
        raise NotAxialCTError(SYNTHETIC_REFUSAL)
    if "LOCALIZER" in (header.get("ImageType") or []):
        raise NotAxialCTError("a scout (localizer), not an axial slice")
    kind = header.get("SOPClassUID")
    is_secondary = kind == pydicom.uid.SecondaryCaptureImageStorage or "SECONDARY" in (header.get("ImageType") or [])
    if is_secondary and not (header.get("ImagePositionPatient") or "PerFrameFunctionalGroupsSequence" in header):
        raise NotAxialCTError("a screen capture, not a CT slice")
    if kind == pydicom.uid.RawDataStorage:
        raise NotAxialCTError("raw scanner data, not a CT slice")
    if header.SamplesPerPixel != 1 or header.BitsAllocated <= 8:
        raise NotAxialCTError("the image has 8-bit or colour values, not Hounsfield units")


def _check_complete(header: pydicom.Dataset, path: Path) -> None:
    """GDCM fills the missing end of uncompressed pixels with zeros."""
    pixels: Any = header.get_item("PixelData", keep_deferred=True)
    syntax = header.file_meta.get("TransferSyntaxUID", pydicom.uid.ImplicitVRLittleEndian)
    if pixels is None:
        raise EOFError
    if not (syntax.is_compressed or syntax.is_deflated) and pixels.value_tell + pixels.length > path.stat().st_size:
        raise EOFError


def _frame(header: pydicom.Dataset, path: Path, number: int) -> Frame:
    groups = [
        *header.get("PerFrameFunctionalGroupsSequence", [])[number : number + 1],
        *header.get("SharedFunctionalGroupsSequence", []),
    ]
    if number and not groups:
        raise RefusedError("the multi-frame file gives no position for its frames")

    def tag(keyword: str, group: str = "") -> Any:
        holder = next((item[group][0] for item in groups if group and item.get(group)), header)
        return holder.get(keyword)

    def optional(keyword: str, group: str = "") -> float | None:
        with suppress(TypeError, ValueError):
            return float(tag(keyword, group))
        return None

    def needed(keyword: str, group: str, count: int, meaning: str) -> NDArray[np.float64]:
        numbers = np.array(tag(keyword, group) or [], float)
        if numbers.shape != (count,) or not np.isfinite(numbers).all():
            raise RefusedError(f"the header gives no {meaning}")
        return numbers

    between_rows, between_columns = needed(
        "PixelSpacing", "PixelMeasuresSequence", 2, "pixel spacing, so areas cannot be measured"
    )
    across, down = needed("ImageOrientationPatient", "PlaneOrientationSequence", 6, "orientation").reshape(2, 3)
    steps = np.stack([across * between_columns, down * between_rows], axis=1)
    try:
        check_plane(steps)
    except RefusedError as error:
        raise NotAxialCTError(str(error)) from error
    series_number, acquisition = (optional(keyword) for keyword in ("SeriesNumber", "AcquisitionNumber"))
    kernel = tag("ConvolutionKernel", "CTReconstructionSequence")
    return Frame(
        path,
        number,
        str(header.get("SOPInstanceUID")),
        SeriesHeader(
            str(header.get("SeriesInstanceUID")),
            None if series_number is None else int(series_number),
            str(header.get("PatientID") or "").strip(),
            _day(header),
        ),
        None if acquisition is None else int(acquisition),
        (header.Rows, header.Columns),
        steps,
        needed("ImagePositionPatient", "PlanePositionSequence", 3, "position"),
        (
            optional("RescaleSlope", "PixelValueTransformationSequence") or 1.0,
            optional("RescaleIntercept", "PixelValueTransformationSequence") or 0.0,
        ),
        Protocol(
            scanner=" ".join(str(header.get(key) or "") for key in ("Manufacturer", "ManufacturerModelName")).strip(),
            kvp=optional("KVP", "CTXRayDetailsSequence"),
            thickness_mm=abs(optional("SliceThickness", "PixelMeasuresSequence") or 0) or None,
            kernel=kernel if isinstance(kernel, str) else "/".join(kernel or []),
            contrast=_contrast(header),
        ),
    )


def _day(header: pydicom.Dataset) -> date | None:
    for keyword in ("StudyDate", "SeriesDate", "AcquisitionDate"):
        with suppress(ValueError):
            if text := header.get(keyword):
                return date.fromordinal(pydicom.valuerep.DA(text).toordinal())
    return None


def _contrast(header: pydicom.Dataset) -> bool | None:
    """The standard has the field only where contrast was given, but some scanners write it empty for every scan."""
    if header.get("ContrastBolusAgentSequence"):
        return True
    if "ContrastBolusAgent" not in header:
        return False
    agent = str(header.ContrastBolusAgent or "").strip().upper()
    return agent not in ("NO", "NONE") if agent else None
