"""The DICOM frame that a slice came from, and what every object made from it shares."""

from collections.abc import Callable
from typing import Any, NamedTuple

import highdicom
import numpy as np
import pydicom
from pydicom.sr.coding import Code
from pydicom.valuerep import DA, TM

from CSliceGenLib import __version__
from CSliceGenLib.errors import RefusedError
from CSliceGenLib.result import Result
from CSliceGenLib.scan.slices import AxialSlice, Scan

NEEDS_DICOM = "DICOM export needs a scan that came as DICOM; for other input, use the NRRD files of the result folder"
MAKER = "CSliceGen"
UTF_8 = "ISO_IR 192"

# highdicom expects these, if only empty, and de-identified files often lack them.
_MAY_BE_EMPTY = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID", "StudyDate"),
    *("StudyTime", "ReferringPhysicianName", "PositionReferenceIndicator"),
)
_CHECKS: dict[str, Callable[[str], object]] = {
    "PatientBirthDate": DA,
    "StudyDate": DA,
    "StudyTime": TM,
    "PatientSex": highdicom.PatientSexValues,
}
"""highdicom stops at a malformed value, and quotes it."""
_SYNTHESIZING_EQUIPMENT = Code("109100", "DCM", "Synthesizing Equipment")


class SourceFrame(NamedTuple):
    header: pydicom.Dataset
    number: int
    axial: AxialSlice
    """With the file's own geometry, whatever transform the slice was measured under."""

    @property
    def numbers(self) -> list[int] | None:
        """For a reference: counted from 1, and none for a file of one frame."""
        return [self.number + 1] if "NumberOfFrames" in self.header else None


def source_frame(scan: Scan, axial: AxialSlice) -> SourceFrame:
    """Found by its pixels, since Slicer may count a series' slices the other way."""
    if not scan.dicom_frames:
        raise RefusedError(NEEDS_DICOM)
    distances = np.linalg.norm(scan.origins_mm - axial.index_to_lps_mm[:3, 3], axis=1)
    index = next((int(near) for near in distances.argsort() if np.allclose(scan.slice(near).hu, axial.hu)), None)
    if index is None:
        raise RefusedError("the slice is not as it is in the DICOM files (it was resampled or changed): export NRRD")
    path, number = scan.dicom_frames[index]
    header = pydicom.dcmread(path, stop_before_pixels=True, force=True)
    header.decode()
    for keyword in ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID", "FrameOfReferenceUID"):
        if not header.get(keyword):
            raise RefusedError(f"the source has no {keyword}, so nothing can refer to it: export NRRD")
    _mend(header, float(np.linalg.norm(scan.steps_mm[:, 2])))
    return SourceFrame(header, number, scan.slice(index))


def _mend(header: pydicom.Dataset, step_mm: float) -> None:
    """So that the source's common faults are not copied into the new objects."""
    for keyword in _MAY_BE_EMPTY:
        header.setdefault(keyword, None)
    for element in list(header):
        codes = [item for item in element.value if "CodeValue" in item] if element.VR == "SQ" else []
        is_blanked = element.keyword.startswith("ClinicalTrial") and element.is_empty
        if is_blanked or not all(code.get("CodingSchemeDesignator") for code in codes):
            del header[element.tag]
    header.SpacingBetweenSlices = f"{step_mm:.6g}"  # some scanners write it negative, and without it viewers take 1 mm
    for keyword, check in _CHECKS.items():
        try:
            check(header[keyword].value or "")
        except ValueError:
            header[keyword].value = None
    if not header.get("SliceThickness"):
        header.SliceThickness = f"{step_mm:.4g}"
    header.SpecificCharacterSet = UTF_8


def identity(result: Result, series_number: int, description: str) -> dict[str, Any]:
    """highdicom's arguments for a new object in a new series."""
    return {
        "series_instance_uid": highdicom.UID(),
        "series_number": series_number,
        "sop_instance_uid": highdicom.UID(),
        "instance_number": 1,
        "series_description": description[:64],
        "manufacturer": MAKER,
        "manufacturer_model_name": MAKER,
        "software_versions": __version__,
        "device_serial_number": result.model_version,
    }


def mark_synthetic(dataset: pydicom.Dataset, result: Result) -> None:
    """Whatever is derived from a generated image is synthetic too."""
    dataset.SyntheticData = "YES"
    equipment = highdicom.ContributingEquipment(
        MAKER,
        _SYNTHESIZING_EQUIPMENT,
        manufacturer_model_name=MAKER,
        software_versions=[__version__, result.model_version],
    )
    dataset.ContributingEquipmentSequence = [*dataset.get("ContributingEquipmentSequence", []), equipment]
