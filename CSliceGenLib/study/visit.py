"""One scan of one person, as a cohort lists it."""

import hashlib
import re
from dataclasses import asdict, dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any

from CSliceGenLib.composition.cutoffs import Person
from CSliceGenLib.scan.source import Source


@dataclass(frozen=True)
class Visit:
    subject: str
    day: date | None
    source: Source
    listed_as: str
    """The path as the table gives it, or within the folder; it stays the same when the study is moved."""
    slice: int | None = None
    level: float | None = None
    person: Person = field(default_factory=Person)

    @property
    def name(self) -> str:
        """Of its result folder: readable, safe on every file system, and its own."""
        facts = (self.subject, str(self.day), self.listed_as, self.source.series, self.slice)
        digest = hashlib.sha256(ascii(facts).encode()).hexdigest()[:8]
        return f"{safe_name(self.subject)}_{self.day or 'undated'}_{digest}"

    @property
    def choice(self) -> tuple[int, int | None]:
        """Of a series and a slice within the source."""
        return self.source.series or 1, self.slice

    def person_or(self, entered: Person) -> Person:
        """The table's details; where it has none, those that a reader entered."""
        if self.person.height_m or self.person.sex:
            return self.person
        return replace(entered, weight_kg=self.person.weight_kg, cutoff=self.person.cutoff)

    def plain(self) -> dict[str, Any]:
        source = {
            "path": str(self.source.path),
            "files": [str(file) for file in self.source.files],
            "series": self.source.series,
        }
        return asdict(self) | {"day": self.day and self.day.isoformat(), "source": source}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "Visit":
        source = plain["source"]
        rich: dict[str, Any] = {
            "day": plain["day"] and date.fromisoformat(plain["day"]),
            "source": Source(Path(source["path"]), tuple(map(Path, source["files"])), source["series"]),
            "person": Person(**plain["person"]),
        }
        return cls(**plain | rich)


def safe_name(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9-]+", "-", text)[:40].strip("-") or "subject"
