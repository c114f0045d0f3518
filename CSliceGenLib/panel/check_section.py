"""The Check tab: which result, how the two slices are compared, and how tissues are drawn."""

from typing import Any

import qt
from slicer.i18n import tr as _

from CSliceGenLib.composition.labels import COLOURS, OVERLAY_OPACITY, Tissue, title
from CSliceGenLib.panel.views import Views
from CSliceGenLib.panel.workbench import Workbench
from CSliceGenLib.scene.segments import segment_id

_FLICKER_MS = 500


class CheckSection:
    def __init__(self, ui: Any, grid: Any, bench: Workbench, views: Views) -> None:
        self.ui, self._bench, self._views = ui, bench, views
        self._flicker = qt.QTimer()
        self._flicker.connect("timeout()", lambda: ui.fadeSlider.setValue(0 if ui.fadeSlider.value else 100))
        self.toggles: dict[Tissue, Any] = {}
        self.opacities: dict[Tissue, Any] = {}
        for row, tissue in enumerate(Tissue):
            self._add_tissue_row(grid, row, tissue)
        ui.fadeSlider.connect("valueChanged(int)", self._blend)
        ui.uncertaintyCheckBox.connect("toggled(bool)", self._blend)
        ui.flickerButton.connect("toggled(bool)", self._on_flicker)
        bench.on_shown.append(self._on_shown)

    def _add_tissue_row(self, grid: Any, row: int, tissue: Tissue) -> None:
        swatch = qt.QPixmap(12, 12)
        swatch.fill(qt.QColor(*COLOURS[tissue.name]))
        toggle = self.toggles[tissue] = qt.QCheckBox(title(tissue.name))
        toggle.setIcon(qt.QIcon(swatch))
        toggle.checked = True
        toggle.toolTip = _("Shows this tissue. A hidden tissue is still measured.")
        opacity = self.opacities[tissue] = qt.QSlider(qt.Qt.Horizontal)
        opacity.setRange(0, 100)
        opacity.value = round(100 * OVERLAY_OPACITY)
        opacity.toolTip = _("Opacity")
        toggle.connect("toggled(bool)", self._draw_tissues)
        opacity.connect("valueChanged(int)", self._draw_tissues)
        grid.addWidget(toggle, row, 0)
        grid.addWidget(opacity, row, 1)

    def _on_shown(self) -> None:
        ui, current = self.ui, self._bench.current
        ui.resultComboBox.clear()
        ui.resultComboBox.addItems([nodes.table.GetName() for nodes in self._bench.results])
        ui.resultComboBox.currentIndex = self._bench.results.index(current) if current else -1
        ui.flickerButton.checked = False
        ui.fadeSlider.value = 0
        ui.uncertaintyCheckBox.enabled = bool(current and current.result.uncertainty is not None)
        for widget in (ui.fadeSlider, ui.flickerButton):
            widget.enabled = current is not None
        self._draw_tissues()
        self._blend()

    def _on_flicker(self, is_on: bool) -> None:
        self._flicker.start(_FLICKER_MS) if is_on else self._flicker.stop()
        self.ui.fadeSlider.value = 0

    def _blend(self, *_cause: object) -> None:
        if nodes := self._bench.current:
            if self.ui.fadeSlider.value or not self.ui.uncertaintyCheckBox.checked:
                self._views.blend(nodes.volume("acquired"), self.ui.fadeSlider.value / 100)
            else:
                self._bench.complete()
                self._views.blend(nodes.uncertainty, 0.5)

    def _draw_tissues(self, *_cause: object) -> None:
        nodes = self._bench.current
        for display in (nodes.tissues(key).GetDisplayNode() for key in nodes.keys) if nodes else ():
            modifying = display.StartModify()
            display.SetOpacity2DFill(1)
            for tissue in Tissue:
                display.SetSegmentVisibility2DFill(segment_id(tissue), self.toggles[tissue].checked)
                display.SetSegmentOpacity2DFill(segment_id(tissue), self.opacities[tissue].value / 100)
            display.EndModify(modifying)
