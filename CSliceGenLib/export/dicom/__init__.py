"""A result as DICOM: the generated image, and for each slice a segmentation and a TID 1500 report."""

from pathlib import Path

from pydicom import Dataset

from CSliceGenLib.export.dicom.image import derived_image
from CSliceGenLib.export.dicom.measurements import measurement_report
from CSliceGenLib.export.dicom.segmentation import segmentation
from CSliceGenLib.export.dicom.source import UTF_8, source_frame
from CSliceGenLib.files import staged
from CSliceGenLib.result import Result
from CSliceGenLib.scan.dicom_headers import discreetly
from CSliceGenLib.scan.slices import Scan

_FIRST_SERIES_NUMBER = 9001


@discreetly()
def write_dicom(result: Result, scan: Scan, folder: Path) -> None:
    """`scan` is the DICOM scan that the result was made from. Like it, the objects carry the patient's identity."""
    objects: dict[str, Dataset] = {}
    frames = {one.key: source_frame(scan, one.measured.axial) for one in result.columns if not one.is_synthetic}
    for column in result.columns:
        frame = frames.get(column.key)
        if frame is None:
            frame = derived_image(result, frames["acquired"], _FIRST_SERIES_NUMBER + len(objects))
            objects["generated"] = frame.header
        segments = segmentation(result, column, frame, _FIRST_SERIES_NUMBER + len(objects))
        objects[f"{column.key}.seg"] = segments
        number = _FIRST_SERIES_NUMBER + len(objects)
        objects[f"{column.key}.sr"] = measurement_report(result, column, frame, segments, number)
    for name, dataset in objects.items():
        dataset.SpecificCharacterSet = UTF_8  # Slicer's highdicom has no argument for it
        with staged(folder / f"{name}.dcm") as draft:
            dataset.save_as(draft, enforce_file_format=True)
