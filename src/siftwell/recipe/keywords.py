"""A recipe's keys as Python keywords, for type checkers. Tests hold each of these to the plan's own keys.

A function's keywords may not repeat its named parameters, so the `[crawl]` keys are built up in stages.
None always stands for the default.
"""

from collections.abc import Callable, Mapping, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from os import PathLike
from typing import Any, Literal, TypedDict

Number = int | float | Decimal
Texts = str | Sequence[str]
Seconds = Number | str  # or with a unit, as in "500 ms"
Size = int | str  # or with a unit, as in "5 MB"
Spelled = str | Mapping[str, Any]  # a selector or name alone, or a table as in the recipe


class CommonKeywords(TypedDict, total=False):
    """The `[crawl]` keys that every function takes."""

    start_file: str | PathLike[str] | None
    sitemaps: bool | Texts | None
    follow: Spelled | Sequence[Spelled] | Literal[False] | None
    post: Mapping[str, Any] | None
    hosts: Texts | None
    allow: Texts | None
    deny: Texts | None
    ignore_params: Texts | None
    concurrency: int | None
    robots: bool | None
    retries: int | None
    timeout: Seconds | None
    refresh: str | timedelta | Literal[False] | None
    max_depth: int | None
    max_body: Size | None
    max_file: Size | None
    max_barren: int | None
    headers: Mapping[str, str | Number] | None
    proxy: str | None
    login: Mapping[str, Any] | None
    browser: bool | Mapping[str, Any] | None
    fail_if: Spelled | Sequence[Spelled] | None
    accept_status: int | Sequence[int] | None
    encoding: str | None


class RecipeKeywords(CommonKeywords, total=False):
    """Those of `run`, where `start` and `max_pages` are named parameters."""

    delay: Seconds | None
    paginate: Spelled | None


class ReadKeywords(RecipeKeywords, total=False):
    max_pages: int | None


class CrawlKeywords(ReadKeywords, total=False):
    """All of `[crawl]`."""

    start: Texts | None


class SiteKeywords(CommonKeywords, total=False):
    """Those of `SiteCrawler` and `WebScraper`, which have no recipe to `paginate` by."""

    max_pages: int | None
    vars: Mapping[str, Any] | None


class ResumeKeywords(SiteKeywords, total=False):
    """Those of `SiteCrawler.load_state`."""

    start: Texts
    state: str | PathLike[str] | None
    delay: Seconds
    retry_failed: bool


class SetKeywords(TypedDict, total=False):
    """The class keywords of a `Record`."""

    name: str
    locale: str | None
    timezone: str | None
    vars: Mapping[str, Any] | None
    crawl: Mapping[str, Any] | None
    words: Mapping[str, Any] | None
    each: str | None
    table: str | bool | None
    sheet: str | int | None
    regex: str | None
    json: str | None
    script: str | None
    variable: str | None
    schema: str | None
    skip: str | None
    pages: str | None
    empty: str | None
    key: Texts | None
    total: Spelled | bool | None
    detail: Spelled | None
    checks: Mapping[str, Any] | None
    output: bool | None


class FieldKeywords(TypedDict, total=False):
    """Those of `field`, where `css` is a named parameter."""

    detail: bool
    xpath: str | None
    label: str | None
    column: str | int | None
    json: str | None
    group: str | int | None
    source: Literal["url"] | None
    above: str | None
    value: str | None
    scope: Literal["item", "page"] | None
    alternatives: Sequence[Spelled] | None
    each: str | None
    fields: Mapping[str, Any] | None
    attr: str | None
    read: Literal["text", "lines", "own", "html", "markdown"] | None
    join: str | None
    replace: Sequence[Texts] | None
    regex: str | None
    pattern: str | None
    type: str | Callable[[str], Any] | None
    locale: str | None
    decimal: Literal[".", ","] | None
    date_order: Literal["DMY", "MDY", "YMD"] | None
    choices: Mapping[str, Any] | Sequence[Any] | None
    range: bool | None
    per: str | bool | None
    unit: str | None
    timezone: str | None
    year: Literal["past", "next"] | None
    factor: Number | str | None
    default: Any
    min: Number | str | date | time | None
    max: Number | str | date | time | None
    required: bool | None
    nulls: Texts | None
    many: bool | None
    first: bool | None
    on_invalid: Literal["reject", "null", "skip"] | None
    output: bool | None
