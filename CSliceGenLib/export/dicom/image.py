"""The generated slice as a derived CT image. It lies where its source lies, so that the two overlay."""

from typing import Any

import highdicom
import numpy as np
import pydicom
from pydicom.sr.coding import Code
from pydicom.valuerep import format_number_as_ds

from CSliceGenLib.composition.labels import WINDOW_HU
from CSliceGenLib.export.dicom.source import SourceFrame, identity, mark_synthetic
from CSliceGenLib.levels.scale import level_name
from CSliceGenLib.result import Result

_SOURCE_FOR_PROCESSING = Code("121322", "DCM", "Source image for image processing operation")


def _decimals(values: np.ndarray) -> list[str]:
    return [format_number_as_ds(float(value)) for value in values.ravel()]


def derived_image(result: Result, source: SourceFrame, series_number: int) -> SourceFrame:
    """Built anew, so that nothing of the source's acquisition is claimed for it."""
    header, axial = source.header, source.axial
    image = highdicom.SOPClass(
        study_instance_uid=header.StudyInstanceUID,
        sop_class_uid=pydicom.uid.CTImageStorage,
        modality="CT",
        transfer_syntax_uid=pydicom.uid.ExplicitVRLittleEndian,
        **identity(result, series_number, f"SYNTHETIC {result.target}, not acquired"),
    )
    image.copy_patient_and_study_information(header)
    mark_synthetic(image, result)
    reference = pydicom.Dataset()
    reference.ReferencedSOPClassUID, reference.ReferencedSOPInstanceUID = header.SOPClassUID, header.SOPInstanceUID
    reference.PurposeOfReferenceCodeSequence = [highdicom.sr.CodedConcept.from_code(_SOURCE_FOR_PROCESSING)]
    if source.numbers:
        reference.ReferencedFrameNumber = source.numbers
    steps = axial.index_to_lps_mm[:3, :2]
    description = f"SYNTHETIC {result.target}, estimated from a slice at {level_name(result.level)}. For research use."
    fields: dict[str, Any] = {
        "ImageType": ["DERIVED", "SECONDARY", "AXIAL"],
        "DerivationDescription": description,
        "ImageComments": description,
        "SourceImageSequence": [reference],
        "BodyPartExamined": "ABDOMEN",
        "PatientPosition": header.get("PatientPosition"),
        "FrameOfReferenceUID": header.FrameOfReferenceUID,
        "PositionReferenceIndicator": header.PositionReferenceIndicator,
        "ImagePositionPatient": _decimals(axial.index_to_lps_mm[:3, 3]),
        "ImageOrientationPatient": _decimals((steps / np.linalg.norm(steps, axis=0)).T),
        "PixelSpacing": _decimals(np.array(axial.spacing_mm)),
        "SliceThickness": header.SliceThickness,
        "SpacingBetweenSlices": header.SpacingBetweenSlices,
        "KVP": None,
        "AcquisitionNumber": None,
        "RescaleSlope": 1,
        "RescaleIntercept": 0,
        "RescaleType": "HU",
        "WindowCenter": sum(WINDOW_HU) / 2,
        "WindowWidth": WINDOW_HU[1] - WINDOW_HU[0],
    }
    for keyword, value in fields.items():
        setattr(image, keyword, value)
    pixels = result.generated.axial.hu.round().clip(-32768, 32767).astype(np.int16)
    image.set_pixel_data(pixels, "MONOCHROME2", 16, generate_instance_uid=False)
    return SourceFrame(image, 0, axial)
