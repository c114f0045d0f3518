"""Every scan under a folder, and whose it is."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

from CSliceGenLib.errors import RefusedError
from CSliceGenLib.progress import Progress, silent
from CSliceGenLib.scan.dicom_series import take_inventory
from CSliceGenLib.scan.reading import files_under, is_image_file, scan_name
from CSliceGenLib.scan.source import Source


@dataclass(frozen=True)
class FoundScan:
    source: Source
    subject: str
    day: date | None = None
    detail: str = ""
    """Which of several series it is."""


def find_scans(folder: Path, progress: Progress = silent, skipping: Path | None = None) -> list[FoundScan]:
    """A person is a DICOM patient ID; without one, the first folder below `folder`, or else the file's name.

    A damaged DICOM file is listed as a scan of its own, which is then refused with its cause.
    """
    if not folder.is_dir():
        raise RefusedError(f"there is no folder {folder}")

    def subject_of(path: Path) -> str:
        return scan_name(Path(path.relative_to(folder).parts[0]))

    files = files_under(folder, skipping)
    images = set(filter(is_image_file, files))
    inventory = take_inventory([path for path in files if path not in images], progress)
    found = [FoundScan(Source(path), subject_of(path)) for path in sorted([*images, *inventory.damaged])]
    seen: dict[tuple[Path, ...], int] = {}
    for series in inventory.series:
        paths = tuple(series.paths)
        seen[paths] = seen.get(paths, 0) + 1  # a multi-frame file can hold several
        source = Source(paths[0] if len(paths) == 1 else paths[0].parent, paths, seen[paths])
        found.append(FoundScan(source, series.header.subject or subject_of(paths[0]), series.header.day, str(series)))
    if not found:
        raise RefusedError(f"{folder} holds no axial CT scans in DICOM, NIfTI, NRRD or MetaImage format")
    return found
