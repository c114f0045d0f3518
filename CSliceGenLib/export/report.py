"""Self-contained, printable HTML. Jinja escapes all that users typed."""

import base64
import io
from functools import cache
from typing import Any

import jinja2
from PIL import Image

from CSliceGenLib.export.overview import slice_views
from CSliceGenLib.export.wording import method_text, remarks, table_rows
from CSliceGenLib.resources import RESOURCES
from CSliceGenLib.result import Result


def embedded(picture: Image.Image, kind: str = "jpeg") -> str:
    content = io.BytesIO()
    picture.save(content, kind, quality=92)
    return f"data:image/{kind};base64,{base64.b64encode(content.getvalue()).decode()}"


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(RESOURCES / "Reports")
    return jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)


def page(template: str, **content: Any) -> str:
    return _templates().get_template(template).render(**content)


def scan_report(result: Result, name: str) -> str:
    return page(
        "scan.html",
        name=name,
        result=result,
        pictures=[[embedded(view) for view in views] for views in slice_views(result)],
        rows=table_rows(result),
        remarks=remarks(result),
        method=method_text(result),
    )
