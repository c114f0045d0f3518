"""A cohort's output folder: its plan, and a result for each visit that is made once and then kept."""

import hashlib
import json
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from CSliceGenLib import __version__
from CSliceGenLib.choices import DEFAULT_CUTOFF, DEFAULT_TARGET
from CSliceGenLib.composition.cutoffs import Person
from CSliceGenLib.errors import RefusedError
from CSliceGenLib.export import folder as results
from CSliceGenLib.export.summary import Summary
from CSliceGenLib.files import recover, staged
from CSliceGenLib.progress import Progress, silent
from CSliceGenLib.scan.slices import Scan
from CSliceGenLib.study.listing import list_visits
from CSliceGenLib.study.visit import Visit

if TYPE_CHECKING:
    from CSliceGenLib.analysis import Analyser

FORMAT_VERSION = 1
PLAN = "cohort.json"
OUTDATED = {name: f"before-corrections.{name}" for name in ("cohort.csv", "cohort.xlsx", "spaghetti.png")}
"""What the outputs are called from when a reader changes a result until they are written again."""


@dataclass(frozen=True, eq=False)
class Cohort:
    folder: Path
    visits: list[Visit]
    target: str = DEFAULT_TARGET
    tissues: str = "hu"
    refusals: dict[str, str] | None = None
    """Reasons by visit name, once every visit has been tried. The results then stand as they are."""

    @classmethod
    def plan(
        cls,
        listing: Path,
        folder: Path,
        target: str = DEFAULT_TARGET,
        tissues: str = "hu",
        cutoff: str = DEFAULT_CUTOFF,
        progress: Progress = silent,
    ) -> "Cohort":
        """`listing` is a table of subject, date and path, or a folder of scans."""
        if listing.resolve() in [(folder / f"cohort{end}").resolve() for end in (".csv", ".xlsx")] + [folder.resolve()]:
            raise RefusedError("the output would replace it: choose another output folder")
        cohort = cls(folder, list_visits(listing, cutoff, folder, progress), target, tissues)
        with suppress(RefusedError):  # a first run has no earlier plan
            cohort._follow_mended_rows(cls.open(folder).visits)
        cohort.save()
        return cohort

    def _follow_mended_rows(self, earlier: list[Visit]) -> None:
        """A row's subject, date and path name its folder, so the result must move when one of them is mended."""
        names, new_rows = {visit.name for visit in self.visits}, defaultdict(list)
        for visit in self.visits:
            if not self.result_folder(visit).exists():
                new_rows[visit.subject].append(visit)
                new_rows[visit.listed_as].append(visit)
        for old in earlier:
            stored = {} if old.name in names else results.stored_summary(self.result_folder(old))
            for new in [*new_rows[old.listed_as], *new_rows[old.subject]] if stored else []:
                # Another shard may have moved it just now, and a new row may have no readable scan.
                with suppress(FileNotFoundError, RefusedError):
                    if new.choice == old.choice and not self.result_folder(new).exists() and self._is_from(stored, new):
                        self.result_folder(old).rename(self.result_folder(new))
                        break

    def _is_from(self, stored: Summary, visit: Visit) -> bool:
        """Whether that result is from the visit's present input and settings, whatever the weights and release."""
        return stored["origin"] == self.origin(visit, stored["version"], stored["model_version"])

    @classmethod
    def open(cls, folder: Path) -> "Cohort":
        try:
            plan = json.loads((folder / PLAN).read_bytes())
            if plan["format_version"] > FORMAT_VERSION:
                raise RefusedError("the cohort was saved by a newer CSliceGen: update this one to open it")
            visits = [Visit.from_plain(visit) for visit in plan["visits"]]
            return cls(folder, visits, plan["target"], plan["tissues"], plan["refusals"])
        except (OSError, json.JSONDecodeError, KeyError, TypeError) as error:
            raise RefusedError(f"{folder} has no readable {PLAN}") from error

    def save(self) -> None:
        settings = {"target": self.target, "tissues": self.tissues, "refusals": self.refusals}
        plan = {"format_version": FORMAT_VERSION, **settings, "visits": [visit.plain() for visit in self.visits]}
        with staged(self.folder / PLAN) as draft, draft.open("w", encoding="utf-8") as file:
            json.dump(plan, file)

    def result_folder(self, visit: Visit) -> Path:
        return self.folder / "scans" / visit.name

    def folders(self) -> list[tuple[str, Path]]:
        """Each visit's subject and result folder."""
        return [(visit.subject, self.result_folder(visit)) for visit in self.visits]

    def clear_up(self, visits: list[Visit]) -> None:
        """After a kill. Other visits' drafts may belong to shards that are still running."""
        recover(self.folder / "scans", {visit.name for visit in visits})

    def prepare(
        self, visit: Visit, analyser: "Analyser", progress: Progress = silent, report: bool = False, dicom: bool = False
    ) -> None:
        """Sees that the visit has a result from its present input, settings and weights.

        One that a reader has worked on outlasts the weights and the release that made it.
        Raises `RefusedError` for a bad scan, and `OSError` only when the result cannot be written.
        """
        if self.refusals is not None:
            if visit.name in self.refusals:
                raise RefusedError(self.refusals[visit.name])
            return
        folder, origin = self.result_folder(visit), self.origin(visit, __version__, analyser.models.version)
        stored = results.stored_summary(folder)
        is_whole = all((folder / name).exists() for name in stored.get("sha256", ()))
        stands = is_whole and stored.get("origin") == origin
        work = None if stands else results.work_in(folder)
        if stored.get("regenerated"):
            work = work or f"a reader generated the result in {folder} again"
        if not stands and stored and is_whole and (work or _departs_from_row(stored, visit)):
            stands = self._is_from(stored, visit)
        if stands:
            self._update(visit, stored, report, dicom)
            return
        if work:
            raise RefusedError(
                f"{work}, but its input or settings have changed since: move that folder away to redo the scan"
            )
        scan = _read(visit, progress)
        person = visit.person_or(Person(**stored["person"])) if stored else visit.person
        options: dict[str, Any] = {"slice": visit.slice, "level": visit.level, "person": person}
        result = analyser.analyse(scan, target=self.target, tissues=self.tissues, progress=progress, **options)
        source = scan if dicom and scan.dicom_frames else None
        results.write_result(replace(result, origin=origin), folder, report=report, dicom=source)

    def _update(self, visit: Visit, stored: Summary, report: bool, dicom: bool) -> None:
        """Brings a result that is kept into line with the person's details and the files asked for."""
        folder, person = self.result_folder(visit), visit.person_or(Person(**stored["person"]))
        if results.is_edited_elsewhere(folder, stored):
            return  # those files are left exactly as they are
        page = folder / results.REPORT
        is_page_due = visit.name not in page.read_text("utf-8", "replace") if page.exists() else report
        is_outdated = vars(person) != stored["person"] or is_page_due
        has_dicom = (folder / results.DICOM).exists()
        scan = _read(visit, silent) if (dicom and not has_dicom) or (has_dicom and is_outdated) else None
        source = scan if scan and scan.dicom_frames else None
        if is_outdated or source:
            results.update_result(
                replace(results.read_result(folder), person=person), folder, report=report, dicom=source
            )

    def origin(self, visit: Visit, version: str, model_version: str) -> str:
        """A digest of all that decides a result."""
        if not visit.listed_as:
            raise RefusedError("the row gives no path")
        if not visit.source.path.exists():
            raise RefusedError("there is no such file or folder")
        settings = (version, model_version, self.target, self.tissues, visit.level)
        digest = hashlib.sha256(repr(settings).encode())
        try:
            for path in visit.source.all_files:
                if self.folder.resolve() not in path.parents:
                    with path.open("rb") as file:
                        digest.update(hashlib.file_digest(file, "sha256").digest())
        except OSError as error:
            raise RefusedError(f"it cannot be read: {error.strerror}") from error
        return digest.hexdigest()


def _departs_from_row(stored: Summary, visit: Visit) -> bool:
    """How a reader's choice shows in a result from before 0.4.0, which does not say who made it."""
    settings, picked = stored["settings"], stored["acquired"]["slice"]
    level = stored["level"] if settings["level"] == "given" else None
    if settings["sample"] or level != (visit.level and round(visit.level, 3)):
        return True
    if visit.slice is not None:
        return picked != visit.slice
    return level is None and picked != stored["reported"]["slice"]  # left to itself, a cohort picks the reported one


def _read(visit: Visit, progress: Progress) -> Scan:
    try:
        return visit.source.read(progress)
    except OSError as error:
        raise RefusedError(f"it cannot be read: {error.strerror}") from error
