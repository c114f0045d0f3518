"""Volume nodes as scans, and slices as volume nodes. Scans are in world coordinates, as the views show them."""

from typing import Any

import numpy as np
import slicer
import vtk
from numpy.typing import NDArray
from vtk.util import numpy_support

from CSliceGenLib.composition.labels import WINDOW_HU
from CSliceGenLib.errors import RefusedError
from CSliceGenLib.progress import Progress, silent
from CSliceGenLib.scan.slices import AxialSlice, Scan, compact
from CSliceGenLib.scan.synthetic import SYNTHETIC_REFUSAL, is_signed
from CSliceGenLib.scan.volume import scan_from_array

SYNTHETIC = "CSliceGen.Synthetic"
"""The attribute on generated volumes and their segmentations."""
_SWAP_RAS_AND_LPS = np.diag([-1.0, -1, 1, 1])
_RESULT = "CSliceGen.Result"
_PARALLEL_COSINE = 0.9995
_EVEN_WITHIN_MM = 0.1
_HEAT_WINDOW = (0, 75)


def is_synthetic(volume: Any) -> bool:
    """Also for a generated slice that was loaded from a file, which its pixels give away."""
    if volume.GetAttribute(SYNTHETIC) == "YES":
        return True
    image = volume.GetImageData()
    if not (image and image.GetPointData().GetScalars() and image.GetNumberOfScalarComponents() == 1):
        return False
    pixels = (
        numpy_support.vtk_to_numpy(image.GetPointData().GetScalars()).reshape(image.GetDimensions()[::-1]).squeeze()
    )
    return pixels.ndim == 2 and is_signed(pixels)


def is_part_of_result(volume: Any) -> bool:
    return volume.GetAttribute(_RESULT) is not None


def to_ras(axial: AxialSlice, points: NDArray[np.floating]) -> NDArray[np.float64]:
    """From (column, row)."""
    to_world = _SWAP_RAS_AND_LPS @ axial.index_to_lps_mm
    return points @ to_world[:3, :2].T + to_world[:3, 3]


def from_ras(axial: AxialSlice, points: NDArray[np.float64]) -> NDArray[np.float64]:
    to_index = np.linalg.inv(_SWAP_RAS_AND_LPS @ axial.index_to_lps_mm)
    return points @ to_index[:2, :3].T + to_index[:2, 3]


def _to_world(volume: Any) -> NDArray[np.float64]:
    matrix = vtk.vtkMatrix4x4()
    transform = volume.GetParentTransformNode()
    if transform:
        if not transform.IsTransformToWorldLinear():
            raise RefusedError("the volume is under a warping transform: harden it in the Data module first")
        transform.GetMatrixTransformToWorld(matrix)
    return slicer.util.arrayFromVTKMatrix(matrix)


def _scan(volume: Any) -> Scan:
    image = volume.GetImageData()
    if not image or not image.GetPointData().GetScalars():
        raise RefusedError("the volume is empty")
    index_to_ras = vtk.vtkMatrix4x4()
    volume.GetIJKToRASMatrix(index_to_ras)
    values = numpy_support.vtk_to_numpy(image.GetPointData().GetScalars())
    voxels = values.reshape(*image.GetDimensions()[::-1], *values.shape[1:])
    return scan_from_array(voxels, _SWAP_RAS_AND_LPS @ _to_world(volume) @ slicer.util.arrayFromVTKMatrix(index_to_ras))


def scan_from_volume(volume: Any) -> Scan:
    if is_synthetic(volume):
        raise RefusedError(SYNTHETIC_REFUSAL)
    return _scan(volume)


def slice_of_volume(volume: Any) -> AxialSlice:
    """Of a result's one-slice volume, generated or not."""
    axial = _scan(volume).slice(0)
    return axial.with_hu(axial.hu)  # a copy, since the node's memory goes with the scene


