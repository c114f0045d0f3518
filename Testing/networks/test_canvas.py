import pytest
import torch

from CSliceGenLib import RefusedError
from CSliceGenLib.networks.canvas import FramedSlice, positions, sample_hu, sample_without_halo, to_hu, to_tone
from CSliceGenLib.networks.device import choose_device
from Testing.making import scan_of, upright_hu


def test_tone_gives_hu_back_from_air_to_the_brightest():
    hu = torch.linspace(-1000, 275, 200)
    assert torch.allclose(to_hu(to_tone(hu)), hu, atol=0.01)


def test_the_canvas_is_upright_however_the_slice_is_stored(sample):
    assert (FramedSlice.of(sample).tone - FramedSlice.of(scan_of(upright_hu()).slice(0)).tone).abs().mean() < 1e-3


def test_moving_a_picture_does_not_whiten_the_skin():
    hu = torch.where(torch.arange(32) < 16, -1000.0, 0).expand(1, 1, 32, 32)
    at = positions(torch.eye(3), (32, 32))
    assert sample_without_halo(hu, at + 1 / 32)[0, 0, 9].max() < 30 < 90 < sample_hu(hu, at + 1 / 32)[0, 0, 9].max()
    torch.testing.assert_close(sample_without_halo(hu, at), hu, atol=0.01, rtol=0)


def test_moving_noisy_fat_makes_no_gas():
    hu = (-100 + 50 * torch.randn(1, 1, 128, 128, generator=torch.Generator().manual_seed(0))).clamp(min=-250)
    assert sample_without_halo(hu, 0.9 * positions(torch.eye(3), (128, 128))).min() > -250.1


def test_auto_takes_cuda_only_where_there_is_one():
    assert choose_device().type == ("cuda" if torch.cuda.is_available() else "cpu")
    with pytest.raises(RefusedError, match="not available"):
        choose_device("cuda:99")
