"""Training slices, outlined and levelled once and kept on disk, so that memory does not grow with their number."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import SimpleITK as sitk
import torch
from numpy.typing import NDArray
from torch import Tensor
from tqdm import tqdm

from CSliceGenLib.composition.labels import LabelMap, Region
from CSliceGenLib.composition.measures import MeasuredSlice
from CSliceGenLib.composition.outliner import Outliner
from CSliceGenLib.errors import RefusedError
from CSliceGenLib.files import staged
from CSliceGenLib.generation.description import describe
from CSliceGenLib.generation.disc import from_disc
from CSliceGenLib.generation.shape import Shape
from CSliceGenLib.levels.reader import LevelReader
from CSliceGenLib.levels.regression import survey_scan
from CSliceGenLib.networks.canvas import FramedSlice, framer, sample_hu, sample_labels, through
from CSliceGenLib.networks.inference import loader
from CSliceGenLib.networks.weights import weights_digest
from CSliceGenLib.progress import silent
from CSliceGenLib.resources import LEVEL_NAMES, OUTLINER_NAMES
from CSliceGenLib.scan.images import read_image
from CSliceGenLib.training import processes
from CSliceGenLib.training.dataset import DataScan, LabelledSlice, held_out_people, labelled_slices, scans_in
from CSliceGenLib.training.run import Run

_LAYOUT = "5"  # part of each folder's name; a change here makes the store anew
_FINEST_STEP_MM = 2.4
_FEWEST_ABDOMINAL_SLICES = 4

Row = dict[str, Any]


@dataclass(frozen=True, eq=False)
class StoredScan:
    person: str
    folder: Path
    is_beyond: bool
    levels: NDArray[np.float64]

    def __getitem__(self, name: str) -> NDArray[Any]:
        """One row a slice. Mapped anew each time, since every open map holds a file and keeps its pages."""
        return np.load(f"{self.folder}/{name}.npy", mmap_mode="r")  # numpy would resolve a Path, slowly

    @cached_property
    def _frames(self) -> Tensor:
        return torch.tensor(self["canvas_to_slice"])

    @cached_property
    def _shapes(self) -> Tensor:
        return torch.tensor(self["shape"])

    def frame(self, index: int) -> Tensor:
        return self._frames[index]

    def sampled(self, indices: list[int], slice_positions: Tensor) -> tuple[Tensor, Tensor]:
        """HU and regions of some slices, as the channels of one image."""
        hu, regions = (torch.from_numpy(self[name][indices])[None] for name in ("hu", "regions"))
        return sample_hu(hu.float(), slice_positions), sample_labels(regions, slice_positions)

    def on_canvas(self, indices: list[int], canvas_positions: Tensor) -> tuple[Tensor, Tensor]:
        """All in the first one's frame."""
        return self.sampled(indices, through(self.frame(indices[0]), canvas_positions))

    def shape(self, index: int) -> Shape:
        return Shape(self._shapes[index])

    def on_disc(self, index: int, places: Tensor) -> tuple[Tensor, Tensor]:
        return self.on_canvas([index], from_disc(self.shape(index), places))


class Split(NamedTuple):
    training: list[StoredScan]
    held_out: list[StoredScan]


def abdomens(scans: Iterable[StoredScan]) -> list[StoredScan]:
    """Without the chests and pelvises, which only teach what to refuse."""
    return [scan for scan in scans if not scan.is_beyond]


def _row(framed: FramedSlice, regions: LabelMap) -> Row:
    measured = MeasuredSlice(framed.axial, regions)
    description = describe(framed, measured)
    return {
        "hu": framed.coarse_hu.round().astype(np.int16),
        "regions": regions,
        "canvas_to_slice": framed.canvas_to_slice.numpy(),
        "tissue_cm2": measured.tissue_cm2,
        "body_cm2": description.body_cm2,
        "traits": description.traits,
        "shape": description.shape.numbers.numpy(),
    }


