import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from CSliceGenLib import Analyser, scan_from_array
from CSliceGenLib.cli.main import main
from CSliceGenLib.composition.labels import Region
from CSliceGenLib.export.labels import write_labels
from CSliceGenLib.networks.canvas import FramedSlice
from CSliceGenLib.networks.unet import UNet
from CSliceGenLib.networks.weights import save_weights
from CSliceGenLib.resources import MODELS
from Testing.making import corrected


@pytest.fixture
def first_release():
    """The region network as 0.1.0 stored it."""
    torch.manual_seed(0)
    return UNet(1, len(Region), (16, 32, 64, 96, 128, 128)).half().float().eval()


def test_a_model_folder_of_the_first_release_gives_the_same_chances(first_release, sample, tmp_path):
    shutil.copytree(MODELS, tmp_path / "models")
    save_weights(first_release, tmp_path / "models", "regions")
    framed = FramedSlice.of(sample)
    found = Analyser("cpu", tmp_path / "models", float32=True).models.outliner.regions.probabilities(framed)
    direct, mirrored = (first_release(tone).softmax(dim=1) for tone in (framed.tone, framed.tone.flip(3)))
    torch.testing.assert_close(found, (direct + mirrored.flip(3)) / 2)


def test_a_checkpoint_of_the_first_release_resumes(first_release, result, tmp_path, capsys):
    write_labels([("007", result.with_slice("acquired", corrected(result.acquired)))], tmp_path / "labels")
    adam = torch.optim.AdamW(first_release.parameters(), fused=True)
    first_release(torch.randn(1, 1, 32, 32)).sum().backward()
    adam.step()
    checkpoint = tmp_path / "models" / "work" / "regions.checkpoint"
    checkpoint.parent.mkdir(parents=True)
    parts = {
        "trained": torch.nn.ModuleList([first_release]),
        "average": torch.optim.swa_utils.AveragedModel(first_release),
        "optimiser": adam,
    }
    states = {key: part.state_dict() for key, part in parts.items()}
    torch.save({"format_version": 1, "step": 1, "settings": {"seed": 0}, **states}, checkpoint)

    assert main(["train", "regions", str(tmp_path / "labels"), "-o", str(tmp_path / "models"), "--steps", "2"]) == 0
    assert "resuming after step 1" in capsys.readouterr().out
    moved = load_file(tmp_path / "models" / "regions.safetensors")["down.0.0.weight"] - first_release.down[0][0].weight
    assert 0 < moved.abs().max() < 0.01


def test_a_lone_slices_count_and_outline_share_a_pass_that_is_then_forgotten(analyser, sample):
    regions, images = analyser.models.outliner.regions, []
    with regions.register_forward_hook(lambda _network, _inputs, scores: images.append(len(scores))):
        result = analyser.analyse(scan_from_array(sample.hu[None], sample.index_to_lps_mm))
    assert sum(images) == 3  # the slice, its mirror image and the generated slice
    assert np.array_equal(result.acquired.regions, analyser.models.outliner.outline(FramedSlice.of(sample)))
    assert not regions._first_looks
