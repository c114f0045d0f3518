"""The baseline to beat: the target's areas regressed on the source slice's own, with the true level given."""

from collections import defaultdict

import numpy as np

from CSliceGenLib.analysis import Analyser
from CSliceGenLib.evaluation.trials import Spine, measured
from CSliceGenLib.scan.slices import Floats

_RIDGE = 3.0
_FEWEST_PEOPLE = 3


class AreaRegression:
    def __init__(self) -> None:
        self._pairs: dict[tuple[str, bool], list[tuple[str, Floats, Floats]]] = defaultdict(list)

    @staticmethod
    def _kind(spine: Spine, name: str, index: int) -> tuple[str, bool]:
        return name, bool(spine.scan.z_mm[index] > spine.scan.z_mm[spine.target])

    def learn(self, spine: Spine, analyser: Analyser) -> None:
        target = measured(spine, spine.target, analyser).tissue_cm2
        for name, index in spine.sources:
            source = measured(spine, index, analyser).tissue_cm2
            self._pairs[self._kind(spine, name, index)].append((spine.person, source, target))

    def predict(self, spine: Spine, name: str, index: int, tissue_cm2: Floats) -> Floats:
        """Never from the person's own scans. With too few others it is the copy."""
        others = [pair[1:] for pair in self._pairs[self._kind(spine, name, index)] if pair[0] != spine.person]
        if len(others) < _FEWEST_PEOPLE:
            return tissue_cm2
        sources, targets = np.sqrt(others).transpose(1, 0, 2)
        mean, spread, change = sources.mean(axis=0), sources.std(axis=0) + 1e-6, targets - sources
        scaled = (sources - mean) / spread
        slopes = np.linalg.solve(scaled.T @ scaled + _RIDGE * np.eye(len(mean)), scaled.T @ change)
        return (np.sqrt(tissue_cm2) + change.mean(axis=0) + (np.sqrt(tissue_cm2) - mean) / spread @ slopes).clip(0) ** 2
