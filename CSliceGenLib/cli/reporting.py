"""Progress and refusals on the terminal."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from pathlib import Path

from tqdm import tqdm

from CSliceGenLib.errors import RefusedError
from CSliceGenLib.progress import Progress


def complain(message: str) -> None:
    tqdm.write(f"cslicegen: {message}", sys.stderr)


@contextmanager
def library_messages_hidden() -> Iterator[None]:
    """ITK's readers print to the process's error stream what a refusal already says in one line."""
    with os.fdopen(os.dup(2), "w", 1, errors="backslashreplace") as terminal, Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            with redirect_stderr(terminal if sys.stderr is sys.__stderr__ else sys.stderr):
                yield
        finally:
            os.dup2(terminal.fileno(), 2)


@contextmanager
def working_on(path: Path) -> Iterator[Progress]:
    """A progress bar once the work is long enough to need one, and refusals that name the file."""
    layout = "{l_bar}{bar}| {n}/{total}"
    with library_messages_hidden(), tqdm(disable=None, leave=False, delay=0.5, bar_format=layout) as bar:

        def progress(stage: str, done: int, total: int) -> None:
            bar.set_description(stage, refresh=False)
            bar.total = total
            bar.update(done - bar.n)

        try:
            yield progress
        except (RefusedError, OSError) as error:
            raise RefusedError(f"{path}: {error}") from error
