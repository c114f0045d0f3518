"""A call put off until the scene has settled."""

from collections.abc import Callable

import qt


class Deferred:
    """Runs once however often it was asked for meanwhile."""

    def __init__(self, work: Callable[[], object], after_ms: int = 0) -> None:
        self._timer, self._after_ms = qt.QTimer(), after_ms
        self._timer.setSingleShot(True)
        self._timer.connect("timeout()", work)

    def soon(self, *_cause: object) -> None:
        self._timer.start(self._after_ms)

    def cancel(self) -> None:
        self._timer.stop()
