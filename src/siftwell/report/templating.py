"""What the report on a run and the one on a folder share: escaping, filters, the head and the style sheet."""

from collections.abc import Callable
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from siftwell import __version__
from siftwell.base.terminal import counted, duration


def new_environment(safe: Callable[[Any], Any]) -> Environment:
    """Each value that a template prints goes through `safe`, and is then escaped."""
    environment = Environment(
        loader=PackageLoader("siftwell.report", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=safe,
    )
    environment.filters.update(
        n=lambda count: "–" if count is None else f"{count:,}", counted=counted, duration=duration
    )
    css = Markup(files("siftwell.report").joinpath("report.css").read_text("utf-8"))
    environment.globals.update(css=css, version=__version__)
    return environment
