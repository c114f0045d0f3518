"""Label maps as ordinary segmentation nodes on a one-slice volume, and back."""

from enum import IntEnum
from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util import numpy_support

from CSliceGenLib.composition.labels import COLOURS, OVERLAY_OPACITY, LabelMap, Region, Tissue, title
from CSliceGenLib.composition.terminology import slicer_entry


def segment_id(kind: IntEnum) -> str:
    return kind.name.lower()


def _grid(volume: Any) -> Any:
    labels, index_to_ras = slicer.vtkOrientedImageData(), vtk.vtkMatrix4x4()
    volume.GetIJKToRASMatrix(index_to_ras)
    labels.SetExtent(volume.GetImageData().GetExtent())
    labels.SetGeometryFromImageToWorldMatrix(index_to_ras)
    return labels


def add_segmentation(volume: Any, labels: LabelMap, kinds: type[IntEnum], name: str, attributes: dict[str, str]) -> Any:
    """Tissues are filled; regions, which lie over them, are outlined."""
    scene, node, display = volume.GetScene(), slicer.vtkMRMLSegmentationNode(), slicer.vtkMRMLSegmentationDisplayNode()
    display.SetOpacity2DFill(OVERLAY_OPACITY)
    display.SetVisibility2DFill(kinds is Tissue)
    display.SetVisibility2DOutline(kinds is Region)
    display.SetVisibility2D(False)
    display.AddViewNodeID(volume.GetID())  # which is no view: with none named, every view would prepare to draw it
    node.SetName(name)
    for key, value in attributes.items():
        node.SetAttribute(key, value)
    node.SetAndObserveTransformNodeID(volume.GetTransformNodeID())
    node.SetAndObserveDisplayNodeID(scene.AddNode(display).GetID())
    scene.AddNode(node).SetReferenceImageGeometryParameterFromVolumeNode(volume)
    write_labels(node, volume, labels, kinds)  # only now: segments that enter the scene with their node can turn hidden
    return node


def write_labels(node: Any, volume: Any, labels: LabelMap, kinds: type[IntEnum]) -> None:
    """One segment a kind, empty ones too, all in one layer. Segments that a user added are left alone."""
    image, segmentation = _grid(volume), node.GetSegmentation()
    image.GetPointData().SetScalars(numpy_support.numpy_to_vtk(labels.ravel(), deep=True))
    modifying = node.StartModify()
    for kind in filter(None, kinds):
        known = segmentation.GetSegment(segment_id(kind))
        segment = known or slicer.vtkSegment()
        segment.SetLabelValue(int(kind))
        segment.AddRepresentation(slicer.vtkSegmentationConverter.GetBinaryLabelmapRepresentationName(), image)
        if not known:
            segment.SetName(title(kind.name))
            segment.SetColor(*(part / 255 for part in COLOURS[kind.name]))
            if isinstance(kind, Tissue):
                segment.SetTag("TerminologyEntry", slicer_entry(kind))
            segmentation.AddSegment(segment, segment_id(kind))
    image.Modified()
    node.EndModify(modifying)


def _on_grid(layer: Any, grid: Any) -> np.ndarray:
    """An editor may have cropped the layer, or put it on another grid."""
    values, moved = np.zeros(grid.GetDimensions()[1::-1], np.int64), slicer.vtkOrientedImageData()
    resample = slicer.vtkOrientedImageDataResample
    if layer.IsEmpty() or not resample.ResampleOrientedImageToReferenceOrientedImage(layer, grid, moved):
        return values
    pad = vtk.vtkImageConstantPad()
    pad.SetInputData(moved)
    pad.SetOutputWholeExtent(grid.GetExtent())
    pad.Update()
    return numpy_support.vtk_to_numpy(pad.GetOutput().GetPointData().GetScalars()).reshape(values.shape)


def read_labels(node: Any, volume: Any, kinds: type[IntEnum]) -> LabelMap:
    """A removed segment is empty."""
    grid, layers = _grid(volume), {}
    labels = np.zeros(grid.GetDimensions()[1::-1], np.uint8)
    for kind in filter(None, kinds):
        segment = node.GetSegmentation().GetSegment(segment_id(kind))
        if layer := segment and node.GetBinaryLabelmapInternalRepresentation(segment_id(kind)):
            if (address := layer.GetAddressAsString("")) not in layers:
                layers[address] = _on_grid(layer, grid)
            labels[layers[address] == segment.GetLabelValue()] = kind
    return labels
