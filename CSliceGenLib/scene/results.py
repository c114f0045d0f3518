"""A result in the scene. Its table node refers to all the rest, so a saved scene brings it back whole."""

import base64
import json
import zlib
from typing import Any

import numpy as np
import slicer
import vtk

from CSliceGenLib.composition.labels import LabelMap, Region, Tissue
from CSliceGenLib.composition.measures import MeasuredSlice
from CSliceGenLib.export.summary import restored, stored_ranges, summary
from CSliceGenLib.export.wording import table_rows
from CSliceGenLib.result import Result
from CSliceGenLib.scene.segments import add_segmentation, read_labels, write_labels
from CSliceGenLib.scene.tables import add_table, fill_table, unique_name
from CSliceGenLib.scene.volumes import SYNTHETIC, add_slice_volume, slice_of_volume

_SUMMARY, _SOURCE, _UNCERTAINTY = "CSliceGen.Summary", "CSliceGen.Source", "CSliceGen.Uncertainty"
_AUTOMATIC = "CSliceGen.AutomaticRegions"
_ROLES = ("Volume", "Tissues", "Regions")


class ResultNodes:
    """`result` is what the nodes show. Make one object for each table node, and keep it."""

    def __init__(self, table: Any, result: Result | None = None) -> None:
        self.table = table
        self.result = result or self._read()
        self._changed = vtk.vtkTimeStamp()

    @property
    def is_saved(self) -> bool:
        """Slicer announces no save, and calls every node modified again after writing a bundle."""
        stores = (node.GetStorageNode() for key in self.keys for node in (self.regions(key), self.tissues(key)))
        return all((store.GetStoredTime().GetMTime() if store else 0) >= self._changed.GetMTime() for store in stores)

    def note_saved(self) -> None:
        """For a save by other means than the scene's."""
        self._changed = vtk.vtkTimeStamp()

    @property
    def keys(self) -> list[str]:
        return [column.key for column in self.result.columns]

    @property
    def source(self) -> Any:
        return self.table.GetNodeReference(_SOURCE)

    @source.setter
    def source(self, volume: Any) -> None:
        self.table.SetNodeReferenceID(_SOURCE, volume.GetID() if volume else None)

    @property
    def uncertainty(self) -> Any:
        return self.table.GetNodeReference(_UNCERTAINTY)

    def volume(self, key: str) -> Any:
        return _part(self.table, key, "Volume")

    def tissues(self, key: str) -> Any:
        return _part(self.table, key, "Tissues")

    def regions(self, key: str) -> Any:
        return _part(self.table, key, "Regions")

    @property
    def nodes(self) -> list[Any]:
        parts = (_part(self.table, key, role) for key in self.keys for role in _ROLES)
        return [node for node in (self.table, *parts, self.uncertainty) if node]

    def _read(self) -> Result:
        stored, slices = json.loads(self.table.GetAttribute(_SUMMARY)), {}
        for key, ranges in stored_ranges(stored).items():
            axial = slice_of_volume(self.volume(key))
            packed = base64.b64decode(self.regions(key).GetAttribute(_AUTOMATIC))
            regions = np.frombuffer(zlib.decompress(packed), np.uint8).reshape(axial.hu.shape)
            slices[key] = MeasuredSlice(axial, regions, ranges).edited(*self._masks(key))
        return restored(stored, slices, self.uncertainty and slice_of_volume(self.uncertainty).hu.astype(np.uint8))

    def _masks(self, key: str) -> tuple[Any, Any]:
        volume = self.volume(key)
        return read_labels(self.regions(key), volume, Region), read_labels(self.tissues(key), volume, Tissue)

    def follow_edits(self, key: str) -> bool:
        """Takes up what an editor did to a slice's segmentations. Returns whether anything had changed."""
        before, (regions, tissues) = getattr(self.result, key), self._masks(key)
        if np.array_equal(regions, before.regions) and np.array_equal(tissues, before.tissues):
            return False
        # What is erased from the retroperitoneum is still in the abdomen, so its fat stays visceral.
        meant = regions.copy()
        meant[(regions == 0) & (before.regions == Region.RETROPERITONEUM.value)] = Region.PERITONEAL_CAVITY
        self._write(key, before.edited(tissues=tissues).edited(meant), regions, tissues)
        return True

    def set_slice(self, key: str, measured: MeasuredSlice) -> None:
        self._write(key, measured, *self._masks(key))

    def _write(self, key: str, measured: MeasuredSlice, regions: LabelMap, tissues: LabelMap) -> None:
        """`regions` and `tissues` are what the nodes hold now."""
        self.update(self.result.with_slice(key, measured))
        if not np.array_equal(regions, measured.regions):
            write_labels(self.regions(key), self.volume(key), measured.regions, Region)
        if not np.array_equal(tissues, measured.tissues):
            write_labels(self.tissues(key), self.volume(key), measured.tissues, Tissue)

    def update(self, result: Result) -> None:
        """For a change that leaves the masks as they are."""
        self.result, rows = result, table_rows(result)
        self._changed.Modified()
        cells = zip(result.columns, zip(*rows.values(), strict=True), strict=True)
        fill_table(self.table, {"Measure": list(rows)} | {column.caption: texts for column, texts in cells})
        self.table.SetAttribute(_SUMMARY, json.dumps(summary(result)))

    def remove(self) -> None:
        hierarchy = self.table.GetScene().GetSubjectHierarchyNode()
        folder = hierarchy.GetItemParent(hierarchy.GetItemByDataNode(self.table))
        for node in self.nodes:
            remove_node(node)
        if folder != hierarchy.GetSceneItemID() and not hierarchy.GetNumberOfItemChildren(folder):
            hierarchy.RemoveItem(folder)


