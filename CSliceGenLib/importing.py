"""Heavy imports, for the programs that own their process."""

import gc
from functools import cache
from importlib import import_module
from types import ModuleType


@cache
def imported(name: str) -> ModuleType:
    """Hidden from the garbage collector, which would walk torch's objects again and again, and once more at exit."""
    gc.disable()
    try:
        return import_module(name)
    finally:
        gc.freeze()
        gc.enable()
