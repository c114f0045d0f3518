"""The worklist, and following people."""

import csv
import json
import shutil
import time
from pathlib import Path

import numpy as np
import qt
import SimpleITK as sitk
import slicer
from driving import DATA, SCRATCH, PanelTest, answer_next_dialog, needs_data, pause, screenshot

from CSliceGenLib.panel.layouts import PLOT_VIEWS
from CSliceGenLib.resources import SAMPLE


def resident_mb():
    status = Path("/proc/self/statm")
    return int(status.read_text().split()[1]) * 4096 / 1e6 if status.exists() else 0


def write_cohort(name, people):
    """Two visits a person, from the sample at other sizes."""
    folder = SCRATCH / name
    folder.mkdir()
    image, rows = sitk.ReadImage(str(SAMPLE)), ["subject;date;path;height;sex"]
    for number, scale in enumerate(np.random.default_rng(0).uniform(0.95, 1.05, 2 * people)):
        image.SetSpacing([0.86 * scale * (0.9 + 0.02 * (number // 2))] * 2 + [1])
        sitk.WriteImage(image, str(folder / f"{number}.nrrd"))
        rows.append(f"{number // 2:03};25.03.{2020 + 3 * (number % 2)};{number}.nrrd;165;f")
    (folder / "visits.csv").write_text("\n".join([*rows, "099;25.03.2020;missing.nrrd;;"]))
    return folder / "visits.csv"


class Cases(PanelTest):
    def open_table(self, table):
        self.open_tab("worklist")
        answer_next_dialog(table)
        self.ui.openTableButton.click()
        self.idle()

    def press(self, key):
        next(shortcut for shortcut in self.panel.cases.shortcuts if shortcut.key.toString() == key).activated()
        self.idle()

    def test_twenty_cases_leave_memory_flat(self):
        self.open_table(write_cohort("twenty", 10))
        usage = []
        for row in range(20):
            assert (self.ui.caseList.currentRow, len(self.panel.bench.results)) == (row, 1), self.message
            usage.append((slicer.mrmlScene.GetNumberOfNodes(), resident_mb()))
            if row == 4:
                screenshot("worklist")
            self.press("Alt+Down" if row == 2 else "Alt+Up")
        assert usage[-1][0] == usage[4][0]
        assert usage[-1][1] - usage[4][1] < 40, usage
        assert "no such file" in self.message
        statuses = [self.ui.caseList.item(row).text().split()[-1] for row in (1, 2, 20)]
        assert statuses == ["accepted", "rejected", "refused"]

        self.open_tab("follow")
        self.ui.cohortButton.click()
        self.idle()
        screenshot("cohort")
        with (SCRATCH / "twenty" / "visits-results" / "cohort.csv").open() as file:
            assert [row["review"] for row in csv.DictReader(file)][1:3] == ["accepted", "rejected"]

    def test_work_is_saved_as_it_goes_and_reopens_where_it_stopped(self):
        table = write_cohort("saved", 1)
        self.open_table(table)
        self.press("Alt+Right")
        self.correct(0)
        self.drag_handle("Red")
        edited = self.result.acquired.areas_cm2
        slicer.mrmlScene.Clear()
        pause()
        self.open_table(table)
        assert (self.ui.caseList.currentRow, self.result.acquired.areas_cm2) == (1, edited)
        assert self.result.acquired.is_edited

        self.generate()
        assert self.result.acquired.areas_cm2 == edited
        assert "earlier result is kept" in self.message
        stored = json.loads((self.panel.cases.worklist.folder(1) / "result.json").read_text())
        assert stored["generated"]["areas_cm2"]["muscle"] == round(self.result.generated.areas_cm2["muscle"], 2)
        self.press("Alt+Left")
        assert not self.result.acquired.is_edited
        assert self.ui.volumeSelector.nodeCount() == 0

    def test_two_visits_are_plotted(self):
        self.open_table(write_cohort("followed", 1))
        self.open_tab("follow")
        self.ui.personButton.click()
        self.idle()
        chart = slicer.mrmlScene.GetSingletonNode(PLOT_VIEWS[0], "vtkMRMLPlotViewNode").GetPlotChartNode()
        scanned = slicer.util.arrayFromTableColumn(chart.GetNthPlotSeriesNode(0).GetTableNode(), "y")
        assert len(scanned) == 2
        assert abs(scanned[0] - self.result.acquired.areas_cm2["muscle"]) < 0.01
        screenshot("follow")
        answer_next_dialog(SCRATCH / "visits.html")
        self.ui.personReportButton.click()
        assert "2023-03-25" in (SCRATCH / "visits.html").read_text("utf-8")
        self.open_tab("check")
        assert slicer.app.layoutManager().sliceWidget("Red").visible
        assert qt.QApplication.overrideCursor() is None

    def test_long_work_in_the_panel_can_be_cancelled(self):
        qt.QTimer.singleShot(600, lambda: qt.QApplication.activeModalWidget().cancel())
        with self.panel.runner.waited_for() as progress:
            for step in range(1000):
                progress("Reading slices", step, 1000)
                time.sleep(0.01)
        assert (self.message, qt.QApplication.activeModalWidget()) == ("Not done: cancelled.", None)

    @needs_data
    def test_a_folder_of_series_is_read_and_a_case_is_redone_from_another_slice(self):
        folder = shutil.copytree(DATA / "dicom" / "hcc_005", SCRATCH / "hcc")
        self.open_tab("worklist")
        answer_next_dialog(folder)
        self.ui.openFolderButton.click()
        self.idle()
        assert (self.ui.caseList.count, self.result.slice) == (2, 0)
        self.ui.wholeScanButton.click()
        self.idle()
        assert self.ui.sliceSlider.value == 0
        self.ui.sliceSlider.value = 5
        self.generate()
        stored = json.loads((self.panel.cases.worklist.folder(0) / "result.json").read_text())
        assert (stored["acquired"]["slice"], stored["protocol"]["kvp"]) == (5, 120)
        answer_next_dialog(folder)
        self.ui.dicomButton.click()
        assert self.message.startswith("Saved in"), self.message
        self.open_tab("follow")
        self.ui.personButton.click()
        self.idle()
        assert "contrast no to perhaps" in self.ui.followLabel.text
