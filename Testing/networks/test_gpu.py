"""Each test runs on a pretend GPU, and on a real one where there is one."""

import json
from contextlib import nullcontext

import numpy as np
import pytest
import SimpleITK as sitk
import torch

from CSliceGenLib import Analyser, read_scan
from CSliceGenLib.cli.main import main
from CSliceGenLib.networks import batching, device, inference
from CSliceGenLib.resources import SAMPLE
from Testing.making import main_areas, small_sample
from Testing.networks.pretend_gpu import PretendGpu

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.fixture(autouse=True, params=["pretend", pytest.param("cuda", marks=needs_cuda)])
def gpu(request, monkeypatch):
    if request.param == "pretend":
        work_on = batching._Group.work_on

        def pretending(*arguments):
            with PretendGpu():
                return work_on(*arguments)

        monkeypatch.setattr(batching._Group, "work_on", pretending)
        monkeypatch.setattr(device, "_GPU_BATCH", 3)
        monkeypatch.setattr(inference, "Replayed", lambda forward: forward)
        monkeypatch.setattr(inference, "inference_precision", lambda _: torch.float32)  # CPUs are slow at float16
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    with PretendGpu() if request.param == "pretend" else nullcontext():
        yield


@pytest.fixture
def files(tmp_path):
    """Four sizes of person, and a damaged file among them."""
    paths, image = [tmp_path / f"{number}.nii" for number in range(5)], small_sample()
    for number, path in enumerate(paths):
        image.SetSpacing([1.5 + 0.1 * number] * 2 + [5])
        sitk.WriteImage(image, path)
    paths[1].write_bytes(b"not a scan")
    return paths


def stored(folder):
    return json.loads((folder / "result.json").read_text())


def test_a_tensor_left_on_the_cpu_is_an_error():
    with pytest.raises(RuntimeError, match="two devices"):
        torch.ones(2, device="cuda") + torch.ones(2)


@pytest.mark.parametrize("options", [{}, {"target": "T12", "sample": 1, "tissues": "fuzzy"}])
def test_areas_agree_with_those_on_the_cpu(analyser, options, monkeypatch):
    monkeypatch.setattr(inference, "inference_precision", device.inference_precision)  # slow, but the point here
    on_gpu, on_cpu = (one.analyse(read_scan(SAMPLE), **options) for one in (Analyser(), analyser))
    assert (on_gpu.device, on_gpu.warnings) == ("cuda", ())
    for key in ("acquired", "generated"):
        assert main_areas(getattr(on_gpu, key)) == pytest.approx(main_areas(getattr(on_cpu, key)), rel=0.005)


def test_a_slice_comes_out_the_same_alone_and_in_a_batch(files):
    analyser, scans = Analyser(), [read_scan(path) for path in files[2:]]
    for scan, batched in zip(scans, analyser.map(analyser.analyse, scans), strict=True):
        assert np.array_equal(batched.generated.axial.hu, analyser.analyse(scan).generated.axial.hu)


def test_run_and_cohort_give_each_input_of_a_batch_its_own_outcome(files, tmp_path, capfd):
    assert main(["run", *map(str, files), "-o", str(tmp_path / "run")]) == 1
    (complaint,) = capfd.readouterr().err.splitlines()
    assert "1.nii: the file is damaged" in complaint
    rows = [f"{path.stem},2020-01-31,{path}" for path in files]
    (tmp_path / "table.csv").write_text("\n".join(["subject,date,path", *rows]))
    assert main(["cohort", str(tmp_path / "table.csv"), "-o", str(tmp_path / "cohort")]) == 1
    by_run, by_cohort = (
        [stored(path.parent)["generated"]["areas_cm2"]["muscle"] for path in sorted(folder.rglob("result.json"))]
        for folder in (tmp_path / "run", tmp_path / "cohort")
    )
    assert len(by_run) == 4
    assert by_run == by_cohort == sorted(set(by_run))


def test_when_memory_runs_out_in_a_batch_the_cpu_finishes_all_of_it(files, monkeypatch):
    def out_of_memory(*_inputs):
        raise torch.OutOfMemoryError("CUDA out of memory")

    failing, scans = Analyser(), [read_scan(path) for path in (files[0], *files[2:])]
    monkeypatch.setattr(failing.models.generator.painter.unet, "forward", batching.Batched(out_of_memory, 4))
    for scan, rescued in zip(scans, failing.map(failing.analyse, scans), strict=True):
        assert rescued.warnings == ("The GPU failed (CUDA out of memory), so the CPU did the work.",)
        assert rescued.device == "cpu"
        assert main_areas(rescued.generated) == pytest.approx(main_areas(failing.analyse(scan).generated), rel=0.005)
