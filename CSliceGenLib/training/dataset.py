"""A folder of scans to learn from: labelled, as its scans.csv lists them, or any CT volumes with no labels."""

import csv
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from CSliceGenLib.choices import VERTEBRAE
from CSliceGenLib.errors import RefusedError
from CSliceGenLib.levels.scale import extended_interp
from CSliceGenLib.scan.finding import find_scans
from CSliceGenLib.scan.source import Source


@dataclass(frozen=True)
class DataScan:
    person: str
    source: Source
    centres_mm: dict[int, float] | None = None
    """The height of each vertebra's centre, by level, where the folder gives them."""
    is_beyond: bool = False
    """Chest or pelvis slices, which teach the level network what to refuse."""

    def levels(self, z_mm: NDArray[np.float64]) -> NDArray[np.float64] | None:
        if self.centres_mm is None:
            return None
        if len(self.centres_mm) < 2:
            raise RefusedError("levels.csv gives fewer than two vertebrae for it")
        known = sorted(self.centres_mm)
        return extended_interp(-z_mm, [-self.centres_mm[level] for level in known], known)


@dataclass(frozen=True)
class LabelledSlice:
    person: str
    path: Path
    regions_path: Path


def _rows(path: Path, *columns: str) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.DictReader(file)
        if missing := [column for column in columns if column not in (reader.fieldnames or [])]:
            raise RefusedError(f"{path} lacks the columns {', '.join(missing)}")
        return list(reader)


def scans_in(folder: Path, split: str = "train") -> list[DataScan]:
    """Without a scans.csv, every scan is in the `train` split."""
    if not (folder / "scans.csv").exists():
        return [DataScan(found.subject, found.source) for found in find_scans(folder)] if split == "train" else []
    centres: dict[str, dict[int, float]] = defaultdict(dict)
    for row in _rows(folder / "levels.csv", "scan", "vertebra", "z_mm") if (folder / "levels.csv").exists() else []:
        if row["vertebra"] in VERTEBRAE:
            centres[row["scan"]][VERTEBRAE[row["vertebra"]]] = float(row["z_mm"])
    scans = []
    for row in _rows(folder / "scans.csv", "scan", "subject", "split", "path"):
        if row["split"] == split:
            known = centres.get(row["scan"])
            beyond = (folder / "beyond" / f"{row['scan']}.{side}.nii.gz" for side in ("above", "below"))
            scans.append(DataScan(row["subject"], Source(folder / row["path"]), known))
            scans += [DataScan(row["subject"], Source(path), known, True) for path in beyond if known and path.exists()]
    return scans


def labelled_slices(folder: Path) -> list[LabelledSlice]:
    if not (folder / "slices.csv").exists():
        return []
    return [
        LabelledSlice(row["subject"], *(folder / "slices" / f"{row['slice']}{end}.nii.gz" for end in ("", ".regions")))
        for row in _rows(folder / "slices.csv", "slice", "subject", "split")
        if row["split"] == "train"
    ]


def held_out_people(people: Iterable[str], count: int) -> set[str]:
    """The same people for every recipe and seed."""
    names = sorted(set(people))
    if count >= len(names):
        raise RefusedError(f"holding out {count} of {len(names)} people leaves nobody to train on")
    return set(np.random.default_rng(0).permutation(names)[:count].tolist())
