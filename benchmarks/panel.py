"""Times the panel. Slicer runs it: Slicer --additional-module-paths CSliceGen --python-script benchmarks/panel.py."""

import statistics
import time
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import qt
import slicer

from CSliceGenLib.resources import SAMPLE

_CLICKS = 9


def waited(press: Callable[[], object], is_busy: Callable[[], bool]) -> tuple[float, float]:
    """Returns the milliseconds until the work is done and drawn, and the longest stall then or just after."""
    ticks, loop, timer = [time.perf_counter()], qt.QEventLoop(), qt.QTimer()

    def tick() -> None:
        ticks.append(time.perf_counter())
        if not is_busy():
            loop.quit()

    timer.connect("timeout()", tick)
    press()
    timer.start(2)
    loop.exec_()
    manager = slicer.app.layoutManager()
    for widget in map(manager.sliceWidget, manager.sliceViewNames()):
        if widget.visible:
            widget.sliceView().forceRender()
    ticks.append(time.perf_counter())
    drawn = ticks[-1]
    rest()
    timer.stop()
    return 1000 * (drawn - ticks[0]), 1000 * max(later - earlier for earlier, later in pairwise(ticks))


def call_ms(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start)


def rest(milliseconds: int = 300) -> None:
    loop = qt.QEventLoop()
    qt.QTimer.singleShot(milliseconds, loop.quit)
    loop.exec_()


def clicks(panel: Any, name: str) -> dict[str, float]:
    """Each for another target than the last. In a pause before the click, the worker goes ahead."""

    def click(pause_ms: int) -> tuple[float, float]:
        before, targets = panel.bench.current, panel.ui.targetComboBox
        targets.currentText = "L4" if targets.currentText == "L3" else "L3"
        rest(pause_ms)
        return waited(panel.ui.generateButton.click, lambda: panel.bench.current is before)

    figures: dict[str, float] = {}
    for when, pause_ms in (("a second after the choice", 1000), ("at once", 0)):
        click(pause_ms)
        whole, stall = map(statistics.median, zip(*(click(pause_ms) for _ in range(_CLICKS)), strict=True))
        figures |= {f"click to overlay, {when}, {name}": whole, f"its longest stall, {when}, {name}": stall}
        for nodes in panel.bench.results[:-1]:
            panel.bench.remove(nodes)
    return figures


def load(panel: Any, side: int, slices: int) -> None:
    """The sample at another size, repeated."""
    slicer.mrmlScene.Clear()
    sample = slicer.util.loadVolume(str(SAMPLE), {"singleFile": True, "show": False})
    picked = np.arange(side) * 512 // side
    voxels = slicer.util.arrayFromVolume(sample)[:, picked[:, None], picked].repeat(slices, axis=0)
    slicer.util.updateVolumeFromArray(sample, voxels)
    sample.SetSpacing(*np.multiply(sample.GetSpacing()[:2], 512 / side), 0.1)
    panel.ui.volumeSelector.setCurrentNode(sample)


def main() -> None:
    figures = {"opening the module": call_ms(lambda: slicer.util.selectModule("CSliceGen"))}
    panel = slicer.util.getModuleWidget("CSliceGen").panel
    for side, slices in ((256, 1), (1024, 1), (512, 500)):
        load(panel, side, slices)
        figures |= clicks(panel, f"{slices} of {side} x {side}")
    figures["the level under the scroll wheel"] = statistics.median(call_ms(panel.source.follow_view) for _ in range(9))
    load(panel, 512, 1)
    figures |= clicks(panel, "1 of 512 x 512")
    panel.ui.tabs.setCurrentWidget(panel.ui.correctTab)
    rest()
    curve = panel.correct.curve.node

    def nudge() -> None:
        right, front, up = curve.GetNthControlPointPositionWorld(5)
        curve.SetNthControlPointPositionWorld(5, right, front + 2, up)

    figures["areas after a handle moves"] = statistics.median(call_ms(nudge) for _ in range(9))
    for work, milliseconds in figures.items():
        print(f"{milliseconds:8.0f} ms  {work}")


try:
    main()
finally:
    slicer.util.exit()
