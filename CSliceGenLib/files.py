"""Writing that is whole or not at all."""

import shutil
import tempfile
from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path

_PARTIAL = ".partial-"


@contextmanager
def staged(destination: Path) -> Iterator[Path]:
    """Yields a path to make a file or folder at, which replaces `destination` only if the block ends well."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory("." + destination.name[:200], _PARTIAL, destination.parent) as scratch:
        draft, old = Path(scratch, "new" + "".join(destination.suffixes[-2:])), Path(scratch, "old")
        yield draft
        if draft.is_dir() and destination.is_dir():
            destination.rename(old)
        try:
            draft.replace(destination)
        finally:
            if old.exists() and not destination.exists():
                old.rename(destination)


def recover(parent: Path, names: Container[str]) -> None:
    """Clears what a killed process left of staging these names, and puts back a folder that it had set aside."""
    for scratch in parent.glob(f"{_PARTIAL}*"):
        name = scratch.name.removeprefix(_PARTIAL).partition(".")[2]
        if name in names:
            if (scratch / "old").exists() and not (parent / name).exists():
                (scratch / "old").rename(parent / name)
            shutil.rmtree(scratch, ignore_errors=True)
