import numpy as np
import torch
from safetensors.torch import load_file, save_file

from CSliceGenLib.generation.areas import AreaModel, waves
from CSliceGenLib.generation.trend import SOURCE_NODES, hats
from CSliceGenLib.networks.weights import load_weights, weights_path
from CSliceGenLib.resources import MODELS
from CSliceGenLib.training.ridge import fitted_slopes


def test_a_ripple_is_told_from_the_trend_along_the_spine():
    sources = np.linspace(0, 5, 400)
    trend = 0.2 * (sources - 3)
    change = (trend + [0.3, -0.1] @ waves(sources - 3))[:, None]
    slopes, ripple = fitted_slopes(np.full((400, 1), 10.0), sources, change, np.ones(400), 3, *waves(sources - 3))
    np.testing.assert_allclose(ripple[:, 0], [0.3, -0.1], atol=0.005)
    np.testing.assert_allclose(10 * hats(sources, SOURCE_NODES) @ slopes[:, 0, 0], trend, atol=0.005)


def test_the_ripple_moves_slices_between_the_vertebrae_and_none_at_a_centre():
    model = AreaModel()
    model.spread.fill_(1)
    model.ripple.fill_(0.1)
    sources = np.array([1, 2, 3, 4, 2.5, 3.5])
    roots = model.roots(np.full((len(sources), len(model.spread)), 0.5), sources, 3)
    np.testing.assert_allclose(roots[:4], 0.5)
    np.testing.assert_allclose(roots[4:], 0.5 - 0.2 * np.exp(-1 / 8))


def test_an_area_model_stored_without_a_ripple_opens_whole(tmp_path):
    stored = {key: value for key, value in load_file(weights_path(MODELS, "areas")).items() if key != "ripple"}
    save_file(stored, weights_path(tmp_path, "areas"))
    opened = load_weights(AreaModel(), tmp_path, "areas").state_dict()
    assert not opened.pop("ripple").any()
    torch.testing.assert_close(opened, stored)
