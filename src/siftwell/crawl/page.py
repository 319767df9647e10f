"""A fetched page, as the user's own code sees it."""

from collections.abc import Callable
from datetime import datetime

from siftwell.document import Document, Node


class Page:
    """`url` is where the page was found, after redirects; `body` is its bytes, and `html` its text."""

    def __init__(
        self,
        url: str,
        status: int,
        body: bytes,
        fetched_at: datetime,
        document: Document,
        links: Callable[[], list[str]],
    ) -> None:
        self.url = url
        self.status = status
        self.body = body
        self.fetched_at = fetched_at
        self._document = document
        self._links = links

    @property
    def html(self) -> str:
        return self._document.source

    @property
    def links(self) -> list[str]:
        """The URLs that the crawl would follow from here."""
        return self._links()

    def select(self, selector: str) -> list[Node]:
        """The elements that match CSS, or XPath when it starts with `/`."""
        return [Node(element) for element in self._document.select(selector)]

    def select_one(self, selector: str) -> Node | None:
        found = self._document.select(selector)
        return Node(found[0]) if found else None

    def __repr__(self) -> str:
        return f"<Page {self.url}>"
