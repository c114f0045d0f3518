"""Drives the real panel through its widgets. Runs inside Slicer; see launch.py."""

import os
import sys
import time
import unittest
from pathlib import Path

import ctk
import numpy as np
import qt
import slicer
import slicer.packaging

from CSliceGenLib.panel.layouts import RESULT_VIEWS
from CSliceGenLib.panel.packages import missing_packages
from CSliceGenLib.panel.views import source_view
from CSliceGenLib.scene.results import results_in

SCREENSHOTS = Path(os.environ["CSLICEGEN_SCREENSHOTS"])
DATA = Path(os.environ.get("CSLICEGEN_DATA", Path(__file__).resolve().parents[3] / "shared" / "data"))
needs_data = unittest.skipUnless((DATA / "scans.csv").exists(), "needs real scans: set CSLICEGEN_DATA")


def pause(milliseconds):
    loop = qt.QEventLoop()
    qt.QTimer.singleShot(milliseconds, loop.quit)
    loop.exec_()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        pause(20)
    pause(50)


def screenshot(name):
    pause(500)
    slicer.util.forceRenderAllViews()
    ctk.ctkWidgetsUtils.grabWidget(slicer.util.mainWindow()).save(str(SCREENSHOTS / f"{name}.png"))


def background(view):
    composite = slicer.app.layoutManager().sliceWidget(view).mrmlSliceCompositeNode()
    return slicer.mrmlScene.GetNodeByID(composite.GetBackgroundVolumeID() or "")


