"""Standard codes for the tissues, for Slicer's segments and for DICOM."""

from typing import NamedTuple

from CSliceGenLib.composition.labels import Tissue

CONTEXT = "CSliceGen body composition"
"""As named in Resources/Terminology."""
_REGION_CONTEXT = "Anatomic codes - DICOM master list"


class Code(NamedTuple):
    value: str
    scheme: str
    meaning: str


CATEGORY = Code("85756007", "SCT", "Tissue")
FAT = Code("55603005", "SCT", "Fat")
ABDOMINAL_CAVITY = Code("52731004", "SCT", "Abdominal cavity")
TYPE_AND_REGION: dict[Tissue, tuple[Code, Code | None]] = {
    Tissue.MUSCLE: (Code("127954009", "SCT", "Skeletal muscle"), None),
    Tissue.INTRAPERITONEAL_FAT: (FAT, Code("83670000", "SCT", "Peritoneal cavity")),
    Tissue.RETROPERITONEAL_FAT: (FAT, Code("82849001", "SCT", "Retroperitoneal space")),
    Tissue.SUBCUTANEOUS_FAT: (Code("67769002", "SCT", "Subcutaneous fatty tissue"), None),
    Tissue.INTERMUSCULAR_FAT: (FAT, Code("195879000", "SCT", "Abdominal wall muscle")),
}


def slicer_entry(tissue: Tissue) -> str:
    """The value of a segment's TerminologyEntry tag."""

    def text(code: Code | None) -> str:
        return f"{code.scheme}^{code.value}^{code.meaning}" if code else "^^"

    kind, region = TYPE_AND_REGION[tissue]
    return "~".join([CONTEXT, text(CATEGORY), text(kind), text(None), _REGION_CONTEXT, text(region), text(None)])
