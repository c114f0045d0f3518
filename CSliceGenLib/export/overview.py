"""One picture of a result: each slice plain and overlaid, with its areas."""

import textwrap
from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from CSliceGenLib.composition.labels import COLOURS, OVERLAY_OPACITY, WINDOW_HU, Tissue, title
from CSliceGenLib.composition.measures import MEASURES, MeasuredSlice
from CSliceGenLib.export.wording import area_text, method_text
from CSliceGenLib.result import Result

_VIEW = (520, 400)
_MARGIN, _LINE = 14, 24
_TEXT, _FAINT, _SYNTHETIC, _WARNING = (235, 235, 235), (165, 165, 165), (255, 170, 40), (255, 245, 110)
_TINTS = np.array([(0, 0, 0), *(COLOURS[tissue.name] for tissue in Tissue)], np.uint8)

Views = tuple[Image.Image, Image.Image]
font = cache(ImageFont.load_default)


def body_box_mm(*slices: MeasuredSlice) -> NDArray[np.float64]:
    """The lowest and highest corner, left and back from the first pixel's corner, of slices on one grid."""
    pixels = np.concatenate([np.argwhere(measured.regions[::4, ::4]) for measured in slices])
    points = (4 * pixels[:, ::-1] + 0.5) @ slices[0].axial.index_to_plane_mm.T if len(pixels) else np.eye(2)
    return np.array([points.min(axis=0), points.max(axis=0)])


def upright_views(measured: MeasuredSlice, box_mm: NDArray[np.float64], *, synthetic: bool) -> Views:
    """Plain and overlaid, as radiologists see slices: front up, the patient's right on the left."""
    pixel_mm = 1.12 * float(((box_mm[1] - box_mm[0]) / _VIEW).max())
    corner_mm = box_mm.mean(axis=0) - np.multiply(_VIEW, pixel_mm / 2)
    view_to_index = np.linalg.solve(
        measured.axial.index_to_plane_mm, np.column_stack([pixel_mm * np.eye(2), corner_mm])
    )

    def view(values: NDArray[np.uint8], resampling: Image.Resampling) -> Image.Image:
        affine = view_to_index.ravel().tolist()
        return Image.fromarray(values).transform(_VIEW, Image.Transform.AFFINE, affine, resampling)

    grey = (measured.axial.hu.clip(*WINDOW_HU) - WINDOW_HU[0]) * (255 / (WINDOW_HU[1] - WINDOW_HU[0]))
    plain = view(grey.astype(np.uint8), Image.Resampling.BILINEAR).convert("RGB")
    tissues = view(measured.tissues, Image.Resampling.NEAREST)
    opacity = tissues.point(lambda value: round(255 * OVERLAY_OPACITY) if value else 0)
    tissues.putpalette(_TINTS.tobytes())
    views = plain, Image.composite(tissues.convert("RGB"), plain, opacity)
    for draw in map(ImageDraw.Draw, views):
        draw.text((4, _VIEW[1] // 2), "R", _FAINT, font(14))
        if synthetic:
            draw.text(
                (_MARGIN, _VIEW[1] - _LINE), "SYNTHETIC", _SYNTHETIC, font(18), stroke_width=3, stroke_fill="black"
            )
    return views


def slice_views(result: Result) -> Iterator[Views]:
    """One pair for each column, at one scale."""
    box_mm = body_box_mm(*(column.measured for column in result.columns))
    return (upright_views(column.measured, box_mm, synthetic=column.is_synthetic) for column in result.columns)


def overview(result: Result) -> Image.Image:
    columns, (width, height) = result.columns, _VIEW
    notes = [(f"Warning: {text}", _WARNING) for text in result.warnings]
    notes.append((f"Areas in square centimetres. {method_text(result)}", _FAINT))
    lines = [(line, colour) for note, colour in notes for line in textwrap.wrap(note, 70 * len(columns))]
    table_top = _MARGIN + _LINE + 2 * height + _MARGIN
    notes_top = table_top + _LINE * len(MEASURES) + _MARGIN
    picture = Image.new("RGB", (width * len(columns), notes_top + _LINE * len(lines) + _MARGIN))
    draw = ImageDraw.Draw(picture)

    for number, (column, views) in enumerate(zip(columns, slice_views(result), strict=True)):
        left, colour = number * width, _SYNTHETIC if column.is_synthetic else _TEXT
        draw.text((left + _MARGIN, _MARGIN), column.caption, colour, font(18))
        for row, view in enumerate(views):
            picture.paste(view, (left, _MARGIN + _LINE + row * height))
        for row, (measure, parts) in enumerate(MEASURES.items()):
            top = table_top + row * _LINE
            for place, tissue in enumerate(parts):
                start = left + _MARGIN + place * 8
                draw.rectangle((start, top + 3, start + 16 // len(parts) - 1, top + 18), COLOURS[tissue.name])
            draw.text((left + _MARGIN + 26, top), title(measure), _TEXT, font(18))
            draw.text((left + 260, top), area_text(result, column, measure), colour, font(18))
    for row, (line, colour) in enumerate(lines):
        draw.text((_MARGIN, notes_top + row * _LINE), line, colour, font(14))
    return picture
