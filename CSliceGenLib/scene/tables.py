"""Text in table nodes."""

from collections.abc import Mapping, Sequence
from typing import Any

import vtk


def unique_name(scene: Any, name: str) -> str:
    """Slicer's own goes on counting after the namesakes have gone."""
    return scene.GenerateUniqueName(name) if scene.GetFirstNodeByName(name) else name


def add_table(scene: Any, name: str) -> Any:
    table = scene.AddNewNodeByClass("vtkMRMLTableNode", unique_name(scene, name))
    table.SetUseColumnTitleAsColumnHeader(True)
    table.SetUseFirstColumnAsRowHeader(True)
    table.SetLocked(True)
    return table


def fill_table(node: Any, columns: Mapping[str, Sequence[str]]) -> None:
    table = vtk.vtkTable()
    for name, cells in columns.items():
        column = vtk.vtkStringArray()
        column.SetName(name)
        for cell in cells:
            column.InsertNextValue(cell)
        table.AddColumn(column)
    node.SetAndObserveTable(table)
