"""Through Slicer's DICOM browser: a series in, and the panel's DICOM export back on top of it."""

import tempfile
import unittest
from pathlib import Path

import ctk
import numpy as np
import pydicom
import slicer
import vtk
from driving import DATA, SCRATCH, PanelTest, answer_next_dialog, needs_data, pause, screenshot

from CSliceGenLib.composition.labels import Tissue, title
from CSliceGenLib.resources import SAMPLE
from CSliceGenLib.scene.volumes import scan_from_volume, slice_of_volume


def loaded(series_uid):
    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    return hierarchy.GetItemDataNode(hierarchy.GetItemByUID("DICOM", series_uid))


@unittest.skipUnless(hasattr(slicer.modules, "dicom"), "needs a Slicer with its DICOM module")
class Browsing(PanelTest):
    def setUp(self):
        from DICOMLib import DICOMUtils

        super().setUp()
        self.folder = Path(tempfile.mkdtemp(dir=SCRATCH))
        self.enterContext(DICOMUtils.TemporaryDICOMDatabase(str(self.folder / "database")))
        slicer.util.selectModule("DICOM")
        self.browser = slicer.modules.DICOMWidget.browserWidget
        self.browser.toggleBrowsers(False)
        self.browser.setDatabaseDirectory(str(self.folder / "database"))

    def import_folder(self, folder):
        """Returns each file's series."""
        self.browser.dicomBrowser.importDirectory(str(folder), ctk.ctkDICOMBrowser.ImportDirectoryAddLink)
        self.browser.dicomBrowser.waitForImportFinished()
        return {path.stem: pydicom.dcmread(path).SeriesInstanceUID for path in folder.iterdir()}

    def load_series(self, *uids):
        slicer.util.selectModule("DICOM")
        slicer.modules.DICOMWidget.onOpenBrowserWidget()
        database, tables, kinds = slicer.dicomDatabase, self.browser.dicomBrowser, ctk.ctkDICOMModel
        assert len(database.patients()) == 1
        tables.setSelectedItems(kinds.PatientType, database.patients())
        tables.setSelectedItems(kinds.StudyType, [database.studyForSeries(uids[0])])
        tables.setSelectedItems(kinds.SeriesType, list(uids))
        pause()
        self.browser.advancedViewButton.checked = True
        self.browser.examineButton.click()
        chosen = [one for found in self.browser.loadablesByPlugin.values() for one in found if one.selected]
        assert [one.warning for one in chosen] == [""] * len(uids)
        self.browser.loadButton.click()

    def there_and_back(self, source_folder):
        (source_uid,) = set(self.import_folder(source_folder).values())
        self.load_series(source_uid)
        slicer.util.selectModule("CSliceGen")
        self.idle()
        self.ui.goToTargetButton.click()
        result = self.generate().result
        assert (self.panel.source.volume, result.reported_source) == (loaded(source_uid), "generated")
        answer_next_dialog(self.folder)
        self.ui.dicomButton.click()
        assert self.message.startswith("Saved in"), self.message

        slicer.mrmlScene.Clear()
        series = self.import_folder(self.folder / "CSliceGen-L3-DICOM")
        self.load_series(source_uid, *(uid for name, uid in series.items() if not name.endswith(".sr")))
        source, image = loaded(source_uid), loaded(series["generated"])
        assert "SYNTHETIC" in image.GetName()
        assert np.array_equal(slice_of_volume(image).hu, result.generated.axial.hu)
        under = scan_from_volume(source).slice(result.slice)
        np.testing.assert_allclose(slice_of_volume(image).index_to_lps_mm, under.index_to_lps_mm, atol=1e-3)
        for key, volume, number, mark in (
            ("acquired", source, result.slice, ""),
            ("generated", image, 0, "SYNTHETIC "),
        ):
            node = loaded(series[f"{key}.seg"])
            assert node.GetName().startswith(mark or "Acquired")
            for tissue, segment_id in zip(Tissue, node.GetSegmentation().GetSegmentIDs(), strict=True):
                assert node.GetSegmentation().GetSegment(segment_id).GetName() == mark + title(tissue.name)
                mask = slicer.util.arrayFromSegmentBinaryLabelmap(node, segment_id, volume) > 0
                assert np.array_equal(mask[number], getattr(result, key).tissues == tissue)
                assert mask.sum() == mask[number].sum()

        slicer.util.setSliceViewerLayers(background=image, fit=True)
        loaded(series["acquired.seg"]).SetDisplayVisibility(False)
        slicer.util.selectModule("Data")
        screenshot("from-the-browser")
        assert self.panel.views.watermarks["Red"].text.GetVisibility()

        self.load_series(series["generated.sr"])
        (table,) = slicer.util.getNodesByClass("vtkMRMLTableNode")
        assert [table.GetCellText(0, 0), float(table.GetCellText(0, 1))] == [
            "SYNTHETIC Muscle",
            round(result.generated.areas_cm2["muscle"], 2),
        ]
        segments, tag = slicer.util.getNodesByClass("vtkMRMLSegmentationNode")[-1].GetSegmentation(), vtk.reference("")
        written = pydicom.dcmread(self.folder / "CSliceGen-L3-DICOM" / "generated.seg.dcm").SegmentSequence
        for number, description in enumerate(written):
            assert segments.GetNthSegment(number).GetTag("TrackingUniqueIdentifier", tag)
            assert tag == description.TrackingUID

    @needs_data
    def test_a_series(self):
        self.there_and_back(DATA / "dicom" / "hcc_005" / "visit1_unenhanced")

    def test_one_slice(self):
        header = pydicom.dcmread(SAMPLE)
        header.decode()  # as distributed, its values have no stated type, which the browser cannot read
        (self.folder / "source").mkdir()
        header.save_as(self.folder / "source" / "slice.dcm")
        self.there_and_back(self.folder / "source")
