"""Corrected slices as a labelled data folder, on which `cslicegen train regions` fine-tunes."""

import csv
import hashlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from CSliceGenLib.errors import RefusedError
from CSliceGenLib.export.folder import read_result, work_in
from CSliceGenLib.export.nrrd import write_map, write_slice
from CSliceGenLib.files import staged
from CSliceGenLib.progress import Progress, silent
from CSliceGenLib.result import Result

_COLUMNS = ["slice", "subject", "split"]


def worked_on(folders: Sequence[tuple[str, Path]], progress: Progress = silent) -> Iterator[tuple[str, Result]]:
    """From each subject's result folder, the results that somebody has changed."""
    for done, (subject, folder) in enumerate(folders):
        progress("Looking for corrections", done, len(folders))
        if work_in(folder):
            yield subject, read_result(folder)


def write_labels(results: Iterable[tuple[str, Result]], folder: Path) -> int:
    """Adds each person's corrected acquired slices, never a generated one, and returns how many."""
    listing, rows, count = folder / "slices.csv", {}, 0
    if listing.exists():
        with listing.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.DictReader(file)
            if reader.fieldnames != _COLUMNS:
                raise RefusedError(f"{folder} holds other labels: choose a folder of its own")
            rows = {row["slice"]: row for row in reader}
    for subject, result in results:
        for measured in (column.measured for column in result.columns if not column.is_synthetic):
            if not measured.is_edited:
                continue
            name = hashlib.sha256(measured.axial.hu.tobytes()).hexdigest()[:16]
            with staged(folder / "slices" / f"{name}.nii.gz") as draft:
                write_slice(draft, measured.axial)
            with staged(folder / "slices" / f"{name}.regions.nii.gz") as draft:
                write_map(draft, measured.regions, measured.axial)
            # Training needs only to tell people apart.
            person = hashlib.sha256(subject.encode()).hexdigest()[:12]
            rows[name], count = {"slice": name, "subject": person, "split": "train"}, count + 1
    if not count:
        raise RefusedError("no acquired slice has been corrected, so there are no labels to export")
    with staged(listing) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, _COLUMNS)
        writer.writeheader()
        writer.writerows(rows.values())
    return count
