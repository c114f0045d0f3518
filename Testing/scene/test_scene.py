"""On slicer-core: Slicer's real scene, without Qt."""

from datetime import date

import numpy as np
import pytest
import slicer
import slicer.util
import vtk
from vtk.util import numpy_support

from CSliceGenLib import RefusedError, read_result, write_result
from CSliceGenLib.composition.labels import Region, Tissue
from CSliceGenLib.export.summary import summary
from CSliceGenLib.scene.overlays import place_overlays
from CSliceGenLib.scene.plots import Plots
from CSliceGenLib.scene.results import ResultNodes, add_hidden_parts, add_seen_parts, remove_node, result_tables
from CSliceGenLib.scene.segments import read_labels
from CSliceGenLib.scene.volumes import add_scan_volume, scan_from_volume, show_slice, slice_in_view
from CSliceGenLib.study.follow import Point
from Testing.making import corrected, loads_torch, scan_of


def new_scene():
    scene = slicer.vtkMRMLScene()
    rules = slicer.vtkSegmentationConverterFactory.GetInstance()
    if not rules.GetConverterRules():
        rules.RegisterConverterRule(slicer.vtkBinaryLabelmapToClosedSurfaceConversionRule())
    return scene


@pytest.fixture
def scene():
    return new_scene()


def add_result(*arguments):
    nodes = add_seen_parts(*arguments)
    add_hidden_parts(nodes)
    return nodes


def load(scene, path, node_class="vtkMRMLScalarVolumeNode"):
    node = scene.AddNewNodeByClass(node_class)
    node.AddDefaultStorageNode(str(path))
    assert node.GetStorageNode().ReadData(node)
    return node


@pytest.fixture
def folder(result, tmp_path):
    write_result(result, tmp_path / "case")
    return tmp_path / "case"


@pytest.fixture
def source(scene, folder):
    return load(scene, folder / "acquired.nrrd")


def column(nodes, number):
    table = nodes.table.GetTable()
    return table.GetColumnName(number), [
        table.GetValue(row, number).ToString() for row in range(table.GetNumberOfRows())
    ]


def test_a_volume_node_gives_the_same_scan_as_its_file(source, sample):
    axial = scan_from_volume(source).slice(0)
    assert np.array_equal(axial.hu, sample.hu)
    assert axial.index_to_lps_mm == pytest.approx(sample.index_to_lps_mm)


def test_a_result_is_whole_once_its_hidden_parts_join_its_folder(scene, result):
    nodes, hierarchy = add_seen_parts(scene, result), scene.GetSubjectHierarchyNode()
    assert not result_tables(scene)
    add_hidden_parts(nodes)
    assert result_tables(scene) == [nodes.table]
    folders = [hierarchy.GetItemParent(hierarchy.GetItemByDataNode(node)) for node in nodes.nodes]
    assert folders == [folders[0]] * 8
    assert folders[0] != hierarchy.GetSceneItemID()


def test_nothing_more_is_added_to_a_result_that_has_lost_a_slice(scene, result):
    nodes = add_seen_parts(scene, result)
    remove_node(nodes.volume("generated"))
    before = scene.GetNumberOfNodes()
    add_hidden_parts(nodes)
    assert scene.GetNumberOfNodes() == before


def test_result_nodes_lie_on_a_transformed_source(scene, source, analyser):
    transform = scene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    stretch = np.array([[1.1, 0, 0, 5], [0, 1, 0, 0], [0, 0, 1, 40], [0, 0, 0, 1]])
    transform.SetMatrixTransformToParent(slicer.util.vtkMatrixFromArray(stretch))
    source.SetAndObserveTransformNodeID(transform.GetID())
    result = analyser.analyse(scan_from_volume(source))
    assert result.acquired.axial.spacing_mm == pytest.approx((0.859375, 1.1 * 0.859375))
    nodes = add_result(scene, result, source)
    assert scan_from_volume(nodes.volume("acquired")).origins_mm[0] == pytest.approx([-5, 0, -81])
    assert summary(ResultNodes(nodes.table).result) == summary(result)


def test_the_table_gives_the_results_areas_and_marks_what_is_synthetic(scene, result):
    nodes = add_result(scene, result)
    heading, cells = column(nodes, 2)
    low, high = result.interval90_cm2["muscle"]
    assert (heading, cells[0]) == (
        "Synthetic L3, reported",
        f"{result.generated.areas_cm2['muscle']:.1f} ({low:.0f} to {high:.0f})",
    )
    assert cells[-3:] == ["", "", ""]  # no attenuation from generated pixels
    assert nodes.volume("generated").GetName() == "Synthetic L3"
    assert nodes.tissues("generated").GetSegmentation().GetNumberOfLayers() == 1


def edit(segmentation, old, new, count):
    labels = segmentation.GetSegmentation().GetLayerDataObject(0)
    values = numpy_support.vtk_to_numpy(labels.GetPointData().GetScalars())
    values[np.flatnonzero(values == old)[:count]] = new
    labels.Modified()


def test_the_table_follows_an_edit_which_a_new_result_leaves_alone(scene, source, result):
    nodes = add_result(scene, result, source)
    assert not nodes.follow_edits("acquired")
    edit(nodes.tissues("acquired"), Tissue.MUSCLE, 0, 1000)
    add_result(scene, result, source)
    assert nodes.follow_edits("acquired")
    heading, cells = column(nodes, 1)
    assert heading.endswith("edited")
    assert float(cells[0]) == pytest.approx(result.acquired.areas_cm2["muscle"] - 10 * 0.859375**2, abs=0.06)
    assert summary(ResultNodes(result_tables(scene)[0]).result) == summary(nodes.result)


