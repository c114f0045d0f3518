"""The worker's side. It ends the moment that its input closes, whatever it is doing: that is how it is cancelled."""

import os
import threading
import traceback
from queue import SimpleQueue
from typing import Any, BinaryIO

from CSliceGenLib.errors import RefusedError
from CSliceGenLib.importing import imported
from CSliceGenLib.scan.slices import Scan
from CSliceGenLib.worker.messages import Decoder, Message, encode

_CHUNK_BYTES = 2**20


def _private_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Takes the pipes from under the standard streams, so that no library's print can corrupt a message."""
    incoming, outgoing = os.fdopen(os.dup(0), "rb", buffering=0), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return incoming, outgoing


def main() -> None:
    incoming, outgoing = _private_pipes()
    inbox: SimpleQueue[Message] = SimpleQueue()

    def listen() -> None:
        decoder = Decoder()
        while chunk := incoming.read(_CHUNK_BYTES):
            for message in decoder.feed(chunk):
                inbox.put(message)
        os._exit(0)

    def send(kind: str, **content: Any) -> None:
        outgoing.write(encode(kind, **content))
        outgoing.flush()

    def progress(stage: str, done: int, total: int) -> None:
        send("progress", stage=stage, done=done, total=total)

    def read_pixels(index: int) -> Any:
        send("need_slice", index=index)
        return inbox.get()["pixels"]

    def perform(job: Message) -> Any:
        jobs = imported("CSliceGenLib.worker.jobs")
        scan = {"scan": Scan(**job["scan"], read_pixels=read_pixels)} if job["scan"] else {}
        return getattr(jobs, job["kind"])(progress=progress, **scan, **job["options"])

    threading.Thread(target=listen, daemon=True).start()
    progress("Loading the models", 0, 0)
    while True:
        job = inbox.get()
        try:
            send("done", value=perform(job))
        except (RefusedError, OSError) as error:
            send("refused", reason=str(error))
        except Exception as error:
            send("failed", reason=f"{type(error).__name__}: {error}", traceback=traceback.format_exc())
