"""A matrix's rank by the global analytic solution of variational Bayesian matrix factorisation.

Nakajima, Sugiyama, Babacan and Tomioka, JMLR 14 (2013), with the noise variance estimated too.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

_VARIANCES_TRIED = 400  # the free energy has several minima, so it is searched whole


def vbmf_rank(squared_values: NDArray[np.float64], shape: tuple[int, int]) -> int:
    """`squared_values` are all the squared singular values, largest first, of a matrix of this shape."""
    short, long = sorted(shape)
    if not squared_values[0] > 0:
        return 0
    power = np.maximum(squared_values / squared_values[0], 1e-13) / long  # below that is rounding
    ratio = short / long

    def balance(tau: float) -> float:
        return math.log1p(tau) / tau + math.log1p(tau / ratio) * ratio / tau - 1

    least_tau = brentq(balance, math.sqrt(ratio), 3)
    threshold = (1 + least_tau) * (1 + ratio / least_tau)
    most = math.ceil(short / (1 + ratio)) - 1
    variances = np.geomspace(max(power[most] / threshold, power[most:].mean()), power.mean(), _VARIANCES_TRIED)

    strength = power / variances[:, None]
    is_signal = strength > threshold
    excess = np.maximum(strength, threshold) - 1 - ratio
    tau = (excess + np.sqrt(excess**2 - 4 * ratio)) / 2
    unexplained = 1 + ratio + ratio / tau  # strength less tau, without the cancellation
    energy = np.where(is_signal, unexplained + np.log1p(tau) + ratio * np.log1p(tau / ratio), strength)
    return int(is_signal[(energy.sum(axis=1) + short * np.log(variances)).argmin()].sum())
