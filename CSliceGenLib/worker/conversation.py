"""The panel's side, apart from the process itself: bytes in, bytes and calls out."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from CSliceGenLib.progress import Progress, silent
from CSliceGenLib.scan.slices import Scan
from CSliceGenLib.worker.messages import Decoder, Message, encode

# The child does not inherit the module's path.
WORKER_ARGUMENTS = [
    "-c",
    "import sys; sys.path.insert(0, sys.argv[1]); from CSliceGenLib.worker.main import main; main()",
    str(Path(__file__).resolve().parents[2]),
]


def _ignore(_answer: object) -> None:
    """For a job that is run for what it writes."""


@dataclass(frozen=True, eq=False)
class Job:
    kind: str
    """A function in `worker.jobs`."""
    options: dict[str, Any] = field(default_factory=dict)
    scan: Scan | None = None
    """Stays in this process; the worker asks for the slices that it needs."""
    on_done: Callable[[Any], None] = _ignore
    on_error: Callable[[str], None] = _ignore
    on_progress: Progress = silent


class Conversation:
    """Runs one job at a time. A newer job takes the place of the one before, whose answer is dropped."""

    def __init__(self, send: Callable[[bytes], object]) -> None:
        self._send = send
        self._decoder = Decoder()
        self._running: Job | None = None
        self._spare: Job | None = None
        self.wanted: Job | None = None

    @property
    def is_idle(self) -> bool:
        return self._running is None

    def submit(self, job: Job | None) -> None:
        self.wanted = job
        self._go_on()

    def submit_when_idle(self, job: Job | None) -> None:
        """Nobody waits for it, so it gives way to any other job that has not started."""
        self._spare = job
        self._go_on()

    def _go_on(self) -> None:
        if self._running or not (job := self.wanted or self._spare):
            return
        self._running, self._spare = job, None if job is self._spare else self._spare
        scan = job.scan and {name: getattr(job.scan, name) for name in ("shape", "steps_mm", "origins_mm", "protocol")}
        self._send(encode(job.kind, scan=scan, options=job.options))

    def receive(self, chunk: bytes) -> None:
        for message in self._decoder.feed(chunk):
            if self._running:
                self._handle(self._running, message)

    def _handle(self, job: Job, message: Message) -> None:
        kind = message.pop("kind")
        if kind == "need_slice" and job.scan:
            self._send(encode("pixels", pixels=job.scan.read_pixels(message["index"])))
            return
        if kind == "progress":
            if job is self.wanted:
                job.on_progress(message["stage"], message["done"], message["total"])
            return
        if kind == "failed":
            logging.error("The CSliceGen worker failed:\n%s", message["traceback"])
        self._running = None
        if job is self.wanted:
            self.wanted = None
            job.on_done(message["value"]) if kind == "done" else job.on_error(message["reason"])
        self._go_on()