def stored_scans(run: Run) -> Split:
    """Regions come from the model folder's outliner, and levels that the data lack from its level reader."""
    scans = scans_in(run.data)
    names = (*OUTLINER_NAMES, *LEVEL_NAMES) if any(scan.centres_mm is None for scan in scans) else OUTLINER_NAMES
    digest, loaded = weights_digest(run.models, names), loader(run.models, run.device)
    outliner = Outliner.load(loaded)

    @cache
    def leveller() -> LevelReader:
        return LevelReader.load(loaded, outliner.regions)

    def rows(data: DataScan) -> Iterator[Row]:
        scan = data.source.read()
        frame, levels = framer(scan), data.levels(scan.z_mm)
        if levels is None:
            levels = survey_scan(leveller(), scan, frame, silent).levels
        if not data.is_beyond and np.count_nonzero((levels > 0) & (levels < 5)) < _FEWEST_ABDOMINAL_SLICES:
            raise RefusedError(f"it has fewer than {_FEWEST_ABDOMINAL_SLICES} slices between T12 and L5")
        z_mm = scan.z_mm
        for index in np.sort(np.unique(z_mm // _FINEST_STEP_MM, return_index=True)[1]).tolist():
            try:
                framed = frame(index)
            except RefusedError:
                if 0 < levels[index] < 5:
                    raise
                continue  # the ends of a long scan may hold no trunk
            yield _row(framed, outliner.outline(framed)) | {"level": levels[index], "z_mm": z_mm[index]}

    def entry(data: DataScan) -> _Entry:
        key = f"{digest}{data.centres_mm}{data.source.series}"
        return _Entry(data, data.source.path, data.source.all_files, key, partial(rows, data))

    return _stored(run, [entry(data) for data in scans])


def stored_slices(run: Run, key: str = "", row: Callable[[FramedSlice, LabelMap], Row] = _row) -> Split:
    """The slices whose regions are labelled, each as a scan of one slice. Another kind of `row` needs its own `key`."""

    def rows(labelled: LabelledSlice) -> Iterator[Row]:
        framed = framer(read_image(labelled.path))(0)
        try:
            regions = sitk.GetArrayFromImage(sitk.ReadImage(labelled.regions_path)).squeeze()
        except RuntimeError as error:
            raise RefusedError(f"{labelled.regions_path.name} is damaged") from error
        if regions.shape != framed.axial.hu.shape or not np.isin(regions, list(Region)).all():
            raise RefusedError(f"{labelled.regions_path.name} is not a map of regions 0 to 5 on its grid")
        yield row(framed, regions.astype(np.uint8)) | {"level": np.nan}

    if not (slices := labelled_slices(run.data)):
        raise RefusedError(f"regions are learnt from labelled slices, and {run.data} lists none in a slices.csv")
    return _stored(
        run, [_Entry(one, one.path, [one.path, one.regions_path], key, partial(rows, one)) for one in slices]
    )


class _Entry(NamedTuple):
    origin: DataScan | LabelledSlice
    path: Path
    files: Sequence[Path]
    key: str
    rows: Callable[[], Iterable[Row]]

    def folder(self, run: Run) -> Path:
        stats = [(path.resolve(), path.stat().st_size, path.stat().st_mtime_ns) for path in self.files if path.exists()]
        return run.work / "slices" / hashlib.sha256(f"{_LAYOUT}{self.key}{stats}".encode()).hexdigest()[:24]


def _stored(run: Run, entries: list[_Entry]) -> Split:
    missing = [entry for entry in entries[processes.rank() :: processes.count()] if not entry.folder(run).exists()]
    for entry in tqdm(missing, "preparing scans", disable=None if missing else True):
        try:
            rows = list(entry.rows())
        except (RefusedError, OSError) as error:
            tqdm.write(f"{entry.path} is skipped: {error}")
            continue
        if rows:
            with staged(entry.folder(run)) as draft:
                draft.mkdir()
                for name in rows[0]:
                    np.save(draft / f"{name}.npy", np.array([row[name] for row in rows]))
    processes.wait_for_all()

    scans = [
        StoredScan(origin.person, folder, getattr(origin, "is_beyond", False), np.load(folder / "level.npy"))
        for origin, folder in ((entry.origin, entry.folder(run)) for entry in entries)
        if folder.exists()
    ]
    held_out = held_out_people((entry.origin.person for entry in entries), run.hold_out)
    split = Split(*([scan for scan in scans if (scan.person in held_out) == held] for held in (False, True)))
    if not split.training:
        raise RefusedError(f"{run.data} holds no scan that can be trained on")
    return split
