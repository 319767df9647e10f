"""A request that the user's own code makes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from siftwell.extraction.context import pack
from siftwell.recipe.request_loader import CONTROL, HEADER_NAME
from siftwell.recipe.steps import CRAWL, StepKind
from siftwell.recipe.templates import SECRET, as_text
from siftwell.steps.bodies import form_body, inert, json_body
from siftwell.steps.edges import Edge, Way
from siftwell.steps.request import HttpRequest

Callback = Callable[[Any], Any] | str
FormData = Mapping[str, Any] | Sequence[tuple[str, Any]]
DEFAULT_CALLBACK = "extract_data"


class Request:
    """Give one from a WebScraper's method to have a URL fetched, and its reply passed to `callback`.

    `url` may be relative to the page. `callback` is a method of the scraper or its name, by default
    `extract_data`, and finds `context` as `page.context`. `json` or `form` makes it a POST.
    """

    def __init__(
        self,
        url: str,
        callback: Callback | None = None,
        context: Mapping[str, Any] | None = None,
        *,
        json: Any = None,
        form: FormData | None = None,
        headers: Mapping[str, str] | None = None,
        method: str | None = None,
    ) -> None:
        if not isinstance(url, str):
            raise TypeError(
                f'a Request needs its URL as a string, such as link["href"], not {type(url).__name__}'
            )
        if json is not None and form is not None:
            raise TypeError("a Request sends either json or form")
        self.url = url
        self.callback = callback
        self.context = dict(context or {})
        self._packed = pack(self.context, strict=True)  # now, so that an error names the line that made it
        self.body: bytes | None = None
        self.headers = {name.title(): str(value) for name, value in (headers or {}).items()}
        if json is not None or form is not None:
            self.body, content_type = json_body(inert(json)) if form is None else form_body(pairs_of(form))
            self.headers.setdefault("Content-Type", content_type)
        self.method = (method or ("GET" if self.body is None else "POST")).upper()
        for name, value in (*self.headers.items(), (self.method, "")):
            if not HEADER_NAME.fullmatch(name) or CONTROL.search(value) or SECRET.search(value):
                raise ValueError(f"{name!r} cannot be sent: a header is one line, with no ${{NAME}} in it")

    def edge(self, url: str, scraper: object) -> Edge:
        """This request as the engine stores it. `url` is `self.url`, resolved against its page."""
        request = HttpRequest(url, self.method, self.body, tuple(sorted(self.headers.items())))
        name = _name_of(self.callback or DEFAULT_CALLBACK, scraper)
        # A plain request with the default callback counts as a link, so that its page is read only once.
        is_ordinary = name == DEFAULT_CALLBACK and request.is_plain and not self.context
        return Edge(request, CRAWL if is_ordinary else StepKind.CALLBACK.named(name), Way.FIRST, self._packed)

    def __repr__(self) -> str:
        return f"<Request {self.method} {self.url}>"


def pairs_of(form: FormData) -> list[tuple[str, str]]:
    """A form as pairs of name and text. A list gives a pair for each value, and None gives none."""
    return [
        (inert(name), inert(as_text(value)))
        for name, values in (form.items() if isinstance(form, Mapping) else form)
        for value in (values if isinstance(values, list | tuple) else [values])
        if value is not None
    ]


def _name_of(callback: Callback, scraper: object) -> str:
    name = callback if isinstance(callback, str) else getattr(callback, "__name__", "")
    if name.startswith("__") and not hasattr(scraper, name):  # Python keeps it under its class's name
        stored = (f"_{each.__name__.lstrip('_')}{name}" for each in type(scraper).__mro__)
        name = next((each for each in stored if getattr(scraper, each, None) == callback), name)
    method = getattr(scraper, name, None)
    if not callable(method) or not (isinstance(callback, str) or method == callback):
        raise TypeError(
            "a callback is stored by its name, so it must be a method of the scraper, such as "
            f"self.products; pass other values in context. This one is {callback!r}"
        )
    return name
