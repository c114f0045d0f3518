import numpy as np
import pytest

from CSliceGenLib.composition.labels import Region
from CSliceGenLib.generation.streaks import with_streaks


@pytest.mark.parametrize(("asked", "given"), [(0.5, 1), (1, 1), (1.3, 1.3)])
def test_pale_streaks_in_the_wall_darken_to_the_area_asked_for(result, asked, given):
    before = result.acquired
    cm2 = before.areas_cm2["intermuscular_fat"]
    after = with_streaks(before, asked * cm2)
    assert after.areas_cm2["intermuscular_fat"] == pytest.approx(given * cm2, rel=0.03)
    untouched = (before.regions != Region.MUSCLE_WALL) | (before.axial.hu > 70) | (before.axial.hu < -100)
    assert np.array_equal(after.axial.hu[untouched], before.axial.hu[untouched])
