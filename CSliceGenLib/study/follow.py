"""A person's visits side by side: what changed, by more than the estimates' margins or not, and under what protocol."""

import math
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from CSliceGenLib.composition.measures import MAIN_MEASURES
from CSliceGenLib.export.summary import Summary
from CSliceGenLib.export.wording import with_interval
from CSliceGenLib.levels.scale import level_name
from CSliceGenLib.scan.slices import Protocol

_PROTOCOL_NAMES = {
    "contrast": "contrast",
    "kvp": "tube voltage (kV)",
    "thickness_mm": "slice thickness (mm)",
    "kernel": "kernel",
    "scanner": "scanner",
}
_TELLING_VARIANCE = 20**2  # noise of 20 HU more moves an area by about 1%


class Value(NamedTuple):
    as_scanned: float
    at_target: float
    interval: tuple[float, float] | None


class Point(NamedTuple):
    """One visit's result, in as little as plots and tables need."""

    day: date | None
    level: float
    is_synthetic: bool
    values: dict[str, Value]
    protocol: Protocol
    model_version: str
    noise_hu: float | None = None

    @classmethod
    def of(cls, day: date | None, summary: Summary) -> "Point":
        synthetic = summary["reported"]["source"] == "generated"
        intervals = summary["generated"]["interval90_cm2"] if synthetic else None
        acquired, reported = (summary[key]["areas_cm2"] for key in ("acquired", "reported"))
        values = {name: Value(acquired[name], reported[name], intervals and intervals[name]) for name in MAIN_MEASURES}
        protocol, noise_hu = Protocol(**summary["protocol"]), summary["acquired"].get("noise_hu")
        return cls(day, summary["level"], synthetic, values, protocol, summary["model_version"], noise_hu)


def in_order(points: Sequence[Point]) -> list[Point]:
    return sorted(points, key=lambda point: point.day or date.max)


def timeline(points: Sequence[Point], *, dated: bool) -> list[float]:
    """Years since the first visit, or else the visit's number."""
    days = [point.day for point in points if point.day]
    return [(day - days[0]).days / 365.25 for day in days] if dated else [1.0 + count for count in range(len(points))]


def line(points: Sequence[Point], measure: str, *, harmonised: bool, dated: bool) -> list[tuple[float, float]]:
    """Time and area, for plots."""
    values = (point.values[measure] for point in points)
    areas = (value.at_target if harmonised else value.as_scanned for value in values)
    return list(zip(timeline(points, dated=dated), areas, strict=True))


def axis_title(*, dated: bool) -> str:
    return "Years since the first visit" if dated else "Visit"


def change_text(before: Point, after: Point, measure: str) -> str:
    """The two estimates' errors are taken as independent. One person's are alike, so the margin errs wide."""
    change = after.values[measure].at_target - before.values[measure].at_target
    intervals = [point.values[measure].interval for point in (before, after) if point.is_synthetic]
    if not intervals or not all(intervals):
        return f"{change:+.1f}"
    smaller, larger = sorted((point.values[measure] for point in (before, after)), key=lambda value: value.at_target)
    upwards = smaller.interval[1] - smaller.at_target if smaller.interval else 0
    downwards = larger.at_target - larger.interval[0] if larger.interval else 0
    margin = math.hypot(upwards, downwards)
    return f"{change:+.1f}, {'beyond' if abs(change) > margin else 'within'} the margin of {margin:.0f}"


def visit_rows(points: Sequence[Point], measure: str, target: str) -> list[dict[str, str]]:
    rows = []
    for number, point in enumerate(points):
        value = point.values[measure]
        rows.append(
            {
                "Visit": str(point.day or number + 1),
                "Level": level_name(point.level),
                "As scanned": f"{value.as_scanned:.1f}",
                f"At {target}": with_interval(value.at_target, value.interval),
                "Source": "synthetic" if point.is_synthetic else "acquired",
                "Change": change_text(points[number - 1], point, measure) if number else "",
            }
        )
    return rows


def protocol_notes(points: Sequence[Point]) -> Iterator[str]:
    """Only what both headers state is compared, except that "none" against an unnamed contrast agent counts."""

    def text(value: object) -> str:
        if value is None or isinstance(value, bool):
            return {True: "yes", False: "no", None: "perhaps"}[value]
        return f"{value}".removesuffix(".0")

    for number, (before, after) in enumerate(pairwise(points), 2):
        differences = []
        for key, name in _PROTOCOL_NAMES.items():
            old, new = getattr(before.protocol, key), getattr(after.protocol, key)
            has_headers = Protocol() not in (before.protocol, after.protocol)
            is_stated = (old and new) or (has_headers and (old is False or new is False))
            if is_stated and old != new:
                differences.append(f"{name} {text(old)} to {text(new)}")
        if before.noise_hu and after.noise_hu and abs(after.noise_hu**2 - before.noise_hu**2) > _TELLING_VARIANCE:
            differences.append(f"noise (HU) {before.noise_hu:.0f} to {after.noise_hu:.0f}")
        if differences:
            yield f"The protocol changed at visit {after.day or number}: {'; '.join(differences)}."
        if before.model_version != after.model_version:
            yield f"Visit {after.day or number} was measured with other models than the one before."
