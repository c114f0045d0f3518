"""The paper's second selector: the slice that shares the most information with a reference, once registered."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import SimpleITK as sitk
from torch import Tensor
from torch.nn import functional

from CSliceGenLib.errors import RefusedError
from CSliceGenLib.networks.canvas import FramedSlice
from CSliceGenLib.progress import Progress
from CSliceGenLib.scan.slices import Scan

_FINEST_STEP_MM = 2.5


def _image(tone: Tensor) -> sitk.Image:
    return sitk.GetImageFromArray(functional.avg_pool2d(tone, 2)[0, 0].numpy())


def _mutual_information(reference: sitk.Image, moving: sitk.Image) -> float:
    """After affine registration, which starts close because both bodies are centred and scaled alike."""
    registration = sitk.ImageRegistrationMethod()
    registration.SetMetricAsMattesMutualInformation(24)
    registration.SetInterpolator(sitk.sitkLinear)
    registration.SetOptimizerAsRegularStepGradientDescent(1.0, 0.1, 20)
    registration.SetOptimizerScalesFromPhysicalShift()
    transform = sitk.AffineTransform(2)
    transform.SetCenter([side / 2 for side in reference.GetSize()])
    registration.SetInitialTransform(transform)
    registration.SetNumberOfWorkUnits(1)  # sums in a fixed order, so that the answer repeats
    registration.Execute(reference, moving)
    return -registration.GetMetricValue()


def most_informative(reference: Tensor, canvases: Iterable[tuple[int, Tensor]]) -> int:
    """The number of the canvas that shares most with the reference's."""
    fixed = _image(reference)
    return max(canvases, key=lambda numbered: _mutual_information(fixed, _image(numbered[1])))[0]


def most_similar_slice(
    scan: Scan, frame: Callable[[int], FramedSlice], reference: FramedSlice, progress: Progress
) -> int:
    def canvases() -> Iterator[tuple[int, Tensor]]:
        indices, refusals = np.unique(scan.z_mm // _FINEST_STEP_MM, return_index=True)[1].tolist(), []
        for done, index in enumerate(indices):
            progress("Registering", done, len(indices))
            try:
                yield index, frame(index).tone
            except RefusedError as error:  # the ends of a long scan may hold no trunk
                refusals.append(error)
        if len(refusals) == len(indices):
            raise refusals[len(refusals) // 2]

    return most_informative(reference.tone, canvases())
