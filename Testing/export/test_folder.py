import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

from CSliceGenLib import Person, RefusedError, read_result, read_scan, write_result
from CSliceGenLib.composition.tissues import tissue_map
from CSliceGenLib.export.folder import update_result
from CSliceGenLib.export.summary import summary
from Testing.making import corrected, sample_image


@pytest.fixture
def folder(result, tmp_path):
    write_result(result, tmp_path / "case")
    return tmp_path / "case"


@pytest.mark.parametrize("name", ["acquired.nrrd", "generated.nrrd", "acquired.seg.nrrd", "generated.regions.seg.nrrd"])
def test_images_lie_on_the_inputs_grid(folder, name):
    written, source = sitk.ReadImage(folder / name), sample_image()
    for geometry in ("GetSize", "GetOrigin", "GetSpacing", "GetDirection"):
        assert getattr(written, geometry)() == pytest.approx(getattr(source, geometry)())
    assert written.HasMetaDataKey("CSliceGen_synthetic") == name.startswith("generated")


@pytest.mark.parametrize("kind", ["acquired", "generated"])
def test_the_numbers_are_the_masks_and_the_masks_are_the_images(folder, sample, kind):
    hu, tissues, regions = (
        sitk.GetArrayFromImage(sitk.ReadImage(folder / f"{kind}{end}.nrrd"))[0] for end in ("", ".seg", ".regions.seg")
    )
    assert np.array_equal(tissues, tissue_map(sample.with_hu(hu), regions))
    areas = json.loads((folder / "result.json").read_text())[kind]["areas_cm2"]
    for measure, values in {
        "muscle": [1],
        "visceral_fat": [2, 3],
        "subcutaneous_fat": [4],
        "intermuscular_fat": [5],
    }.items():
        assert areas[measure] == pytest.approx(np.isin(tissues, values).sum() * 0.859375**2 / 100, abs=0.01)


def test_nothing_about_the_patient_is_written(folder):
    assert not [path.name for path in folder.iterdir() if b"PANCREAS_0001" in path.read_bytes()]


def test_a_generated_slice_is_not_taken_as_an_acquired_one(folder):
    with pytest.raises(RefusedError, match="generated slice"):
        read_scan(folder / "generated.nrrd")


def test_the_report_sets_warnings_apart_as_text(folder, result):
    write_result(replace(result, warnings=("Cut <b>off</b>.",)), folder, report=True)
    assert '<p class="warning">Cut &lt;b&gt;off&lt;/b&gt;.</p>' in (folder / "report.html").read_text("utf-8")


def test_an_untouched_result_is_replaced(folder, analyser):
    write_result(analyser.analyse(read_scan(folder / "acquired.nrrd"), target="L4"), folder)
    assert json.loads((folder / "result.json").read_text())["target"] == "L4"
    assert list(folder.parent.iterdir()) == [folder]


@pytest.mark.parametrize("name", ["generated.seg.nrrd", "my notes.txt"])
def test_a_folder_with_somebodys_work_in_it_is_kept(folder, result, name):
    (folder / name).write_text("an hour's work")
    with pytest.raises(RefusedError, match="was edited or is not part"):
        write_result(result, folder)
    assert (folder / name).read_text() == "an hour's work"


def test_a_failed_write_leaves_the_earlier_result_and_nothing_else(folder, result, monkeypatch):
    def full_disk(_):
        raise OSError("No space left on device")

    before = {path: path.read_bytes() for path in folder.iterdir()}
    monkeypatch.setattr("CSliceGenLib.export.folder.overview", full_disk)
    for destination in (folder, folder.parent / "other"):
        with pytest.raises(OSError, match="No space"):
            write_result(result, destination)
    assert list(folder.parent.iterdir()) == [folder]
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_worked_on_result_comes_back_whole_and_is_then_kept(folder, result):
    worked = replace(result.with_slice("acquired", corrected(result.acquired)), review="rejected", person=Person(1.8))
    (folder / "notes.txt").write_text("mine")
    update_result(worked, folder)
    back = read_result(folder)
    assert summary(back) == summary(worked)
    assert np.array_equal(back.acquired.automatic.regions, result.acquired.regions)
    assert np.array_equal(back.uncertainty, result.uncertainty)
    assert (folder / "notes.txt").read_text() == "mine"
    (folder / "notes.txt").unlink()
    with pytest.raises(RefusedError, match="corrected or reviewed"):
        write_result(result, folder)


