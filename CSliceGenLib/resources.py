"""Where the bundled files are."""

from pathlib import Path

_LIBRARY = Path(__file__).resolve().parent

# A wheel keeps Resources inside the package; a checkout and an installed extension keep it beside.
RESOURCES = _LIBRARY / "Resources" if (_LIBRARY / "Resources").is_dir() else _LIBRARY.parent / "Resources"
MODELS = RESOURCES / "Models"
SAMPLE = RESOURCES / "Sample" / "explicit_VR-UN.dcm"

OUTLINER_NAMES = ("regions", "edges")
LEVEL_NAMES = ("level", "count")
MODEL_NAMES: tuple[str, ...] = (*OUTLINER_NAMES, *LEVEL_NAMES, "shape", "layout", "painter", "areas")
"""What a model folder holds, in the order of training."""
PAPER_MODEL_NAMES: tuple[str, ...] = (*OUTLINER_NAMES, *LEVEL_NAMES, "paper")
"""What it holds instead if its generator is the paper's."""
