"""The result folder."""

import hashlib
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from CSliceGenLib.composition.labels import Region, Tissue
from CSliceGenLib.composition.measures import MeasuredSlice
from CSliceGenLib.errors import RefusedError
from CSliceGenLib.export.nrrd import read_labels, read_slice, write_map, write_segmentation, write_slice
from CSliceGenLib.export.overview import overview
from CSliceGenLib.export.summary import Summary, edited_slices, restored, stored_ranges, summary
from CSliceGenLib.files import staged
from CSliceGenLib.result import Result
from CSliceGenLib.scan.slices import Scan

SUMMARY, REPORT, DICOM = "result.json", "report.html", "dicom"
_UNCERTAINTY = "generated.uncertainty.nrrd"
_FILE_MANAGER_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


def write_result(result: Result, folder: str | Path, *, report: bool = False, dicom: Scan | None = None) -> None:
    """Writes the whole folder or nothing. An earlier result is replaced only if nobody has worked on it.

    `report` adds an HTML report. `dicom`, the scan that the result was made from, adds DICOM objects.
    """
    folder = Path(folder)
    if work := work_in(folder):
        raise RefusedError(f"{work}, so it is kept: choose another output folder")
    update_result(result, folder, report=report, dicom=dicom)


def update_result(result: Result, folder: Path, *, report: bool = False, dicom: Scan | None = None) -> None:
    """For a result that was read from `folder` and has been worked on. Files that others put there stay."""
    written = stored_summary(folder).get("sha256", {})
    with staged(folder) as draft, ThreadPoolExecutor(1) as beside:
        draft.mkdir()
        picture = beside.submit(lambda: overview(result).save(draft / "overview.png", compress_level=1))
        for column in result.columns:
            measured, stem, synthetic = column.measured, draft / column.key, column.is_synthetic
            axial, automatic = measured.axial, measured.automatic or measured
            write_slice(Path(f"{stem}.nrrd"), axial, synthetic=synthetic)
            write_segmentation(Path(f"{stem}.seg.nrrd"), measured.tissues, Tissue, axial, synthetic=synthetic)
            write_segmentation(Path(f"{stem}.regions.seg.nrrd"), measured.regions, Region, axial, synthetic=synthetic)
            write_map(Path(f"{stem}.automatic.nrrd"), automatic.regions, axial, synthetic=synthetic)
        if result.uncertainty is not None:
            write_map(draft / _UNCERTAINTY, result.uncertainty, result.generated.axial, synthetic=True)
        picture.result()
        if report or REPORT in written:
            from CSliceGenLib.export.report import scan_report

            (draft / REPORT).write_text(scan_report(result, folder.name), "utf-8")
        if dicom:
            from CSliceGenLib.export.dicom import write_dicom

            write_dicom(result, dicom, draft / DICOM)
        digests = _digests(draft)
        (draft / SUMMARY).write_text(json.dumps(summary(result) | {"sha256": digests}, indent=2) + "\n", "utf-8")
        for name in changed_files(folder):
            kept = draft / ("edited-elsewhere" if name in written or name in digests else "") / name
            kept.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(folder / name, kept)


def read_result(folder: str | Path) -> Result:
    """The result as its files stand, so masks that were edited in another program count."""
    folder = Path(folder)
    stored, changed = stored_summary(folder), changed_files(folder)
    try:
        slices = {}
        for key, ranges in stored_ranges(stored).items():
            axial = read_slice(folder / f"{key}.nrrd")
            automatic = MeasuredSlice(axial, read_labels(folder / f"{key}.automatic.nrrd", axial), ranges)
            regions_name, tissues_name = f"{key}.regions.seg.nrrd", f"{key}.seg.nrrd"
            regions = read_labels(folder / regions_name, axial, Region)
            tissues = read_labels(folder / tissues_name, axial, Tissue)
            if regions_name not in changed:
                slices[key] = automatic.edited(regions, tissues)
            else:  # those tissues were cut from the earlier regions, so only what was painted on them counts
                slices[key] = automatic.edited(tissues=tissues if tissues_name in changed else None).edited(regions)
        has_map = (folder / _UNCERTAINTY).exists()
        uncertainty = read_labels(folder / _UNCERTAINTY, slices["generated"].axial) if has_map else None
        return restored(stored, slices, uncertainty)
    except (KeyError, TypeError, RuntimeError) as error:
        raise RefusedError(f"{folder} is not a whole result folder") from error


def read_summary(folder: Path) -> Summary:
    """As `read_result` would give it, without reading the images unless one has changed."""
    stored = stored_summary(folder)
    if not stored or is_edited_elsewhere(folder, stored):
        return summary(read_result(folder))
    stored_ranges(stored)
    return stored


def changed_files(folder: Path) -> list[str]:
    """Files that are not as they were written: edited, or put there by somebody else."""
    written = stored_summary(folder).get("sha256", {})
    return [name for name, digest in _digests(folder).items() if written.get(name) != digest]


def is_edited_elsewhere(folder: Path, stored: Summary) -> bool:
    """Whether another program has changed one of the result's own files."""
    return any(name in stored["sha256"] for name in changed_files(folder))


def work_in(folder: Path) -> str | None:
    """Says what a person has done in a folder, if anything."""
    stored = stored_summary(folder)
    for name in changed_files(folder) or [SUMMARY] * (not stored and (folder / SUMMARY).exists()):
        return f"{folder / name} was edited or is not part of a result"
    if stored and (stored["review"] or edited_slices(stored)):
        return f"the result in {folder} was corrected or reviewed"
    return None


def stored_summary(folder: Path) -> Summary:
    """result.json as it was written; empty if there is none of ours."""
    try:
        stored = json.loads((folder / SUMMARY).read_bytes())
    except (OSError, ValueError):
        return {}
    return stored if isinstance(stored, dict) and "sha256" in stored else {}


def _names(folder: Path) -> list[str]:
    files = (path for path in sorted(folder.rglob("*")) if path.is_file() and path.name not in _FILE_MANAGER_LITTER)
    return [name for path in files if (name := path.relative_to(folder).as_posix()) != SUMMARY]


def _digests(folder: Path) -> dict[str, str]:
    return {name: hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in _names(folder)}
