import csv
import errno
import json
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from datetime import date
from functools import partial

import openpyxl
import pytest
import SimpleITK as sitk
from safetensors.numpy import load_file, save_file

from CSliceGenLib import Analyser, Person, Result, read_result, read_scan
from CSliceGenLib.cli.main import main
from CSliceGenLib.export.summary import summary
from CSliceGenLib.files import recover
from CSliceGenLib.resources import MODELS
from CSliceGenLib.scan.slices import Protocol
from CSliceGenLib.study.follow import Point, Value, change_text, protocol_notes, visit_rows
from CSliceGenLib.study.worklist import Worklist
from Testing.making import corrected, small_sample

TABLE = """subject,date,path,level,height,sex
007,2020-01-01,a/slice.nii,,170,f
007,2022-01-01,b/slice.nii,2,170,f
=1+1<script>,2020-01-01,a/slice.nii,,,
8,2020-01-01,missing.nii,,,
"""


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    for name, scale in (("a", 1), ("b", 1.05)):
        (folder / name).mkdir()
        sitk.WriteImage(small_sample(scale), folder / name / "slice.nii")
    (folder / "table.csv").write_text(TABLE)
    assert run(folder, "--report") == 1
    return folder


@pytest.fixture
def study(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "moved")


def run(folder, *options, into="out"):
    return main(["cohort", str(folder / "table.csv"), "-o", str(folder / into), *options])


