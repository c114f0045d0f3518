"""Slice views that pan, zoom and window together. Slicer's own link would also give them one volume."""

from typing import Any

import vtk
from slicer.util import VTKObservationMixin


class Link(VTKObservationMixin):
    def __init__(self) -> None:
        super().__init__()
        self._views: list[Any] = []
        self._displays: list[Any] = []
        self._pinned: dict[Any, float] = {}
        self._is_copying = False

    def join(self, views: list[Any], volumes: list[Any], pinned: list[Any]) -> None:
        """The first volume's window goes to the others. `pinned` views show one slice, and cannot scroll off it."""
        self.removeObservers()
        self._views, self._pinned = views, {view: view.GetSliceOffset() for view in pinned}
        self._displays = [volume.GetDisplayNode() for volume in volumes if volume and volume.GetDisplayNode()]
        for node in (*self._views, *self._displays):
            self.addObserver(node, vtk.vtkCommand.ModifiedEvent, self._on_change)
        for display in self._displays[:1]:
            self._on_change(display)

    def _on_change(self, leader: Any, _event: str = "") -> None:
        if self._is_copying:
            return
        self._is_copying = True
        try:
            self._copy_view(leader) if leader in self._views else self._copy_window(leader)
        finally:
            self._is_copying = False

    def _copy_view(self, leader: Any) -> None:
        if leader in self._pinned:
            leader.SetSliceOffset(self._pinned[leader])
        pixel_mm = leader.GetFieldOfView()[0] / leader.GetDimensions()[0]
        for view in (view for view in self._views if view is not leader):
            width, height, _ = view.GetDimensions()
            view.SetFieldOfView(width * pixel_mm, height * pixel_mm, view.GetFieldOfView()[2])
            view.SetSliceOrigin(*leader.GetXYZOrigin())

    def _copy_window(self, leader: Any) -> None:
        for display in (display for display in self._displays if display is not leader):
            display.SetWindowLevel(leader.GetWindow(), leader.GetLevel())
