"""Areas across visits, before and after harmonisation: the paper's spaghetti plot, and one person's."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from PIL import Image

from CSliceGenLib.composition.labels import title
from CSliceGenLib.composition.measures import MAIN_MEASURES
from CSliceGenLib.study.follow import Point, axis_title, line, timeline

_GREY, _BLUE = "#888888", "#1f5fa8"


def _picture(figure: Figure, *legend: Line2D) -> Image.Image:
    marks = [
        Line2D([], [], color="black", marker="o", linestyle="", markerfacecolor=face, label=label)
        for face, label in (("black", "acquired"), ("white", "synthetic"))
    ]
    figure.legend(handles=[*legend, *marks], loc="outside lower center", ncols=4, frameon=False)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


def _marks(axes: Any, where: Any, colours: Sequence[Any], hollow: Sequence[bool], size: float) -> None:
    faces = [(1, 1, 1, 1) if is_hollow else colour for colour, is_hollow in zip(colours, hollow, strict=True)]
    axes.scatter(*np.transpose(where), s=size, edgecolors=colours, facecolors=faces, zorder=3)


def _label_time(axes: Any, *, dated: bool) -> None:
    axes.set_xlabel(axis_title(dated=dated))
    axes.locator_params("x", integer=not dated)


def spaghetti(people: Collection[Sequence[Point]], target: str) -> Image.Image:
    """One line a person."""
    dated = all(point.day for points in people for point in points)
    figure = Figure((10, 10), dpi=110, layout="constrained")
    grid: Any = figure.subplots(len(MAIN_MEASURES), 2, sharex=True, sharey="row")
    colours = [colormaps["tab10"](number % 10) for number in range(len(people))]
    of_points = [colour for colour, points in zip(colours, people, strict=True) for _ in points]
    for row, measure in zip(grid, MAIN_MEASURES, strict=True):
        for axes, after in zip(row, (False, True), strict=True):
            lines = [line(points, measure, harmonised=after, dated=dated) for points in people]
            axes.add_collection(LineCollection(lines, colors=colours, linewidths=1))
            hollow = [after and point.is_synthetic for points in people for point in points]
            _marks(axes, np.concatenate(lines), of_points, hollow, 22 if len(people) < 50 else 6)
        row[0].set_ylabel(f"{title(measure)} (cm²)")
    for axes, heading in zip(grid[0], ("Before: as scanned", f"After: at {target}"), strict=True):
        axes.set_title(heading)
    for axes in grid[-1]:
        _label_time(axes, dated=dated)
    return _picture(figure)


def person_plot(points: Sequence[Point], target: str) -> Image.Image:
    dated = all(point.day for point in points)
    figure, when = Figure((10, 3.4), dpi=130, layout="constrained"), timeline(points, dated=dated)
    row: Any = figure.subplots(1, len(MAIN_MEASURES))
    for axes, measure in zip(row, MAIN_MEASURES, strict=True):
        values = [point.values[measure] for point in points]
        after = [value.at_target for value in values]
        (scanned,) = axes.plot(when, [value.as_scanned for value in values], "o--", color=_GREY, label="as scanned")
        (harmonised,) = axes.plot(when, after, color=_BLUE, label=f"at {target}, with 90% interval")
        axes.vlines(when, *np.transpose([value.interval or [value.at_target] * 2 for value in values]), _BLUE)
        _marks(axes, np.column_stack([when, after]), [_BLUE] * len(when), [point.is_synthetic for point in points], 36)
        axes.set_title(f"{title(measure)} (cm²)")
        _label_time(axes, dated=dated)
    return _picture(figure, scanned, harmonised)
