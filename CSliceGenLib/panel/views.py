"""What the slice views and the table view show."""

from typing import Any

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _
from slicer.util import VTKObservationMixin

from CSliceGenLib.composition.labels import Region
from CSliceGenLib.composition.measures import MeasuredSlice
from CSliceGenLib.levels.scale import depth_mm, target_level
from CSliceGenLib.panel import layouts
from CSliceGenLib.panel.annotations import BLUE, ORANGE, Annotation
from CSliceGenLib.panel.deferred import Deferred
from CSliceGenLib.panel.layouts import RESULT_VIEWS, SAGITTAL_VIEW, SOURCE_VIEW, slice_widget
from CSliceGenLib.panel.linking import Link
from CSliceGenLib.panel.workbench import Workbench
from CSliceGenLib.scene.overlays import place_overlays
from CSliceGenLib.scene.results import ResultNodes
from CSliceGenLib.scene.volumes import is_synthetic, set_soft_tissue_window, to_ras

VIEW_OF = {"acquired": SOURCE_VIEW, **RESULT_VIEWS}
_ROOM_AROUND_BODY = 1.15


def _fill(name: str, volume: Any) -> None:
    if widget := slice_widget(name):
        widget.mrmlSliceCompositeNode().SetBackgroundVolumeID(volume.GetID() if volume else None)
        widget.mrmlSliceCompositeNode().SetForegroundVolumeID(None)


def _face(name: str, volume: Any, orientation: str = "Axial") -> Any:
    """Turns a view to a volume's own plane, and fits it."""
    widget = slice_widget(name)
    _fill(name, volume)
    widget.mrmlSliceNode().SetOrientation(orientation)
    widget.mrmlSliceNode().RotateToVolumePlane(volume)
    widget.sliceLogic().FitSliceToBackground()
    widget.sliceLogic().SnapSliceOffsetToIJK()
    return widget.mrmlSliceNode()


def _frame(name: str, volume: Any, middle: Any, in_plane: Any, extent_mm: Any) -> Any:
    """Shows a body in the plane of a one-slice volume. It is one change, since each makes Slicer reslice."""
    view = slice_widget(name).mrmlSliceNode()
    with slicer.util.NodeModify(view):
        view.SetOrientation("Axial")
        view.RotateToVolumePlane(volume)
        size, normal = np.array(view.GetDimensions()[:2]), slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())[:3, 2]
        view.SetFieldOfView(*(size * _ROOM_AROUND_BODY * (extent_mm / size).max()), view.GetFieldOfView()[2])
        view.SetSliceOrigin(0, 0, 0)
        view.JumpSliceByCentering(*middle, (normal @ in_plane[0] - normal[:2] @ middle) / normal[2])
    return view


def _ras_of(measured: MeasuredSlice, region: Region | None = None) -> Any:
    """Some points of the body, or of one of its regions if it has any of that."""
    masks = (measured.regions[::4, ::4] == region, measured.regions[::4, ::4] > 0, np.ones((2, 2)))
    return to_ras(measured.axial, 4.0 * np.argwhere(next(mask for mask in masks if mask.any()))[:, ::-1])