def remove_node(node: Any) -> None:
    """With its place in the hierarchy, and its display and storage nodes, which Slicer does not always take along."""
    scene, hierarchy = node.GetScene(), node.GetScene().GetSubjectHierarchyNode()
    roles = (
        (role, number) for role in ("display", "storage") for number in range(node.GetNumberOfNodeReferences(role))
    )
    helpers = [node.GetNthNodeReference(*role) for role in roles]
    if item := hierarchy.GetItemByDataNode(node):
        hierarchy.RemoveItem(item, False)
    for doomed in (node, *helpers):
        if doomed and doomed.GetScene():
            scene.RemoveNode(doomed)


def _reference(key: str, role: str) -> str:
    return f"CSliceGen.{key}.{role}"


def _part(table: Any, key: str, role: str) -> Any:
    return table.GetNodeReference(_reference(key, role))


def result_tables(scene: Any) -> list[Any]:
    """Of the results that still have all their nodes, oldest first."""

    def is_whole(table: Any) -> bool:
        keys = json.loads(table.GetAttribute(_SUMMARY))["settings"]["ranges"]
        return all(_part(table, key, role) for key in keys for role in _ROLES)

    count = scene.GetNumberOfNodesByClass("vtkMRMLTableNode")
    tables = (scene.GetNthNodeByClass(number, "vtkMRMLTableNode") for number in range(count))
    return [table for table in tables if table.GetAttribute(_SUMMARY) and is_whole(table)]


def add_seen_parts(scene: Any, result: Result, source: Any = None) -> ResultNodes:
    """The table, the slices and their tissues. The result is whole only after `add_hidden_parts`.

    Always new nodes, in a folder of their own: earlier results, and edits to them, stay.
    """
    name = f"{result.target} from slice {result.slice}" + f", sample {result.sample}" * bool(result.sample)
    nodes = ResultNodes(add_table(scene, name), result)
    with slicer.util.NodeModify(nodes.table):
        nodes.source = source
        for column in result.columns:
            measured, name = column.measured, unique_name(scene, column.heading)
            volume = add_slice_volume(scene, measured.axial, name, source, synthetic=column.is_synthetic)
            tissues = add_segmentation(volume, measured.tissues, Tissue, f"{name} tissues", _mark(volume))
            for role, node in (("Volume", volume), ("Tissues", tissues)):
                nodes.table.SetNodeReferenceID(_reference(column.key, role), node.GetID())
        nodes.update(result)
    hierarchy = scene.GetSubjectHierarchyNode()
    folder = hierarchy.CreateFolderItem(hierarchy.GetSceneItemID(), f"CSliceGen {nodes.table.GetName()}")
    for node in nodes.nodes:
        hierarchy.CreateItem(folder, node)
    return nodes


def add_hidden_parts(nodes: ResultNodes) -> None:
    """The regions and the uncertainty map, unless some of the result has been deleted meanwhile."""
    scene, result, added = nodes.table.GetScene(), nodes.result, {}
    if not (scene and all(map(nodes.volume, nodes.keys))):
        return
    for column in result.columns:
        measured, volume = column.measured, nodes.volume(column.key)
        automatic = base64.b64encode(zlib.compress((measured.automatic or measured).regions.tobytes(), 1)).decode()
        name, marks = f"{volume.GetName()} regions", _mark(volume) | {_AUTOMATIC: automatic}
        added[_reference(column.key, "Regions")] = add_segmentation(volume, measured.regions, Region, name, marks)
    if result.uncertainty is not None:
        name = f"{nodes.volume('generated').GetName()} uncertainty"
        doubt = result.generated.axial.with_hu(result.uncertainty)
        added[_UNCERTAINTY] = add_slice_volume(scene, doubt, name, nodes.source, synthetic=True, as_heat=True)
    hierarchy = scene.GetSubjectHierarchyNode()
    folder = hierarchy.GetItemParent(hierarchy.GetItemByDataNode(nodes.table))
    with slicer.util.NodeModify(nodes.table):
        for reference, node in added.items():
            nodes.table.SetNodeReferenceID(reference, node.GetID())
            hierarchy.CreateItem(folder, node)


def _mark(volume: Any) -> dict[str, str]:
    return {SYNTHETIC: volume.GetAttribute(SYNTHETIC)}
