import pytest
import torch
from safetensors.torch import save_file
from torch.nn import functional

from CSliceGenLib import RefusedError
from CSliceGenLib.networks.canvas import FramedSlice
from CSliceGenLib.training.losses.perceptual import LAYERS, PerceptualLoss
from CSliceGenLib.training.losses.vgg import Vgg


@pytest.fixture(scope="module")
def slices(result):
    return [(FramedSlice.of(measured.axial).tone + 1) / 2 for measured in (result.generated, result.acquired)]


def test_eleven_per_cent_of_a_ct_slices_features_keep_the_gradients_direction(vgg, slices, tmp_path):
    made, target = slices[0].clone().requires_grad_(), slices[1]
    loss = PerceptualLoss(vgg, tmp_path)
    dense = sum(map(functional.mse_loss, vgg(made, LAYERS), vgg(target, LAYERS)))
    gradients = [torch.autograd.grad(value, made)[0].flatten() for value in (loss(made, target), dense)]
    assert functional.cosine_similarity(*gradients, dim=0) >= 0.95
    trains = loss.cache[target[0]]
    assert sum(train.numbers for train in trains) <= 0.11 * sum(train.dense_numbers for train in trains)


def test_a_later_run_reads_the_features_instead_of_computing_them(vgg, slices, tmp_path, monkeypatch):
    made, target = (image[..., 40:104, 60:124] for image in slices)
    first = PerceptualLoss(vgg, tmp_path)(made, target)
    PerceptualLoss(vgg, tmp_path, budget=0.05)(made, target)
    assert len(list(tmp_path.iterdir())) == 2
    monkeypatch.delattr("CSliceGenLib.training.losses.feature_cache.decompose")
    assert PerceptualLoss(vgg, tmp_path)(made, target) == first


def test_a_vgg_19_loads_from_a_folder(tmp_path):
    places = [0, 2, 5, 7, 10, 12, 14, 16, 19, 21, 23, 25, 28, 30, 32, 34]
    weights = {f"features.{place}.weight": torch.rand(3, 3, 3, 3) for place in places}
    save_file(weights | {f"features.{place}.bias": torch.rand(3) for place in places}, tmp_path / "model.safetensors")
    vgg = Vgg(str(tmp_path))
    assert [list(vgg.layers)[number - 1] for number in (10, 13, 16)] == ["relu4_2", "relu5_1", "relu5_4"]
    assert vgg(torch.rand(1, 1, 64, 64), ["relu5_4"])[0].shape == (1, 3, 4, 4)


def test_other_weights_are_refused(tmp_path):
    save_file({"conv1.weight": torch.zeros(1)}, tmp_path / "model.safetensors")
    with pytest.raises(RefusedError, match="not a VGG"):
        Vgg(str(tmp_path))
