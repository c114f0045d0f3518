"""The door for files."""

from pathlib import Path

from CSliceGenLib.errors import RefusedError
from CSliceGenLib.progress import Progress, silent
from CSliceGenLib.scan.images import SUFFIXES, read_image
from CSliceGenLib.scan.slices import Scan


def is_image_file(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIXES) and path.is_file()


def files_under(path: Path) -> list[Path]:
    """Hidden files, such as the `._` twins that macOS leaves, are not scans."""
    if not path.is_dir():
        return [path]
    return sorted(file for file in path.rglob("*") if not file.name.startswith("._") and file.is_file())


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
