import torch

from CSliceGenLib.composition.edges import EVIDENCE, border_evidence
from CSliceGenLib.networks.canvas import FramedSlice, to_tone


def test_a_slice_with_no_doubtful_pixel_gives_no_evidence(analyser, sample):
    framed, outliner = FramedSlice.of(sample), analyser.models.outliner
    chances, tone = outliner.regions.probabilities(framed.tone), to_tone(torch.from_numpy(sample.hu))[None, None]
    evidence = border_evidence(chances, torch.empty(0, 2), tone, framed.canvas_to_slice)
    assert (evidence.shape, outliner.edges(evidence).argmax(dim=1).numel()) == ((0, EVIDENCE), 0)
