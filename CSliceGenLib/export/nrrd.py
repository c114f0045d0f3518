"""Slices and label maps as NRRD files that Slicer opens on top of the source, and back."""

from enum import IntEnum
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from CSliceGenLib.composition.labels import COLOURS, LabelMap, Tissue, title
from CSliceGenLib.composition.terminology import slicer_entry
from CSliceGenLib.errors import RefusedError
from CSliceGenLib.scan.images import placement_of
from CSliceGenLib.scan.slices import AxialSlice, compact
from CSliceGenLib.scan.synthetic import SYNTHETIC_KEY


def image_of(pixels: NDArray[np.number], axial: AxialSlice) -> sitk.Image:
    image = sitk.GetImageFromArray(pixels[None])
    steps = axial.index_to_lps_mm[:3, :3]
    spacing = np.linalg.norm(steps, axis=0)
    image.SetSpacing(spacing.tolist())
    image.SetDirection((steps / spacing).ravel().tolist())
    image.SetOrigin(axial.index_to_lps_mm[:3, 3].tolist())
    return image


def write_slice(path: Path, axial: AxialSlice, *, synthetic: bool = False) -> None:
    write_map(path, compact(axial.hu), axial, synthetic=synthetic)


def write_segmentation(
    path: Path, labels: LabelMap, kinds: type[IntEnum], axial: AxialSlice, *, synthetic: bool
) -> None:
    rows, columns = labels.shape
    fields = {
        "Segmentation_MasterRepresentation": "Binary labelmap",
        "Segmentation_ReferenceImageExtentOffset": "0 0 0",
    }
    for number, kind in enumerate(filter(None, kinds)):
        segment = {
            "ID": kind.name.lower(),
            "Name": title(kind.name),
            "LabelValue": str(kind.value),
            "Layer": "0",
            "Color": " ".join(f"{part / 255:.4f}" for part in COLOURS[kind.name]),
            "Extent": f"0 {columns - 1} 0 {rows - 1} 0 0",
        }
        if isinstance(kind, Tissue):
            segment["Tags"] = f"TerminologyEntry:{slicer_entry(kind)}|"
        fields |= {f"Segment{number}_{key}": value for key, value in segment.items()}
    write_map(path, labels, axial, synthetic=synthetic, fields=fields)


def write_map(
    path: Path,
    pixels: NDArray[np.number],
    axial: AxialSlice,
    *,
    synthetic: bool = False,
    fields: dict[str, str] | None = None,
) -> None:
    image = image_of(pixels, axial)
    for key, value in ((fields or {}) | ({SYNTHETIC_KEY: "YES"} if synthetic else {})).items():
        image.SetMetaData(key, value)
    try:
        sitk.WriteImage(image, path, useCompression=True, compressionLevel=1)
        whole = np.array_equal(sitk.GetArrayFromImage(sitk.ReadImage(path))[0], pixels)
    except RuntimeError:
        whole = False
    if not whole:  # ITK can miss a full disk
        raise OSError(f"{path.name} could not be written")


def read_slice(path: Path) -> AxialSlice:
    image = sitk.ReadImage(path)
    return AxialSlice(sitk.GetArrayFromImage(image)[0].astype(np.float32), placement_of(image))


def read_labels(path: Path, axial: AxialSlice, kinds: type[IntEnum] | None = None) -> LabelMap:
    """On the slice's grid. Slicer may have cropped the file, and its segments may be new or in layers."""
    image = sitk.ReadImage(path)
    grid = image_of(np.zeros(axial.hu.shape, np.uint8), axial)
    values = sitk.GetArrayFromImage(sitk.Resample(image, grid, interpolator=sitk.sitkNearestNeighbor))[0]
    if not values.any() and sitk.GetArrayViewFromImage(image).any():
        raise RefusedError(f"{path} does not lie on its slice: save it with the slice's position and spacing")
    keys = [key for key in image.GetMetaDataKeys() if key.startswith("Segment") and key.endswith("_ID")]
    if not (kinds and keys):
        if values.ndim > 2 or (kinds and values.max() > max(kinds)):
            raise RefusedError(f"{path} holds values that are none of its labels")
        return values.astype(np.uint8)
    layers, labels = np.atleast_3d(values), np.zeros(axial.hu.shape, np.uint8)
    known = {name: kind for kind in kinds for name in (kind.name.lower(), title(kind.name).lower())}
    for key in keys:
        *names, layer, value = (image.GetMetaData(key[:-2] + field) for field in ("ID", "Name", "Layer", "LabelValue"))
        if kind := next((known[name] for name in map(str.lower, names) if name in known), None):
            labels[layers[..., int(layer)] == int(value)] = kind
    if values.any() and not labels.any():
        raise RefusedError(f"no segment in {path} has one of its names, such as {title(kinds(1).name)}")
    return labels
