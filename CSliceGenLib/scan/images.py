"""NIfTI, NRRD and MetaImage files, through SimpleITK."""

import gzip
import re
import zlib
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from CSliceGenLib.errors import RefusedError
from CSliceGenLib.scan.slices import Scan, check_finite
from CSliceGenLib.scan.synthetic import SYNTHETIC_KEY, SYNTHETIC_REFUSAL
from CSliceGenLib.scan.volume import check_size, scan_from_array

SUFFIXES = (".nii.gz", ".nii", ".nrrd", ".nhdr", ".mha", ".mhd")
NO_SPACING_REFUSAL = "the header gives no pixel spacing, so areas cannot be measured"

_SPACING_FIELD = re.compile(rb"^(space directions|spacings|ElementSpacing|ElementSize)\b", re.MULTILINE)
_NIFTI_HEADER_BYTES, _NIFTI_SPACING_OFFSET, _NIFTI_FLOAT_TYPES = 348, 80, ("16", "64")


def read_image(path: Path) -> Scan:
    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
        check_size(reader.GetSize())
        _check_header(reader, path)
        image = reader.Execute()
    except (RuntimeError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise RefusedError("the file is damaged, cut off or not in the format that its name says") from error
    if image.GetDimension() == 2:
        image = sitk.JoinSeries(image)
    elif image.GetDimension() == 4 and image.GetSize()[3] == 1:
        image = image[:, :, :, 0]
    return scan_from_array(sitk.GetArrayFromImage(image), placement_of(image))


def placement_of(image: sitk.Image) -> NDArray[np.float64]:
    """From index to LPS millimetres."""
    placement = np.eye(4)
    if image.GetDimension() == 3:
        placement[:3, :3] = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
        placement[:3, 3] = image.GetOrigin()
    return placement


def _check_header(reader: sitk.ImageFileReader, path: Path) -> None:
    """ITK fills in what is missing without a word: 1 mm for spacing, and in NIfTI 0 HU for NaN or a lost end."""
    if reader.HasMetaDataKey(SYNTHETIC_KEY):
        raise RefusedError(SYNTHETIC_REFUSAL)
    if reader.HasMetaDataKey("vox_offset"):
        _check_nifti(reader, path)
    elif set(reader.GetSpacing()) == {1.0}:
        with path.open("rb") as file:
            if not _SPACING_FIELD.search(file.read(65536)):
                raise RefusedError(NO_SPACING_REFUSAL)


def _check_nifti(reader: sitk.ImageFileReader, path: Path) -> None:
    voxel_bytes = int(reader.GetMetaData("bitpix")) // 8
    unread = int(np.prod(reader.GetSize())) * voxel_bytes
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        header = file.read(_NIFTI_HEADER_BYTES)
        order = "<" if int.from_bytes(header[:4], "little") == _NIFTI_HEADER_BYTES else ">"
        if not np.frombuffer(header, f"{order}f4", count=2, offset=_NIFTI_SPACING_OFFSET).all():
            raise RefusedError(NO_SPACING_REFUSAL)
        file.seek(int(float(reader.GetMetaData("vox_offset"))))
        while unread:
            wanted = min(unread, 1 << 24)
            if len(chunk := file.read(wanted)) < wanted:
                raise EOFError
            if reader.GetMetaData("datatype") in _NIFTI_FLOAT_TYPES:
                check_finite(np.frombuffer(chunk, f"{order}f{voxel_bytes}"))
            unread -= wanted
