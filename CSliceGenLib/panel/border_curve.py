"""The retroperitoneum's front border as a markups curve on one slice."""

from collections.abc import Callable
from typing import Any

import slicer
from slicer.util import VTKObservationMixin

from CSliceGenLib.composition.border import BorderDrag, border_handles
from CSliceGenLib.composition.labels import COLOURS, Tissue
from CSliceGenLib.composition.measures import MeasuredSlice
from CSliceGenLib.scene.volumes import from_ras, to_ras


class BorderCurve(VTKObservationMixin):
    def __init__(self, on_start: Callable[[], None], on_move: Callable[[MeasuredSlice], None]) -> None:
        super().__init__()
        self.node: Any = None
        self.measured: MeasuredSlice | None = None
        """The slice as the curve last left it."""
        self._on_start, self._on_move = on_start, on_move
        self._line: Any = None
        self._drag: tuple[MeasuredSlice, BorderDrag] | None = None

    def show(self, measured: MeasuredSlice, view: Any) -> None:
        self.removeObservers()
        if not (self.node and self.node.GetScene()):
            self._add_node()
        self.measured, self._drag = measured, None
        slicer.util.updateMarkupsControlPointsFromArray(self.node, to_ras(measured.axial, border_handles(measured)))
        self.node.GetDisplayNode().SetViewNodeIDs([view.GetID()])
        if self.node.GetNumberOfControlPoints():
            self._line = self._present_line(measured)
            self.addObserver(self.node, self.node.PointModifiedEvent, self._on_point_moved)
            self.addObserver(self.node, self.node.PointEndInteractionEvent, self._on_release)

    def hide(self) -> None:
        self.removeObservers()
        if self.node and self.node.GetScene():
            slicer.mrmlScene.RemoveNode(self.node)
        self.node = self.measured = self._drag = None

    def _add_node(self) -> None:
        self.node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsCurveNode", "Retroperitoneal border")
        self.node.SetSaveWithScene(False)  # it is drawn anew from the regions
        self.node.SetCurveTypeToLinear()  # a spline would also swing the border beyond the neighbouring handles
        self.node.CreateDefaultDisplayNodes()
        display = self.node.GetDisplayNode()
        display.SetSaveWithScene(False)
        display.SetSelectedColor(*(min(1, part / 200) for part in COLOURS[Tissue.RETROPERITONEAL_FAT.name]))
        display.SetPropertiesLabelVisibility(False)
        display.SetPointLabelsVisibility(False)

    def _present_line(self, measured: MeasuredSlice) -> Any:
        return from_ras(measured.axial, slicer.util.arrayFromMarkupsCurvePoints(self.node, True))

    def _on_point_moved(self, *_cause: object) -> None:
        if self.measured is None or self.node.GetNumberOfControlPoints() < 2:
            return
        if not self._drag:
            self._on_start()
            self._drag = self.measured, BorderDrag(self.measured, self._line)
        start, drag = self._drag
        self._line = self._present_line(start)
        self.measured = start.edited(drag.regions(self._line))
        self._on_move(self.measured)

    def _on_release(self, *_cause: object) -> None:
        self._drag = None