def test_fat_erased_from_the_retroperitoneum_stays_visceral(scene, result):
    nodes = add_result(scene, result)
    edit(nodes.regions("generated"), Region.RETROPERITONEUM, 0, None)
    nodes.follow_edits("generated")
    areas = nodes.result.generated.areas_cm2
    assert (areas["retroperitoneal_fat"], areas["visceral_fat"]) == pytest.approx(
        (0, result.generated.areas_cm2["visceral_fat"])
    )
    assert Tissue.RETROPERITONEAL_FAT not in read_labels(nodes.tissues("generated"), nodes.volume("generated"), Tissue)


def test_a_result_knows_whether_the_scene_has_saved_its_last_edit(scene, result, tmp_path):
    nodes = add_result(scene, result)
    assert scene.WriteToMRB(str(tmp_path / "scene.mrb"), None, None)
    assert nodes.is_saved
    nodes.set_slice("acquired", corrected(result.acquired))
    assert not nodes.is_saved


def test_removing_a_result_leaves_the_scene_as_it_was(scene, result):
    add_result(scene, result).remove()
    count = scene.GetNumberOfNodes()
    add_result(scene, result).remove()
    assert (scene.GetNumberOfNodes(), result_tables(scene)) == (count, [])


def test_written_segmentations_open_with_their_names_and_codes_and_are_read_back_from_slicer(scene, folder, result):
    node = load(scene, folder / "generated.seg.nrrd", "vtkMRMLSegmentationNode")
    segment, entry = node.GetSegmentation().GetNthSegment(2), vtk.reference("")
    segment.GetTag("TerminologyEntry", entry)
    assert (segment.GetName(), "SCT^82849001" in str(entry)) == ("Retroperitoneal fat", True)
    assert np.array_equal(read_labels(node, load(scene, folder / "generated.nrrd"), Tissue), result.generated.tissues)
    node.GetSegmentation().SeparateSegmentLabelmap("subcutaneous_fat")
    node.GetSegmentation().RemoveSegment("muscle")
    assert node.GetStorageNode().WriteData(node)
    assert read_result(folder).generated.areas_cm2 == pytest.approx(result.generated.areas_cm2 | {"muscle": 0})


def test_a_generated_slice_is_refused_as_a_source(scene, folder, result):
    for volume in (add_result(scene, result).volume("generated"), load(scene, folder / "generated.nrrd")):
        with pytest.raises(RefusedError, match="generated slice"):
            scan_from_volume(volume)


def test_overlays_lie_only_over_their_own_images(scene, source, result):
    old, new = add_result(scene, result, source), add_result(scene, result, source)
    place_overlays([old, new], new, {"left": source, "right": new.volume("generated"), "empty": None}, "generated")
    assert list(new.tissues("acquired").GetDisplayNode().GetViewNodeIDs()) == ["left"]
    assert list(new.tissues("generated").GetDisplayNode().GetViewNodeIDs()) == ["right"]
    outlines = [node.GetDisplayNode().GetVisibility2D() for node in (new.regions("generated"), new.regions("acquired"))]
    assert outlines == [True, False]
    assert not old.tissues("acquired").GetDisplayNode().GetVisibility2D()


def test_a_scan_becomes_a_volume_with_the_same_slices(scene):
    scan = scan_of(np.arange(3 * 64 * 64, dtype=np.int16).reshape(3, 64, 64), step_mm=-4)
    back = scan_from_volume(add_scan_volume(scene, scan, "scan"))
    assert back.origins_mm == pytest.approx(scan.origins_mm)
    assert np.array_equal(back.slice(2).hu, scan.slice(2).hu)


def test_a_persons_plot_has_each_visit_and_its_interval(scene, result):
    plots, points = Plots(scene), [Point.of(date(year, 1, 1), summary(result)) for year in (2020, 2024)]
    chart, table = plots.person("007", points, "muscle", "L3")
    series = [chart.GetNthPlotSeriesNode(number) for number in range(chart.GetNumberOfPlotSeriesNodes())]
    assert [one.GetName() for one in series] == ["As scanned", "90% interval", "At L3", "Synthetic"]
    assert slicer.util.arrayFromTableColumn(series[1].GetTableNode(), "y")[3:] == pytest.approx(
        result.interval90_cm2["muscle"], abs=0.01
    )
    assert table.GetCellText(1, 5).startswith("+0.0, within")
    plots.clear()
    assert not scene.GetNumberOfNodesByClass("vtkMRMLTableNode")


@pytest.mark.parametrize("step_mm", [5, -5])
def test_the_slice_follows_the_view(scene, step_mm):
    scan, view = scan_of(np.zeros((9, 64, 64), np.int16), step_mm=step_mm), scene.AddNewNodeByClass("vtkMRMLSliceNode")
    show_slice(scan, view, 6)
    assert (slice_in_view(scan, view), view.GetSliceOffset()) == (6, 6 * step_mm)
    view.SetSliceOffset(20 * step_mm)
    assert slice_in_view(scan, view) is None


@pytest.mark.parametrize("module", ["scene.plots", "scene.results"])
def test_the_scene_does_not_load_torch(module):
    assert not loads_torch(module)
