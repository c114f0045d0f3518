import numpy as np
import pytest
import torch
from scipy import ndimage

from CSliceGenLib.composition.edges import EVIDENCE, _density, border_evidence
from CSliceGenLib.networks.canvas import FramedSlice


def test_a_slice_with_no_doubtful_pixel_gives_no_evidence(analyser, sample):
    framed, outliner = FramedSlice.of(sample), analyser.models.outliner
    evidence = border_evidence(outliner.regions.probabilities(framed.tone), torch.empty(0, 2), framed)
    assert (evidence.shape, outliner.edges(evidence).argmax(dim=1).numel()) == ((0, EVIDENCE), 0)


def test_density_is_the_smoothed_slice_and_its_highest_neighbour():
    hu = np.random.default_rng(0).uniform(-200, 500, (9, 12))
    smooth = ndimage.correlate(hu, np.outer([1, 2, 1], [1, 2, 1]) / 16)
    highest = ndimage.maximum_filter(smooth, footprint=ndimage.generate_binary_structure(2, 1))
    found = _density(torch.from_numpy(hu)[None, None])[0].numpy()
    assert found[:, 1:-1, 1:-1] == pytest.approx(np.stack([smooth, highest])[:, 1:-1, 1:-1])
