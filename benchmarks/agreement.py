"""How far each device's areas lie from those of the CPU in float32: agreement.py SCAN..."""

import sys

import numpy as np
from robustness import main_areas

from CSliceGenLib import Analyser, read_scan
from CSliceGenLib.networks.device import choose_device
from CSliceGenLib.scan.slices import Floats


def areas_cm2(analyser: Analyser, paths: list[str]) -> Floats:
    """By scan, then acquired or generated, then measure."""
    results = (analyser.analyse(read_scan(path)) for path in paths)
    return np.array([[main_areas(one.acquired), main_areas(one.generated)] for one in results])


def main(paths: list[str]) -> None:
    exact = areas_cm2(Analyser("cpu", float32=True), paths)
    for device in sorted({"cpu", choose_device().type}):
        percent = 100 * abs(areas_cm2(Analyser(device), paths) / exact - 1)
        for kind, own in zip(("acquired", "generated"), percent.swapaxes(0, 1), strict=True):
            over = f"{np.count_nonzero(own > 0.5)} of {own.size} over 0.5%"
            print(f"{device}, {kind}: mean {own.mean():.2f}%, worst {own.max():.2f}%, {over}")


if __name__ == "__main__":
    main(sys.argv[1:])
