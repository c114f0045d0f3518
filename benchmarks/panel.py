"""Times the panel. Slicer runs it: Slicer --additional-module-paths CSliceGen --python-script benchmarks/panel.py."""

import statistics
import time
from collections.abc import Callable
from itertools import pairwise

import qt
import slicer


def settled(is_busy: Callable[[], bool] = bool) -> tuple[float, float]:
    """Runs the event loop until the work is done. Returns the milliseconds, and the longest stall among them."""
    ticks, loop, timer = [time.perf_counter()], qt.QEventLoop(), qt.QTimer()

    def tick() -> None:
        ticks.append(time.perf_counter())
        if len(ticks) > 3 and not is_busy():
            loop.quit()

    timer.connect("timeout()", tick)
    timer.start(2)
    loop.exec_()
    timer.stop()
    return 1000 * (ticks[-1] - ticks[0]), 1000 * max(later - earlier for earlier, later in pairwise(ticks))


def call_ms(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start)


def main() -> None:
    figures = {"opening the module": call_ms(lambda: slicer.util.selectModule("CSliceGen"))}
    panel = slicer.util.getModuleWidget("CSliceGen").panel
    ui, clicks = panel.ui, []
    ui.sampleButton.click()
    for _ in range(6):
        pressing_ms = call_ms(ui.generateButton.click)
        waiting_ms, stall_ms = settled(lambda: ui.progressWidget.visible)
        clicks.append((pressing_ms + waiting_ms, stall_ms))
    figures["click to overlay, warm"], figures["its longest stall"] = map(
        statistics.median, zip(*clicks[1:], strict=True)
    )
    ui.tabs.setCurrentWidget(ui.correctTab)
    settled()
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
