import json
import shutil
import subprocess
import sys

import pytest
import SimpleITK as sitk

from CSliceGenLib.cli.main import main
from CSliceGenLib.composition.measures import MEASURES
from CSliceGenLib.resources import SAMPLE
from Testing.making import loads_torch, sample_image


def test_the_demo_writes_the_documented_folder(tmp_path, capsys):
    assert main(["demo", "-o", str(tmp_path)]) == 0
    folder = tmp_path / "explicit_VR-UN"
    images = {
        f"{kind}{end}.nrrd" for kind in ("acquired", "generated") for end in ("", ".seg", ".regions.seg", ".automatic")
    }
    assert {path.name for path in folder.iterdir()} == {
        "result.json",
        "overview.png",
        "generated.uncertainty.nrrd",
        *images,
    }
    written = json.loads((folder / "result.json").read_text())
    assert (written["format_version"], written["target"]) == (1, "L3")
    reported = {
        "source": "generated",
        "slice": 0,
        "areas_cm2": written["generated"]["areas_cm2"],
        "attenuation_hu": None,
    }
    assert reported.items() <= written["reported"].items()
    assert set(written["generated"]["interval90_cm2"]) == set(written["acquired"]["areas_cm2"]) == set(MEASURES)
    assert "synthetic L3" in capsys.readouterr().out


def test_bad_inputs_get_one_line_each_and_the_others_are_done(tmp_path):
    bad = [tmp_path / name for name in ("cut.dcm", "cut.mha", "cut.nii", "missing.nrrd")]
    bad[0].write_bytes(SAMPLE.read_bytes()[:90_000])
    for path in bad[1:3]:
        sitk.WriteImage(sample_image(), path)
        path.write_bytes(path.read_bytes()[:90_000])
    done = subprocess.run(
        [sys.executable, "-m", "CSliceGenLib", "run", *bad, SAMPLE, "-o", tmp_path / "out"],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert [line.split(": ")[1] for line in done.stderr.splitlines()] == [str(path) for path in bad]
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["explicit_VR-UN"]


def test_inputs_of_one_name_do_not_overwrite_each_other(tmp_path):
    inputs = [tmp_path / name for name in ("p1/slice.dcm", "p2/slice.dcm", "p2/slice", "p1/slice.dcm")]
    for path in inputs:
        path.parent.mkdir(exist_ok=True)
        shutil.copy(SAMPLE, path)
    assert main(["run", *map(str, inputs), "-o", str(tmp_path / "out")]) == 0
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["p1-slice", "p2-slice", "p2-slice-2"]


def test_a_series_is_not_replaced_by_its_own_result(tmp_path):
    (tmp_path / "visit").mkdir()
    shutil.copy(SAMPLE, tmp_path / "visit")
    assert main(["run", str(tmp_path / "visit"), "-o", str(tmp_path)]) == 1
    assert (tmp_path / "visit" / SAMPLE.name).read_bytes() == SAMPLE.read_bytes()


@pytest.mark.parametrize(("typed", "level"), [("1.5", 1.5), ("1,5", 1.5), ("l2", 2), ("L1/2", 1.5), ("-0.5", -0.5)])
def test_the_level_is_overruled_as_people_type_it(tmp_path, typed, level):
    assert main(["run", str(SAMPLE), "--level", typed, "--target", "l4", "-o", str(tmp_path)]) == 0
    written = json.loads((tmp_path / "explicit_VR-UN" / "result.json").read_text())
    assert (written["level"], written["target"], written["settings"]["level"]) == (level, "L4", "given")


@pytest.mark.parametrize("method", ["bpr", "registration"])
def test_locate_prints_json(capsys, method):
    assert main(["locate", str(SAMPLE), "--method", method]) == 0
    printed = capsys.readouterr()
    assert json.loads(printed.out) == {"slice": 0, "z_mm": -121}
    assert ("L3 was not scanned" in printed.err) == (method == "bpr")


@pytest.mark.parametrize("module", ["cli.main", "study.worklist", "worker.conversation"])
def test_help_and_the_panel_do_not_load_torch(module):
    assert not loads_torch(module)
