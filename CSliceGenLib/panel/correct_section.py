"""The Correct tab: the border's handles and a Segment Editor, on the regions of one of the result's slices."""

from typing import Any

import slicer

from CSliceGenLib.composition.labels import Region
from CSliceGenLib.composition.measures import MeasuredSlice
from CSliceGenLib.panel.border_curve import BorderCurve
from CSliceGenLib.panel.layouts import slice_widget
from CSliceGenLib.panel.views import VIEW_OF, Views
from CSliceGenLib.panel.workbench import Workbench
from CSliceGenLib.scene.results import ResultNodes
from CSliceGenLib.scene.segments import segment_id

_EFFECTS = ["Paint", "Erase", "Scissors"]


class CorrectSection:
    def __init__(self, ui: Any, bench: Workbench, views: Views) -> None:
        self.ui, self._bench, self._views, self._editor = ui, bench, views, ui.segmentEditor
        self.curve = BorderCurve(self._editor.saveStateForUndo, self._set_slice)
        self._is_open = False
        self._editor.setMRMLScene(slicer.mrmlScene)
        self._editor.setEffectNameOrder(_EFFECTS)
        self._editor.unorderedEffectsVisible = False
        self._editor.effectColumnCount = 1
        for name in ("AddSegmentButton", "RemoveSegmentButton", "Show3DButton"):
            slicer.util.findChild(self._editor, name).visible = False
        ui.tabs.connect("currentChanged(int)", self._attach)
        ui.editedSliceComboBox.connect("activated(int)", self._attach)
        ui.borderCheckBox.connect("toggled(bool)", self._attach)
        ui.resetButton.connect("clicked()", self._reset)
        bench.on_shown.append(self._on_shown)
        bench.on_changed.append(self._on_changed)

    def set_open(self, is_open: bool) -> None:
        """Whether the module is the one on screen."""
        self._is_open = is_open
        self._attach()

    @property
    def _key(self) -> str | None:
        nodes, is_on_top = self._bench.current, self._is_open and self.ui.tabs.currentWidget() is self.ui.correctTab
        return nodes.keys[self.ui.editedSliceComboBox.currentIndex] if nodes and is_on_top else None

    def _on_shown(self) -> None:
        columns, choices = (
            self._bench.current.result.columns if self._bench.current else [],
            self.ui.editedSliceComboBox,
        )
        choices.clear()
        choices.addItems([column.heading for column in columns])
        self.ui.correctTab.enabled = bool(columns)
        self._attach()

    def _attach(self, *_cause: object) -> None:
        nodes, key, editor = self._bench.current, self._key, self._editor
        self._views.outlined = key
        if not (nodes and key):
            editor.setActiveEffect(None)
            editor.uninstallKeyboardShortcuts()
            editor.removeViewObservations()
            if editor.mrmlSegmentEditorNode():
                editor.setSegmentationNode(None)
            self.curve.hide()
        else:
            self._bench.complete()
            self._give_editor_a_node()
            if editor.segmentationNode() is not nodes.regions(key):
                editor.setSegmentationNode(nodes.regions(key))
                editor.setSourceVolumeNode(nodes.volume(key))
                editor.setCurrentSegmentID(segment_id(Region.RETROPERITONEUM))
            editor.setupViewObservations()
            editor.installKeyboardShortcuts()
            self.curve.hide()
            self._on_changed(nodes)
        self._views.refresh()

    def _give_editor_a_node(self) -> None:
        node = self._editor.mrmlSegmentEditorNode()
        if not (node and node.GetScene()):
            node = slicer.vtkMRMLSegmentEditorNode()
            node.SetSaveWithScene(False)
            self._editor.setMRMLSegmentEditorNode(slicer.mrmlScene.AddNode(node))

    def _on_changed(self, nodes: ResultNodes) -> None:
        if nodes is not self._bench.current or not (key := self._key):
            return
        measured, widget = getattr(nodes.result, key), slice_widget(VIEW_OF[key])
        self.ui.resetButton.enabled = measured.is_edited
        if self.ui.borderCheckBox.checked and widget and self.curve.measured is not measured:
            self.curve.show(measured, widget.mrmlSliceNode())

    def _set_slice(self, measured: MeasuredSlice) -> None:
        if self._bench.current and self._key:
            self._bench.set_slice(self._bench.current, self._key, measured)

    def _reset(self) -> None:
        nodes, key = self._bench.current, self._key
        automatic = nodes and key and getattr(nodes.result, key).automatic
        if automatic:
            self._editor.saveStateForUndo()
            self._set_slice(automatic)
