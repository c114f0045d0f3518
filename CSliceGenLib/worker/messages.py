"""Messages between panel and worker: JSON and the bytes of its arrays, through pipes, so no scan is written to disk.

The panel sends a job. The worker answers with any number of `progress` and `need_slice` messages, each of the
latter met by `pixels`, and ends with `done`, `refused` or `failed`.
"""

import json
import struct
from collections.abc import Iterator
from dataclasses import fields
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from CSliceGenLib.composition.cutoffs import Person
from CSliceGenLib.composition.measures import MeasuredSlice
from CSliceGenLib.composition.tissues import TissueRanges
from CSliceGenLib.levels.survey import Survey
from CSliceGenLib.result import Result
from CSliceGenLib.scan.slices import AxialSlice, Protocol, compact

Message = dict[str, Any]

_LENGTHS = struct.Struct("<2Q")
_RECORDS = {kind.__name__: kind for kind in (AxialSlice, MeasuredSlice, Person, Protocol, Result, Survey, TissueRanges)}


def encode(kind: str, **content: Any) -> bytes:
    arrays: list[NDArray[Any]] = []

    def array_bytes() -> int:
        return sum(array.nbytes for array in arrays)

    def plain(value: Any) -> Message:
        if isinstance(value, np.ndarray):
            start, sent = array_bytes(), compact(value) if value.dtype == np.float32 else value
            arrays.append(np.ascontiguousarray(sent))
            return {"array": start, "sent": sent.dtype.str, "dtype": value.dtype.str, "shape": value.shape}
        return {"record": type(value).__name__, **{field.name: getattr(value, field.name) for field in fields(value)}}

    text = json.dumps({"kind": kind, **content}, default=plain).encode()
    return b"".join([_LENGTHS.pack(len(text), array_bytes()), text, *(array.data for array in arrays)])


class Decoder:
    """Takes bytes as they come, and gives each message once it is whole."""

    def __init__(self) -> None:
        self._unread = bytearray()

    def feed(self, chunk: bytes) -> Iterator[Message]:
        self._unread += chunk
        while len(self._unread) >= _LENGTHS.size:
            text_bytes, array_bytes = _LENGTHS.unpack_from(self._unread)
            middle = _LENGTHS.size + text_bytes
            end = middle + array_bytes
            if len(self._unread) < end:
                return
            whole, self._unread = self._unread, self._unread[end:]
            yield json.loads(whole[_LENGTHS.size : middle], object_hook=partial(_rich, memoryview(whole)[middle:]))


def _rich(arrays: memoryview, plain: Message) -> Any:
    if "array" in plain:
        return np.ndarray(plain["shape"], plain["sent"], arrays, plain["array"]).astype(plain["dtype"])
    content: Message = {key: tuple(value) if isinstance(value, list) else value for key, value in plain.items()}
    return _RECORDS[content.pop("record")](**content) if "record" in content else content
