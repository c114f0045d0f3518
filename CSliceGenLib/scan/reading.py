"""The door for files."""

from pathlib import Path

from CSliceGenLib.errors import RefusedError
from CSliceGenLib.progress import Progress, silent
from CSliceGenLib.scan.images import SUFFIXES, read_image
from CSliceGenLib.scan.slices import Scan


def read_scan(path: str | Path, progress: Progress = silent) -> Scan:
    """Reads a DICOM file, a folder with one DICOM series, or a NIfTI, NRRD or MetaImage file."""
    path = Path(path)
    if not path.exists():
        raise RefusedError("there is no such file or folder")
    if path.is_file() and path.name.lower().endswith(SUFFIXES):
        return read_image(path)
    from CSliceGenLib.scan.dicom import read_dicom

    return read_dicom(sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path], progress)


def scan_name(path: Path) -> str:
    """The name without its extensions. Other dots stay, since DICOM files are often named by their UID."""
    name = path.absolute().name if path.name != ".." else path.resolve().name
    suffix = next((suffix for suffix in (*SUFFIXES, ".dcm", ".dicom", ".ima") if name.lower().endswith(suffix)), "")
    stem = name[: len(name) - len(suffix)]
    return stem if stem.strip(".") else "scan"
