import pytest
import tensorly
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from CSliceGenLib.training.losses.tensor_train import choose_ranks, decompose


def planted(first, second, noise=0.01, seed=0):
    torch.manual_seed(seed)
    cores = torch.randn(30, first), torch.randn(first, 22, second), torch.randn(second, 40)
    return torch.einsum("wa,ahb,bd->dhw", *cores) + noise * torch.randn(40, 22, 30)


def rebuilt(train):
    cores = [train.across[None], train.middle, train.deep[..., None]]
    return torch.from_numpy(tensorly.tt_to_tensor([core.numpy() for core in cores])).permute(2, 1, 0)


@given(st.integers(1, 8), st.integers(1, 8))
def test_planted_ranks_are_found_and_give_the_tensor_back(first, second):
    features = planted(first, second)
    train = decompose(features)
    assert (train.middle.shape[0], train.middle.shape[2]) == (first, second)
    assert (rebuilt(train) - features).std() < 0.011
    assert train.compression_rate == pytest.approx((30 * first + 22 * first * second + 40 * second) / features.numel())


@given(st.floats(0.01, 0.2), st.sampled_from(["feature", "style"]))
def test_a_budget_is_kept_and_vbmf_stays_the_upper_bound(budget, purpose):
    features = planted(12, 14)
    first, second = choose_ranks(features, budget, purpose)
    assert first <= 12
    assert second <= 14
    assert decompose(features, budget, purpose).compression_rate <= budget


def dense_style_loss(features, target):
    grams = [torch.einsum("dhw,ehw->de", maps, maps) / maps.numel() for maps in (features, target)]
    return torch.linalg.matrix_norm(grams[0] - grams[1]) ** 2


@pytest.mark.parametrize(
    ("name", "dense_loss"), [("feature_loss", functional.mse_loss), ("style_loss", dense_style_loss)]
)
def test_losses_and_gradients_from_cores_equal_those_from_the_rebuilt_tensor(name, dense_loss):
    train = decompose(planted(9, 9), 0.04).cast("cpu", torch.float16).cast("cpu", torch.float64)  # as cached
    features = planted(5, 5, seed=1).double().requires_grad_()
    losses = getattr(train, name)(features), dense_loss(features, rebuilt(train))
    torch.testing.assert_close(*losses)
    torch.testing.assert_close(*(torch.autograd.grad(loss, features)[0] for loss in losses))


def test_a_dead_feature_map_decomposes():
    assert decompose(torch.zeros(8, 6, 6), 0.2).feature_loss(torch.ones(8, 6, 6)) == pytest.approx(1)
