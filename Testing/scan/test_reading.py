import logging
import threading
import warnings
from pathlib import Path

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

from CSliceGenLib import RefusedError, read_scan, scan_from_array
from CSliceGenLib.resources import SAMPLE
from CSliceGenLib.scan.dicom_headers import discreetly
from CSliceGenLib.scan.reading import scan_name
from Testing.making import sample_image, write_dicom, write_enhanced


def refusal(path):
    with pytest.raises(RefusedError) as caught:
        read_scan(path).slice(0)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_the_sample_is_read_in_hu_with_its_upside_down_geometry(sample):
    assert (sample.hu.min(), sample.hu.max()) == (-1024, 1186)
    assert sample.index_to_lps_mm @ [10, 20, 0, 1] == pytest.approx([8.59375, -17.1875, -121, 1])


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.nrrd", "a.mha", "Größe ü.nrrd", "A.NII.GZ"])
def test_other_formats_give_the_same_pixels_and_place(tmp_path, sample, name):
    written = tmp_path / ("plain" + name[name.index(".") :].lower())
    sitk.WriteImage(sample_image(), written)
    axial = read_scan(written.rename(tmp_path / name)).slice(0)
    assert np.array_equal(axial.hu, sample.hu)
    assert axial.index_to_lps_mm == pytest.approx(sample.index_to_lps_mm)


def test_a_two_dimensional_file_is_one_slice(tmp_path, sample):
    sitk.WriteImage(sample_image()[:, :, 0], tmp_path / "flat.nii.gz")
    axial = read_scan(tmp_path / "flat.nii.gz").slice(0)
    assert np.array_equal(axial.hu, sample.hu)
    assert axial.index_to_plane_mm == pytest.approx(sample.index_to_plane_mm)


def test_rescale_slope_and_intercept_are_applied(tmp_path, sample):
    stored = (2 * (sample.hu + 1024)).astype(np.uint16)
    path = write_dicom(tmp_path / "no extension", stored, RescaleSlope=0.5, RescaleIntercept=-1024)
    assert np.array_equal(read_scan(path).slice(0).hu, sample.hu)


def test_dicom_spacing_is_between_rows_first(tmp_path):
    axial = read_scan(write_dicom(tmp_path / "a.dcm", PixelSpacing=[0.5, 0.9])).slice(0)
    assert axial.spacing_mm == pytest.approx((0.5, 0.9))


def test_dicom_without_its_preamble_is_read(tmp_path, sample):
    header = pydicom.dcmread(write_dicom(tmp_path / "a.dcm"))
    header.preamble, header.file_meta = None, pydicom.dataset.FileMetaDataset()
    header.save_as(tmp_path / "a.dcm", implicit_vr=True, little_endian=True)
    assert np.array_equal(read_scan(tmp_path / "a.dcm").slice(0).hu, sample.hu)


def write_series(folder, heights, **tags):
    for number, z in enumerate(heights):
        placed = {"ImageOrientationPatient": [1, 0, 0, 0, 1, 0], "ImagePositionPatient": [0, 0, z]}
        name = f"{tags.get('SeriesNumber') or tags.get('AcquisitionNumber') or 9}-{number}"
        uid = f"1.{name.replace('-', '.')}"
        write_dicom(folder / name, np.full((64, 64), z, np.int16), SOPInstanceUID=uid, **placed, **tags)


