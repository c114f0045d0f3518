"""Every slice of the training scans, outlined by the region network and kept on disk as memory maps."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from tqdm import tqdm

from CSliceGenLib.composition.regions import RegionNetwork
from CSliceGenLib.errors import RefusedError
from CSliceGenLib.files import staged
from CSliceGenLib.networks.canvas import FramedSlice, sample_hu, sample_labels, through
from CSliceGenLib.networks.weights import load_weights, placed, weights_path
from CSliceGenLib.scan.reading import read_scan
from CSliceGenLib.training.dataset import LabelledScan, held_out_people, labelled_scans
from CSliceGenLib.training.loop import Run

_ARRAYS = ("hu", "regions", "canvas_to_slice", "levels", "indices")


@dataclass(frozen=True, eq=False)
class StoredScan:
    labelled: LabelledScan
    path: Path
    hu: NDArray[np.int16]
    regions: NDArray[np.uint8]
    canvas_to_slice: NDArray[np.float32]
    levels: NDArray[np.float64]
    indices: NDArray[np.int64]
    """Each slice's number in the file, since slices with no body are left out."""

    @property
    def is_beyond(self) -> bool:
        return self.path != self.labelled.path

    def on_canvas(self, indices: list[int], canvas_positions: Tensor) -> tuple[Tensor, Tensor]:
        """HU and regions of some slices as the channels of one image, all in the first one's frame."""
        where = through(torch.tensor(self.canvas_to_slice[indices[0]]), canvas_positions)
        hu, regions = (torch.from_numpy(array[indices])[None] for array in (self.hu, self.regions))
        return sample_hu(hu.float(), where), sample_labels(regions, where)


def stored_scans(run: Run) -> tuple[list[StoredScan], list[StoredScan]]:
    """The scans to train on, and those held out."""
    network = placed(load_weights(RegionNetwork(), run.models, "regions"), run.device)
    weights_digest = hashlib.sha256(weights_path(run.models, "regions").read_bytes()).hexdigest()
    scans = []
    for labelled in tqdm(labelled_scans(run.data), "outlining scans", disable=None):
        for path in (labelled.path, *labelled.beyond):
            key = hashlib.sha256(
                f"{weights_digest}{labelled.centres_mm}{path.resolve()}{path.stat().st_mtime_ns}".encode()
            )
            folder = run.work / "slices" / key.hexdigest()[:24]
            if not folder.exists():
                _store(labelled, path, network, folder)
            scans.append(
                StoredScan(labelled, path, *(np.load(folder / f"{name}.npy", mmap_mode="r") for name in _ARRAYS))
            )
    held_out = held_out_people({scan.labelled.person for scan in scans}, run.hold_out)
    return [scan for scan in scans if scan.labelled.person not in held_out], [
        scan for scan in scans if scan.labelled.person in held_out
    ]


def _store(labelled: LabelledScan, path: Path, network: RegionNetwork, folder: Path) -> None:
    scan = read_scan(path)
    rows = []
    for index, level in enumerate(labelled.levels(scan.z_mm)):
        try:
            framed = FramedSlice.of(scan.slice(index))
        except RefusedError as error:
            tqdm.write(f"{path}: slice {index} is left out: {error}")
            continue
        rows.append(
            (
                framed.coarse_hu().round().astype(np.int16),
                network.outline(framed),
                framed.canvas_to_slice.numpy(),
                level,
                index,
            )
        )
    with staged(folder) as draft:
        draft.mkdir()
        for column, name in enumerate(_ARRAYS):
            np.save(draft / f"{name}.npy", np.array([row[column] for row in rows]))
