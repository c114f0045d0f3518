"""How far from L3 each selector lands, in the test scans of a labelled folder: locating.py DATA."""

import sys
from pathlib import Path

import numpy as np

from CSliceGenLib import Analyser
from CSliceGenLib.choices import VERTEBRAE
from CSliceGenLib.training.dataset import scans_in


def main(data: str) -> None:
    analyser, errors_mm = Analyser(), []
    for labelled in scans_in(Path(data), "test"):
        scan, true_mm = labelled.source.read(), (labelled.centres_mm or {}).get(VERTEBRAE["L3"])
        if true_mm is not None and scan.z_mm.min() < true_mm < scan.z_mm.max():
            chosen = [analyser.locate(scan).slice, analyser.locate_by_registration(scan)]
            errors_mm.append(abs(scan.z_mm[chosen] - true_mm))
    for method, errors in zip(("bpr", "registration"), np.transpose(errors_mm), strict=True):
        spread = f"median {np.median(errors):.1f}, worst {errors.max():.1f}"
        print(f"{method}: mean {errors.mean():.1f} mm, {spread}, in {len(errors)} scans")


if __name__ == "__main__":
    main(*sys.argv[1:])
