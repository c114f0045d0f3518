"""A result in words and table cells, the same in the panel, the picture and the report."""

from CSliceGenLib.composition.labels import title
from CSliceGenLib.composition.measures import MAIN_MEASURES, MEASURES
from CSliceGenLib.result import Column, Result


def with_interval(cm2: float, interval: tuple[float, float] | None) -> str:
    return f"{cm2:.1f}" + (" ({:.0f} to {:.0f})".format(*interval) if interval else "")


def area_text(result: Result, column: Column, measure: str) -> str:
    """A generated area never goes without its interval, where the generator gives one."""
    intervals = result.intervals if column.is_synthetic else None
    return with_interval(column.measured.areas_cm2[measure], intervals[measure] if intervals else None)


def table_rows(result: Result) -> dict[str, list[str]]:
    """By row heading, one cell for each of the result's columns."""

    def text(value: float | None, digits: int) -> str:
        return "" if value is None else f"{value:.{digits}f}"

    columns = result.columns
    rows = {f"{title(name)} (cm2)": [area_text(result, column, name) for column in columns] for name in MEASURES}
    rows["Visceral / subcutaneous"] = [text(column.measured.visceral_to_subcutaneous, 2) for column in columns]
    for name in MAIN_MEASURES:
        rows[f"{title(name)} (mean HU)"] = [
            "" if column.is_synthetic else text(column.measured.attenuation_hu[name], 1) for column in columns
        ]
    if index := result.person.muscle_index(result.reported.areas_cm2["muscle"]):
        rows["Muscle index (cm2/m2)"] = [text(index, 1) if column.is_reported else "" for column in columns]
    return rows


def remarks(result: Result) -> list[str]:
    """What is reported and why."""
    if result.scanned_slice is None:
        lines = [f"The reported {result.target} is synthetic: an estimate from slice {result.slice}. Check it by eye."]
    else:
        lines = [f"{result.target} was scanned, so the real slice {result.scanned_slice} is reported."]
    if result.muscle_class:
        lines.append(f"The muscle index is {result.muscle_class}.")
    elif result.person.height_m and result.person.sex:
        lines.append("No cut-off is applied: that needs an acquired slice at L3.")
    return lines


def method_text(result: Result) -> str:
    ranges = result.acquired.ranges
    spans = ("{:g} to {:g}".format(*ends) for ends in (ranges.muscle_hu, ranges.visceral_fat_hu, ranges.fat_hu))
    return (
        "Muscle {} HU, visceral fat {}, other fat {}. ".format(*spans)
        + f"Level {result.level:.2f}, {'given' if result.level_is_given else 'estimated'} (T12 = 0, L5 = 5). "
        + "90% intervals in brackets. " * bool(result.interval90_cm2)
        + f"Models {result.model_version}. For research use."
    )
