"""The worker as a child process of Slicer, started on first use and again after a crash or Cancel."""

import logging
import sys
from typing import Any

import qt
from slicer.i18n import tr as _

from CSliceGenLib.worker.conversation import WORKER_ARGUMENTS, Conversation, Job


class WorkerClient:
    def __init__(self) -> None:
        self.process: Any = None
        self._conversation: Conversation | None = None
        self._ending: list[Any] = []
        self._last_words = b""

    @property
    def job(self) -> Job | None:
        """The job whose answer is awaited."""
        return self._conversation.wanted if self._conversation else None

    def submit(self, job: Job) -> None:
        if self._conversation:
            self._conversation.submit(job)
            return
        process = self.process = qt.QProcess()
        self._conversation = Conversation(lambda message: process.write(qt.QByteArray(message)))
        process.connect("readyReadStandardOutput()", self._on_output)
        process.connect("readyReadStandardError()", self._on_complaint)
        process.connect("finished(int,QProcess::ExitStatus)", self._on_end)
        process.connect("errorOccurred(QProcess::ProcessError)", self._on_end)
        process.start(sys.executable, WORKER_ARGUMENTS)
        if self._conversation:
            self._conversation.submit(job)
        else:
            job.on_error(_("the worker process could not be started"))

    def submit_when_idle(self, job: Job) -> None:
        if self._conversation:
            self._conversation.submit_when_idle(job)

    def drop_job(self) -> None:
        """Forgets the answer but keeps the models loaded."""
        if self._conversation:
            self._conversation.submit(None)

    def stop(self) -> None:
        """Closes the worker's input. Killing the process would end only Slicer's launcher, and leave Python running."""
        if self.process is None:
            return
        for signal in (
            "readyReadStandardOutput()",
            "readyReadStandardError()",
            "finished(int,QProcess::ExitStatus)",
            "errorOccurred(QProcess::ProcessError)",
        ):
            self.process.disconnect(signal)
        self.process.closeWriteChannel()
        self._ending = [process for process in self._ending if process.state() != qt.QProcess.NotRunning] + [
            self.process
        ]
        self.process = self._conversation = None

    def close(self) -> None:
        self.stop()
        for process in self._ending:
            process.waitForFinished(3000)

    def _on_output(self) -> None:
        if self._conversation:
            self._conversation.receive(self.process.readAllStandardOutput().data())

    def _on_complaint(self) -> None:
        self._last_words = (self._last_words + self.process.readAllStandardError().data())[-2000:]

    def _on_end(self, *_status: object) -> None:
        job = self.job
        logging.warning("The CSliceGen worker ended: %s", self._last_words.decode(errors="replace"))
        self.stop()
        if job:
            job.on_error(_("the worker process ended unexpectedly; press Generate to try again"))
