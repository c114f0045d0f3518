"""Test inputs, made from the sample or from nothing."""

import numpy as np
import pydicom
import SimpleITK as sitk

from CSliceGenLib import scan_from_array
from CSliceGenLib.resources import SAMPLE
from CSliceGenLib.scan.slices import AxialSlice

MAIN_MEASURES = ("muscle", "visceral_fat", "subcutaneous_fat")


def sample_image():
    return sitk.ReadImage(SAMPLE)


def upright_hu():
    return sitk.GetArrayFromImage(sample_image())[0, ::-1].copy()


def scan_of(hu, pixel_mm=0.859375, step_mm=5.0):
    """Upright pixels, one slice or several."""
    return scan_from_array(hu.reshape(-1, *hu.shape[-2:]), np.diag([pixel_mm, pixel_mm, step_mm, 1]))


def slice_of(hu, pixel_mm=1.0):
    return AxialSlice(np.asarray(hu, np.float32), np.diag([pixel_mm, pixel_mm, 1, 1.0]))


def disc(shape, row, column, radius):
    rows, columns = np.indices(shape)
    return np.hypot(rows - row, columns - column) <= radius


def with_arms(hu):
    """The upright sample with an arm pressed against each flank."""
    hu = np.pad(hu, ((0, 0), (80, 80)), constant_values=-1000)
    solid = np.flatnonzero(hu[270] > -400)
    for column in (solid[0] - 44, solid[-1] + 44):
        free = hu < -400
        for radius, value in ((50, -100), (40, 50), (12, 800)):
            hu[disc(hu.shape, 270, column, radius) & free] = value
    return hu


def write_dicom(path, stored=None, **tags):
    """The sample, uncompressed. A tag given as None is removed."""
    header = pydicom.dcmread(SAMPLE)
    stored = sitk.GetArrayFromImage(sample_image())[0] if stored is None else stored
    header.set_pixel_data(stored, "MONOCHROME2", 8 * stored.itemsize)
    header.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRLittleEndian
    header["PixelData"].is_undefined_length = False
    for keyword, value in tags.items():
        delattr(header, keyword) if value is None else setattr(header, keyword, value)
    header.save_as(path)
    return path
