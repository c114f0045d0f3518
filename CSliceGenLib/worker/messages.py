"""Messages between panel and worker: one line of JSON each, through pipes, so no scan is ever written to disk.

The panel sends a job. The worker answers with any number of `progress` and `need_slice` messages, each of the
latter met by `pixels`, and ends with `done`, `refused` or `failed`.
"""

import base64
import json
from dataclasses import fields
from typing import Any

import numpy as np

from CSliceGenLib.composition.cutoffs import Person
from CSliceGenLib.composition.measures import MeasuredSlice
from CSliceGenLib.composition.tissues import TissueRanges
from CSliceGenLib.levels.survey import Survey
from CSliceGenLib.result import Result
from CSliceGenLib.scan.slices import AxialSlice, Protocol

Message = dict[str, Any]

_RECORDS = {kind.__name__: kind for kind in (AxialSlice, MeasuredSlice, Person, Protocol, Result, Survey, TissueRanges)}


def encode(kind: str, **content: Any) -> bytes:
    return json.dumps({"kind": kind, **content}, default=_plain).encode() + b"\n"


def decode(line: bytes) -> Message:
    return json.loads(line, object_hook=_rich)


def _plain(value: Any) -> Message:
    if isinstance(value, np.ndarray):
        return {"array": base64.b64encode(value.tobytes()).decode(), "dtype": value.dtype.str, "shape": value.shape}
    return {"record": type(value).__name__, **{field.name: getattr(value, field.name) for field in fields(value)}}


def _rich(plain: Message) -> Any:
    if "array" in plain:
        return np.frombuffer(bytearray(base64.b64decode(plain["array"])), plain["dtype"]).reshape(plain["shape"])
    content: Message = {key: tuple(value) if isinstance(value, list) else value for key, value in plain.items()}
    return _RECORDS[content.pop("record")](**content) if "record" in content else content
