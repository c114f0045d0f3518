"""Whether a slice's values can be acquired Hounsfield units at all."""

import numpy as np

from CSliceGenLib.errors import RefusedError
from CSliceGenLib.scan.slices import SOLID_HU, AxialSlice
from CSliceGenLib.scan.synthetic import SYNTHETIC_REFUSAL, is_signed

_SOFT_TISSUE_HU = (-190, 150)
_LEAST_SOFT_SHARE = 0.5


def check_hounsfield(axial: AxialSlice) -> None:
    """Any slice through a trunk has air, and most of what is solid in it is soft tissue."""
    hu = axial.hu
    if is_signed(hu):
        raise RefusedError(SYNTHETIC_REFUSAL)
    if hu.min() > SOLID_HU:
        span = f"{hu.min():g} to {hu.max():g}"
        raise RefusedError(f"the values run from {span} with no air: they are windowed or not in Hounsfield units")
    soft = np.count_nonzero((hu >= _SOFT_TISSUE_HU[0]) & (hu <= _SOFT_TISSUE_HU[1]))
    if soft < _LEAST_SOFT_SHARE * np.count_nonzero(hu > SOLID_HU):
        raise RefusedError(
            "most of the body is outside the range of soft tissue: the values are not calibrated Hounsfield units"
        )
