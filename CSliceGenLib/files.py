"""Writing that is whole or not at all."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def staged(destination: Path) -> Iterator[Path]:
    """Yields a path to make a file or folder at, which replaces `destination` only if the block ends well."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=destination.parent) as scratch:
        draft = Path(scratch, "new")
        yield draft
        if draft.is_dir() and destination.is_dir():
            destination.rename(Path(scratch, "old"))
        draft.replace(destination)
