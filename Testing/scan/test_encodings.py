"""The same anatomy, however DICOM stores it."""

import shutil
import subprocess

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from CSliceGenLib import read_scan
from Testing.making import disc, main_areas, upright_hu, write_dicom

UPRIGHT = {"ImageOrientationPatient": [1, 0, 0, 0, 1, 0]}


@given(st.sampled_from([1, 0.5, 0.25]), st.sampled_from([0, -1024, -8192]), st.booleans(), st.booleans())
def test_any_rescale_sign_and_value_representation(tmp_path_factory, slope, intercept, signed, implicit):
    hu, path = upright_hu()[200:300, 100:260], tmp_path_factory.mktemp("ü") / "画像"
    stored = ((hu - intercept) / slope).astype(
        np.int16 if (signed and intercept > -8192) or not intercept else np.uint16
    )
    header = pydicom.dcmread(write_dicom(path, stored, RescaleSlope=slope, RescaleIntercept=intercept))
    if implicit:
        header.file_meta.TransferSyntaxUID = pydicom.uid.ImplicitVRLittleEndian
    header.save_as(path)
    assert np.array_equal(read_scan(path).slice(0).hu, hu)


def test_big_endian_and_rle(tmp_path, sample):
    header = pydicom.dcmread(write_dicom(tmp_path / "plain"))
    header.compress(pydicom.uid.RLELossless)
    header.save_as(tmp_path / "rle")
    header = pydicom.dcmread(write_dicom(tmp_path / "plain", sample.hu.astype(np.int16).byteswap()))
    header.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRBigEndian
    pydicom.dcmwrite(tmp_path / "big", header, implicit_vr=False, little_endian=False)
    for name in ("rle", "big"):
        assert np.array_equal(read_scan(tmp_path / name).slice(0).hu, sample.hu)


@pytest.mark.parametrize("encoder", ["dcmcjpeg", "dcmcjpls"])
def test_lossless_jpeg_and_jpeg_ls(tmp_path, sample, encoder):
    if not shutil.which(encoder):
        pytest.skip(f"needs {encoder}, from DCMTK")
    subprocess.run([encoder, write_dicom(tmp_path / "plain"), tmp_path / "packed"], check=True)
    assert pydicom.dcmread(tmp_path / "packed").file_meta.TransferSyntaxUID.is_compressed
    assert np.array_equal(read_scan(tmp_path / "packed").slice(0).hu, sample.hu)


@pytest.mark.parametrize("padding", [-2000, 1024, 63536])
def test_padding_outside_the_reconstruction_circle_is_air(analyser, result, tmp_path, padding):
    stored = np.where(disc((512, 512), 255.5, 255.5, 256), upright_hu() + 1024, np.int32(padding))
    path = write_dicom(
        tmp_path / "a", stored.astype(np.int16 if padding < 0 else np.uint16), RescaleIntercept=-1024, **UPRIGHT
    )
    assert main_areas(analyser.analyse(read_scan(path)).acquired) == pytest.approx(
        main_areas(result.acquired), rel=0.005
    )


@given(st.integers(0, 3), st.booleans(), st.sampled_from([0, 12, -20]))
def test_prone_feet_first_on_the_side_or_tilted(analyser, result, tmp_path_factory, turns, mirrored, tilt):
    hu, tissues = upright_hu(), result.acquired.tissues[::-1]
    across, down = np.array([1.0, 0, 0]), np.array([0, np.cos(np.radians(tilt)), np.sin(np.radians(tilt))])
    for _ in range(turns):
        hu, tissues, across, down = np.rot90(hu), np.rot90(tissues), down, -across
    if mirrored:
        hu, tissues, across = hu[:, ::-1], tissues[:, ::-1], -across
    cosines = np.concatenate([across, down]).round(6).tolist()
    path = write_dicom(tmp_path_factory.mktemp("lying") / "a", hu.copy(), ImageOrientationPatient=cosines)
    other = analyser.analyse(read_scan(path))
    assert (other.acquired.tissues == tissues).mean() > 0.999
    assert main_areas(other.generated) == pytest.approx(main_areas(result.generated), rel=0.01)


@pytest.mark.parametrize("zoom", [(2, 1), (1, 2), (2, 2)])
def test_pixels_that_are_finer_or_not_square(analyser, result, tmp_path, zoom):
    spacing = [0.859375 / factor for factor in zoom]
    path = write_dicom(tmp_path / "a", ndimage.zoom(upright_hu(), zoom, order=0), PixelSpacing=spacing, **UPRIGHT)
    other = analyser.analyse(read_scan(path))
    for key in ("acquired", "generated"):
        assert main_areas(getattr(other, key)) == pytest.approx(main_areas(getattr(result, key)), rel=0.01)


def test_a_generated_slice_is_known_after_conversion(analyser, result, tmp_path):
    image = sitk.GetImageFromArray(result.generated.axial.hu.T[None, ::-1].astype(np.int16))
    image.SetSpacing([0.86] * 3)
    sitk.WriteImage(image, tmp_path / "a.nii.gz")
    with pytest.raises(ValueError, match="generated slice"):
        analyser.analyse(read_scan(tmp_path / "a.nii.gz"))
