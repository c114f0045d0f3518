"""A picture like the paper's Figure 3: source, generated and real slice, and where the two lie along the spine."""

import numpy as np
from PIL import Image, ImageDraw

from CSliceGenLib.composition.labels import Region
from CSliceGenLib.composition.measures import MeasuredSlice
from CSliceGenLib.evaluation.trials import Spine
from CSliceGenLib.export.overview import body_box_mm, font, upright_views
from CSliceGenLib.result import Result

_SOURCE, _TARGET = (80, 150, 255), (255, 80, 80)
_BONE_WINDOW_HU = (-150, 450)
_MOST_ROWS = 150


def _sagittal(spine: Spine, real: MeasuredSlice, source: int, size: tuple[int, int]) -> Image.Image:
    scan, to_plane = spine.scan, real.axial.index_to_plane_mm
    bone = np.argwhere(real.regions == Region.BONE) if Region.BONE in real.regions else np.argwhere(real.regions)
    left_mm = np.median((bone[:, ::-1] @ to_plane.T)[:, 0])
    front_corner, back_corner = body_box_mm(real)
    back_mm = np.linspace(front_corner[1], back_corner[1], size[0])
    columns, rows = np.linalg.solve(to_plane, [np.full(size[0], left_mm), back_mm]).round().astype(int)
    downwards = np.argsort(-scan.z_mm)[:: 1 + len(scan) // _MOST_ROWS]
    inside = rows.clip(0, scan.shape[0] - 1), columns.clip(0, scan.shape[1] - 1)
    hu = np.array([scan.read_pixels(int(index))[inside] for index in downwards])
    grey = Image.fromarray(np.interp(hu, _BONE_WINDOW_HU, (0, 255)).astype(np.uint8))
    picture = grey.resize(size, Image.Resampling.BICUBIC).convert("RGB")
    for index, colour in ((source, _SOURCE), (spine.target, _TARGET)):
        row = size[1] * (scan.z_mm.max() - scan.z_mm[index]) / np.ptp(scan.z_mm)
        ImageDraw.Draw(picture).line([(0, row), (size[0], row)], colour, 2)
    return picture


def sheet_row(spine: Spine, source: int, result: Result, real: MeasuredSlice) -> Image.Image:
    box_mm = body_box_mm(result.acquired, result.generated, real)
    acquired, generated = result.columns[:2]
    panels = [
        (upright_views(result.acquired, box_mm, synthetic=False)[0], acquired.heading, _SOURCE),
        (upright_views(result.generated, box_mm, synthetic=True)[0], generated.heading, _TARGET),
        (upright_views(real, box_mm, synthetic=False)[0], f"Real {result.target}", _TARGET),
    ]
    width, height = panels[0][0].size
    row = Image.new("RGB", (3 * width + width // 2, height))
    for number, (view, heading, colour) in enumerate(panels):
        ImageDraw.Draw(view).text((8, 4), heading, colour, font(18))
        row.paste(view, (number * width, 0))
    row.paste(_sagittal(spine, real, source, (width // 2, height - 8)), (3 * width, 4))
    return row


def stacked(rows: list[Image.Image]) -> Image.Image:
    return Image.fromarray(np.concatenate([np.asarray(row) for row in rows]))
