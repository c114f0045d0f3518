"""The door for files."""

from pathlib import Path

from CSliceGenLib.errors import RefusedError
from CSliceGenLib.progress import Progress, silent
from CSliceGenLib.scan.images import SUFFIXES, read_image
from CSliceGenLib.scan.slices import Scan


def is_image_file(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIXES) and path.is_file()


def files_under(path: Path, skipping: Path | None = None) -> list[Path]:
    """Through links too, but each folder once. The `._` twins that macOS leaves are not scans.

    A broken link or a folder that cannot be opened is listed as a file, so that it is refused and not overlooked.
    """
    if not path.is_dir():
        return [path]
    files, tops, seen = [], [path], {*path.resolve().parents, skipping and skipping.resolve()}
    for top in tops:  # links wait until here, so that a folder goes by its own name where it can
        for folder, subfolders, names in top.walk(on_error=lambda error: files.append(Path(error.filename))):
            if (real := folder.resolve()) in seen:
                subfolders.clear()
                continue
            seen.add(real)
            subfolders.sort()
            for entry in (folder / name for name in sorted(names) if not name.startswith("._")):
                if entry.is_file() or not entry.exists():
                    files.append(entry)
                elif entry.is_dir():
                    tops.append(entry)
    return sorted(files)


def read_scan(path: str | Path, series: int | None = None, progress: Progress = silent) -> Scan:
    """Reads a DICOM file or folder, or a NIfTI, NRRD or MetaImage file.

    A folder with several series or phases is refused with a numbered listing, from which `series` picks.
    """
    path = Path(path)
    if not path.exists():
        raise RefusedError("there is no such file or folder")
    if is_image_file(path):
        return read_image(path)
    from CSliceGenLib.scan.dicom_series import read_dicom  # pydicom is slow to import

    files = files_under(path)
    if files and all(map(is_image_file, files)):
        raise RefusedError(f"a folder is read as DICOM: name a file in it, such as {files[0].name}")
    return read_dicom(files, series, progress)


def scan_name(path: Path) -> str:
    """The name without its extensions. Other dots stay, since DICOM files are often named by their UID."""
    name = path.absolute().name if path.name != ".." else path.resolve().name
    suffix = next((suffix for suffix in (*SUFFIXES, ".dcm", ".dicom", ".ima") if name.lower().endswith(suffix)), "")
    stem = name[: len(name) - len(suffix)]
    return stem if stem.strip(".") else "scan"
