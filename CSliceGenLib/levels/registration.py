"""The paper's second selector: the slice that shares the most information with a reference, once registered."""

from collections.abc import Callable

import numpy as np
import SimpleITK as sitk
from torch.nn import functional

from CSliceGenLib.errors import RefusedError
from CSliceGenLib.networks.canvas import FramedSlice
from CSliceGenLib.progress import Progress
from CSliceGenLib.scan.slices import Scan

_FINEST_STEP_MM = 2.5


def _image(framed: FramedSlice) -> sitk.Image:
    return sitk.GetImageFromArray(functional.avg_pool2d(framed.tone(), 2)[0, 0].numpy())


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


def most_similar_slice(
    scan: Scan, frame: Callable[[int], FramedSlice], reference: FramedSlice, progress: Progress
) -> int:
    _, indices = np.unique(scan.z_mm // _FINEST_STEP_MM, return_index=True)
    fixed, shared = _image(reference), {}
    for done, index in enumerate(indices.tolist()):
        progress("Registering", done, len(indices))
        try:
            shared[index] = _mutual_information(fixed, _image(frame(index)))
        except RefusedError:
            if not shared and done == len(indices) - 1:
                raise
    return max(shared, key=shared.__getitem__)
