"""A cohort's output folder: its plan, and which result belongs to which visit."""

import hashlib
import json
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from CSliceGenLib.choices import DEFAULT_CUTOFF, DEFAULT_TARGET
from CSliceGenLib.errors import RefusedError
from CSliceGenLib.export.folder import stored_summary
from CSliceGenLib.export.summary import Summary
from CSliceGenLib.files import recover, staged
from CSliceGenLib.progress import Progress, silent
from CSliceGenLib.study.listing import list_visits
from CSliceGenLib.study.visit import Visit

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

    def is_from(self, stored: Summary, visit: Visit) -> bool:
        """Whether that result is from the visit's present input and settings, whatever the weights and release."""
        return stored["origin"] == self.origin(visit, stored["version"], stored["model_version"])

    def _follow_mended_rows(self, earlier: list[Visit]) -> None:
        """A row's subject, date and path name its folder, so the result must move when one of them is mended."""
        names, new_rows = {visit.name for visit in self.visits}, defaultdict(list)
        for visit in self.visits:
            if not self.result_folder(visit).exists():
                new_rows[visit.subject].append(visit)
                new_rows[visit.listed_as].append(visit)
        for old in earlier:
            stored = {} if old.name in names else stored_summary(self.result_folder(old))
            for new in [*new_rows[old.listed_as], *new_rows[old.subject]] if stored else []:
                # Another shard may have moved it just now, and a new row may have no readable scan.
                with suppress(FileNotFoundError, RefusedError):
                    if new.choice == old.choice and not self.result_folder(new).exists() and self.is_from(stored, new):
                        self.result_folder(old).rename(self.result_folder(new))
                        break
