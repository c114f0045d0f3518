"""A cohort as a reader works through it: the order of its cases, where the reader stopped, and what they saved."""

import json
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from CSliceGenLib.composition.measures import MAIN_MEASURES
from CSliceGenLib.export.folder import stored_summary, update_result, write_result
from CSliceGenLib.export.summary import Summary, edited_slices
from CSliceGenLib.files import staged
from CSliceGenLib.result import Result
from CSliceGenLib.study.cohort import OUTDATED, Cohort

_PLACE = "place.json"


def doubt(summary: Summary) -> float:
    """Each warning counts one; to that comes the width of the reported intervals, as a share of their areas."""
    if not summary:
        return -1
    intervals, areas = summary["generated"]["interval90_cm2"], summary["reported"]["areas_cm2"]
    if summary["reported"]["source"] == "acquired" or not intervals:
        return len(summary["warnings"])
    width = sum(intervals[name][1] - intervals[name][0] for name in MAIN_MEASURES)
    return len(summary["warnings"]) + min(0.99, width / (1 + sum(areas[name] for name in MAIN_MEASURES)))


class Worklist:
    """Cases go by their number in the cohort."""

    def __init__(self, folder: Path) -> None:
        self.cohort = Cohort.open(folder)
        self.order = list(range(len(self.cohort.visits)))
        self.refusals = dict(self.cohort.refusals or {})

    def folder(self, number: int) -> Path:
        return self.cohort.result_folder(self.cohort.visits[number])

    def sort(self, *, doubtful_first: bool) -> None:
        self.order.sort()
        if doubtful_first:
            self.order.sort(key=lambda number: -doubt(stored_summary(self.folder(number))))

    def beside(self, number: int, step: int) -> int | None:
        place = self.order.index(number) + step
        return self.order[place] if 0 <= place < len(self.order) else None

    def status(self, number: int) -> str:
        if self.cohort.visits[number].name in self.refusals:
            return "refused"
        stored = stored_summary(self.folder(number))
        words = [
            stored.get("review"),
            stored.get("regenerated") and "generated again",
            stored and edited_slices(stored) and "edited",
            stored.get("warnings") and "warning",
        ]
        return ", ".join(word for word in words if word)

    @property
    def place(self) -> int:
        with suppress(OSError, ValueError, KeyError):
            name = json.loads((self.cohort.folder / _PLACE).read_bytes())["case"]
            return [visit.name for visit in self.cohort.visits].index(name)
        return self.order[0]

    def remember(self, number: int) -> None:
        with suppress(OSError), staged(self.cohort.folder / _PLACE) as draft:  # a read-only cohort can still be viewed
            draft.write_text(json.dumps({"case": self.cohort.visits[number].name}), "utf-8")

    def save(self, number: int, result: Result) -> None:
        """The cohort's table no longer holds, so it is renamed to say so until it is written again."""
        update_result(result, self.folder(number))
        for name, outdated in OUTDATED.items():
            with suppress(OSError):
                (self.cohort.folder / name).replace(self.cohort.folder / outdated)

    def replace(self, number: int, old: Result, new: Result) -> tuple[Result, Path | None]:
        """Returns the case's new result, and where the old one was put if it had been corrected."""
        kept, origin = None, old.origin
        if (old.version, old.model_version) != (new.version, new.model_version):
            origin = self.cohort.origin(self.cohort.visits[number], new.version, new.model_version)
        if old.is_edited:
            places = (self.folder(number) / "earlier" / str(place) for place in count(1))
            write_result(old, kept := next(place for place in places if not place.exists()))
        new = replace(new, origin=origin, protocol=old.protocol, is_regenerated=True)
        self.save(number, new)
        return new, kept
