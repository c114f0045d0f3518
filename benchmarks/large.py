"""The command on long series and large cohorts, from cold, with its peak memory. Needs Linux: large.py."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pydicom

from CSliceGenLib.resources import SAMPLE

_SERIES_MM = 100


def measure(name: str, *arguments: object) -> None:
    start, command = time.perf_counter(), [sys.executable, "-m", "CSliceGenLib", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as run:
        _, status, usage = os.wait4(run.pid, 0)
    assert status == 0, name
    print(f"{time.perf_counter() - start:8.1f} s  {usage.ru_maxrss / 1024:5.0f} MB  {name}", flush=True)


def write_series(folder: Path, count: int) -> Path:
    header = pydicom.dcmread(SAMPLE)
    header.decompress()
    folder.mkdir()
    for number in range(count):
        header.ImagePositionPatient[2] = f"{number * _SERIES_MM / count:.3f}"
        header.SOPInstanceUID = pydicom.uid.generate_uid()
        header.save_as(folder / header.SOPInstanceUID)
    return folder


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for count in (50, 2000):
            series = write_series(scratch / f"series{count}", count)
            measure(f"`run` on a series of {count} files", "run", series, "-o", scratch / "out")
        files = sorted(series.iterdir())
        for count in (10, 200, 2000):
            rows = (f"{number // 3},{2020 + number % 3}-01-01,{files[number]}" for number in range(count))
            (table := scratch / f"{count}.csv").write_text("\n".join(["subject,date,path", *rows]))
            measure(f"`cohort` of {count} slices", "cohort", table, "-o", scratch / f"cohort{count}")
        measure("the same again, with nothing to redo", "cohort", table, "-o", scratch / f"cohort{count}")


if __name__ == "__main__":
    main()
