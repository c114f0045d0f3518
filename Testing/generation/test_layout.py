import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from CSliceGenLib.composition.labels import Region
from CSliceGenLib.composition.materials import MATERIALS
from CSliceGenLib.generation.layout import Layout, visceral_share
from Testing.making import scan_of, upright_hu

BONE = 1 + MATERIALS.index("bone")


def unsure_layout():
    chances = (2 * torch.randn(2, len(MATERIALS), 20, 28, generator=torch.Generator().manual_seed(0))).softmax(dim=1)
    maps = torch.cat([torch.zeros(2, 1, 20, 28), chances], dim=1)
    return Layout(maps, maps, torch.zeros(2, 1, 20, 28))


@given(st.floats(0.75, 1.25))
def test_a_layout_takes_the_visceral_fat_that_it_is_told_from_the_organs_alone(factor):
    layout = unsure_layout()
    wanted = visceral_share(layout.expected[:, 1:]) * torch.tensor([factor, 1])
    changed = layout.with_visceral_fat(wanted).expected
    torch.testing.assert_close(visceral_share(changed[:, 1:]), wanted, rtol=0.02, atol=0)
    torch.testing.assert_close(changed[:, 1:].sum(dim=1), torch.ones(2, 20, 28))
    assert changed[:, 1:].min() >= 0
    assert torch.equal(changed[:, BONE], layout.expected[:, BONE])
    assert changed[0, 0].mean() * (factor - 1) <= 1e-6


def test_only_bone_that_the_target_lacks_is_lost():
    before = torch.zeros(1, 1 + len(MATERIALS), 20, 40)
    before[0, BONE, 8:12, 5:9] = before[0, BONE, 8:12, 30:34] = 1
    after = before * (torch.arange(40) < 20)
    lost = Layout(before, after, before[:, :1]).lost_bone()[0, 0]
    assert lost[8:12, 30:34].min() == pytest.approx(1)
    assert lost[:, :20].max() < 0.01


def test_ribs_go_on_the_way_down_and_iliac_wings_come(analyser):
    def bone_cm2_off_the_spine(measured):
        is_far = abs(torch.arange(512) - 250).numpy() > 75
        return ((measured.regions == Region.BONE) & is_far).sum() * measured.axial.pixel_cm2

    at_l3, at_l5 = (analyser.analyse(scan_of(upright_hu()), target=target) for target in ("L3", "L5"))
    assert bone_cm2_off_the_spine(at_l3.generated) < 0.3 * bone_cm2_off_the_spine(at_l3.acquired)
    assert bone_cm2_off_the_spine(at_l5.generated) > 1.5 * bone_cm2_off_the_spine(at_l5.acquired)
