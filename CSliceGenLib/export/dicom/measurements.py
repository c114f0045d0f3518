"""A slice's measures as a TID 1500 structured report."""

from typing import Any

import highdicom
import pydicom
from highdicom import sr
from highdicom.seg import Segmentation
from pydicom.sr.coding import Code

from CSliceGenLib import __version__
from CSliceGenLib.composition.measures import MEASURES
from CSliceGenLib.composition.terminology import ABDOMINAL_CAVITY, FAT, TYPE_AND_REGION
from CSliceGenLib.export.dicom.segmentation import label, segment_numbers
from CSliceGenLib.export.dicom.source import MAKER, SourceFrame, identity, mark_synthetic
from CSliceGenLib.result import Column, Result

_OWN_SCHEME = "99CSLICEGEN"
_INTERVAL_ENDS = (
    Code("AREA90LOW", _OWN_SCHEME, "Lower end of the 90% interval of area"),
    Code("AREA90HIGH", _OWN_SCHEME, "Upper end of the 90% interval of area"),
)
_AREA, _CM2 = Code("42798000", "SCT", "Area"), Code("cm2", "UCUM", "square centimeter")
_ATTENUATION, _HU = Code("112031", "DCM", "Attenuation Coefficient"), Code("[hnsf'U]", "UCUM", "Hounsfield unit")
_MEAN = Code("373098007", "SCT", "Mean")
_CT = Code("25045-6", "LN", "CT unspecified body region")
_DERIVED = Code("126011", "DCM", "Derived Imaging Measurements")
_DEVICE = sr.CodedConcept("121007", "DCM", "Device")


def _measurements(result: Result, column: Column, measure: str) -> list[sr.Measurement]:
    measurements = [sr.Measurement(_AREA, round(column.measured.areas_cm2[measure], 2), _CM2)]
    if column.is_synthetic:
        ends = zip(_INTERVAL_ENDS, result.intervals[measure], strict=True) if result.intervals else ()
        return measurements + [sr.Measurement(name, round(end, 2), _CM2) for name, end in ends]
    if (mean_hu := column.measured.attenuation_hu[measure]) is not None:
        measurements.append(sr.Measurement(_ATTENUATION, round(mean_hu, 2), _HU, derivation=_MEAN))
    return measurements


def _finding(result: Result, column: Column, measure: str, uid: str) -> dict[str, Any]:
    tissue, *others = MEASURES[measure]
    kind, region = (FAT, ABDOMINAL_CAVITY) if others else TYPE_AND_REGION[tissue]
    return {
        "tracking_identifier": sr.TrackingIdentifier(uid, label(column, measure)),
        "finding_type": Code(*kind),
        "finding_sites": [sr.FindingSite(Code(*region))] if region else None,
        "algorithm_id": sr.AlgorithmIdentification(MAKER, __version__),
        "measurements": _measurements(result, column, measure),
    }


def _visceral_total(result: Result, column: Column) -> sr.ContainerContentItem:
    """Apart from the imaging measurements, which Slicer pairs one by one with the segments."""
    derived = sr.ContainerContentItem(_DERIVED, relationship_type=sr.RelationshipTypeValues.CONTAINS)
    total = sr.MeasurementsAndQualitativeEvaluations(**_finding(result, column, "visceral_fat", highdicom.UID()))
    derived.ContentSequence = sr.ContentSequence(total)
    return derived


def measurement_report(
    result: Result, column: Column, frame: SourceFrame, segments: Segmentation, series_number: int
) -> pydicom.Dataset:
    header = frame.header
    sources = [sr.SourceImageForSegmentation(header.SOPClassUID, header.SOPInstanceUID, frame.numbers)]
    groups: list[Any] = [
        sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
            referenced_segment=sr.ReferencedSegment(
                segments.SOPClassUID, segments.SOPInstanceUID, number, None, sources
            ),
            **_finding(result, column, tissue.name.lower(), str(segments.get_segment_description(number).tracking_uid)),
        )
        for tissue, number in segment_numbers(column).items()
    ]
    device = sr.DeviceObserverIdentifyingAttributes(pydicom.uid.generate_uid(entropy_srcs=[MAKER]), MAKER)
    context = sr.ObservationContext(observer_device_context=sr.ObserverContext(_DEVICE, device))
    content = sr.MeasurementReport(context, _CT, groups, referenced_images=None)[0]
    content.ContentSequence.append(_visceral_total(result, column))
    report = sr.Comprehensive3DSR(
        [header, segments],
        content,
        is_complete=True,
        **identity(result, series_number, segments.SeriesDescription.replace("tissues", "measures")),
    )
    if column.is_synthetic:
        mark_synthetic(report, result)
        scheme = highdicom.coding_schemes.CodingSchemeIdentificationItem(_OWN_SCHEME, MAKER)
        report.CodingSchemeIdentificationSequence = [scheme]
    return report
