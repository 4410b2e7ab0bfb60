"""Filling the pages' templates. Every value is escaped."""

from datetime import datetime
from pathlib import Path
from typing import Any

from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context as Variables

from maskwatch.core.phrases import counted, percent, wearing
from maskwatch.service.web.context import Served

STATIC = Path(__file__).parents[1] / "static"


@pass_context
def _local(variables: Variables, seconds: float) -> str:
    return datetime.fromtimestamp(seconds, variables["served"].zone).strftime("%Y-%m-%d %H:%M:%S")


def _lasting(seconds: float) -> str:
    for size, unit in ((86400, "days"), (3600, "h"), (60, "min")):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.{int(0 < seconds < 10)}f} s"


def _percent(share: float | None) -> str:
    return "none" if share is None else percent(share, 1)


_TEMPLATES = Environment(
    loader=PackageLoader("maskwatch.service"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters |= {
    "local": _local,
    "lasting": _lasting,
    "percent": _percent,
    "wearing": wearing,
    "counted": counted,
}


def page(name: str, served: Served, status: int = 200, **values: Any) -> HTMLResponse:
    return HTMLResponse(_TEMPLATES.get_template(f"{name}.html").render(page=name, served=served, **values), status)
