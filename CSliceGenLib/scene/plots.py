"""Visits as Slicer plots."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util import numpy_support

from CSliceGenLib.composition.labels import title
from CSliceGenLib.scene.tables import add_table, fill_table
from CSliceGenLib.study.follow import Point, axis_title, line, timeline, visit_rows

_GREY, _BLUE, _ORANGE = (0.5, 0.5, 0.5), (0.12, 0.37, 0.66), (0.95, 0.55, 0.1)

Line = Sequence[Sequence[float]]


class Plots:
    """Owns its nodes. They are drawn from results that are kept elsewhere, so scenes do not save them."""

    def __init__(self, scene: Any) -> None:
        self._scene = scene
        self._nodes: list[Any] = []

    def clear(self) -> None:
        while self._nodes:
            if (node := self._nodes.pop()).GetScene():
                self._scene.RemoveNode(node)

    def person(self, subject: str, points: Sequence[Point], measure: str, target: str) -> tuple[Any, Any]:
        """A chart and a table."""
        self.clear()
        dated = all(point.day for point in points)
        timed = list(zip(timeline(points, dated=dated), (point.values[measure] for point in points), strict=True))
        chart = self._chart(f"{subject}: as scanned and at {target}", measure, dated)
        self._series(chart, "As scanned", [[(when, value.as_scanned) for when, value in timed]], _GREY)
        bars = [[(when, end) for end in value.interval] for when, value in timed if value.interval]
        self._series(chart, "90% interval", bars, _ORANGE, "None")
        self._harmonised(chart, [points], measure, target, dated)
        rows, table = visit_rows(points, measure, target), self._own(add_table(self._scene, "CSliceGen visits"))
        fill_table(table, {heading: [row[heading] for row in rows] for heading in rows[0]})
        return chart, table

    def spaghetti(self, people: Collection[Sequence[Point]], measure: str, target: str) -> tuple[Any, Any]:
        """Charts of before and after, on one scale."""
        self.clear()
        dated = all(point.day for points in people for point in points)
        before, after = (self._chart(name, measure, dated) for name in ("Before: as scanned", f"After: at {target}"))
        self._series(
            before, "As scanned", [line(points, measure, harmonised=False, dated=dated) for points in people], _GREY
        )
        self._harmonised(after, people, measure, target, dated)
        areas = [area for points in people for point in points for area in point.values[measure][:2]]
        for chart in (before, after):
            chart.SetYAxisRangeAuto(False)
            chart.SetYAxisRange(0.9 * min(areas), 1.05 * max(areas))
        return before, after

    def _harmonised(
        self, chart: Any, people: Collection[Sequence[Point]], measure: str, target: str, dated: bool
    ) -> None:
        lines = [line(points, measure, harmonised=True, dated=dated) for points in people]
        self._series(chart, f"At {target}", lines, _BLUE, "None")
        marks = [
            (point.is_synthetic, place)
            for pair in zip(people, lines, strict=True)
            for point, place in zip(*pair, strict=True)
        ]
        for name, synthetic, colour, marker in (
            ("Acquired", False, _BLUE, "Circle"),
            ("Synthetic", True, _ORANGE, "Diamond"),
        ):
            places = [place for is_synthetic, place in marks if is_synthetic == synthetic]
            self._series(chart, name, [places] if places else [], colour, marker, joined=False)

    def _own(self, node: Any) -> Any:
        node.SetSaveWithScene(False)
        self._nodes.append(node)
        return node

    def _chart(self, heading: str, measure: str, dated: bool) -> Any:
        chart = self._own(self._scene.AddNewNodeByClass("vtkMRMLPlotChartNode", "CSliceGen visits"))
        chart.SetTitle(heading)
        chart.SetXAxisTitle(axis_title(dated=dated))
        chart.SetYAxisTitle(f"{title(measure)} (cm2)")
        return chart

    def _series(
        self,
        chart: Any,
        name: str,
        lines: Sequence[Line],
        colour: Sequence[float],
        marker: str = "Circle",
        joined: bool = True,
    ) -> None:
        """Many lines in one series, broken by NaN, so that the scene needs no node for each person."""
        if not lines:
            return
        places, table = np.concatenate([[*one, (np.nan, np.nan)] for one in lines])[:-1], vtk.vtkTable()
        for axis, values in zip("xy", places.T, strict=True):
            column = numpy_support.numpy_to_vtk(values, deep=True)
            column.SetName(axis)
            table.AddColumn(column)
        data = self._own(self._scene.AddNewNodeByClass("vtkMRMLTableNode", name))
        data.SetAndObserveTable(table)
        series, kinds = (
            self._own(self._scene.AddNewNodeByClass("vtkMRMLPlotSeriesNode", name)),
            slicer.vtkMRMLPlotSeriesNode,
        )
        series.SetAndObserveTableNodeID(data.GetID())
        series.SetXColumnName("x")
        series.SetYColumnName("y")
        series.SetPlotType(kinds.PlotTypeScatter)
        series.SetColor(*colour)
        series.SetMarkerStyle(getattr(kinds, f"MarkerStyle{marker}"))
        series.SetMarkerSize(10)
        series.SetLineStyle(kinds.LineStyleSolid if joined else kinds.LineStyleNone)
        if chart.GetXAxisRangeAuto():  # the first series has every visit; the legend needs room on the right
            first, last = np.nanmin(places[:, 0]), np.nanmax(places[:, 0])
            chart.SetXAxisRangeAuto(False)
            chart.SetXAxisRange(first - 0.05 * (last - first or 1), last + 0.35 * (last - first or 1))
        chart.AddAndObservePlotSeriesNodeID(series.GetID())
