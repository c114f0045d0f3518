"""Asking for files and folders. Each returns None if the user cancels."""

from pathlib import Path

import qt
import slicer


def _path(text: str) -> Path | None:
    return Path(text) if text else None


def ask_folder(caption: str) -> Path | None:
    return _path(qt.QFileDialog.getExistingDirectory(slicer.util.mainWindow(), caption))


def ask_file(caption: str, kinds: str) -> Path | None:
    return _path(qt.QFileDialog.getOpenFileName(slicer.util.mainWindow(), caption, "", kinds))


def ask_new_file(caption: str, name: str) -> Path | None:
    return _path(qt.QFileDialog.getSaveFileName(slicer.util.mainWindow(), caption, name))
