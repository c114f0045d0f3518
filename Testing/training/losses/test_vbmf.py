import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from CSliceGenLib.training.losses.vbmf import vbmf_rank


def rank_of(matrix):
    return vbmf_rank(np.linalg.svd(matrix, compute_uv=False) ** 2, matrix.shape)


@given(
    st.integers(0, 15),
    st.sampled_from([(60, 400), (400, 60), (100, 100)]),
    st.sampled_from([1e-3, 0.1, 1]),
    st.sampled_from([1e-6, 1, 1e6]),
)
def test_a_planted_rank_is_recovered_whatever_the_noise_and_scale(rank, shape, noise, scale):
    chance = np.random.default_rng(rank)
    planted = chance.normal(size=(shape[0], rank)) @ chance.normal(size=(rank, shape[1]))
    assert rank_of(scale * (planted + noise * chance.normal(size=shape))) == rank


@pytest.mark.parametrize("rank", [0, 1, 7])
def test_a_matrix_without_noise_has_its_exact_rank(rank):
    chance = np.random.default_rng(0)
    assert rank_of(chance.normal(size=(40, rank)) @ chance.normal(size=(rank, 90))) == rank
