"""The values in region and tissue maps, and how they are shown."""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

LabelMap = NDArray[np.uint8]


class Region(IntEnum):
    OUTSIDE = 0
    SUBCUTANEOUS = 1
    MUSCLE_WALL = 2
    PERITONEAL_CAVITY = 3
    RETROPERITONEUM = 4
    BONE = 5


class Tissue(IntEnum):
    MUSCLE = 1
    INTRAPERITONEAL_FAT = 2
    RETROPERITONEAL_FAT = 3
    SUBCUTANEOUS_FAT = 4
    INTERMUSCULAR_FAT = 5


def in_cavity(regions: Any) -> Any:
    """For an array or a tensor."""
    return (regions == Region.PERITONEAL_CAVITY.value) | (regions == Region.RETROPERITONEUM.value)


WINDOW_HU = (-160.0, 240.0)
OVERLAY_OPACITY = 0.4
COLOURS: dict[str, tuple[int, int, int]] = {
    Tissue.MUSCLE.name: (220, 60, 60),
    Tissue.INTRAPERITONEAL_FAT.name: (245, 215, 60),
    Tissue.RETROPERITONEAL_FAT.name: (40, 200, 140),
    Tissue.SUBCUTANEOUS_FAT.name: (70, 140, 240),
    Tissue.INTERMUSCULAR_FAT.name: (225, 120, 235),
    Region.SUBCUTANEOUS.name: (130, 170, 230),
    Region.MUSCLE_WALL.name: (200, 110, 100),
    Region.PERITONEAL_CAVITY.name: (230, 205, 120),
    Region.RETROPERITONEUM.name: (110, 195, 160),
    Region.BONE.name: (240, 235, 220),
}


def title(key: str) -> str:
    """`VISCERAL_FAT` or `visceral_fat` as people read it."""
    return key.replace("_", " ").capitalize()
