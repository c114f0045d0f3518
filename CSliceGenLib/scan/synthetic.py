"""How a generated slice is told from an acquired one."""

import numpy as np
from numpy.typing import NDArray

SYNTHETIC_KEY = "CSliceGen_synthetic"
"""The header field that marks generated images and their masks."""
SYNTHETIC_REFUSAL = "this is a generated slice; only acquired slices can be measured or used as a source"

_SIGNATURE_HU = np.array([[-1021, -1003, -1017, -1007], [-1005, -1023, -1002, -1019], [-1013, -1001, -1022, -1009]])


def signed(hu: NDArray[np.float32]) -> NDArray[np.float32]:
    """A pattern in the air of one corner. Unlike a header field, it survives conversion to another format."""
    marked = hu.copy()
    marked[: len(_SIGNATURE_HU), : _SIGNATURE_HU.shape[1]] = _SIGNATURE_HU
    return marked


def is_signed(hu: NDArray[np.float32]) -> bool:
    """However it has since been flipped or turned."""
    views = (side[::down, ::across] for side in (hu, hu.T) for down in (1, -1) for across in (1, -1))
    return any(
        view[0, 0] == _SIGNATURE_HU[0, 0]
        and np.array_equal(view[: len(_SIGNATURE_HU), : _SIGNATURE_HU.shape[1]], _SIGNATURE_HU)
        for view in views
    )
