import numpy as np
import pytest

from CSliceGenLib.composition.labels import Region
from CSliceGenLib.generation.description import describe
from CSliceGenLib.generation.navel import Navel
from CSliceGenLib.networks.canvas import FramedSlice
from Testing.making import scan_of, with_navel


def front(analyser, hu, level, target):
    """The generated skin's row in the middle columns, less the smooth curve through it."""
    regions = analyser.analyse(scan_of(hu), level=level, target=target).generated.regions
    columns = np.arange(-35, 36) + round(np.nonzero(regions)[1].mean())
    rows = (regions[:, columns] != Region.OUTSIDE).argmax(axis=0)
    return rows - np.polyval(np.polyfit(columns, rows, 2), columns)


@pytest.mark.parametrize("off_centre", [0, -15])
def test_a_navel_stays_at_its_own_level(analyser, off_centre):
    hu = with_navel(off_centre)
    assert front(analyser, hu, 3.2, "L3").max() > 5
    assert abs(front(analyser, hu, 3.2, "L2")).max() < 2.5


def test_a_smooth_belly_has_no_navel(result):
    framed = FramedSlice.of(result.acquired.axial)
    assert Navel.find(framed, result.acquired.regions, describe(framed, result.acquired).shape) is None
