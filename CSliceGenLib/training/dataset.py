"""A labelled data folder, of which only the `train` people are ever read."""

import csv
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from CSliceGenLib.choices import VERTEBRAE
from CSliceGenLib.errors import RefusedError
from CSliceGenLib.levels.scale import extended_interp


@dataclass(frozen=True)
class LabelledScan:
    name: str
    person: str
    path: Path
    beyond: tuple[Path, ...]
    """Chest and pelvis slices in the same coordinates."""
    centres_mm: dict[int, float]
    """The height of each vertebra's centre, by level."""

    def levels(self, z_mm: NDArray[np.float64]) -> NDArray[np.float64]:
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


def labelled_scans(folder: Path, split: str = "train") -> list[LabelledScan]:
    centres: dict[str, dict[int, float]] = defaultdict(dict)
    for row in _rows(folder / "levels.csv", "scan", "vertebra", "z_mm"):
        if row["vertebra"] in VERTEBRAE:
            centres[row["scan"]][VERTEBRAE[row["vertebra"]]] = float(row["z_mm"])
    scans = []
    for row in _rows(folder / "scans.csv", "scan", "subject", "split", "path"):
        name = row["scan"]
        if row["split"] != split:
            continue
        if len(centres[name]) < 2:
            raise RefusedError(f"{folder / 'levels.csv'} gives fewer than two vertebrae for {name}")
        beyond = (folder / "beyond" / f"{name}.{side}.nii.gz" for side in ("above", "below"))
        scans.append(
            LabelledScan(name, row["subject"], folder / row["path"], tuple(filter(Path.exists, beyond)), centres[name])
        )
    return scans


def labelled_slices(folder: Path) -> list[LabelledSlice]:
    return [
        LabelledSlice(
            row["subject"],
            folder / "slices" / f"{row['slice']}.nii.gz",
            folder / "slices" / f"{row['slice']}.regions.nii.gz",
        )
        for row in _rows(folder / "slices.csv", "slice", "subject", "split")
        if row["split"] == "train"
    ]


def held_out_people(people: set[str], count: int) -> set[str]:
    """The same people for every recipe and seed."""
    if count >= len(people):
        raise RefusedError(f"holding out {count} of {len(people)} people leaves nobody to train on")
    return set(np.random.default_rng(0).permutation(sorted(people))[:count].tolist())
