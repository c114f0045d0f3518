"""The Source section: the volume, the slice in the Red view, and its level."""

from collections.abc import Callable
from typing import Any

import slicer
import vtk
from slicer.i18n import tr as _
from slicer.util import VTKObservationMixin

from CSliceGenLib.errors import RefusedError
from CSliceGenLib.levels.scale import level_name
from CSliceGenLib.levels.survey import Survey
from CSliceGenLib.panel.layouts import SOURCE_VIEW, slice_widget, source_view
from CSliceGenLib.scan.slices import Scan
from CSliceGenLib.scene.results import ResultNodes
from CSliceGenLib.scene.volumes import is_part_of_result, scan_from_volume, show_slice, slice_in_view


class SourceSection(VTKObservationMixin):
    def __init__(self, ui: Any, on_new_scan: Callable[[], None]) -> None:
        """`on_new_scan` is called when another volume is chosen, or the chosen one's voxels or place change."""
        super().__init__()
        self.ui, self._on_new_scan = ui, on_new_scan
        self.scan: Scan | None = None
        self.survey: Survey | None = None
        self.refusal = ""
        self.on_other_slice: list[Callable[[], None]] = []
        self._index: int | None = None
        ui.volumeSelector.connect("currentNodeChanged(vtkMRMLNode*)", self.read_volume)
        ui.sliceSlider.connect("valueChanged(double)", lambda value: self.go_to(int(value)))
        ui.levelCheckBox.connect("toggled(bool)", self._on_overrule)

    @property
    def volume(self) -> Any:
        return self.ui.volumeSelector.currentNode()

    @property
    def index(self) -> int | None:
        if self.scan is None:
            return None
        return 0 if len(self.scan) == 1 else slice_in_view(self.scan, source_view())

    @property
    def given_level(self) -> float | None:
        return self.ui.levelSpinBox.value if self.ui.levelCheckBox.checked else None

    def hide(self, results: list[ResultNodes]) -> None:
        """Their volumes are no sources to choose from."""
        choices = self.ui.volumeSelector.sortFilterProxyModel()
        hidden = [node.GetID() for nodes in results for node in nodes.nodes if node.IsA("vtkMRMLVolumeNode")]
        if list(choices.hiddenNodeIDs) != hidden:
            choices.hiddenNodeIDs = hidden

    def choose_shown_volume(self, *_cause: object) -> None:
        """Follows the Red view, as when a scan is loaded, so that the first result takes one click."""
        shown = slice_widget(SOURCE_VIEW).mrmlSliceCompositeNode().GetBackgroundVolumeID()
        volume = slicer.mrmlScene.GetNodeByID(shown or "")
        if volume and volume.GetClassName() == "vtkMRMLScalarVolumeNode" and not is_part_of_result(volume):
            self.ui.volumeSelector.setCurrentNode(volume)

    def read_volume(self, *_cause: object) -> None:
        self.removeObservers()
        self.scan, self.survey, self.refusal = None, None, ""
        self.ui.levelCheckBox.checked = False
        if self.volume:
            self.addObserver(source_view(), vtk.vtkCommand.ModifiedEvent, self.follow_view)
            for event in (self.volume.ImageDataModifiedEvent, self.volume.TransformModifiedEvent):
                self.addObserver(self.volume, event, self.read_volume)
            try:
                self.scan = scan_from_volume(self.volume)
            except RefusedError as error:
                self.refusal = str(error)
        self._on_new_scan()
        self.follow_view()

    def go_to(self, index: int) -> None:
        if self.scan is not None and index != self.index:
            show_slice(self.scan, source_view(), index)

    def follow_view(self, *_cause: object) -> None:
        index, slider = self.index, self.ui.sliceSlider
        if index != int(slider.value):
            self.ui.levelCheckBox.checked = False  # a given level belongs to the slice that it was given for
        if index != self._index:
            self._index = index
            for listener in self.on_other_slice:
                listener()
        slider.blockSignals(True)
        slider.maximum = len(self.scan) - 1 if self.scan else 0
        slider.value = slider.value if index is None else index
        slider.blockSignals(False)
        slider.enabled = slider.maximum > 0
        if self.scan is not None and index is None:
            self.ui.levelLabel.text = _("The Red view shows no axial slice of this volume")
        elif self.survey is None or index is None:
            self.ui.levelLabel.text = "-"
        else:
            level = float(self.survey.levels[index])
            self.ui.levelLabel.text = _("{name} ({level:.1f}), estimated").format(name=level_name(level), level=level)
            if self.given_level is None:
                self.ui.levelSpinBox.value = level

    def _on_overrule(self, checked: bool) -> None:
        self.ui.levelSpinBox.enabled = checked
