"""Scores averaged by source level and method, with 90% confidence intervals over people."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from CSliceGenLib.choices import TARGETS
from CSliceGenLib.evaluation.trials import NEAR

ALL = "vertebrae"
METHODS = ("generated", "copy", "regression")
_DRAWS = 2000

Estimate = tuple[float, float, float]
Table = dict[str, dict[str, dict[str, Estimate]]]
"""By source, method and figure: the mean, and the ends of its interval."""


class Score(NamedTuple):
    person: str
    source: str
    method: str
    figures: dict[str, float]


def over_people(values: dict[str, list[float]]) -> Estimate:
    """People are resampled, not slices, since one person's slices err alike."""
    means = np.array([np.mean(own) for own in values.values()])
    draws = means[np.random.default_rng(0).integers(len(means), size=(_DRAWS, len(means)))].mean(axis=1)
    return float(means.mean()), float(np.percentile(draws, 5)), float(np.percentile(draws, 95))


def tabulate(scores: Iterable[Score]) -> Table:
    values: dict[tuple[str, str], dict[str, dict[str, list[float]]]] = {}
    for score in scores:
        for source in [score.source] if score.source == NEAR else [score.source, ALL]:
            for figure, value in score.figures.items():
                cell = values.setdefault((source, score.method), defaultdict(lambda: defaultdict(list)))
                cell[figure][score.person].append(value)
    return {
        source: {
            method: {figure: over_people(people) for figure, people in values[source, method].items()}
            for method in METHODS
        }
        for source in (*TARGETS, ALL, NEAR)
        if (source, METHODS[0]) in values
    }


def as_markdown(table: Table, columns: dict[str, tuple[str, int]]) -> str:
    """`columns` gives each figure's heading and decimals. Methods without these figures are left out."""
    rows = [["Source", "Method", *(heading for heading, _ in columns.values())]]
    for source, methods in table.items():
        for method, figures in methods.items():
            cells = [
                "{1:.{0}f} [{2:.{0}f}, {3:.{0}f}]".format(digits, *figures[key]) if key in figures else ""
                for key, (_, digits) in columns.items()
            ]
            if any(cells):
                rows.append([source, method, *cells])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows)
