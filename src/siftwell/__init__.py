"""Turn web pages into typed tables, and account for every row."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from siftwell.crawl.page import Page as Page
    from siftwell.crawl.request import Request as Request
    from siftwell.diff.changes import Change as Change
    from siftwell.document import Node as Node
    from siftwell.errors import InvalidValue as InvalidValue
    from siftwell.errors import Reason as Reason
    from siftwell.errors import RecipeError as RecipeError
    from siftwell.errors import Reject as Reject
    from siftwell.errors import SiftwellError as SiftwellError
    from siftwell.extraction.api import extract as extract
    from siftwell.extraction.results import Rejection as Rejection
    from siftwell.extraction.rows import parse_rows as parse_rows
    from siftwell.jobs.functions import read as read
    from siftwell.jobs.functions import run as run
    from siftwell.jobs.iterator import SiteCrawler as SiteCrawler
    from siftwell.jobs.result import Result as Result
    from siftwell.jobs.result import open as open
    from siftwell.jobs.scrape import suggest as suggest
    from siftwell.jobs.scraper import WebScraper as WebScraper
    from siftwell.jobs.updates import ProgressUpdate as ProgressUpdate
    from siftwell.recipe.classes import Record as Record
    from siftwell.recipe.classes import field as field
    from siftwell.recipe.keywords import CrawlKeywords as CrawlKeywords
    from siftwell.recipe.recipe import Recipe as Recipe
    from siftwell.values import Money as Money
    from siftwell.values import Range as Range
    from siftwell.values import Rate as Rate
    from siftwell.values import parse_value as parse_value

__version__ = "0.2.0"

# Names load on first use, so that reading a price does not import an HTTP client.
_HOMES = {
    "Change": "diff.changes",
    "CrawlKeywords": "recipe.keywords",
    "InvalidValue": "errors",
    "Money": "values",
    "Node": "document",
    "Page": "crawl.page",
    "ProgressUpdate": "jobs.updates",
    "Range": "values",
    "Rate": "values",
    "Reason": "errors",
    "Recipe": "recipe.recipe",
    "RecipeError": "errors",
    "Record": "recipe.classes",
    "Reject": "errors",
    "Rejection": "extraction.results",
    "Request": "crawl.request",
    "Result": "jobs.result",
    "SiftwellError": "errors",
    "SiteCrawler": "jobs.iterator",
    "WebScraper": "jobs.scraper",
    "extract": "extraction.api",
    "field": "recipe.classes",
    "open": "jobs.result",
    "parse_rows": "extraction.rows",
    "parse_value": "values",
    "read": "jobs.functions",
    "run": "jobs.functions",
    "suggest": "jobs.scrape",
}

# Hidden from type checkers, which would otherwise accept any misspelt name.
if not TYPE_CHECKING:
    __all__ = [name for name in _HOMES if name != "open"]  # `import *` must not replace Python's own

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'siftwell' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"siftwell.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return [*_HOMES, "__version__"]
