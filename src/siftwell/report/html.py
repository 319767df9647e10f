"""Renders the report as one HTML page with no script. All text is redacted and then escaped."""

import re
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from markupsafe import Markup
from msgspec.structs import asdict

from siftwell.base.terminal import printable
from siftwell.export.cells import is_number, text_of
from siftwell.export.redaction import Redactor
from siftwell.extraction.outcomes import cut
from siftwell.report.distributions import Histogram
from siftwell.report.gather import Report
from siftwell.report.templating import new_environment

_LONGEST_TEXT = 600
_LONGEST_MARKUP = 1500
_KEY_END = 20  # characters kept at each end of a long key
_LONGEST_SECRET = 5000
_LEAD = 500  # characters of markup shown before the raw text
_CODE = re.compile(r"(<(script|style|svg)\b[^<>]*+>).*?(</\2>|\Z)", re.S | re.I)
_REASONS = {
    "missing_element": "the selector matched nothing",
    "missing_attribute": "the element lacks the attribute",
    "empty": "there was no text",
    "no_match": "the text does not fit the pattern",
    "invalid": "the text is not of the field's type",
    "ambiguous": "it could be read in several ways",
    "out_of_range": "the value is outside the limits",
    "duplicate": "an earlier record has the same key",
    "detail_failed": "the detail page gave nothing",
    "download_failed": "the file could not be downloaded",
    "skipped": "the recipe leaves such items out",
    "error": "the code raised an error",
}


def render(report: Report, redactor: Redactor) -> str:
    def safe(value: Any, longest: int = _LONGEST_TEXT) -> Any:
        if isinstance(value, Markup) or not isinstance(value, str):
            return value
        # Redact before the final cut, which could otherwise leave the start of a secret.
        return printable(cut(redactor.text(value[: longest + _LONGEST_SECRET]), longest))

    environment = new_environment(safe)
    environment.filters.update(
        share=_share,
        value=lambda value, longest=120: safe(_value(value), longest),
        excerpt=lambda markup, raw: _excerpt(markup, raw, redactor),
        both_ends=_both_ends,
        path=lambda url: url[len(report.site) - 1 :] if report.site and url.startswith(report.site) else url,
        movement=_movement,
        zip=lambda *lists: list(zip(*lists, strict=True)),
    )
    environment.tests["histogram"] = lambda spread: isinstance(spread, Histogram)
    urls = asdict(report.summary.urls)
    return environment.get_template("report.html").render(
        report._asdict(),
        outcomes={outcome: count for outcome, count in urls.items() if outcome not in ("found", "reused")},
        started=datetime.fromtimestamp(report.run.started_at, UTC),
        reasons=_REASONS,
    )


def _excerpt(markup: str, raw: str | None, redactor: Redactor) -> Markup:
    """The part of an item's markup around the text that was refused, which is marked."""
    text = redactor.text(_CODE.sub(r"\1…\3", markup))
    # Several matches are joined by " | ", and a long text was cut with "…".
    start, end = _span_of(redactor.text(raw or "").partition(" | ")[0].strip().removesuffix("…"), text)
    first = start - _LEAD if start > _LONGEST_MARKUP - _LEAD else 0
    before = ("…" if first else "") + text[first:start]
    after = cut(text[end:], max(_LONGEST_MARKUP - (end - first), _LEAD))
    return Markup("{}<mark>{}</mark>{}").format(*map(_printable_lines, (before, text[start:end], after)))


def _span_of(wanted: str, markup: str) -> tuple[int, int]:
    """Where a text stands in markup, or (0, 0). A place right after a tag is preferred."""
    if not wanted or wanted not in markup:
        return 0, 0
    start = markup.index(f">{wanted}") + 1 if f">{wanted}" in markup else markup.index(wanted)
    return start, start + len(wanted)


def _printable_lines(text: str) -> str:
    return "\n".join(printable(line.rstrip("\r").expandtabs(2)) for line in text.split("\n"))


def _both_ends(key: str) -> str:
    """Shorten a key in the middle, since long keys, such as URLs, tend to differ at their ends."""
    return key if len(key) <= 2 * _KEY_END else f"{key[: _KEY_END - 1]}…{key[-_KEY_END:]}"


def _share(count: int, of: int) -> str:
    """A count as a percentage, which is never 100% unless it is all, nor 0% unless it is none."""
    if count in (0, of):
        return "100%" if count else "0%"
    percent = 100 * count / of
    if percent < 0.1 or percent > 99.9:
        return "<0.1%" if percent < 0.1 else ">99.9%"
    return f"{percent:.1f}%" if percent < 10 or percent > 90 else f"{percent:.0f}%"


def _value(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M}"
    if isinstance(value, int | Decimal) and not -10_000 < value < 10_000:
        return f"{Decimal(value):,f}"
    return "–" if value is None else text_of(value)


def _movement(old: Any, new: Any) -> str:
    """The change from one number to another as a percentage; empty if there is none to give."""
    if not (is_number(old) and is_number(new) and old > 0):
        return ""
    percent = 100 * (Decimal(new) - old) / old
    return f"{percent:+,.{0 if abs(percent) >= 10 else 1}f}%".replace("-", "−")