def rows(folder, into="out"):
    with (folder / into / "cohort.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def times(folder):
    return {path.parent.name[:8]: path.stat().st_mtime_ns for path in folder.glob("out/scans/*/result.json")}


def test_each_scan_is_a_row_that_says_where_its_values_come_from(finished):
    first, second, _, missing = rows(finished)
    stored = json.loads((finished / "out" / first["folder"] / "result.json").read_text())
    assert (first["subject"], first["status"], first["reported_source"]) == ("007", "done", "generated")
    assert float(first["noise_hu"]) == stored["acquired"]["noise_hu"]
    assert (
        float(first["reported_muscle_cm2"])
        == float(first["generated_muscle_cm2"])
        == stored["reported"]["areas_cm2"]["muscle"]
    )
    assert float(first["reported_muscle_index_cm2_m2"]) == pytest.approx(
        float(first["reported_muscle_cm2"]) / 1.7**2, abs=0.01
    )
    assert (first["reported_muscle_hu"], first["reported_muscle_class"]) == ("", "")
    assert float(second["acquired_muscle_cm2"]) == pytest.approx(
        1.05**2 * float(first["acquired_muscle_cm2"]), rel=0.02
    )
    assert (missing["status"], missing["reason"], missing["reported_muscle_cm2"]) == (
        "refused",
        "there is no such file or folder",
        "",
    )
    assert (finished / "out" / "spaghetti.png").exists()


def test_ids_stay_text(finished):
    assert rows(finished)[2]["subject"] == "'=1+1<script>"
    cells = openpyxl.load_workbook(finished / "out" / "cohort.xlsx").active["A"]
    assert [(cell.value, cell.data_type) for cell in cells[2:4]] == [("007", "s"), ("=1+1<script>", "s")]
    pages = [path.read_text("utf-8") for path in (finished / "out").rglob("*.html")]
    assert len(pages) == 5
    assert not any("<script" in page or "http" + "s:" in page for page in pages)
    assert any("=1+1&lt;script&gt;" in page for page in pages)


def test_a_rerun_redoes_only_what_has_changed(study):
    before = times(study)
    run(study)
    assert times(study) == before
    sitk.WriteImage(small_sample(0.95), study / "b" / "slice.nii")
    run(study)
    assert [name for name, when in times(study).items() if when != before[name]] == ["007_2022"]
    run(study, "--target", "L2")
    assert [(row["target"], row["reported_source"]) for row in rows(study)[:2]] == [
        ("L2", "generated"),
        ("L2", "acquired"),
    ]


def test_corrections_reach_the_table_and_are_never_overwritten(study):
    worklist = Worklist(study / "out")
    result = read_result(worklist.folder(0))
    edited = replace(result.with_slice("generated", corrected(result.generated)), review="accepted")
    worklist.save(0, edited)
    assert not (study / "out" / "cohort.csv").exists()
    run(study)
    row = rows(study)[0]
    assert (row["edited"], row["review"]) == ("generated reported", "accepted")
    assert float(row["reported_retroperitoneal_fat_cm2"]) == round(edited.generated.areas_cm2["retroperitoneal_fat"], 2)
    run(study, "--tissues", "fuzzy")
    assert "corrected or reviewed, but its input or settings have changed" in rows(study)[0]["reason"]
    assert summary(read_result(worklist.folder(0))) == summary(edited)
    assert main(["labels", str(study / "out"), "-o", str(study / "labels")]) == 1


@pytest.mark.parametrize(
    "row", ["7a,2022-01-01,b/slice.nii", "007,2022-10-01,b/slice.nii", "007,2022-01-01,./c/slice.nii"]
)
def test_a_readers_work_follows_a_row_whose_subject_date_or_path_is_mended(study, row):
    worklist = Worklist(study / "out")
    result = read_result(worklist.folder(1))
    worklist.save(1, replace(result.with_slice("acquired", corrected(result.acquired)), review="accepted"))
    shutil.copytree(study / "b", study / "c")
    (study / "table.csv").write_text(TABLE.replace("007,2022-01-01,b/slice.nii", row))
    run(study)
    mended = rows(study)[1]
    assert (mended["edited"], mended["review"]) == ("acquired", "accepted")
    assert not worklist.folder(1).exists()
    assert mended["folder"].removeprefix("scans/") in (study / "out" / mended["folder"] / "report.html").read_text()


def test_a_readers_work_does_not_pass_to_another_scan(study):
    worklist = Worklist(study / "out")
    worklist.save(1, replace(read_result(worklist.folder(1)), review="rejected"))
    (study / "table.csv").write_text(TABLE.replace("b/slice.nii", "a/slice.nii"))
    run(study)
    assert [rows(study)[1][key] for key in ("status", "review")] == ["done", ""]
    assert read_result(worklist.folder(1)).review == "rejected"


def upgraded(study, monkeypatch):
    """A later release, and a folder of other weights."""
    monkeypatch.setattr("CSliceGenLib.study.preparing.__version__", "9.0")
    monkeypatch.setattr("CSliceGenLib.analysis.Result", partial(Result, version="9.0"))
    folder = shutil.copytree(MODELS, study / "models")
    weights = load_file(folder / "areas.safetensors")
    save_file(weights | {"misses": 2 * weights["misses"]}, folder / "areas.safetensors")
    return folder


def test_a_readers_work_outlasts_an_upgrade_and_the_rest_is_redone(study, monkeypatch):
    worklist = Worklist(study / "out")
    result = read_result(worklist.folder(0))
    worklist.save(0, replace(result.with_slice("generated", corrected(result.generated)), review="accepted"))
    run(study)
    before, models = rows(study), upgraded(study, monkeypatch)
    run(study, "--models", str(models))
    assert rows(study)[0] | {"warnings": ""} == before[0] | {"warnings": ""}
    assert ["with other models" in row["warnings"] for row in rows(study)[:2]] == [True, False]
    assert rows(study)[1]["model_version"] not in ("", before[1]["model_version"])
    (page,) = study.glob("out/people/007*")
    assert "Visit 2022-01-01 was measured with other models" in page.read_text("utf-8")
    sitk.WriteImage(small_sample(0.95), study / "a" / "slice.nii")
    run(study, "--models", str(models))
    assert "its input or settings have changed" in rows(study)[0]["reason"]


def test_a_kept_case_can_be_redone_and_accepted_with_the_new_models(study, monkeypatch):
    worklist, models = Worklist(study / "out"), upgraded(study, monkeypatch)
    redone = Analyser(models=models).analyse(read_scan(study / "a" / "slice.nii"), level=2.0)
    saved, _ = worklist.replace(0, read_result(worklist.folder(0)), redone)
    worklist.save(0, replace(saved, review="accepted"))
    for options in (["--models", str(models)], []):
        run(study, *options)
        assert [rows(study)[0][key] for key in ("status", "review", "level")] == ["done", "accepted", "2.0"]
    assert read_result(worklist.folder(0)).version == "9.0"


@pytest.mark.parametrize(
    ("choice", "is_marked"), [({}, True), ({"level": 0.0}, True), ({"level": 0.0}, False), ({"sample": 1}, False)]
)
def test_a_case_that_a_reader_generated_again_outlasts_an_upgrade(study, analyser, monkeypatch, choice, is_marked):
    worklist = Worklist(study / "out")
    again = analyser.analyse(read_scan(study / "a" / "slice.nii"), **choice)
    saved, _ = worklist.replace(0, read_result(worklist.folder(0)), again)
    if not is_marked:  # as 0.3.0 stored it
        path = worklist.folder(0) / "result.json"
        path.write_text(
            json.dumps({key: one for key, one in json.loads(path.read_text()).items() if key != "regenerated"})
        )
    run(study, "--models", str(upgraded(study, monkeypatch)))
    kept, redone = (read_result(worklist.folder(number)) for number in (0, 1))
    assert (kept.version, redone.version) == (saved.version, "9.0")
    assert kept.generated.areas_cm2 == saved.generated.areas_cm2


def test_a_level_changed_in_the_table_redoes_a_result_unless_a_reader_made_it(study):
    worklist = Worklist(study / "out")
    result = read_result(worklist.folder(0))
    worklist.replace(0, result, result)
    (study / "table.csv").write_text(TABLE.replace(",,170", ",1,170").replace(",2,170", ",1,170"))
    run(study)
    assert "a reader generated the result" in rows(study)[0]["reason"]
    assert [rows(study)[1][key] for key in ("status", "level")] == ["done", "1.0"]


def test_a_height_that_a_reader_entered_outlasts_an_upgrade(study, monkeypatch):
    worklist = Worklist(study / "out")
    worklist.save(2, replace(read_result(worklist.folder(2)), person=Person(1.81, "male")))
    run(study, "--models", str(upgraded(study, monkeypatch)))
    assert read_result(worklist.folder(2)).version == "9.0"
    assert [rows(study)[2][key] for key in ("height_m", "sex")] == ["1.81", "male"]


def test_a_worklist_reopens_where_it_stopped_and_keeps_a_replaced_correction(study):
    worklist = Worklist(study / "out")
    worklist.remember(2)
    result = read_result(worklist.folder(2))
    new, kept = worklist.replace(2, result.with_slice("generated", corrected(result.generated)), result)
    worklist.save(2, replace(new, warnings=("Cut off.",)))
    assert read_result(kept).generated.is_edited
    reopened = Worklist(study / "out")
    reopened.sort(doubtful_first=True)
    assert (reopened.place, reopened.order) == (2, [2, 0, 1, 3])
    assert [reopened.status(number) for number in reopened.order] == ["generated again, warning", "", "", "refused"]


def test_shards_merge_to_the_same_table(study):
    for shard in ("2/2", "1/2"):
        run(study, "--shard", shard, into="shards")
    assert len(list(study.glob("shards/scans/*"))) == 3
    assert not (study / "shards" / "cohort.csv").exists()
    run(study, into="shards")
    assert rows(study, "shards") == rows(study)


def test_a_killed_run_goes_on_to_the_same_table(study):
    command = [sys.executable, "-m", "CSliceGenLib", "cohort", study / "table.csv", "-o", study / "killed"]
    with subprocess.Popen(command) as process:
        while not list(study.glob("killed/scans/.partial-*007_2022*")):
            assert process.poll() is None
            time.sleep(0.002)
        process.kill()
    run(study, into="killed")
    assert rows(study, "killed") == rows(study)
    assert len(list(study.glob("killed/scans/*"))) == 3


def test_a_full_disk_stops_the_run_and_blames_no_scan(study, monkeypatch, capsys):
    def full(_result):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("CSliceGenLib.export.folder.overview", full)
        assert run(study, into="full") == 1
    assert "No space left" in capsys.readouterr().err
    assert [path.name for path in (study / "full").rglob("*") if path.is_file()] == ["cohort.json"]


def test_a_folder_that_a_kill_left_aside_comes_back(tmp_path):
    for name in ("mine", "theirs"):
        (tmp_path / f".partial-x1.{name}" / "old").mkdir(parents=True)
    recover(tmp_path, {"mine"})
    assert sorted(path.name for path in tmp_path.iterdir()) == [".partial-x1.theirs", "mine"]


@pytest.mark.parametrize(
    ("area", "text"), [(130, "+30.0, within the margin of 50"), (80, "-20.0, beyond the margin of 5")]
)
def test_a_change_is_set_against_the_side_of_the_interval_that_faces_it(area, text):
    lopsided = Point(None, 2.5, True, {"muscle": Value(90, 100, (95, 150))}, Protocol(), "")
    acquired = Point(None, 3, False, {"muscle": Value(area, area, None)}, Protocol(), "")
    assert change_text(lopsided, acquired, "muscle") == text


def test_a_change_is_set_against_the_intervals_and_the_protocol(result):
    def point(year, area, protocol):
        stored = summary(replace(result, protocol=protocol))
        stored["reported"]["areas_cm2"]["muscle"] = area
        stored["generated"]["interval90_cm2"]["muscle"] = [area - 10, area + 10]
        return Point.of(date(year, 1, 1), stored)

    points = [
        point(2020, 150, Protocol(kvp=120, contrast=False)),
        point(2021, 140, Protocol(kvp=120.0, contrast=True)),
        point(2022, 120, Protocol(kernel="B30")),
    ]
    changes = [row["Change"] for row in visit_rows(points, "muscle", "L3")]
    assert changes == ["", "-10.0, within the margin of 14", "-20.0, beyond the margin of 14"]
    assert list(protocol_notes(points)) == ["The protocol changed at visit 2021-01-01: contrast no to yes."]
    assert list(protocol_notes(points[::2])) == ["The protocol changed at visit 2022-01-01: contrast no to perhaps."]


@pytest.mark.parametrize(
    ("before", "after", "is_told"), [(12, 31, True), (31, 12, True), (8, 19, False), (None, 40, False)]
)
def test_noise_that_changes_enough_to_move_the_areas_is_listed(result, before, after, is_told):
    stored = summary(result)
    assert stored["acquired"]["noise_hu"] == pytest.approx(13, abs=1)
    assert stored["generated"]["noise_hu"] is None
    points = [Point.of(None, stored)._replace(noise_hu=noise) for noise in (before, after)]
    assert (
        list(protocol_notes(points)) == [f"The protocol changed at visit 2: noise (HU) {before} to {after}."] * is_told
    )
