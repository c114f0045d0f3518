"""A slice's tissues as DICOM SEG."""

import highdicom
import numpy as np
from highdicom.seg import SegmentAlgorithmTypeValues, Segmentation, SegmentDescription
from pydicom.sr.coding import Code

from CSliceGenLib import __version__
from CSliceGenLib.composition.labels import COLOURS, Tissue, title
from CSliceGenLib.composition.terminology import CATEGORY, TYPE_AND_REGION
from CSliceGenLib.errors import RefusedError
from CSliceGenLib.export.dicom.source import MAKER, SourceFrame, identity, mark_synthetic
from CSliceGenLib.result import Column, Result

_NEURAL_NETWORK = Code("123110", "DCM", "Artificial Intelligence")


def label(column: Column, name: str) -> str:
    return "SYNTHETIC " * column.is_synthetic + title(name)


def segment_numbers(column: Column) -> dict[Tissue, int]:
    """A tissue that the slice lacks has no segment: Slicer would give its name to the next one."""
    present = [tissue for tissue, cm2 in zip(Tissue, column.measured.tissue_cm2, strict=True) if cm2]
    if not present:
        raise RefusedError(f"{column.heading} has no tissue left to export")
    return {tissue: number for number, tissue in enumerate(present, 1)}


def segmentation(result: Result, column: Column, frame: SourceFrame, series_number: int) -> Segmentation:
    kinds, numbers = SegmentAlgorithmTypeValues, segment_numbers(column)
    descriptions = [
        SegmentDescription(
            numbers[tissue],
            label(column, tissue.name),
            Code(*CATEGORY),
            Code(*kind),
            kinds.SEMIAUTOMATIC if column.measured.is_edited else kinds.AUTOMATIC,
            highdicom.AlgorithmIdentificationSequence(MAKER, _NEURAL_NETWORK, __version__),
            tracking_uid=highdicom.UID(),
            tracking_id=label(column, tissue.name),
            anatomic_regions=[Code(*region)] if region else None,
            display_color=highdicom.color.CIELabColor.from_rgb(*COLOURS[tissue.name]),
        )
        for tissue, (kind, region) in TYPE_AND_REGION.items()
        if tissue in numbers
    ]
    labels = np.zeros((int(frame.header.get("NumberOfFrames", 1)), *frame.axial.hu.shape), np.uint8)
    labels[frame.number] = np.take([0, *(numbers.get(tissue, 0) for tissue in Tissue)], column.measured.tissues)
    heading = f"{column.heading.replace('Synthetic', 'SYNTHETIC')} tissues"
    segments = Segmentation(
        [frame.header],
        labels,
        "BINARY",
        descriptions,
        content_label="TISSUES",
        **identity(result, series_number, heading),
    )
    if column.is_synthetic:
        mark_synthetic(segments, result)
    return segments
