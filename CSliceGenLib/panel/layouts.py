"""The module's layouts. Their first slice is Slicer's Red view, where the user goes on scrolling."""

from itertools import product
from typing import Any

import qt
import slicer

SOURCE_VIEW, SAGITTAL_VIEW = "Red", "Yellow"
RESULT_VIEWS = {"generated": "CSliceGenSynthetic", "scanned_target": "CSliceGenTarget"}
TABLE_VIEW = "CSliceGenTable"
PLOT_VIEWS = ("CSliceGenPlot", "CSliceGenSecondPlot")
PERSON_LAYOUT, COHORT_LAYOUT = 7310, 7311


def result_layout(slices: int, *, sagittal: bool) -> int:
    return 7300 + 2 * slices + sagittal


def _view(kind: str, name: str, **properties: str) -> str:
    listed = "".join(f'<property name="{key}" action="default">{value}</property>' for key, value in properties.items())
    return f'<view class="vtkMRML{kind}Node" singletontag="{name}">{listed}</view>'


def _split(direction: str, *parts: tuple[int, str]) -> str:
    items = "".join(f'<item splitSize="{size}">{part}</item>' for size, part in parts)
    return f'<layout type="{direction}" split="true">{items}</layout>'


def _descriptions() -> dict[int, str]:
    looks = zip([SOURCE_VIEW, *RESULT_VIEWS.values()], "RST", ["#F34A33", "#FFAA28", "#7FB2E5"], strict=True)
    slices = [
        _view("Slice", name, orientation="Axial", viewlabel=label, viewcolor=colour) for name, label, colour in looks
    ]
    side = _view("Slice", SAGITTAL_VIEW, orientation="Sagittal", viewlabel="Y", viewcolor="#EDD54C")
    table = _view("TableView", TABLE_VIEW, viewlabel="A")
    plots = [_view("PlotView", name, viewlabel=f"P{number}") for number, name in enumerate(PLOT_VIEWS, 1)]
    descriptions = {
        PERSON_LAYOUT: _split("vertical", (650, plots[0]), (350, table)),
        COHORT_LAYOUT: _split("horizontal", *((500, plot) for plot in plots)),
    }
    for count, sagittal in product((2, 3), (False, True)):
        top = "".join(f"<item>{view}</item>" for view in slices[:count])
        bottom = _split("horizontal", (750, table), (250, side)) if sagittal else table
        descriptions[result_layout(count, sagittal=sagittal)] = _split(
            "vertical", (560, f'<layout type="horizontal">{top}</layout>'), (440, bottom)
        )
    return descriptions


def register_layouts() -> None:
    """At start-up, so that a saved scene finds its layout."""
    if slicer.app.layoutManager():
        node = slicer.app.layoutManager().layoutLogic().GetLayoutNode()
        for layout_id, description in _descriptions().items():
            if not node.IsLayoutDescription(layout_id):
                node.AddLayoutDescription(layout_id, description)


def slice_widget(name: str) -> Any:
    """None until a layout has shown that view."""
    return slicer.app.layoutManager() and slicer.app.layoutManager().sliceWidget(name)


def source_view() -> Any:
    return slice_widget(SOURCE_VIEW).mrmlSliceNode()


def show_table(table: Any) -> None:
    manager = slicer.app.layoutManager()
    for widget in map(manager.tableWidget, range(manager.tableViewCount)):
        if widget.mrmlTableViewNode().GetSingletonTag() == TABLE_VIEW:
            widget.mrmlTableViewNode().SetTableNodeID(table.GetID() if table else None)
            view = widget.tableView()
            view.horizontalHeader().setSectionResizeMode(qt.QHeaderView.ResizeToContents)
            view.horizontalHeader().setStretchLastSection(True)
            view.horizontalHeader().setDefaultAlignment(qt.Qt.AlignLeft)
            view.verticalHeader().setDefaultSectionSize(qt.QFontMetrics(view.font).height() + 5)
