"""The continuous vertebral scale: the centre of T12 is 0, of L1 is 1, and so on down."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from CSliceGenLib.choices import TARGETS, VERTEBRAE
from CSliceGenLib.errors import RefusedError

SOURCE_RANGE = (-1.0, 6.0)
KNOWN_RANGE = (-4.0, 8.0)
"""The level network reports anything higher or lower as these."""

# Mean distances between vertebral centres, T10 to S1, in the training people.
_DEPTHS_MM = np.cumsum([0, 26.8, 28.5, 30.8, 32.8, 34.3, 34.3, 34.1, 27.0])
_FAR = 10_000  # in lengths of the end pieces; past any scan


def target_level(target: str) -> int:
    if target not in TARGETS:
        raise RefusedError(f"the target must be one of {', '.join(TARGETS)}, not {target!r}")
    return VERTEBRAE[target]


def level_name(level: float) -> str:
    """`L2` within a quarter of a vertebra of its centre, else the disc, such as `L2/L3`."""
    names = {value: name for name, value in VERTEBRAE.items()}
    half_steps = round(2 * level)
    upper, lower = half_steps // 2, (half_steps + 1) // 2
    if upper not in names:
        return "above T10" if level < 0 else "below S1"
    if lower not in names:
        return "below S1"
    return names[upper] if upper == lower else f"{names[upper]}/{names[lower]}"


def extended_interp(at: ArrayLike, known: ArrayLike, values: ArrayLike) -> NDArray[np.float64]:
    """Linear interpolation that carries on straight past both ends. `known` must ascend."""
    known, values = (
        np.r_[line[0] - _FAR * (line[1] - line[0]), line, line[-1] + _FAR * (line[-1] - line[-2])]
        for line in (np.asarray(known, float), np.asarray(values, float))
    )
    return np.interp(np.asarray(at, float), known, values)


def depth_mm(level: ArrayLike) -> NDArray[np.float64]:
    """How far below T10 a level lies in an average spine."""
    return extended_interp(level, list(VERTEBRAE.values()), _DEPTHS_MM)


def level_at_depth(mm: ArrayLike) -> NDArray[np.float64]:
    return extended_interp(mm, _DEPTHS_MM, list(VERTEBRAE.values()))
