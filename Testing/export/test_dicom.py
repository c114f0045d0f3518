import shutil
import subprocess
import warnings

import highdicom
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

from CSliceGenLib import RefusedError, read_scan, write_result
from CSliceGenLib.composition.labels import Tissue, title
from CSliceGenLib.export.dicom import write_dicom
from CSliceGenLib.resources import SAMPLE
from Testing import making

NAMES = ["acquired.seg", "acquired.sr", "generated", "generated.seg", "generated.sr"]


@pytest.fixture(scope="module")
def folder(result, tmp_path_factory):
    write_result(result, parent := tmp_path_factory.mktemp("exported") / "case", dicom=read_scan(SAMPLE))
    return parent / "dicom"


def test_whatever_comes_from_the_generated_slice_is_marked_and_in_a_new_series_of_the_study(folder):
    source, objects = pydicom.dcmread(SAMPLE), {path.stem: pydicom.dcmread(path) for path in sorted(folder.iterdir())}
    assert sorted(objects) == NAMES
    for name, dataset in objects.items():
        is_marked = (dataset.get("SyntheticData") == "YES", "SYNTHETIC" in dataset.SeriesDescription)
        assert is_marked == (name.startswith("generated"),) * 2
        assert (dataset.StudyInstanceUID, dataset.PatientID) == (source.StudyInstanceUID, source.PatientID)
    assert len({dataset.SeriesInstanceUID for dataset in (source, *objects.values())}) == 6


def test_the_image_lies_on_its_source_and_is_never_taken_for_an_acquired_one(folder, result):
    written, source = sitk.ReadImage(folder / "generated.dcm"), making.sample_image()
    for geometry in ("GetSize", "GetOrigin", "GetSpacing", "GetDirection"):
        assert getattr(written, geometry)() == pytest.approx(getattr(source, geometry)())
    assert np.array_equal(sitk.GetArrayFromImage(written)[0], result.generated.axial.hu)
    with pytest.raises(RefusedError, match="generated slice"):
        read_scan(folder / "generated.dcm")


@pytest.mark.parametrize("key", ["acquired", "generated"])
def test_segments_and_measurements_are_the_results(folder, result, key):
    measured, image = getattr(result, key), pydicom.dcmread(SAMPLE if key == "acquired" else folder / "generated.dcm")
    segments = highdicom.seg.segread(folder / f"{key}.seg.dcm")
    assert np.array_equal(
        segments.get_pixels_by_source_instance([image.SOPInstanceUID], combine_segments=True)[0], measured.tissues
    )
    report = highdicom.sr.srread(folder / f"{key}.sr.dcm").content
    muscle = report.get_volumetric_roi_measurement_groups()[0]
    values = [measurement.value for measurement in muscle.get_measurements()]
    others = result.interval90_cm2["muscle"] if key == "generated" else [measured.attenuation_hu["muscle"]]
    assert values == pytest.approx([measured.areas_cm2["muscle"], *others], abs=0.006)
    assert muscle.referenced_segment.referenced_sop_instance_uid == segments.SOPInstanceUID


@pytest.mark.skipif(not shutil.which("dciodvfy"), reason="needs dciodvfy, from dicom3tools")
@pytest.mark.parametrize("name", NAMES)
def test_dciodvfy_finds_no_error(folder, name):
    found = subprocess.run(["dciodvfy", folder / f"{name}.dcm"], capture_output=True, text=True).stderr.splitlines()
    # Releases from before 2024 do not know Synthetic Data (0008,001C).
    assert not [line for line in found if line.startswith("Error") and "0x0008,0x001c" not in line]


def test_a_frame_of_an_enhanced_file_is_referred_to_by_number(analyser, tmp_path):
    hu = making.upright_hu()
    path = making.write_enhanced(tmp_path / "a.dcm", np.stack([np.roll(hu, 9, axis=1), hu]), [0, 0], [0.859375] * 2)
    scan = read_scan(path)
    result = analyser.analyse(scan, slice=1, level=1)
    write_dicom(result, scan, tmp_path / "out")
    assert pydicom.dcmread(tmp_path / "out" / "generated.dcm").SourceImageSequence[0].ReferencedFrameNumber == 2
    segments = highdicom.seg.segread(tmp_path / "out" / "acquired.seg.dcm")
    labels = segments.get_pixels_by_source_frame(pydicom.dcmread(path).SOPInstanceUID, [2], combine_segments=True)
    assert np.array_equal(labels[0], result.acquired.tissues)


