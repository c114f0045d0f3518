"""The results in the scene, which of them is shown, and their edits."""

from collections.abc import Callable
from typing import Any

import slicer
from slicer.util import VTKObservationMixin

from CSliceGenLib.composition.measures import MeasuredSlice
from CSliceGenLib.panel.deferred import Deferred
from CSliceGenLib.result import Result
from CSliceGenLib.scene.results import ResultNodes, add_hidden_parts, add_seen_parts, result_tables

_DRAWN_WITHIN_MS = 50


class Workbench(VTKObservationMixin):
    def __init__(self) -> None:
        super().__init__()
        self.results: list[ResultNodes] = []
        self.current: ResultNodes | None = None
        self.on_shown: list[Callable[[], None]] = []
        self.on_changed: list[Callable[[ResultNodes], None]] = []
        self.on_completed: list[Callable[[], None]] = []
        self._partial: ResultNodes | None = None
        self._completing = Deferred(self.complete, _DRAWN_WITHIN_MS)
        self._owners: dict[Any, tuple[ResultNodes, str]] = {}
        self._touched: set[tuple[ResultNodes, str]] = set()
        self._following = Deferred(self.follow_edits)  # one stroke changes several segments
        self._is_writing = False

    def adopt_scene(self) -> None:
        """After results have come or gone by any other way than `add`."""
        self.complete()
        known = {nodes.table: nodes for nodes in self.results}
        self.results = [known.get(table) or ResultNodes(table) for table in result_tables(slicer.mrmlScene)]
        self._watch()
        if self.current not in self.results:
            self.show(None)

    def remove_all(self) -> None:
        """Ahead of a closing scene, in which Slicer would log errors for each segmentation but the first."""
        doomed, self.results = self.results, []
        self._watch()
        self.show(None)
        for nodes in reversed(doomed):
            nodes.remove()

    def add(self, result: Result, source: Any = None) -> ResultNodes:
        nodes = self.add_seen_parts(result, source)
        self.complete()
        return nodes

    def add_seen_parts(self, result: Result, source: Any) -> ResultNodes:
        """The rest follows once these are drawn, since Slicer is slow to take each node."""
        self.complete()
        nodes = self._partial = add_seen_parts(slicer.mrmlScene, result, source)
        self.results.append(nodes)
        self._completing.soon()
        return nodes

    def complete(self) -> None:
        """For whatever needs a result's regions or uncertainty map now."""
        nodes, self._partial = self._partial, None
        self._completing.cancel()
        if nodes and nodes in self.results:
            add_hidden_parts(nodes)
            self._watch()
            for listener in self.on_completed:
                listener()

    def remove(self, nodes: ResultNodes) -> None:
        if nodes in self.results:
            self.results.remove(nodes)
            self._watch()
            if nodes is self.current:
                self.show(None)
            nodes.remove()

    def show(self, nodes: ResultNodes | None) -> None:
        self.current = nodes
        for listener in self.on_shown:
            listener()
        if self._partial:
            self._completing.soon()

    def update(self, nodes: ResultNodes, result: Result) -> None:
        nodes.update(result)
        self._announce(nodes)

    def set_slice(self, nodes: ResultNodes, key: str, measured: MeasuredSlice) -> None:
        self._writing(lambda: nodes.set_slice(key, measured))
        self._announce(nodes)

    def follow_edits(self) -> None:
        while self._touched:
            nodes, key = self._touched.pop()
            if nodes in self.results and self._writing(lambda: nodes.follow_edits(key)):  # noqa: B023  (called at once)
                self._announce(nodes)

    def corrections(self, source: Any) -> list[tuple[int, MeasuredSlice]]:
        """The edited slices of a volume. The newest result has the last word on each, and the shown one over that."""
        self.follow_edits()
        slices: dict[int | None, MeasuredSlice | None] = {}
        for nodes in sorted(self.results, key=lambda nodes: nodes is self.current):
            if nodes.source is source:
                result = nodes.result
                slices |= {result.scanned_slice: result.scanned_target, result.slice: result.acquired}
        return [(index, one) for index, one in slices.items() if index is not None and one and one.is_edited]

    def unsaved_corrections(self) -> list[ResultNodes]:
        self.follow_edits()
        return [nodes for nodes in self.results if nodes.result.is_edited and not nodes.is_saved]

    def _watch(self) -> None:
        self.removeObservers()
        self._owners = {
            node: (nodes, key)
            for nodes in self.results
            for key in nodes.keys
            for node in filter(None, (nodes.regions(key), nodes.tissues(key)))
        }
        events = slicer.vtkSegmentation
        for node in self._owners:
            for event in (events.SourceRepresentationModified, events.SegmentModified, events.SegmentRemoved):
                self.addObserver(node, event, self._on_edit)

    def _writing(self, work: Callable[[], Any]) -> Any:
        self._is_writing = True
        try:
            return work()
        finally:
            self._is_writing = False

    def _on_edit(self, node: Any, _event: str) -> None:
        if not self._is_writing:
            self._touched.add(self._owners[node])
            self._following.soon()

    def _announce(self, nodes: ResultNodes) -> None:
        for listener in self.on_changed:
            listener(nodes)
