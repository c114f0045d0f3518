"""The Python packages that the worker needs, installed at the point of use."""

from typing import Any

import slicer
import slicer.packaging

from CSliceGenLib.resources import RESOURCES


def missing_packages() -> list[Any]:
    return [
        wanted
        for wanted in slicer.packaging.load_requirements(RESOURCES / "requirements.txt")
        if not slicer.packaging.pip_check(wanted)
    ]


def install_missing_packages() -> bool:
    """Asks first. Returns whether everything is there now; a failed installation raises."""
    torch = next((wanted for wanted in missing_packages() if wanted.name == "torch"), None)
    if torch and hasattr(
        slicer.modules, "pytorchutils"
    ):  # that extension picks the build that suits the graphics driver
        import PyTorchUtils

        if (
            PyTorchUtils.PyTorchUtilsLogic().installTorch(
                askConfirmation=True, torchVersionRequirement=str(torch.specifier)
            )
            is None
        ):
            return False
    try:
        slicer.packaging.pip_ensure(missing_packages(), requester="CSliceGen")
    except RuntimeError:  # the user said no
        return False
    return not missing_packages()
