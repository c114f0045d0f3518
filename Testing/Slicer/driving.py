"""What the panel's tests share: they work its real widgets, and fail on any exception in the log."""

import os
import sys
import time
import unittest
from pathlib import Path

import ctk
import qt
import slicer

from CSliceGenLib.panel.layouts import RESULT_VIEWS, slice_widget

SYNTHETIC_VIEW = RESULT_VIEWS["generated"]
SCRATCH = Path(os.environ["CSLICEGEN_SCRATCH"])
DATA = Path(os.environ.get("CSLICEGEN_DATA", Path(__file__).resolve().parents[3] / "shared" / "data"))
needs_data = unittest.skipUnless((DATA / "scans.csv").exists(), "needs real scans: set CSLICEGEN_DATA")


def pause(milliseconds=50):
    loop = qt.QEventLoop()
    qt.QTimer.singleShot(milliseconds, loop.quit)
    loop.exec_()


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        pause(20)
    pause()


def screenshot(name):
    pause(400)
    slicer.util.forceRenderAllViews()
    path = Path(os.environ["CSLICEGEN_SCREENSHOTS"], f"{name}.png")
    ctk.ctkWidgetsUtils.grabWidget(slicer.util.mainWindow()).save(str(path))


def background(view):
    return slicer.mrmlScene.GetNodeByID(slice_widget(view).mrmlSliceCompositeNode().GetBackgroundVolumeID() or "")


def drag(view, start_ras, end_ras):
    """With the mouse."""
    to_view = slice_widget(view).sliceView().convertRASToXYZ
    start, end = ([round(value) for value in to_view(list(ras))[:2]] for ras in (start_ras, end_ras))
    interactor = slice_widget(view).sliceView().interactorStyle().GetInteractor()
    interactor.SetEventPosition(*start)
    interactor.MouseMoveEvent()
    slicer.util.clickAndDrag(slice_widget(view), start=start, end=end, steps=5)
    pause()


def answer_next_dialog(path):
    """Chooses `path` in a file dialog."""

    def answer():
        dialog = qt.QApplication.activeModalWidget()
        if not dialog:
            qt.QTimer.singleShot(50, answer)
        else:
            dialog.findChild("QLineEdit", "fileNameEdit").text = str(path)
            qt.QTimer.singleShot(0, dialog, "accept()")

    qt.QCoreApplication.setAttribute(qt.Qt.AA_DontUseNativeDialogs)
    qt.QTimer.singleShot(50, answer)


class PanelTest(unittest.TestCase):
    def setUp(self):
        self.log_start = slicer.app.errorLogModel().logEntryCount()
        slicer.mrmlScene.Clear()
        slicer.util.selectModule("CSliceGen")
        self.panel = slicer.util.getModuleWidget("CSliceGen").panel
        self.ui = self.panel.ui
        self.ui.targetComboBox.currentText = "L3"
        self.ui.tissueComboBox.currentIndex = 0
        self.ui.tabs.setCurrentWidget(self.ui.checkTab)
        pause()

    def tearDown(self):
        self.idle()
        for nodes in self.panel.bench.results:
            for node in (part(key) for key in nodes.keys for part in (nodes.tissues, nodes.regions)):
                assert all(map(node.GetDisplayNode().GetSegmentVisibility, node.GetSegmentation().GetSegmentIDs()))
            nodes.note_saved()  # or the next test would be offered this one's corrections
        assert not self.logged("Traceback", self.log_start)
        assert "torch" not in sys.modules

    def logged(self, words, since):
        log = slicer.app.errorLogModel()
        return [entry for entry in map(log.logEntryDescription, range(since, log.logEntryCount())) if words in entry]

    @property
    def message(self):
        return self.ui.messageLabel.text

    @property
    def result(self):
        return self.panel.bench.current.result

    def idle(self):
        pause()
        wait_until(lambda: not self.panel.runner.kind)
        pause()

    def generate(self, button=None):
        before = self.panel.bench.current
        (button or self.ui.generateButton).click()
        self.idle()
        assert self.panel.bench.current not in (before, None), self.message
        wait_until(lambda: self.panel.bench.current.regions("acquired"))
        return self.panel.bench.current

    def generate_from_sample(self):
        self.ui.sampleButton.click()
        return self.generate()

    def load(self, path):
        slicer.util.loadVolume(str(path))
        self.idle()

    def open_tab(self, name):
        self.ui.tabs.setCurrentWidget(getattr(self.ui, f"{name}Tab"))
        pause()

    def correct(self, column):
        self.open_tab("correct")
        self.ui.editedSliceComboBox.currentIndex = column
        self.ui.editedSliceComboBox.activated(column)
        pause()

    def drag_handle(self, view, number=5, forwards_mm=25):
        start = self.panel.correct.curve.node.GetNthControlPointPositionWorld(number)
        drag(view, start, [start[0], start[1] + forwards_mm, start[2]])
