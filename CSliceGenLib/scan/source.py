"""Where a scan is: a file or a folder, or some of the files in a folder."""

import re
from dataclasses import dataclass
from pathlib import Path

from CSliceGenLib.progress import Progress, silent
from CSliceGenLib.scan.reading import files_under, read_scan
from CSliceGenLib.scan.slices import Scan

_PIXEL_FILE = re.compile(r"^(?:ElementDataFile\s*=|data ?file:)\s*(.+?)\s*$", re.MULTILINE)


@dataclass(frozen=True)
class Source:
    path: Path
    files: tuple[Path, ...] = ()
    series: int | None = None

    def read(self, progress: Progress = silent) -> Scan:
        if not self.files:
            return read_scan(self.path, self.series, progress)
        from CSliceGenLib.scan.dicom_series import read_dicom  # pydicom is slow to import

        return read_dicom(self.files, self.series, progress)

    @property
    def all_files(self) -> list[Path]:
        """With the pixel file that a detached header names."""
        if self.path.suffix.lower() in (".mhd", ".nhdr") and self.path.is_file():
            named = (self.path.parent / name for name in _PIXEL_FILE.findall(self.path.read_text("latin-1")))
            return [self.path, *filter(Path.is_file, named)]
        return list(self.files) or files_under(self.path)
