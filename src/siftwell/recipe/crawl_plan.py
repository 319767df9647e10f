"""The `[crawl]` part of a recipe. Attribute names are the TOML keys."""

from typing import Any

from siftwell.recipe.part import Part

FormValues = dict[str, str | list[str]]


class Follow(Part, frozen=True, kw_only=True):
    """One kind of link to follow; exactly one of css, xpath, json, header and form is set."""

    css: str | None = None
    xpath: str | None = None
    json: str | None = None
    header: str | None = None  # "Link": its rel="next"
    attr: str | None = None
    regex: str | None = None
    form: str | None = None
    fields: FormValues = {}
    submit: str | None = None

    def __str__(self) -> str:
        if self.form:
            return f"{self.form} by {self.submit}" if self.submit else self.form
        written = self.css or self.xpath or self.json or f"{self.header} header"
        return f"{written} @{self.attr}" if self.attr else written

    @property
    def selector(self) -> str | None:
        """The CSS, or the XPath in brackets, by which the document tells it from CSS."""
        return self.css or (self.xpath and f"({self.xpath})")


class FailIf(Part, frozen=True, kw_only=True):
    """What marks a reply as an error, though its status says otherwise; exactly one attribute is set."""

    css: str | None = None
    json: str | None = None


class Paginate(Part, frozen=True, kw_only=True):
    """Count `param` up from page to page, or set it to the cursor that each page gives."""

    param: str
    first: int | None = None  # the start page's value where it names none: 1, or 0 for an offset
    step: int | None = None  # 1, or for an offset the number of items on the page
    cursor: str | None = None  # JMESPath


class Post(Part, frozen=True, kw_only=True):
    """The body sent to a step's first pages and their next pages; exactly one attribute is set."""

    json: Any = None
    form: FormValues | None = None

    @property
    def body(self) -> Any:
        return self.form or self.json


class Login(Part, frozen=True, kw_only=True):
    url: str  # may be relative to the first start URL
    fields: dict[str, str]
    success: str
    form: str = "form:has(input[type=password])"


class Browser(Part, frozen=True, kw_only=True):
    wait_for: str | None = None
    scroll: bool | int = False  # true: until the page stops growing; a number: at most so many times
    click: str | None = None
    executable: str | None = None


class Crawl(Part, frozen=True, kw_only=True):
    start: tuple[str, ...] = ()
    start_file: str | None = None  # absolute once loaded
    sitemaps: bool | tuple[str, ...] = False
    follow: tuple[Follow, ...] | None = None
    paginate: Paginate | None = None
    post: Post | None = None

    hosts: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    ignore_params: tuple[str, ...] = ()  # besides utm_* and click ids

    delay: float = 1.0
    concurrency: int = 2
    robots: bool = True
    retries: int = 2
    timeout: float = 30.0
    refresh: str | None = None  # as written, such as "30 days"

    max_pages: int | None = None
    max_depth: int | None = None
    max_body: int = 32 * 1024 * 1024
    max_file: int = 1024**3
    max_barren: int = 500  # pages in a row of one URL shape that may give nothing new

    headers: dict[str, str] = {}
    proxy: str | None = None
    login: Login | None = None
    browser: Browser | None = None

    fail_if: tuple[FailIf, ...] = ()
    accept_status: tuple[int, ...] = ()
    encoding: str | None = None
