"""A result's numbers and settings, as result.json and saved scenes hold them, and the way back."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from CSliceGenLib.composition.cutoffs import Person
from CSliceGenLib.composition.labels import LabelMap
from CSliceGenLib.composition.measures import MeasuredSlice
from CSliceGenLib.composition.tissues import TissueRanges
from CSliceGenLib.errors import RefusedError
from CSliceGenLib.result import Column, Result
from CSliceGenLib.scan.slices import Protocol

FORMAT_VERSION = 1

Summary = dict[str, Any]


def _rounded(value: Any, digits: int = 2) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return [_rounded(item) for item in value]
    return None if value is None else round(float(value), digits)


def _measures(column: Column) -> Summary:
    measured = column.measured
    return {
        "areas_cm2": _rounded(measured.areas_cm2),
        "attenuation_hu": None if column.is_synthetic else _rounded(measured.attenuation_hu),
        "noise_hu": None if column.is_synthetic else _rounded(measured.noise_hu, 1),
        "visceral_to_subcutaneous": _rounded(measured.visceral_to_subcutaneous, 3),
        "edited": measured.is_edited,
        "edited_cm2": _rounded(measured.edited_cm2),
    }


def summary(result: Result) -> Summary:
    acquired, generated, *_ = result.columns
    return {
        "format_version": FORMAT_VERSION,
        "level": round(result.level, 3),
        "target": result.target,
        "warnings": list(result.warnings),
        "acquired": {"slice": result.slice, **_measures(acquired)},
        "generated": {
            "synthetic": True,
            **_measures(generated),
            "interval90_cm2": _rounded(result.intervals),
            "unedited_interval90_cm2": result.interval90_cm2,  # not rounded, since it is read back
        },
        "reported": {
            "source": result.reported_source,
            "slice": result.slice if result.scanned_slice is None else result.scanned_slice,
            **_measures(result.reported_column),
            "muscle_index_cm2_m2": _rounded(result.person.muscle_index(result.reported.areas_cm2["muscle"])),
            "muscle_class": result.muscle_class,
        },
        "review": result.review,
        "regenerated": result.is_regenerated,
        "person": asdict(result.person),
        "protocol": asdict(result.protocol),
        "version": result.version,
        "model_version": result.model_version,
        "origin": result.origin,
        "settings": {
            "level": "given" if result.level_is_given else "estimated",
            "tissues": result.tissue_method,
            "ranges": {column.key: asdict(column.measured.ranges) for column in result.columns},
            "sample": result.sample,
            "device": result.device,
        },
    }


def edited_slices(stored: Summary) -> list[str]:
    return [key for key in ("acquired", "generated", "reported") if stored[key]["edited"]]


def stored_ranges(stored: Summary) -> dict[str, TissueRanges]:
    """By column key, for each slice that the result has."""
    if stored["format_version"] > FORMAT_VERSION:
        raise RefusedError("the result was saved by a newer CSliceGen: update this one to open it")
    return {
        key: TissueRanges(**{name: tuple(ends) for name, ends in ranges.items()})
        for key, ranges in stored["settings"]["ranges"].items()
    }


def restored(stored: Summary, slices: Mapping[str, MeasuredSlice], uncertainty: LabelMap | None) -> Result:
    settings, intervals = stored["settings"], stored["generated"]["unedited_interval90_cm2"]
    return Result(
        slice=stored["acquired"]["slice"],
        level=stored["level"],
        level_is_given=settings["level"] == "given",
        target=stored["target"],
        acquired=slices["acquired"],
        generated=slices["generated"],
        interval90_cm2=intervals and {measure: tuple(ends) for measure, ends in intervals.items()},
        uncertainty=uncertainty,
        scanned_target=slices.get("scanned_target"),
        scanned_slice=stored["reported"]["slice"] if stored["reported"]["source"] == "acquired" else None,
        warnings=tuple(stored["warnings"]),
        tissue_method=settings["tissues"],
        sample=settings["sample"],
        model_version=stored["model_version"],
        device=settings["device"],
        protocol=Protocol(**stored["protocol"]),
        person=Person(**stored["person"]),
        review=stored["review"],
        is_regenerated=stored.get("regenerated", False),
        origin=stored["origin"],
        version=stored["version"],
    )
