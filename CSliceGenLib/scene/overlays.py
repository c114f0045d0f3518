"""Each overlay only over the image that it was measured on."""

from collections.abc import Iterable
from typing import Any

from CSliceGenLib.scene.results import ResultNodes


def place_overlays(
    results: Iterable[ResultNodes], current: ResultNodes | None, images: dict[str, Any], outlined: str | None = None
) -> None:
    """`images` gives the volume that each slice view shows, by view ID.

    Only the current result lies over the source. Regions are drawn for its `outlined` slice alone.
    """
    for nodes in results:
        for key in nodes.keys:
            own = [nodes.volume(key), *([nodes.source] if nodes is current and key != "generated" else [])]
            views = [view for view, volume in images.items() if volume and volume in own]
            _show_in(nodes.tissues(key), views)
            _show_in(nodes.regions(key), views if nodes is current and key == outlined else [])


def _show_in(segmentation: Any, views: list[str]) -> None:
    if display := segmentation and segmentation.GetDisplayNode():
        if views and list(display.GetViewNodeIDs()) != views:
            display.SetViewNodeIDs(views)
        display.SetVisibility2D(bool(views))  # to Slicer, no views means every view
