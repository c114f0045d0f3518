"""Behaviour on scans that are not part of the project. Accuracy is measured by the benchmarks."""

import numpy as np
import pytest
import SimpleITK as sitk

from CSliceGenLib import RefusedError, read_scan, scan_from_array
from CSliceGenLib.training.dataset import scans_in


@pytest.fixture(scope="module")
def volume(data):
    labelled = next(scan for scan in scans_in(data) if scan.person == "btcv_0024")
    return labelled.source.read(), labelled


def test_a_series_that_ends_above_l3_gives_a_generated_l3_from_its_lowest_slice(analyser, data):
    scan = read_scan(data / "dicom/hcc_005/visit1_unenhanced")
    result = analyser.analyse(scan)
    assert (result.slice, result.reported_source) == (scan.z_mm.argmin(), "generated")
    assert not analyser.locate(scan).is_scanned


@pytest.mark.parametrize("target", ["T12", "L3", "L5"])
def test_a_vertebra_is_found_in_a_volume(analyser, volume, target):
    scan, labelled = volume
    assert analyser.locate(scan, target).z_mm == pytest.approx(
        labelled.centres_mm[{"T12": 0, "L3": 3, "L5": 5}[target]], abs=6
    )


def test_registration_finds_the_reference_in_its_own_volume(analyser, volume):
    scan, _ = volume
    reference = scan_from_array(scan.slice(17).hu[None], scan.slice(17).index_to_lps_mm)
    assert analyser.locate_by_registration(scan, reference=reference) == 17


def test_the_scanned_target_is_the_answer_whichever_slice_was_picked(analyser, volume):
    scan, _ = volume
    nearest, far = analyser.analyse(scan), analyser.analyse(scan, slice=28)
    assert (far.slice, far.reported_source, far.scanned_slice) == (28, "acquired", nearest.slice)
    assert far.reported.areas_cm2 == nearest.acquired.areas_cm2
    assert [column.key for column in far.columns if column.is_reported] == ["scanned_target"]


def test_a_given_level_moves_the_whole_count(analyser, volume):
    scan, _ = volume
    l3, l4 = (analyser.locate(scan, target).slice for target in ("L3", "L4"))
    assert analyser.analyse(scan, slice=l3, level=2).scanned_slice == pytest.approx(l4, abs=1)


def test_slices_count_along_the_files_own_axis(analyser, volume, tmp_path):
    scan, labelled = volume
    sitk.WriteImage(sitk.DICOMOrient(sitk.ReadImage(labelled.source.path), "IRA"), tmp_path / "turned.nrrd")
    there, here = analyser.locate(read_scan(tmp_path / "turned.nrrd")), analyser.locate(scan)
    assert there.slice == len(scan) - 1 - here.slice
    assert there.z_mm == pytest.approx(here.z_mm)


def test_a_volume_stored_feet_up_against_its_header_is_refused(analyser, volume):
    scan, _ = volume
    voxels = np.stack([scan.slice(index).hu for index in reversed(range(len(scan)))])
    with pytest.raises(RefusedError, match="feet to head"):
        analyser.analyse(scan_from_array(voxels, scan.slice(0).index_to_lps_mm))


@pytest.mark.parametrize(
    "name",
    [
        "colonography_lowdose.dcm",
        "cptac_pda.dcm",
        "ge_petct_noncontrast.dcm",
        "philips_planning_ct.dcm",
        "siemens_hfs_5mm.dcm",
        "hcc_padding",
    ],
)
def test_each_vendors_slice_gives_human_areas(analyser, data, name):
    result = analyser.analyse(read_scan(data / "dicom" / name))
    assert 0 < result.level < 5
    assert 70 < result.reported.areas_cm2["muscle"] < 260


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("dicom/siemens_ffs_stage2.dcm", {}, "chest"),
        ("dicom/siemens_ffs_stage2.dcm", {"level": 3}, "chest"),
        ("dicom/lymphnodes_minimal_tags.dcm", {}, "chest"),
        ("beyond/btcv_0007.below.nii.gz", {"slice": 1}, "pelvis"),
        ("dicom/siemens_prone_topogram.dcm", {}, "scout"),
        ("dicom/varian_cbct_truncated.dcm", {}, "cut off|not calibrated"),
        ("dicom/hcc_two_acquisitions_same_position", {}, "acquisition 1.*acquisition 2"),
        ("dicom/hcc_005", {}, "2 CT series"),
    ],
)
def test_unsuitable_scans_are_refused(analyser, data, name, options, cause):
    with pytest.raises(RefusedError, match=cause):
        analyser.analyse(read_scan(data / name), **options)