def _new_volume(voxels: NDArray[np.number], index_to_lps_mm: NDArray[np.float64], name: str) -> Any:
    volume, image = slicer.vtkMRMLScalarVolumeNode(), vtk.vtkImageData()
    image.SetDimensions(*voxels.shape[::-1])
    image.GetPointData().SetScalars(numpy_support.numpy_to_vtk(voxels.ravel(), deep=True))
    volume.SetName(name)
    volume.SetAndObserveImageData(image)
    volume.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(_SWAP_RAS_AND_LPS @ index_to_lps_mm))
    return volume


def _add_with_display(scene: Any, volume: Any, *, as_heat: bool = False) -> Any:
    """Nodes are finished before they enter the scene, where every change is told to every module."""
    display = slicer.vtkMRMLScalarVolumeDisplayNode()
    display.SetDefaultColorMap()
    _set_window(display, _HEAT_WINDOW if as_heat else WINDOW_HU)
    if as_heat:
        display.SetAndObserveColorNodeID("vtkMRMLColorTableNodeFileInferno.txt")
        display.SetThreshold(10, 100)
        display.SetApplyThreshold(True)
    volume.SetAndObserveDisplayNodeID(scene.AddNode(display).GetID())
    return scene.AddNode(volume)


def add_slice_volume(
    scene: Any, axial: AxialSlice, name: str, source: Any = None, *, synthetic: bool, as_heat: bool = False
) -> Any:
    """A one-slice volume under the source's transform, so that it goes where the source goes."""
    to_local = _SWAP_RAS_AND_LPS @ np.linalg.inv(_to_world(source)) @ _SWAP_RAS_AND_LPS if source else np.eye(4)
    volume = _new_volume(compact(axial.hu)[None], to_local @ axial.index_to_lps_mm, name)
    volume.SetAttribute(_RESULT, "YES")
    volume.SetAttribute(SYNTHETIC, "YES" if synthetic else "NO")
    volume.SetAndObserveTransformNodeID(source.GetTransformNodeID() if source else None)
    return _add_with_display(scene, volume, as_heat=as_heat)


def add_scan_volume(scene: Any, scan: Scan, name: str, progress: Progress = silent) -> Any:
    """Its slices keep their numbers."""
    placement = scan.slice(0).index_to_lps_mm
    if len(scan) > 1:
        steps = np.diff(scan.origins_mm, axis=0)
        placement[:3, 2] = steps.mean(axis=0)
        if abs(steps - placement[:3, 2]).max() > _EVEN_WITHIN_MM:
            raise RefusedError("its slices are unevenly spaced, which a Slicer volume cannot show")
    slices = []
    for index in range(len(scan)):
        progress("Reading slices", index, len(scan))
        slices.append(scan.read_pixels(index))
    return _add_with_display(scene, _new_volume(np.stack(slices), placement, name))


def set_soft_tissue_window(volume: Any) -> None:
    _set_window(volume.GetDisplayNode(), WINDOW_HU)


def _set_window(display: Any, ends: tuple[float, float]) -> None:
    display.SetAutoWindowLevel(False)
    display.SetWindowLevelMinMax(*ends)


def _offsets_mm(scan: Scan, view: Any) -> NDArray[np.float64]:
    """How far a slice view must scroll to reach the centre of each slice."""
    view_to_lps = _SWAP_RAS_AND_LPS @ slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())
    return (scan.centres_mm - view_to_lps[:3, 3]) @ view_to_lps[:3, 2]


def slice_in_view(scan: Scan, view: Any) -> int | None:
    """The slice that a slice node shows, or None if it is turned or scrolled out of the scan."""
    normal = np.cross(*scan.steps_mm.T[:2])
    normal /= np.linalg.norm(normal)
    facing = (_SWAP_RAS_AND_LPS @ slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS()))[:3, 2]
    distances_mm = abs(_offsets_mm(scan, view))
    in_view = abs(normal @ facing) > _PARALLEL_COSINE and distances_mm.min() <= 0.501 * abs(
        normal @ scan.steps_mm[:, 2]
    )
    return int(distances_mm.argmin()) if in_view else None


def show_slice(scan: Scan, view: Any, index: int) -> None:
    view.SetSliceOffset(view.GetSliceOffset() + _offsets_mm(scan, view)[index])