def test_regions_that_another_program_edited_count(folder, result):
    image = sitk.ReadImage(folder / "acquired.regions.seg.nrrd")
    sitk.WriteImage(sitk.ChangeLabel(image, {3: 4})[20:500, 20:500, :], folder / "acquired.regions.seg.nrrd")
    areas = read_result(folder).acquired.areas_cm2
    assert (areas["intraperitoneal_fat"], areas["retroperitoneal_fat"]) == pytest.approx(
        (0, result.acquired.areas_cm2["visceral_fat"])
    )


def rewrite(path, labels=None, **fields):
    image = sitk.ReadImage(path)
    changed = sitk.ChangeLabel(image, labels or {})
    for key, value in ({key: image.GetMetaData(key) for key in image.GetMetaDataKeys()} | fields).items():
        changed.SetMetaData(key, value)
    sitk.WriteImage(changed, path)


def test_edits_to_the_regions_and_to_the_tissues_both_count(folder, result):
    rewrite(folder / "acquired.regions.seg.nrrd", {3: 4})
    rewrite(folder / "acquired.seg.nrrd", {5: 1})
    before, after = result.acquired.areas_cm2, read_result(folder).acquired.areas_cm2
    assert after["retroperitoneal_fat"] == pytest.approx(before["visceral_fat"])
    assert after["muscle"] == pytest.approx(before["muscle"] + before["intermuscular_fat"])


def test_segments_that_were_made_anew_are_known_by_their_names(folder, result):
    rewrite(folder / "acquired.seg.nrrd", Segment0_ID="Segment_1", Segment3_ID="2.25.7", Segment4_Name="My own name")
    assert read_result(folder).acquired.areas_cm2 == result.acquired.areas_cm2


def test_masks_that_would_measure_nothing_are_refused(folder):
    path = folder / "acquired.seg.nrrd"
    rewrite(path, **{f"Segment{number}_{key}": f"Segment_{number}" for number in range(5) for key in ("ID", "Name")})
    with pytest.raises(RefusedError, match="has one of its names, such as Muscle"):
        read_result(folder)
    sitk.WriteImage(sitk.GetImageFromArray(sitk.GetArrayFromImage(sitk.ReadImage(path))), path)
    with pytest.raises(RefusedError, match="does not lie on its slice"):
        read_result(folder)


@pytest.mark.parametrize(
    ("change", "cause"), [({"format_version": 2}, "newer CSliceGen"), ({"settings": {}}, "not a whole")]
)
def test_a_result_that_cannot_be_read_says_why(folder, change, cause):
    (folder / "result.json").write_text(json.dumps(json.loads((folder / "result.json").read_text()) | change))
    with pytest.raises(RefusedError, match=cause):
        read_result(folder)


def test_a_corrected_result_of_format_1_opens_whole():
    folder = Path(__file__).with_name("format-1")  # of the sample at a quarter of its size; never regenerate it
    stored, back = json.loads((folder / "result.json").read_text()), read_result(folder)
    now = json.loads(json.dumps(summary(back)))
    assert [now[key].pop("noise_hu") for key in ("acquired", "generated", "reported")] == [8.7, None, None]
    for key in ("level", "acquired", "generated", "reported", "review", "person", "settings"):
        assert now[key] == stored[key]
    assert back.acquired.edited_cm2 > 50
