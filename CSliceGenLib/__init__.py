"""CSliceGen: one abdominal CT slice carried to a target vertebral level, with its muscle and fat measured.

from CSliceGenLib import Analyser, read_scan, write_result

result = Analyser().analyse(read_scan("slice.dcm"), target="L3")
write_result(result, "results/slice")
"""

from importlib import import_module
from typing import TYPE_CHECKING

from CSliceGenLib.errors import RefusedError

if TYPE_CHECKING:
    from CSliceGenLib.analysis import Analyser
    from CSliceGenLib.composition.cutoffs import Person
    from CSliceGenLib.export.folder import read_result, write_result
    from CSliceGenLib.result import Result
    from CSliceGenLib.scan.reading import read_scan
    from CSliceGenLib.scan.volume import scan_from_array

__version__ = "0.6.1"
__all__ = [
    "Analyser",
    "Person",
    "RefusedError",
    "Result",
    "read_result",
    "read_scan",
    "scan_from_array",
    "write_result",
]

_HOMES = {
    "Analyser": "analysis",
    "Person": "composition.cutoffs",
    "Result": "result",
    "read_result": "export.folder",
    "read_scan": "scan.reading",
    "scan_from_array": "scan.volume",
    "write_result": "export.folder",
}


def __getattr__(name: str) -> object:
    """Imports on first use, so that Slicer's own process and `--help` never load torch."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
