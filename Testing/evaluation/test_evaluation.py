import json

import pytest
import torch
from PIL import Image

from CSliceGenLib.cli.main import main
from CSliceGenLib.evaluation.metrics import Lpips, paper_view, similarity
from CSliceGenLib.evaluation.tables import Score, tabulate


def test_evaluate_sets_the_generator_beside_both_baselines(volumes, tmp_path, capsys):
    assert main(["evaluate", str(volumes), "--hold-out", "1", "-o", str(tmp_path)]) == 0
    written = json.loads((tmp_path / "evaluation.json").read_text())
    figures = written["figures"]["vertebrae"]
    assert (written["people"], list(figures)) == (1, ["generated", "copy", "regression"])
    # These volumes were made by the generator, so it must come nearer their L3 than the copy does.
    assert figures["generated"]["ssim"][0] > figures["copy"]["ssim"][0]
    assert "LPIPS (VGG-16)" in capsys.readouterr().out
    assert Image.open(tmp_path / "slices.png").size == (1820, 400)


def test_intervals_are_over_people_not_slices():
    values = [("a", 0.0)] * 50 + [("b", 10.0)]
    scores = [
        Score(person, "L1", method, {"x": x}) for person, x in values for method in ("generated", "copy", "regression")
    ]
    assert tabulate(scores)["vertebrae"]["copy"]["x"] == (5, 0, 10)


def test_the_metrics_have_known_values(vgg, sample):
    view = paper_view(sample)[..., 96:160, 96:160]
    assert similarity(0.5 * view + 0.1, 0.5 * view)["psnr"] == pytest.approx(20, abs=1e-3)
    lpips = Lpips(vgg)
    same, noisy, turned = map(lpips.features, (view, view + 0.01 * torch.randn_like(view), view.flip(2)))
    assert 0 == lpips.distance(same, same) < lpips.distance(same, noisy) < 0.1 < lpips.distance(same, turned) < 1


def test_stylize_prints_the_papers_table(tmp_path, capsys):
    assert main(["stylize", "--size", "48", "--steps", "3", "--learning-rate", "0.03", "-o", str(tmp_path)]) == 0
    name, ssim, psnr, rate, unstyled_psnr = capsys.readouterr().out.splitlines()[-1].strip("| ").split(" | ")
    assert name == "Average"
    assert 90 < float(ssim) < 100
    assert float(psnr) > float(unstyled_psnr)
    assert float(rate) <= 23
    assert len(list(tmp_path.glob("*.png"))) == 4
