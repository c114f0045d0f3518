"""From a scan to a result on screen."""

import json

import pydicom
import qt
import slicer
from driving import (
    DATA,
    SCRATCH,
    SYNTHETIC_VIEW,
    PanelTest,
    answer_next_dialog,
    background,
    needs_data,
    pause,
    screenshot,
    wait_until,
)

from CSliceGenLib.composition.labels import Tissue
from CSliceGenLib.panel.layouts import RESULT_VIEWS, slice_widget, source_view
from CSliceGenLib.resources import SAMPLE
from CSliceGenLib.scan.reading import read_scan
from CSliceGenLib.scene.volumes import add_scan_volume


def is_drawn(segmentation, view):
    display = segmentation.GetDisplayNode()
    return display.GetVisibility2D() and display.IsDisplayableInView(slice_widget(view).mrmlSliceNode().GetID())


class Generating(PanelTest):
    def marked_views(self):
        return {name for name, mark in self.panel.views.watermarks.items() if mark.text.GetVisibility()}

    def test_from_a_loaded_scan_the_first_result_takes_one_click(self):
        self.load(SAMPLE)
        nodes = self.generate()
        assert "estimated" in self.ui.levelLabel.text
        assert "synthetic" in self.message
        assert (background("Red"), background(SYNTHETIC_VIEW)) == (nodes.source, nodes.volume("generated"))
        assert self.marked_views() == {SYNTHETIC_VIEW}
        assert [bool(is_drawn(nodes.tissues(key), "Red")) for key in ("acquired", "generated")] == [True, False]
        assert nodes.table.GetCellText(0, 2).startswith(f"{self.result.generated.areas_cm2['muscle']:.1f} (")
        assert self.ui.volumeSelector.nodeCount() == 1
        assert (slicer.util.mainWindow().width, slicer.util.mainWindow().height) == (1366, 768)

    def test_regions_and_uncertainty_that_are_in_use_come_with_the_result(self):
        self.generate_from_sample()
        self.ui.uncertaintyCheckBox.checked = True
        self.addCleanup(self.ui.uncertaintyCheckBox.setChecked, False)
        nodes = self.generate(self.ui.anotherSampleButton)
        front = slice_widget(SYNTHETIC_VIEW).mrmlSliceCompositeNode().GetForegroundVolumeID()
        assert front == nodes.uncertainty.GetID()
        self.ui.uncertaintyCheckBox.checked = False
        self.open_tab("correct")
        nodes = self.generate()
        assert self.ui.segmentEditor.segmentationNode() is nodes.regions("acquired") is not None
        assert self.ui.volumeSelector.nodeCount() == 1

    def test_the_panel_in_both_themes(self):
        self.generate_from_sample()
        style = slicer.app.style().objectName
        for theme in ("Dark", "Light"):
            slicer.app.setStyle(f"{theme} Slicer")
            slicer.app.setPalette(slicer.app.style().standardPalette())
            screenshot(f"sample-{theme.lower()}")
        slicer.app.setStyle(style)
        scroller = slicer.util.findChild(slicer.util.mainWindow(), "ModulePanel").findChild("QScrollArea")
        assert not scroller.horizontalScrollBar().maximum

    def test_the_settings_reach_the_result(self):
        self.ui.sampleButton.click()
        self.idle()
        self.ui.tissueComboBox.currentIndex = 1
        self.ui.levelCheckBox.click()
        self.ui.levelSpinBox.value = 3
        self.ui.heightSpinBox.value = 170
        self.generate()
        assert (self.result.level, self.result.tissue_method, self.result.reported_source) == (3, "fuzzy", "acquired")
        self.ui.sexComboBox.currentText = "Male"
        assert "below the cut-off of 45.4 (Derstine 2018" in self.message
        self.open_tab("measure")
        screenshot("measure")
        (SCRATCH / "warned").mkdir()
        answer_next_dialog(SCRATCH / "warned")
        self.ui.saveButton.click()
        assert self.message.startswith("Saved in"), self.message
        assert "looks like" in self.ui.warningLabel.text
        assert self.ui.warningLabel.visible
        self.ui.volumeSelector.setCurrentNode(None)
        assert not self.ui.warningLabel.visible
        self.load(SAMPLE)
        assert self.ui.heightSpinBox.text == "Height unknown"

    def test_the_views_are_linked_and_can_be_compared(self):
        nodes, synthetic = self.generate_from_sample(), slice_widget(SYNTHETIC_VIEW)
        source_view().SetFieldOfView(*(side / 2 for side in source_view().GetFieldOfView()))
        source_view().SetSliceOrigin(12, 30, 0)
        nodes.source.GetDisplayNode().SetWindowLevel(900, 100)
        pixel_mm = [
            view.GetFieldOfView()[0] / view.GetDimensions()[0] for view in (source_view(), synthetic.mrmlSliceNode())
        ]
        assert abs(pixel_mm[0] - pixel_mm[1]) < 1e-6
        assert synthetic.mrmlSliceNode().GetXYZOrigin() == source_view().GetXYZOrigin()
        assert nodes.volume("generated").GetDisplayNode().GetWindow() == 900

        self.ui.flickerButton.click()
        wait_until(lambda: is_drawn(nodes.tissues("acquired"), SYNTHETIC_VIEW))
        self.ui.flickerButton.click()
        self.ui.fadeSlider.value = 80
        assert not is_drawn(nodes.tissues("generated"), SYNTHETIC_VIEW)
        assert self.marked_views() == {SYNTHETIC_VIEW}

    def test_uncertainty_tissue_toggles_and_another_sample(self):
        first = self.generate_from_sample()
        self.ui.uncertaintyCheckBox.click()
        for toggle in self.panel.check.toggles.values():
            toggle.click()
        assert (
            slice_widget(SYNTHETIC_VIEW).mrmlSliceCompositeNode().GetForegroundVolumeID() == first.uncertainty.GetID()
        )
        screenshot("uncertainty")
        self.ui.uncertaintyCheckBox.click()
        second = self.generate(self.ui.anotherSampleButton)
        assert not second.tissues("generated").GetDisplayNode().GetSegmentVisibility2DFill("muscle")
        screenshot("plain")
        for tissue in Tissue:
            self.panel.check.toggles[tissue].click()
        assert (second.result.sample, self.ui.resultComboBox.count) == (1, 2)
        self.ui.resultComboBox.activated(0)
        assert background(SYNTHETIC_VIEW) is first.volume("generated")

    def test_results_are_saved_as_files_and_as_dicom(self):
        self.generate_from_sample()
        for button in (self.ui.saveButton, self.ui.dicomButton):
            answer_next_dialog(SCRATCH)
            button.click()
            assert self.message.startswith("Saved in"), self.message
        assert json.loads((SCRATCH / "CSliceGen-L3" / "result.json").read_text())["target"] == "L3"
        assert (SCRATCH / "CSliceGen-L3" / "report.html").exists()
        assert pydicom.dcmread(SCRATCH / "CSliceGen-L3-DICOM" / "generated.dcm").SyntheticData == "YES"
        self.load(SCRATCH / "CSliceGen-L3" / "acquired.nrrd")
        self.generate()
        answer_next_dialog(SCRATCH)
        self.ui.dicomButton.click()
        assert "use the NRRD files" in self.message
        self.load(SCRATCH / "CSliceGen-L3-DICOM" / "generated.dcm")
        assert "generated slice" in self.message
        assert "Red" in self.marked_views()

    def test_cancel_ends_the_worker_and_leaves_no_result(self):
        self.panel.runner.worker.stop()
        self.ui.sampleButton.click()
        self.ui.generateButton.click()
        process = self.panel.runner.worker.process
        wait_until(lambda: self.ui.cancelButton.visible)
        self.ui.cancelButton.click()
        wait_until(lambda: process.state() == qt.QProcess.NotRunning)
        assert (self.message, self.panel.bench.results) == ("Cancelled.", [])
        self.generate()

    def test_a_killed_worker_is_reported_and_replaced(self):
        nodes = self.generate_from_sample()
        self.ui.generateButton.click()
        self.panel.runner.worker.process.kill()
        self.idle()
        assert "ended unexpectedly" in self.message
        assert self.panel.bench.current is nodes
        self.generate()

    def test_closing_the_scene_during_work_leaves_no_result(self):
        self.ui.sampleButton.click()
        self.ui.generateButton.click()
        slicer.mrmlScene.Clear()
        pause()
        assert not self.ui.generateButton.enabled
        assert self.panel.bench.results == [self.generate_from_sample()]

    def test_closing_a_scene_with_results_logs_no_error(self):
        self.generate_from_sample()
        self.generate()
        since = slicer.app.errorLogModel().logEntryCount()
        slicer.mrmlScene.Clear()
        pause()
        assert not self.logged("subject hierarchy item", since)

    def test_work_done_ahead_gives_way_to_a_later_setting(self):
        self.ui.sampleButton.click()
        self.idle()
        self.ui.targetComboBox.currentText = "L4"
        pause(1000)
        assert self.panel.bench.results == []
        self.ui.levelCheckBox.checked = True
        self.ui.levelSpinBox.value = 2
        self.generate()
        assert (self.result.target, self.result.level, self.result.level_is_given) == ("L4", 2, True)

    def test_a_result_that_arrives_as_the_volume_changes_is_not_shown_on_the_new_one(self):
        nodes = self.generate_from_sample()
        other = slicer.modules.volumes.logic().CloneVolume(nodes.source, "Another person")
        self.panel.generating.receive(nodes.result)
        self.ui.volumeSelector.setCurrentNode(other)
        self.idle()
        assert (self.panel.bench.results, self.panel.bench.current) == ([nodes], None)

    def test_an_unsuitable_volume_is_refused_in_the_panel_and_clears_the_views(self):
        nodes = self.generate_from_sample()
        shifted = slicer.modules.volumes.logic().CloneVolume(nodes.source, "Not in HU")
        slicer.util.updateVolumeFromArray(shifted, slicer.util.arrayFromVolume(shifted) + 1024)
        self.ui.volumeSelector.setCurrentNode(shifted)
        self.idle()
        assert "Hounsfield" in self.message
        assert background(SYNTHETIC_VIEW) is None
        self.ui.volumeSelector.setCurrentNode(nodes.source)
        assert background(SYNTHETIC_VIEW) is nodes.volume("generated")

    @needs_data
    def test_a_series_that_ends_above_l3_gives_a_synthetic_l3(self):
        series = add_scan_volume(slicer.mrmlScene, read_scan(DATA / "dicom/hcc_005/visit1_unenhanced"), "series")
        self.ui.volumeSelector.setCurrentNode(series)
        self.idle()
        before = self.ui.levelLabel.text, self.ui.sliceSlider.value
        source_view().SetSliceOffset(source_view().GetSliceOffset() - 30)
        assert self.ui.levelLabel.text != before[0]
        assert self.ui.sliceSlider.value != before[1]
        self.ui.goToTargetButton.click()
        self.generate()
        screenshot("series")
        assert self.result.reported_source == "generated"
        assert abs(source_view().GetSliceOffset() - self.panel.source.scan.z_mm.min()) < 0.01
        assert [mark.text.GetInput() for mark in self.panel.views.heights] == ["Source", "L3, not scanned"]

    @needs_data
    def test_a_scanned_target_is_shown_and_reported(self):
        self.load(DATA / "volumes/btcv_0024.nii.gz")
        self.ui.sliceSlider.value = 26
        nodes = self.generate()
        assert (self.result.slice, self.result.reported_source, self.ui.sliceSlider.value) == (26, "acquired", 26)
        assert background(RESULT_VIEWS["scanned_target"]) is nodes.volume("scanned_target")
        screenshot("scanned-target")
