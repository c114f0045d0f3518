"""One interval for several forecasts, of which each may be the right one."""

import numpy as np

from CSliceGenLib.scan.slices import Floats

_SHARES = (np.arange(200) + 0.5) / 200
_ERRORS = np.log(_SHARES / (1 - _SHARES)) / np.log(19)  # a logistic distribution, nine tenths of it within 1


def weighted_quantiles(values: Floats, weights: Floats, shares: Floats | float) -> Floats:
    order = np.argsort(values)
    below = weights[order].cumsum() - weights[order] / 2
    return np.interp(np.multiply(shares, weights.sum()), below, values[order])


def interval90(forecasts: Floats, misses: Floats, chances: Floats) -> Floats:
    """Low and high for each column. A row is right by its chance, and then within its miss nine times in ten."""
    possible = chances > 0
    outcomes = forecasts[possible].T[..., None] + misses[possible].T[..., None] * _ERRORS
    weights = chances[possible].repeat(len(_ERRORS))
    return np.array([weighted_quantiles(column.ravel(), weights, np.array([0.05, 0.95])) for column in outcomes])
