"""Edits, and that nothing loses them."""

import json

import numpy as np
import slicer
from driving import SCRATCH, SYNTHETIC_VIEW, PanelTest, answer_next_dialog, drag, pause, screenshot
from matplotlib.path import Path as Polygon

from CSliceGenLib.composition.labels import Tissue
from CSliceGenLib.export.folder import read_result, write_result
from CSliceGenLib.export.summary import summary
from CSliceGenLib.scene.segments import read_labels
from CSliceGenLib.scene.volumes import from_ras, to_ras

RETRO = "retroperitoneal_fat"


def middle_of(measured, tissue):
    pixels = np.argwhere(measured.tissues == tissue)[:, ::-1]
    return to_ras(measured.axial, pixels[[np.linalg.norm(pixels - np.median(pixels, axis=0), axis=1).argmin()]])[0]


class Correcting(PanelTest):
    def stroke(self, effect, view, ras):
        self.ui.borderCheckBox.checked = False
        self.ui.segmentEditor.setActiveEffectByName(effect)
        drag(view, ras, np.add(ras, [6, 0, 0]))
        self.ui.segmentEditor.setActiveEffect(None)
        self.ui.borderCheckBox.checked = True

    def test_dragging_a_handle_moves_the_fat_that_the_curve_passes_over(self):
        nodes, before = self.generate_from_sample(), self.result.acquired
        self.correct(0)
        screenshot("correct")
        start = slicer.util.arrayFromMarkupsControlPoints(self.panel.correct.curve.node, True)
        self.drag_handle("Red", number=7, forwards_mm=-35)
        end = slicer.util.arrayFromMarkupsControlPoints(self.panel.correct.curve.node, True)
        after = self.result.acquired
        far = np.array([0, 100, 0])
        in_front = Polygon(from_ras(before.axial, np.array([*end[6:9], start[8] + far, start[6] + far])))
        fat = np.argwhere(before.tissues == Tissue.RETROPERITONEAL_FAT)[:, ::-1]
        moved_cm2 = in_front.contains_points(fat).sum() * before.axial.pixel_cm2
        assert moved_cm2 > 1
        assert abs(after.areas_cm2[RETRO] - before.areas_cm2[RETRO] + moved_cm2) < 0.3, (moved_cm2, after.areas_cm2)
        assert abs(after.areas_cm2["visceral_fat"] - before.areas_cm2["visceral_fat"]) < 1e-6
        assert nodes.table.GetCellText(3, 1) == f"{after.areas_cm2[RETRO]:.1f}"
        assert np.array_equal(read_labels(nodes.tissues("acquired"), nodes.volume("acquired"), Tissue), after.tissues)
        screenshot("corrected")
        self.ui.segmentEditor.undo()
        pause()
        assert not self.result.acquired.is_edited

    def test_paint_undo_redo_erase_and_reset_on_the_generated_slice(self):
        self.generate_from_sample()
        before = self.result.generated
        self.correct(1)
        spot = middle_of(before, Tissue.INTRAPERITONEAL_FAT)
        self.stroke("Paint", SYNTHETIC_VIEW, spot)
        painted = self.result.generated.areas_cm2[RETRO]
        assert painted > before.areas_cm2[RETRO]
        assert not self.result.acquired.is_edited
        self.ui.segmentEditor.undo()
        pause()
        assert not self.result.generated.is_edited
        self.ui.segmentEditor.redo()
        pause()
        assert self.result.generated.areas_cm2[RETRO] == painted
        visceral = self.result.generated.areas_cm2["visceral_fat"]
        self.stroke("Erase", SYNTHETIC_VIEW, middle_of(before, Tissue.RETROPERITONEAL_FAT))
        assert self.result.generated.areas_cm2[RETRO] < painted
        assert abs(self.result.generated.areas_cm2["visceral_fat"] - visceral) < 1e-6
        self.ui.resetButton.click()
        assert self.result.generated.areas_cm2 == before.areas_cm2

    def test_an_edit_feeds_the_next_generation_and_is_saved_with_the_scene(self):
        first = self.generate_from_sample()
        for column, view in enumerate(("Red", SYNTHETIC_VIEW)):
            self.correct(column)
            self.drag_handle(view)
        self.ui.targetComboBox.currentText = "L2"
        second = self.generate()
        assert np.array_equal(second.result.acquired.regions, first.result.acquired.regions)
        assert [column.measured.is_edited for nodes in (first, second) for column in nodes.result.columns] == [
            True,
            True,
            True,
            False,
        ]
        answer_next_dialog(SCRATCH)
        self.ui.labelsButton.click()
        assert len(list((SCRATCH / "slices").iterdir())) == 2
        assert slicer.util.saveScene(str(SCRATCH / "scene.mrb"))
        (SCRATCH / "scene.json").write_text(json.dumps([summary(nodes.result) for nodes in (first, second)]))

    def test_closing_the_scene_does_not_lose_an_edit(self):
        assert not self.ui.restoreButton.visible
        self.generate_from_sample()
        self.correct(0)
        self.drag_handle("Red")
        edited = summary(self.result)
        slicer.mrmlScene.Clear()
        pause()
        self.ui.restoreButton.click()
        assert edited["acquired"]["edited"]
        assert summary(self.result) == edited

    def test_an_edit_of_the_tissues_in_another_module_moves_the_table(self):
        nodes = self.generate_from_sample()
        muscle_cm2, volume = self.result.generated.areas_cm2["muscle"], nodes.volume("generated")
        slicer.util.selectModule("Data")
        mask = slicer.util.arrayFromSegmentBinaryLabelmap(nodes.tissues("generated"), "muscle", volume)
        mask.flat[np.flatnonzero(mask)[:2000]] = 0
        slicer.util.updateSegmentBinaryLabelmapFromArray(mask, nodes.tissues("generated"), "muscle", volume)
        pause()
        assert nodes.table.GetCellText(0, 2).startswith(f"{muscle_cm2 - 20 * 0.859375**2:.1f} (")
        assert nodes.table.GetColumnName(2).endswith("edited")

    def test_handles_and_areas_follow_a_transform_on_the_volume(self):
        self.ui.sampleButton.click()
        transform = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
        moved = np.array([[1.1, 0, 0, 40], [0, 1, 0, -25], [0, 0, 1, 60], [0, 0, 0, 1]])
        slicer.util.updateTransformMatrixFromArray(transform, moved)
        self.ui.volumeSelector.currentNode().SetAndObserveTransformNodeID(transform.GetID())
        self.generate()
        before = self.result.acquired
        assert abs(before.axial.pixel_cm2 - 1.1 * 0.859375**2 / 100) < 1e-9
        self.correct(0)
        self.drag_handle("Red", number=7, forwards_mm=-35)
        assert self.result.acquired.areas_cm2[RETRO] < before.areas_cm2[RETRO] - 0.5

    def test_a_result_folder_counts_masks_that_went_through_a_label_map(self):
        result, folder = self.generate_from_sample().result, SCRATCH / "edited outside"
        write_result(result, folder)
        path, logic = str(folder / "acquired.seg.nrrd"), slicer.modules.segmentations.logic()
        loaded = slicer.util.loadSegmentation(path)
        labels, anew = map(slicer.mrmlScene.AddNewNodeByClass, ("vtkMRMLLabelMapVolumeNode", "vtkMRMLSegmentationNode"))
        loaded.GetSegmentation().RemoveSegment("muscle")
        assert logic.ExportAllSegmentsToLabelmapNode(loaded, labels)
        assert logic.ImportLabelmapToSegmentationNode(labels, anew)
        assert slicer.util.saveNode(anew, path)
        assert read_result(folder).acquired.areas_cm2 == result.acquired.areas_cm2 | {"muscle": 0}

    def test_deleting_part_of_a_result_takes_it_out_of_the_panel(self):
        nodes = self.generate_from_sample()
        self.correct(1)
        slicer.mrmlScene.RemoveNode(nodes.volume("generated"))
        pause()
        assert (self.panel.bench.current, self.ui.resultComboBox.count) == (None, 0)
        self.generate()