def test_a_series_is_ordered_by_position_keeps_its_gaps_and_passes_over_strays(tmp_path):
    write_series(tmp_path, [30, 0, 5, 10])
    (tmp_path / "notes.txt").write_text("nothing about DICOM")
    (tmp_path / "empty").touch()
    write_dicom(tmp_path / "scout.dcm", ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    unplaced = dict.fromkeys(["ImagePositionPatient", "PixelSpacing"])
    write_dicom(tmp_path / "dose report", ImageType=["DERIVED", "SECONDARY", "SCREEN SAVE"], **unplaced)
    scan = read_scan(tmp_path)
    assert scan.z_mm.tolist() == [0, 5, 10, 30]
    assert [scan.slice(index).hu[0, 0] for index in range(4)] == [0, 5, 10, 30]


def test_two_series_are_listed_and_chosen_from_but_never_mixed(tmp_path):
    write_series(tmp_path, [0, 5], SeriesNumber=2, SeriesInstanceUID="1.2")
    write_series(tmp_path, [10], SeriesNumber=3, SeriesInstanceUID="1.3")
    assert refusal(tmp_path).endswith("[1] 2015-11-24, series 2, 2 slices; [2] 2015-11-24, series 3, 1 slice")
    assert read_scan(tmp_path, series=2).z_mm.tolist() == [10]


@pytest.mark.parametrize(("second", "phases"), [([0, 5], 2), ([2, 7], 2), ([10, 15], 1)])
def test_acquisitions_are_phases_where_they_overlap(tmp_path, second, phases):
    write_series(tmp_path, [0, 5], AcquisitionNumber=1)
    write_series(tmp_path, second, AcquisitionNumber=2)
    assert read_scan(tmp_path, series=phases).z_mm.tolist() == (second if phases == 2 else [0, 5, *second])


def test_phases_that_the_headers_do_not_tell_apart_are_refused(tmp_path):
    write_series(tmp_path, [0, 5, 0, 5])
    assert "same position" in refusal(tmp_path)


def test_a_copy_of_a_file_counts_once(tmp_path):
    write_series(tmp_path, [0, 5], SeriesNumber=1)
    (tmp_path / "copy").write_bytes((tmp_path / "1-0").read_bytes())
    assert len(read_scan(tmp_path)) == 2


def test_a_cut_off_file_in_a_series_is_named(tmp_path):
    write_series(tmp_path, [0, 5, 10], SeriesNumber=1)
    (tmp_path / "1-1").write_bytes((tmp_path / "1-1").read_bytes()[:-500])
    assert refusal(tmp_path).startswith("1-1: the DICOM file is damaged")


def test_enhanced_multi_frame_takes_geometry_and_rescale_from_each_frame(tmp_path):
    stored = np.full((3, 64, 64), 1050, np.uint16)
    scan = read_scan(write_enhanced(tmp_path / "a.dcm", stored, [-1024, -1000, -1024], [0.7, 0.8]))
    assert scan.z_mm.tolist() == [0, -3, -6]
    assert scan.slice(2).spacing_mm == pytest.approx((0.7, 0.8))
    assert [scan.slice(index).hu[0, 0] for index in range(3)] == [26, 50, 26]


@pytest.mark.parametrize(
    ("tags", "cause"),
    [
        ({"Modality": "MR"}, "modality is MR"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "LOCALIZER"]}, "scout"),
        ({"ImageOrientationPatient": [1, 0, 0, 0, 0, -1]}, "not axial"),
        ({"PixelSpacing": None}, "no pixel spacing"),
        ({"PixelSpacing": [0.001, 0.001]}, "check the spacing"),
        ({"ImageOrientationPatient": None}, "no orientation"),
        ({"SyntheticData": "YES"}, "generated slice"),
        ({"Rows": 30000, "Columns": 30000}, "the limits are"),
        ({"stored": np.zeros((64, 64), np.uint8)}, "8-bit"),
    ],
)
def test_unsuitable_dicom_is_refused_with_its_cause(tmp_path, tags, cause):
    assert cause in refusal(write_dicom(tmp_path / "a.dcm", **tags))


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.nrrd", "a.mha", "plain.dcm", "compressed.dcm"])
@pytest.mark.parametrize("kept", [0.001, 0.7])
def test_a_cut_off_file_is_refused(tmp_path, name, kept):
    path = tmp_path / name
    if name.endswith(".dcm"):
        whole = (write_dicom(path) if name == "plain.dcm" else SAMPLE).read_bytes()
    else:
        sitk.WriteImage(sample_image(), path)
        whole = path.read_bytes()
    path.write_bytes(whole[: int(kept * len(whole))])
    assert "cut off" in refusal(path)


def test_nrrd_without_spacing_is_refused(tmp_path):
    header = b"NRRD0004\ntype: short\ndimension: 3\nsizes: 64 64 1\nendian: little\nencoding: raw\n\n"
    (tmp_path / "a.nrrd").write_bytes(header + bytes(2 * 64 * 64))
    assert "no pixel spacing" in refusal(tmp_path / "a.nrrd")


def test_nifti_without_spacing_is_refused(tmp_path):
    sitk.WriteImage(sample_image(), tmp_path / "a.nii")
    content = bytearray((tmp_path / "a.nii").read_bytes())
    content[80:92], content[252:256] = bytes(12), bytes(4)  # pixdim, and the codes of both placements
    (tmp_path / "a.nii").write_bytes(content)
    assert "no pixel spacing" in refusal(tmp_path / "a.nii")


@pytest.mark.parametrize("name", ["a.nrrd", "a.nii", "a.nii.gz"])
def test_values_that_are_not_numbers_are_refused(tmp_path, name):
    image = sitk.Cast(sample_image(), sitk.sitkFloat32)
    image[200, 200, 0] = float("nan")
    sitk.WriteImage(image, tmp_path / name)
    assert "not numbers" in refusal(tmp_path / name)


def test_missing_and_foreign_inputs_are_refused(tmp_path):
    assert "no such file" in refusal(tmp_path / "nothing")
    assert "no axial CT" in refusal(tmp_path)
    (tmp_path / "a.nii").touch()
    assert "name a file in it, such as a.nii" in refusal(tmp_path)
    (tmp_path / "letter.txt").write_text("Dear colleague, " * 100)
    assert "not a DICOM" in refusal(tmp_path / "letter.txt")


def test_a_coronal_array_is_refused():
    coronal = np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1.0]])
    with pytest.raises(RefusedError, match="not axial"):
        scan_from_array(np.zeros((1, 200, 200), np.int16), coronal)


@pytest.mark.parametrize(
    ("path", "name"),
    [("x/a.nii.gz", "a"), ("A.DCM", "A"), ("1.2.840.7", "1.2.840.7"), ("visit.2/", "visit.2"), ("...nii", "scan")],
)
def test_names_lose_their_extensions_only(path, name):
    assert scan_name(Path(path)) == name


def test_a_reader_that_finishes_does_not_let_another_threads_header_values_out(recwarn, caplog):
    inside, other_has_left = threading.Event(), threading.Event()

    def read():
        with discreetly():
            inside.set()
            other_has_left.wait()
            warnings.warn("a name", stacklevel=1)
            logging.getLogger("pydicom").warning("a name")

    reader = threading.Thread(target=read)
    with discreetly():
        reader.start()
        inside.wait(0.1)
    other_has_left.set()
    reader.join()
    assert inside.is_set()
    assert not recwarn
    assert not caplog.records