def test_other_input_is_told_to_use_nrrd_and_leaves_nothing(result, tmp_path):
    with pytest.raises(RefusedError, match="use the NRRD files"):
        write_result(result, tmp_path / "case", dicom=making.scan_of(making.upright_hu()))
    assert not list(tmp_path.iterdir())


def test_an_odd_name_reaches_neither_warnings_nor_the_log(result, tmp_path, caplog):
    with warnings.catch_warnings(action="ignore"):
        path = making.write_dicom(tmp_path / "a.dcm", PatientName="x" * 70, PatientBirthDate="1950-01-02")
    caplog.clear()
    with warnings.catch_warnings(record=True, action="always") as warned:
        write_dicom(result, read_scan(path), tmp_path / "out")
    assert (warned, caplog.text) == ([], "")


@pytest.mark.parametrize(
    ("encoding", "name"), [("ISO_IR 100", "Ä^ß"), ("ISO_IR 144", "Ж^Я"), (["", "ISO 2022 IR 87"], "A^B=山^川")]
)
def test_text_in_another_alphabet_stays_readable(result, tmp_path, encoding, name):
    code = pydicom.Dataset()
    code.CodeValue, code.CodingSchemeDesignator, code.CodeMeaning = "1", "99A", name
    text = {"PatientName": name, "StudyDescription": name, "ProcedureCodeSequence": [code]}
    path = making.write_dicom(tmp_path / "a.dcm", SpecificCharacterSet=encoding, **text)
    write_dicom(result, read_scan(path), tmp_path / "out")
    for written in (pydicom.dcmread(tmp_path / "out" / f"{stem}.dcm") for stem in NAMES):
        found = written.PatientName, written.StudyDescription, written.ProcedureCodeSequence[0].CodeMeaning
        assert (written.SpecificCharacterSet, *found) == ("ISO_IR 192", name, name, name)


def test_the_sources_faults_are_not_copied(result, tmp_path):
    code = pydicom.Dataset()
    code.CodeValue = "CT1"
    path = making.write_dicom(tmp_path / "a.dcm", SpacingBetweenSlices=-5, ProcedureCodeSequence=[code])
    write_dicom(result, read_scan(path), tmp_path / "out")
    segments = pydicom.dcmread(tmp_path / "out" / "acquired.seg.dcm")
    assert "ProcedureCodeSequence" not in segments
    assert all(element.value > 0 for element in segments.iterall() if element.keyword == "SpacingBetweenSlices")


def test_a_thick_slice_stays_thick(analyser, tmp_path):
    scan = read_scan(making.write_dicom(tmp_path / "a.dcm", SliceThickness=5))
    write_dicom(analyser.analyse(scan), scan, tmp_path / "out")
    for name in ("generated", "generated.seg", "acquired.seg"):
        dataset = pydicom.dcmread(tmp_path / "out" / f"{name}.dcm")
        assert [one.value for one in dataset.iterall() if one.keyword == "SpacingBetweenSlices"] == [5]


def test_a_tissue_that_is_absent_has_no_segment_and_the_others_keep_their_names(result, tmp_path):
    acquired = result.acquired.edited(tissues=result.acquired.tissues * (result.acquired.tissues != 2))
    write_dicom(result.with_slice("acquired", acquired), read_scan(SAMPLE), tmp_path)
    segments = highdicom.seg.segread(tmp_path / "acquired.seg.dcm")
    groups = highdicom.sr.srread(tmp_path / "acquired.sr.dcm").content.get_volumetric_roi_measurement_groups()
    present = [tissue for tissue in Tissue if tissue != 2]
    for tissue, mask, item, group in zip(present, segments.pixel_array, segments.SegmentSequence, groups, strict=True):
        assert (item.SegmentLabel, item.TrackingUID) == (title(tissue.name), group.tracking_uid)
        assert np.array_equal(mask, acquired.tissues == tissue)


def test_the_report_holds_the_visceral_total(folder, result):
    derived = pydicom.dcmread(folder / "acquired.sr.dcm").ContentSequence[-1]
    area, _attenuation = (one.value for one in derived.iterall() if one.keyword == "NumericValue")
    assert area == pytest.approx(result.acquired.areas_cm2["visceral_fat"], abs=0.006)
