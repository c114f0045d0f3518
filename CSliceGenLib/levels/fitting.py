"""A spine fitted to the level network's readings of one slice or of many."""

import numpy as np
from numpy.typing import NDArray

from CSliceGenLib.levels.scale import KNOWN_RANGE, depth_mm, level_at_depth
from CSliceGenLib.levels.survey import CountChances, Survey
from CSliceGenLib.scan.slices import Floats

_COARSE_SPREAD = 0.4  # vertebrae; this and the next were chosen on held-out training people
_PHASE_CERTAINTY = 3.0
_INDEPENDENT_COARSE_MM = 150.0  # a person's organs mislead all their slices alike
_INDEPENDENT_PHASE_MM = 15.0
_STATURES = np.linspace(0.76, 1.24, 25)
_STATURE_SPREAD = 0.08
_CANDIDATE_LEVELS = np.arange(KNOWN_RANGE[0], KNOWN_RANGE[1], 0.02)
_LOCAL_MM = 12.0
_COUNT_SHARPNESS = 1.6  # makes the chances match how often held-out people were miscounted


def _count_chances(cumulative: Floats, level: float, coarse_worth: float) -> CountChances:
    """More slices place the spine better, but a person whose build misleads is miscounted as often."""
    ends = np.interp([level - 0.5, level + 0.5], _CANDIDATE_LEVELS, cumulative / cumulative[-1])
    odds = np.diff([0, *ends, 1]).clip(0) ** (_COUNT_SHARPNESS / coarse_worth)
    higher, right, lower = (odds / odds.sum()).tolist()
    return higher, right, lower


def fit_levels(coarse: Floats, phase: NDArray[np.complexfloating], read_z_mm: Floats, z_mm: Floats) -> Survey:
    """The levels at `z_mm`, from readings at `read_z_mm`.

    The coarse readings count the vertebrae, and the phase places the slice within one. Every shift and stature
    of an average spine is weighed by both; the median shift is taken, and then bent to the phases nearby.
    """
    anchor_mm = read_z_mm[abs(coarse - 2.5).argmin()]
    span_mm = np.ptp(read_z_mm)
    coarse_worth = 1 + span_mm / _INDEPENDENT_COARSE_MM

    def spine(anchor_level: Floats, stature: Floats, at_mm: Floats) -> Floats:
        return level_at_depth(depth_mm(anchor_level) + (anchor_mm - at_mm) / stature)

    candidates = spine(_CANDIDATE_LEVELS[:, None, None], _STATURES[:, None], read_z_mm).astype(np.float32)
    coarse, phase = coarse.astype(np.float32), phase.astype(np.complex64)  # cosines and logarithms are far quicker so
    miss = (candidates.clip(*KNOWN_RANGE) - coarse.clip(*KNOWN_RANGE)) / _COARSE_SPREAD
    by_anatomy = -4 * np.log1p(miss**2 / 7).mean(axis=2)  # Student's t: head and legs give wild readings
    by_phase = (abs(phase) * np.cos(2 * np.pi * candidates - np.angle(phase))).mean(axis=2)
    evidence = (
        by_anatomy * coarse_worth
        + by_phase * _PHASE_CERTAINTY * min(len(phase), 1 + span_mm / _INDEPENDENT_PHASE_MM)
        - 0.5 * ((_STATURES - 1) / _STATURE_SPREAD) ** 2
    )
    cumulative = np.exp(evidence - evidence.max()).sum(axis=1).cumsum()
    shift = np.searchsorted(cumulative, cumulative[-1] / 2)
    stature = evidence[shift].argmax()
    levels = spine(_CANDIDATE_LEVELS[shift], _STATURES[stature], z_mm)
    count_chances = _count_chances(cumulative, _CANDIDATE_LEVELS[shift], coarse_worth)
    if len(phase) == 1:
        return Survey(levels, z_mm, count_chances)
    nearness = np.exp(-0.5 * ((z_mm[:, None] - read_z_mm) / _LOCAL_MM) ** 2)
    lead = nearness @ (phase * np.exp(-2j * np.pi * candidates[shift, stature]))
    return Survey(levels + np.arctan2(lead.imag, abs(lead.real) + 1) / (2 * np.pi), z_mm, count_chances)
