"""Finds the pages that are one page under two URLs, such as `/jug` and `/jug/`.

A `<link rel="canonical">` does not prove it, since sites also name a listing's first page or a product's
parent there. So two pages are twins only if they also give the very same rows.
"""

from ada_url import join_url

from siftwell.base.columns import Column, Table
from siftwell.document import Document
from siftwell.extraction.keys import Keys
from siftwell.extraction.results import PageResult, SetResult, encode_result
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.recipe import Recipe

_PAGES = Table("pages", (Column("content"), Column("source")), ("content",))


def may_have_twins(plan: RecordSet, recipe: Recipe) -> bool:
    """Whether to look for twins. Not with a key, which finds repeats, nor among pages listed one by one."""
    crawl = recipe.crawl
    is_listed = recipe.steps.is_grid or crawl.start_file or len(crawl.start) > 1
    return not (plan.key or plan.from_ or plan.is_coded or is_listed)


def canonical_of(document: Document) -> str | None:
    """The page's canonical URL, if it differs from its own."""
    for link in document.select("head > link[rel=canonical i]") if document.url else ():
        try:
            url: str = join_url(document.base_url or "", link.attr("href") or "").partition("#")[0]
        except ValueError:
            return None
        return None if url == document.url else url
    return None


class Twins:
    def __init__(self) -> None:
        self._pages = Keys(_PAGES)

    def is_twin(self, page: PageResult, found: SetResult) -> bool:
        """Whether an earlier page, at another URL, has the same canonical URL and the same items."""
        items = hash(encode_result((found.rows, found.edges)))  # like cards may lead to different pages
        content = f"{page.canonical or page.source} {page.context} {items}"
        return self._pages.claim([(content, page.source)]) == {0: False}
