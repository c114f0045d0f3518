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
from CSliceGenLib.export.dicom.segmentation import label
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
_DEVICE = sr.CodedConcept("121007", "DCM", "Device")


def _measurements(result: Result, column: Column, measure: str) -> list[sr.Measurement]:
    measurements = [sr.Measurement(_AREA, round(column.measured.areas_cm2[measure], 2), _CM2)]
    if column.is_synthetic:
        ends = zip(_INTERVAL_ENDS, result.intervals[measure], strict=True) if result.intervals else ()
        return measurements + [sr.Measurement(name, round(end, 2), _CM2) for name, end in ends]
    if (mean_hu := column.measured.attenuation_hu[measure]) is not None:
        measurements.append(sr.Measurement(_ATTENUATION, round(mean_hu, 2), _HU, derivation=_MEAN))
    return measurements


def measurement_report(
    result: Result, column: Column, frame: SourceFrame, segments: Segmentation, series_number: int
) -> pydicom.Dataset:
    header = frame.header
    groups: list[Any] = []
    image = (header.SOPClassUID, header.SOPInstanceUID, frame.numbers)
    for measure, (tissue, *others) in MEASURES.items():
        kind, region = (FAT, ABDOMINAL_CAVITY) if others else TYPE_AND_REGION[tissue]
        uid = highdicom.UID() if others else segments.get_segment_description(tissue).tracking_uid
        content: dict[str, Any] = {
            "tracking_identifier": sr.TrackingIdentifier(uid, label(column, measure)),
            "finding_type": Code(*kind),
            "finding_sites": [sr.FindingSite(Code(*region))] if region else None,
            "algorithm_id": sr.AlgorithmIdentification(MAKER, __version__),
            "measurements": _measurements(result, column, measure),
        }
        if others:  # a sum of two segments has none of its own to point to
            groups.append(sr.MeasurementsAndQualitativeEvaluations(**content))
            continue
        sources = [sr.SourceImageForSegmentation(*image)]
        segment = sr.ReferencedSegment(segments.SOPClassUID, segments.SOPInstanceUID, tissue.value, None, sources)
        groups.append(sr.VolumetricROIMeasurementsAndQualitativeEvaluations(referenced_segment=segment, **content))
    device = sr.DeviceObserverIdentifyingAttributes(pydicom.uid.generate_uid(entropy_srcs=[MAKER]), MAKER)
    context = sr.ObservationContext(observer_device_context=sr.ObserverContext(_DEVICE, device))
    report = sr.Comprehensive3DSR(
        [header, segments],
        sr.MeasurementReport(context, _CT, groups, referenced_images=None)[0],
        is_complete=True,
        **identity(result, series_number, segments.SeriesDescription.replace("tissues", "measures")),
    )
    if column.is_synthetic:
        mark_synthetic(report, result)
        scheme = highdicom.coding_schemes.CodingSchemeIdentificationItem(_OWN_SCHEME, MAKER)
        report.CodingSchemeIdentificationSequence = [scheme]
    return report
