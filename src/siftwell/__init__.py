"""Turn web pages into typed tables, and account for every row."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from siftwell.crawl.page import Page as Page
    from siftwell.crawl.request import Request as Request
    from siftwell.errors import InvalidValue as InvalidValue
    from siftwell.errors import Reason as Reason
    from siftwell.errors import RecipeError as RecipeError
    from siftwell.errors import Reject as Reject
    from siftwell.errors import SiftwellError as SiftwellError
    from siftwell.extraction.api import extract as extract
    from siftwell.extraction.results import Rejection as Rejection
    from siftwell.extraction.rows import parse_rows as parse_rows
    from siftwell.jobs.iterator import SiteCrawler as SiteCrawler
    from siftwell.jobs.result import Result as Result
    from siftwell.jobs.run import run as run
    from siftwell.jobs.scrape import read as read
    from siftwell.jobs.scrape import suggest as suggest
    from siftwell.jobs.scraper import WebScraper as WebScraper
    from siftwell.recipe.classes import Record as Record
    from siftwell.recipe.classes import field as field
    from siftwell.recipe.recipe import Recipe as Recipe
    from siftwell.values import Money as Money
    from siftwell.values import Range as Range
    from siftwell.values import Rate as Rate
    from siftwell.values import parse_value as parse_value

__version__ = "0.1.0"

# Names load on first use, so that reading a price does not import an HTTP client.
_HOMES = {
    "InvalidValue": "errors",
    "Money": "values",
    "Page": "crawl.page",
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
    "parse_rows": "extraction.rows",
    "parse_value": "values",
    "read": "jobs.scrape",
    "run": "jobs.run",
    "suggest": "jobs.scrape",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'siftwell' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"siftwell.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
