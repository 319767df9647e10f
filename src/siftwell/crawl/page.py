"""A reply of any kind, as the user's own code sees it."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from siftwell.crawl.request import Callback, FormData, Request, pairs_of
from siftwell.document import Document, Node, find_form, read_form
from siftwell.extraction.context import unpack
from siftwell.fetch.messages import RawHeaders, Reply
from siftwell.steps.forms import submission
from siftwell.steps.reading import Job, Reading
from siftwell.steps.scope import Scope, base_of


class Page:
    """`url` is where it was found, after redirects; `body` is its bytes, and `text` those decoded."""

    def __init__(self, job: Job, reply: Reply, reading: Reading, document: Document, scope: Scope) -> None:
        self.url = job.request.url
        self.status = reply.status
        self.body = job.body
        self.fetched_at = datetime.fromtimestamp(reading.fetched_at, UTC)
        self._job = job
        self._reply = reply
        self._links = reading.links
        self._document = document
        self._scope = scope

    @property
    def text(self) -> str:
        return self._document.source

    html = text

    @cached_property
    def headers(self) -> Mapping[str, str]:
        """The reply's headers, by name in any letter case. Set-Cookie is left out."""
        return Headers(self._reply.headers)

    @cached_property
    def context(self) -> dict[str, Any]:
        """The context of the Request that asked for this page. For a start page, its variables' values."""
        position = self._job.position
        return unpack(self._job.context or (position.values if position else ""))

    def json(self) -> Any:
        """The reply as JSON, with fractions as exact Decimals. Raises InvalidValue if it is not JSON."""
        return self._document.json

    @property
    def links(self) -> list[str]:
        """The URLs that the crawl would follow from here."""
        return [url for links in self._links for url in links.urls]

    def select(self, selector: str) -> list[Node]:
        """The elements that match CSS, or XPath when it starts with `/`."""
        return [Node(element) for element in self._document.select(selector)]

    def select_one(self, selector: str) -> Node | None:
        found = self._document.select(selector)
        return Node(found[0]) if found else None

    def form(
        self,
        css: str = "form",
        fields: FormData | None = None,
        submit: str | None = None,
        callback: Callback | None = None,
        context: Mapping[str, Any] | None = None,
    ) -> Request:
        """The Request that submits a form as a browser would, with `fields` in place of its own values.

        `submit` is a button's selector, name or caption. A field that is None is left out.
        """
        element = find_form(self._document, css)
        if element is None:
            raise LookupError(f'no form matches "{css}" on {self.url}')
        # A script that sets the event's target submits the form with no button.
        is_postback = bool(dict(fields or {}).get("__EVENTTARGET"))
        if (form := read_form(self._document, element, submit or not is_postback)) is None:
            raise LookupError(f'the form "{css}" on {self.url} has no button "{submit}"')
        form = replace(form, fields=[pair for pair in form.fields if pair[0] not in dict(fields or {})])
        sent = submission(form, pairs_of(fields or {}), self.url, self._document, self._scope)
        request = Request(sent.url, callback, context, method=sent.method)
        request.body, request.headers = sent.body, dict(sent.headers)
        return request

    def resolve(self, href: str) -> str | None:
        """The URL that a link on this page means, or None if it is not an http or https one."""
        return self._scope.normalise(base_of(self.url, self._document), href, self._document.encoding)

    def __repr__(self) -> str:
        return f"<Page {self.url}>"


class Headers(Mapping[str, str]):
    def __init__(self, pairs: RawHeaders) -> None:
        self._values: dict[str, str] = {}
        for name, raw in pairs:
            if (key := name.decode("latin-1").lower()) != "set-cookie":
                value = raw.decode(errors="replace")
                self._values[key] = f"{self._values[key]}, {value}" if key in self._values else value

    def __getitem__(self, name: str) -> str:
        return self._values[name.lower()]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return repr(self._values)