class PanelTest(unittest.TestCase):
    def setUp(self):
        self.log_start = slicer.app.errorLogModel().logEntryCount()
        slicer.mrmlScene.Clear()
        slicer.util.selectModule("CSliceGen")
        self.panel = slicer.util.getModuleWidget("CSliceGen").panel
        self.ui = self.panel.ui
        self.ui.targetComboBox.currentText = "L3"

    def tearDown(self):
        self.idle()
        log = slicer.app.errorLogModel()
        entries = [log.logEntryDescription(row) for row in range(self.log_start, log.logEntryCount())]
        assert not [entry for entry in entries if "Traceback" in entry]
        assert "torch" not in sys.modules

    def idle(self):
        wait_until(lambda: not self.ui.progressWidget.visible)

    def generate(self):
        count = len(results_in(slicer.mrmlScene))
        self.ui.generateButton.click()
        self.idle()
        assert len(results_in(slicer.mrmlScene)) == count + 1, self.ui.messageLabel.text
        return results_in(slicer.mrmlScene)[-1]

    def generate_from_sample(self):
        self.ui.sampleButton.click()
        return self.generate()

    def choose(self, path):
        self.ui.volumeSelector.setCurrentNode(slicer.util.loadVolume(str(path)))
        self.idle()

    def test_one_slice_is_generated_with_one_click(self):
        result = self.generate_from_sample()
        assert "estimated" in self.ui.levelLabel.text
        assert "synthetic" in self.ui.messageLabel.text
        assert background("Red") is result.source
        assert background(RESULT_VIEWS["generated"]) is result.volume("generated")
        assert {name for name, mark in self.panel.views.watermarks.items() if mark.GetVisibility()} == {
            RESULT_VIEWS["generated"]
        }
        assert result.segmentation("acquired").GetDisplayNode().IsDisplayableInView(source_view().GetID())
        assert not result.segmentation("generated").GetDisplayNode().IsDisplayableInView(source_view().GetID())
        assert abs(float(result.table.GetCellText(0, 2)) - result.summary["generated"]["areas_cm2"]["muscle"]) < 0.06
        assert self.ui.volumeSelector.nodeCount() == 1
        screenshot("sample")

    def test_target_level_and_tissue_method_reach_the_result(self):
        self.ui.sampleButton.click()
        self.idle()
        self.ui.targetComboBox.currentText = "L5"
        self.ui.tissueComboBox.currentIndex = 1
        self.ui.levelCheckBox.click()
        self.ui.levelSpinBox.value = 1.5
        summary = self.generate().summary
        self.ui.tissueComboBox.currentIndex = 0
        assert (summary["target"], summary["level"], summary["settings"]["tissues"]) == ("L5", 1.5, "fuzzy")

    def test_an_edit_moves_the_table_and_survives_generating_and_reopening(self):
        result = self.generate_from_sample()
        node, volume = result.segmentation("generated"), result.volume("generated")
        mask = slicer.util.arrayFromSegmentBinaryLabelmap(node, "muscle", volume)
        mask.flat[np.flatnonzero(mask)[:2000]] = 0
        slicer.util.updateSegmentBinaryLabelmapFromArray(mask, node, "muscle", volume)
        pause(100)
        edited = result.table.GetCellText(0, 2)
        assert abs(float(edited) - result.summary["generated"]["areas_cm2"]["muscle"] + 20 * 0.859375**2) < 0.06
        self.generate()
        bundle = Path(slicer.util.tempDirectory()) / "scene.mrb"
        assert slicer.util.saveScene(str(bundle))
        slicer.mrmlScene.Clear()
        slicer.util.loadScene(str(bundle))
        bundle.unlink()
        self.idle()
        first, second = results_in(slicer.mrmlScene)
        assert first.table.GetCellText(0, 2) == edited
        first.measure()
        assert first.table.GetCellText(0, 2) == edited
        assert background(RESULT_VIEWS["generated"]) is second.volume("generated")
        assert self.panel.views.watermarks[RESULT_VIEWS["generated"]].GetVisibility()
        screenshot("reopened")

    def test_cancel_ends_the_worker_and_leaves_no_result(self):
        self.panel.worker.stop()
        self.ui.sampleButton.click()
        self.ui.generateButton.click()
        process = self.panel.worker.process
        wait_until(lambda: self.ui.stageLabel.text == "Loading the models")
        self.ui.cancelButton.click()
        wait_until(lambda: process.state() == qt.QProcess.NotRunning)
        assert (self.ui.messageLabel.text, results_in(slicer.mrmlScene)) == ("Cancelled.", [])
        self.generate()

    def test_a_killed_worker_is_reported_and_replaced(self):
        self.ui.sampleButton.click()
        self.idle()
        self.ui.generateButton.click()
        self.panel.worker.process.kill()
        self.idle()
        assert "ended unexpectedly" in self.ui.messageLabel.text
        self.generate()

    def test_closing_the_scene_during_work_leaves_no_result(self):
        self.ui.sampleButton.click()
        self.ui.generateButton.click()
        slicer.mrmlScene.Clear()
        assert not self.ui.generateButton.enabled
        self.generate_from_sample()
        assert len(results_in(slicer.mrmlScene)) == 1

    def test_an_unsuitable_volume_is_refused_in_the_panel_and_clears_the_views(self):
        result = self.generate_from_sample()
        shifted = slicer.modules.volumes.logic().CloneVolume(result.source, "Not in HU")
        slicer.util.updateVolumeFromArray(shifted, slicer.util.arrayFromVolume(shifted) + 1024)
        self.ui.volumeSelector.setCurrentNode(shifted)
        self.idle()
        assert "Hounsfield" in self.ui.messageLabel.text
        assert background(RESULT_VIEWS["generated"]) is None
        self.ui.volumeSelector.setCurrentNode(result.source)
        assert background(RESULT_VIEWS["generated"]) is result.volume("generated")

    @needs_data
    def test_a_series_that_ends_above_l3_gives_a_synthetic_l3(self):
        self.choose(DATA / "dicom/hcc_005/visit1_unenhanced/1-01.dcm")
        before, slice_before = self.ui.levelLabel.text, self.ui.sliceSlider.value
        source_view().SetSliceOffset(source_view().GetSliceOffset() - 30)
        assert self.ui.levelLabel.text != before
        assert self.ui.sliceSlider.value != slice_before
        self.ui.goToTargetButton.click()
        result = self.generate()
        assert result.summary["reported"]["source"] == "generated"
        assert abs(source_view().GetSliceOffset() - self.panel.source.scan.z_mm.min()) < 0.01
        screenshot("series")

    @needs_data
    def test_a_scanned_target_is_shown_and_reported(self):
        self.choose(DATA / "volumes/btcv_0024.nii.gz")
        self.ui.sliceSlider.value = 26
        result = self.generate()
        assert (result.summary["acquired"]["slice"], result.summary["reported"]["source"]) == (26, "acquired")
        assert background(RESULT_VIEWS["scanned_target"]) is result.volume("scanned_target")
        assert self.ui.sliceSlider.value == 26
        screenshot("scanned-target")


if missing_packages():
    slicer.packaging.pip_install(missing_packages())
slicer.util.mainWindow().resize(1440, 860)
outcome = unittest.TextTestRunner(sys.stdout, verbosity=2).run(
    unittest.defaultTestLoader.loadTestsFromTestCase(PanelTest)
)
if outcome.wasSuccessful():
    (SCREENSHOTS / "passed").touch()
slicer.util.exit(not outcome.wasSuccessful())