class Views(VTKObservationMixin):
    """Keeps overlays over their own images, and the word SYNTHETIC over every view of a generated slice."""

    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._bench, self._link = bench, Link()
        self._refit = Deferred(self._fit)
        self.watermarks: dict[str, Annotation] = {}
        self._blended: tuple[Any, float] = None, 0.0
        self.heights: list[Annotation] = []
        self.outlined: str | None = None
        """The slice whose regions are drawn."""
        layouts.register_layouts()
        slicer.app.layoutManager().connect("layoutChanged(int)", self.refresh)

    def close(self) -> None:
        if slicer.app.layoutManager():
            slicer.app.layoutManager().disconnect("layoutChanged(int)", self.refresh)
        self.removeObservers()
        self._link.removeObservers()
        self._refit.cancel()
        for annotation in (*self.watermarks.values(), *self.heights):
            annotation.hide()

    def show_source(self, volume: Any, *, turn: bool = False) -> None:
        """A view that already shows the volume keeps its slice and zoom, unless it is to `turn`."""
        if volume.GetDisplayNode() and volume.GetDisplayNode().GetAutoWindowLevel():
            set_soft_tissue_window(volume)
        if turn or slice_widget(SOURCE_VIEW).mrmlSliceCompositeNode().GetBackgroundVolumeID() != volume.GetID():
            _face(SOURCE_VIEW, volume)

    def show_result(self) -> None:
        """Without a result its views are emptied, so that one person's result never stands beside another's scan."""
        nodes, manager = self._bench.current, slicer.app.layoutManager()
        self._link.join([], [], [])
        self._blended = None, 0.0
        if nodes:
            layout = layouts.result_layout(len(nodes.keys), sagittal=self._has_sagittal(nodes))
            if manager.layout != layout:
                manager.setLayout(layout)
                for key in nodes.keys[1:]:  # their toolbars would push a small window past the screen
                    slice_widget(VIEW_OF[key]).setMinimumWidth(200)
                self._refit.soon()  # again once the views have their sizes
            self._fit()
        else:
            for name in RESULT_VIEWS.values():
                _fill(name, None)
            self.refresh()
        layouts.show_table(nodes and nodes.table)

    def blend(self, volume: Any, opacity: float) -> None:
        """Lays a volume over the generated slice."""
        self._blended = volume, opacity
        if widget := slice_widget(RESULT_VIEWS["generated"]):
            widget.mrmlSliceCompositeNode().SetForegroundVolumeID(volume.GetID() if volume and opacity else None)
            widget.mrmlSliceCompositeNode().SetForegroundOpacity(opacity)

    @staticmethod
    def _has_sagittal(nodes: ResultNodes) -> bool:
        return bool(
            nodes.source and nodes.source.GetImageData() and min(nodes.source.GetImageData().GetDimensions()) > 1
        )

    def _fit(self) -> None:
        nodes = self._bench.current
        if not nodes or not slicer.app.layoutManager():
            return
        self._link.join([], [], [])
        self.removeObservers(self.refresh)  # once, at the end, is enough
        points = {column.key: _ras_of(column.measured) for column in nodes.result.columns}
        bodies = np.concatenate(list(points.values()))[:, :2]
        middle, extent_mm = (bodies.min(axis=0) + bodies.max(axis=0)) / 2, np.ptp(bodies, axis=0) + 1
        views = [_frame(VIEW_OF[key], nodes.volume(key), middle, points[key], extent_mm) for key in nodes.keys]
        for key in nodes.keys:
            _fill(VIEW_OF[key], (key == "acquired" and nodes.source) or nodes.volume(key))
        self.blend(*self._blended)
        if self._has_sagittal(nodes):
            spine = np.median(_ras_of(nodes.result.acquired, Region.BONE), axis=0)
            _face(SAGITTAL_VIEW, nodes.source, "Sagittal").JumpSliceByOffsetting(*spine)
            self._make_room_for_target(nodes)
        self._link.join(views, [nodes.source, *map(nodes.volume, nodes.keys)], views[bool(nodes.source) :])
        self.refresh()

    def _make_room_for_target(self, nodes: ResultNodes) -> None:
        view = slice_widget(SAGITTAL_VIEW).mrmlSliceNode()
        width, height, depth = view.GetFieldOfView()
        needed = 2.3 * abs(self._places(nodes)[1][2] - view.GetSliceToRAS().GetElement(2, 3))
        view.SetFieldOfView(width * max(1, needed / height), max(height, needed), depth)

    @staticmethod
    def _places(nodes: ResultNodes) -> tuple[Any, Any]:
        """Of the source and the target. A target that was not scanned is placed by an average spine."""
        result = nodes.result
        source = _ras_of(result.acquired).mean(axis=0)
        if result.scanned_slice is not None:
            return source, _ras_of(result.reported).mean(axis=0)
        return source, source - [0, 0, depth_mm(target_level(result.target)) - depth_mm(result.level)]

    def refresh(self, *_cause: object) -> None:
        manager, images = slicer.app.layoutManager(), {}
        for name in manager.sliceViewNames():
            composite = slice_widget(name).mrmlSliceCompositeNode()
            if not self.hasObserver(composite, vtk.vtkCommand.ModifiedEvent, self.refresh):
                self.addObserver(composite, vtk.vtkCommand.ModifiedEvent, self.refresh)
            layers = (composite.GetBackgroundVolumeID(), composite.GetForegroundVolumeID())
            back, front = (slicer.mrmlScene.GetNodeByID(layer or "") for layer in layers)
            is_covered = front and composite.GetForegroundOpacity() > 0.5
            images[slice_widget(name).mrmlSliceNode().GetID()] = front if is_covered else back
            if any(volume and is_synthetic(volume) for volume in (back, front)):
                self.watermarks[name] = self.watermarks.get(name) or Annotation(name, ORANGE, 20)
                self.watermarks[name].show_on_top(_("SYNTHETIC"))
            elif name in self.watermarks:
                self.watermarks[name].hide()
        place_overlays(self._bench.results, self._bench.current, images, self.outlined)
        self._mark_heights()

    def _mark_heights(self, *_cause: object) -> None:
        nodes, widget = self._bench.current, slice_widget(SAGITTAL_VIEW)
        if not widget:
            return
        if not self.heights:
            self.heights = [Annotation(SAGITTAL_VIEW, colour, 13) for colour in (BLUE, ORANGE)]
            self.addObserver(widget.mrmlSliceNode(), vtk.vtkCommand.ModifiedEvent, self._mark_heights)
        shown = widget.mrmlSliceCompositeNode().GetBackgroundVolumeID()
        is_upright = abs(widget.mrmlSliceNode().GetSliceToRAS().GetElement(2, 1)) > 0.8
        if not (nodes and self._has_sagittal(nodes) and shown == nodes.source.GetID() and is_upright):
            for annotation in self.heights:
                annotation.hide()
            return
        target = (
            nodes.result.target
            if nodes.result.scanned_slice is not None
            else _("{0}, not scanned").format(nodes.result.target)
        )
        source_at, target_at = self._places(nodes)
        self.heights[0].show_at_height(_("Source"), source_at, on_the_right=False)
        self.heights[1].show_at_height(target, target_at, on_the_right=True)
