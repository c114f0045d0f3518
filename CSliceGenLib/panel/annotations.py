"""Words and lines drawn over slice views. They are not nodes, so nobody can hide or delete them."""

from typing import Any

import numpy as np
import slicer
import vtk

from CSliceGenLib.panel.layouts import slice_widget

ORANGE, BLUE = (1.0, 0.67, 0.16), (0.45, 0.7, 1.0)


class Annotation:
    def __init__(self, view: str, colour: tuple[float, float, float], size: int) -> None:
        self._view = view
        self.text, self._line, self._stroke = vtk.vtkTextActor(), vtk.vtkLineSource(), vtk.vtkActor2D()
        style = self.text.GetTextProperty()
        style.SetFontSize(size)
        style.SetBold(True)
        style.SetShadow(True)
        style.SetColor(*colour)
        mapper = vtk.vtkPolyDataMapper2D()
        mapper.SetInputConnection(self._line.GetOutputPort())
        self._stroke.SetMapper(mapper)
        self._stroke.GetProperty().SetColor(*colour)
        for actor in (self.text, self._stroke):
            actor.SetVisibility(False)
            slice_widget(view).sliceView().renderWindow().GetRenderers().GetFirstRenderer().AddViewProp(actor)

    def show_on_top(self, words: str) -> None:
        self.text.GetPositionCoordinate().SetCoordinateSystemToNormalizedViewport()
        self.text.SetPosition(0.5, 0.98)
        self.text.GetTextProperty().SetJustificationToCentered()
        self.text.GetTextProperty().SetVerticalJustificationToTop()
        self._show(words, with_line=False)

    def show_at_height(self, words: str, ras: Any, *, on_the_right: bool) -> None:
        """A line across the view, through a point in the patient."""
        node = slice_widget(self._view).mrmlSliceNode()
        row, width = (
            np.linalg.solve(slicer.util.arrayFromVTKMatrix(node.GetXYToRAS()), [*ras, 1])[1],
            node.GetDimensions()[0],
        )
        self._line.SetPoint1(0, row, 0)
        self._line.SetPoint2(width, row, 0)
        self.text.GetTextProperty().SetJustification(2 * on_the_right)
        self.text.SetPosition(width - 4 if on_the_right else 4, row + 2)
        self._show(words, with_line=True)

    def hide(self) -> None:
        self._show("", with_line=False)

    def _show(self, words: str, *, with_line: bool) -> None:
        if words or self.text.GetVisibility():
            self.text.SetInput(words)
            self.text.SetVisibility(bool(words))
            self._stroke.SetVisibility(with_line)
            if widget := slice_widget(self._view):
                widget.sliceView().scheduleRender()
