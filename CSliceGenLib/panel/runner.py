"""Work for the worker, with its progress, Cancel and messages in the panel."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from CSliceGenLib.errors import RefusedError
from CSliceGenLib.panel.deferred import Deferred
from CSliceGenLib.panel.packages import install_missing_packages
from CSliceGenLib.panel.worker_client import WorkerClient
from CSliceGenLib.progress import Progress
from CSliceGenLib.resources import MODELS
from CSliceGenLib.scan.slices import Scan
from CSliceGenLib.worker.conversation import Job

_PROGRESS_AFTER_MS = 400  # sooner, it would flash, and drawing it would slow the work


class Runner:
    def __init__(self, ui: Any, on_state: Callable[[], None]) -> None:
        """`on_state` is called whenever work starts or ends."""
        self.ui, self._on_state, self.worker = ui, on_state, WorkerClient()
        self._has_packages = False
        ui.progressWidget.visible = False
        self._show_progress = Deferred(ui.progressWidget.show, _PROGRESS_AFTER_MS)
        ui.cancelButton.connect("clicked()", self._cancel)

    @property
    def kind(self) -> str | None:
        """Of the job that is awaited."""
        return self.worker.job.kind if self.worker.job else None

    def ensure_packages(self) -> bool:
        """Asks, then installs. Only a user's click leads here."""
        with slicer.util.tryWithErrorDisplay(_("The Python packages could not be installed.")):
            self._has_packages = self._has_packages or install_missing_packages()
        if not self._has_packages:
            self.refuse(_("CSliceGen cannot run until its Python packages are installed"))
        return self._has_packages

    def run(
        self,
        kind: str,
        on_done: Callable[[Any], None],
        scan: Scan | None = None,
        on_error: Callable[[str], None] | None = None,
        **options: Any,
    ) -> None:
        def then(handle: Callable[[Any], None]) -> Callable[[Any], None]:
            def end(answer: Any) -> None:
                with self.refusals_shown():
                    handle(answer)
                self._refresh()

            return end

        self._on_progress(_("Starting"), 0, 0)
        ends = then(on_done), then(on_error or self.refuse)
        self.worker.submit(Job(kind, self._with_models(options), scan, *ends, self._on_progress))
        self._refresh()

    def run_when_idle(self, kind: str, scan: Scan | None = None, **options: Any) -> None:
        self.worker.submit_when_idle(Job(kind, self._with_models(options), scan))

    def drop(self) -> None:
        self.worker.drop_job()
        self._refresh()

    def say(self, message: str, *, is_alarm: bool = False) -> None:
        label = self.ui.messageLabel
        label.text, label.visible = message, bool(message)
        label.styleSheet = self.ui.warningLabel.styleSheet if is_alarm else ""

    def warn(self, warnings: Sequence[str]) -> None:
        """Of the result on screen. They stay while messages come and go."""
        self.ui.warningLabel.text, self.ui.warningLabel.visible = "\n".join(warnings), bool(warnings)

    def refuse(self, reason: str) -> None:
        self.say(_("Not done: {reason}.").format(reason=reason), is_alarm=True)

    @contextmanager
    def refusals_shown(self) -> Iterator[None]:
        """For short work in this process. A refusal stands in the panel, not in a pop-up."""
        qt.QApplication.setOverrideCursor(qt.Qt.WaitCursor)
        try:
            yield
        except (RefusedError, OSError) as error:
            self.refuse(str(error))
        finally:
            qt.QApplication.restoreOverrideCursor()

    @contextmanager
    def waited_for(self) -> Iterator[Progress]:
        """For long work in this process. Slicer goes on drawing, and takes no input but Cancel."""
        dialog = qt.QProgressDialog(slicer.util.mainWindow())
        dialog.setWindowModality(qt.Qt.ApplicationModal)
        dialog.windowTitle, dialog.minimumDuration, dialog.autoReset = "CSliceGen", _PROGRESS_AFTER_MS, False

        def progress(stage: str, done: int, total: int) -> None:
            dialog.labelText, dialog.maximum, dialog.value = stage, total, done
            slicer.app.processEvents(qt.QEventLoop.ExcludeUserInputEvents)
            if dialog.wasCanceled:
                raise RefusedError(_("cancelled"))

        try:
            with self.refusals_shown():
                yield progress
        finally:
            dialog.reset()
            dialog.close()
            dialog.deleteLater()

    def _with_models(self, options: dict[str, Any]) -> dict[str, Any]:
        return options | {"models": self.ui.modelsPathEdit.currentPath or str(MODELS)}

    def _cancel(self) -> None:
        self.worker.stop()
        self.say(_("Cancelled."))
        self._refresh()

    def _on_progress(self, stage: str, done: int, total: int) -> None:
        self.ui.progressBar.setRange(0, total)
        self.ui.progressBar.value = done
        self.ui.stageLabel.text = stage

    def _refresh(self) -> None:
        if self.worker.job:
            self._show_progress.soon()
        else:
            self._show_progress.cancel()
            self.ui.progressWidget.hide()
        self._on_state()
