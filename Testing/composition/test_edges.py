import numpy as np
import pytest
import torch
from scipy import ndimage

from CSliceGenLib.composition.edges import EVIDENCE, Border, _density
from CSliceGenLib.composition.outliner import _UNSETTLED
from CSliceGenLib.networks.canvas import FramedSlice, positions, sample_hu, through


def test_a_slice_with_no_doubtful_pixel_gives_no_evidence(analyser, sample):
    framed, outliner = FramedSlice.of(sample), analyser.models.outliner
    evidence = Border.of(outliner.regions.probabilities(framed), framed).evidence(torch.empty(0, 2))
    assert (evidence.shape, outliner.edges(evidence).argmax(dim=1).numel()) == ((0, EVIDENCE), 0)


def test_density_is_the_smoothed_slice_and_its_highest_neighbour():
    hu = np.random.default_rng(0).uniform(-200, 500, (9, 12))
    smooth = ndimage.correlate(hu, np.outer([1, 2, 1], [1, 2, 1]) / 16)
    highest = ndimage.maximum_filter(smooth, footprint=ndimage.generate_binary_structure(2, 1))
    found = _density(torch.from_numpy(hu)[None, None])[0].numpy()
    assert found[:, 1:-1, 1:-1] == pytest.approx(np.stack([smooth, highest])[:, 1:-1, 1:-1])


def test_skipping_the_settled_pixels_changes_no_region(analyser, sample, monkeypatch):
    framed, outliner = FramedSlice.of(sample), analyser.models.outliner
    regions = outliner.outline(framed)
    monkeypatch.setattr(
        "CSliceGenLib.composition.outliner._settled", lambda chances: torch.full_like(chances[:, :1], _UNSETTLED)
    )
    assert np.array_equal(outliner.outline(framed), regions)


@pytest.mark.parametrize("window", [np.s_[:, :], np.s_[150:, :400]])
def test_the_cropped_body_is_sampled_like_the_whole_slice(sample, window):
    framed, at = FramedSlice.of(sample.with_hu(sample.hu[window])), positions(torch.eye(3))
    cropped, canvas_to_cropped = framed.cropped_body
    whole = sample_hu(torch.from_numpy(framed.body_hu)[None, None], through(framed.canvas_to_slice, at))
    assert cropped.numel() < framed.body_hu.size
    assert torch.allclose(sample_hu(cropped, through(canvas_to_cropped, at)), whole, atol=0.5)
