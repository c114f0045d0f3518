"""Test inputs, made from the sample or from nothing."""

import subprocess
import sys

import numpy as np
import pydicom
import SimpleITK as sitk

from CSliceGenLib import scan_from_array
from CSliceGenLib.composition.labels import Region
from CSliceGenLib.composition.measures import MAIN_MEASURES
from CSliceGenLib.resources import SAMPLE
from CSliceGenLib.scan.slices import AxialSlice


def main_areas(measured):
    return [measured.areas_cm2[measure] for measure in MAIN_MEASURES]


def sample_image():
    return sitk.ReadImage(SAMPLE)


def upright_hu():
    return sitk.GetArrayFromImage(sample_image())[0, ::-1].copy()


def small_sample(scale=1.0):
    """Upright, 256 pixels wide, and of a person `scale` times the size."""
    image = sitk.GetImageFromArray(upright_hu().reshape(1, 256, 2, 256, 2).mean(axis=(2, 4)).astype(np.int16))
    image.SetSpacing([1.71875 * scale, 1.71875 * scale, 5])
    return image


def corrected(measured):
    """With the peritoneal cavity of the image's left half given to the retroperitoneum."""
    regions = measured.regions.copy()
    half = regions[:, : regions.shape[1] // 2]
    half[half == Region.PERITONEAL_CAVITY] = Region.RETROPERITONEUM
    return measured.edited(regions)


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


def _group(**macros):
    item = pydicom.Dataset()
    for sequence, tags in macros.items():
        setattr(item, sequence, [pydicom.Dataset()])
        item[sequence][0].update(tags)
    return item


def write_enhanced(path, stored, intercepts, spacing_mm):
    shared = _group(
        PixelMeasuresSequence={"PixelSpacing": spacing_mm, "SliceThickness": 3},
        PlaneOrientationSequence={"ImageOrientationPatient": [1, 0, 0, 0, 1, 0]},
    )
    frames = [
        _group(
            PlanePositionSequence={"ImagePositionPatient": [0, 0, -3 * number]},
            PixelValueTransformationSequence={"RescaleSlope": 1, "RescaleIntercept": intercept},
        )
        for number, intercept in enumerate(intercepts)
    ]
    absent = dict.fromkeys(
        ["PixelSpacing", "ImagePositionPatient", "ImageOrientationPatient", "RescaleSlope", "RescaleIntercept"]
    )
    write_dicom(
        path, stored, SharedFunctionalGroupsSequence=[shared], PerFrameFunctionalGroupsSequence=frames, **absent
    )
    header = pydicom.dcmread(path)
    header.SOPClassUID = header.file_meta.MediaStorageSOPClassUID = pydicom.uid.EnhancedCTImageStorage
    header.save_as(path)
    return path


def with_navel(off_centre=0):
    """The upright sample with a funnel of air in the front of its belly."""
    hu = upright_hu()
    column = round(np.flatnonzero(hu[270] > -400).mean()) + off_centre
    skin = (hu[:, column] > -400).argmax()
    rows, columns = np.indices(hu.shape)
    hu[rows < skin + 12 - 1.2 * abs(columns - column)] = -1000
    return hu


def loads_torch(module):
    code = f"import sys, CSliceGenLib.{module}; print('torch' in sys.modules)"
    return subprocess.check_output([sys.executable, "-c", code], text=True).strip() != "False"
