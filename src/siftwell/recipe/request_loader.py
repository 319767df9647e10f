"""The keys that shape requests, which `[crawl]` and a record set's `from` share."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from siftwell.recipe import syntax
from siftwell.recipe.crawl_plan import Follow, Paginate, Post
from siftwell.recipe.section import Reader, Section, one_of, plain, several, shown, text, whole
from siftwell.recipe.templates import with_stand_ins

HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


def page_readers(section: Section) -> dict[str, Reader[Any]]:
    return {
        "follow": lambda value: _follow(value, section.where("follow")),
        "paginate": lambda value: _paginate(value, section.where("paginate")),
        "post": lambda _: _post(section.table("post")),
        "headers": lambda _: _headers(section.table("headers")),
    }


def form_readers(section: Section) -> dict[str, Reader[Any]]:
    if "form" not in section:
        for key in section.given("fields", "submit"):
            section.fail(key, 'goes with form = "SELECTOR"')
    return {
        "form": syntax.css_or_xpath,
        "fields": lambda _: _form_body(section.table("fields")),
        "submit": text,
    }


def url_template(value: object, check: Reader[str]) -> str:
    """A URL that may have names in braces. One that starts with a name is checked once that is filled in."""
    url = text(value).strip()
    if not url.startswith(("{", "${")):
        stand_in = with_stand_ins(url)
        try:
            # As a host's last label, a digit would be taken for part of an IP address.
            check(re.sub(r"(?<=[a-z]\.)1(?=[/:?]|$)", "x", stand_in))
        except ValueError as error:
            raise ValueError(str(error).replace(stand_in, url)) from None
    return url


def _follow(value: object, path: str) -> tuple[Follow, ...]:
    def entry(written: object) -> Follow:
        if isinstance(written, str):
            is_xpath = syntax.looks_like_xpath(written) or re.match(r"\s*[a-z-]+\(", written)
            written = {"xpath" if is_xpath else "css": written}
        if not isinstance(written, Mapping):
            raise ValueError(f'expected selectors of links, such as ["a.next"], not {shown(written)}')
        section = Section(written, path)
        ways = {"css": syntax.css, "xpath": syntax.xpath, "json": syntax.json_path, "header": one_of("Link")}
        keys = section.only({**ways, "attr": text, "regex": syntax.regex, **form_readers(section)})
        if len(section.given(*ways, "form")) != 1:
            section.fail(None, "each entry takes exactly one of css, xpath, json, header and form")
        if not section.given("css", "xpath"):
            for key in section.given("attr", "regex"):
                section.fail(key, "goes with css or xpath")
        return Follow(**keys)

    return () if value is False else several(entry)(value)


def _paginate(value: object, path: str) -> Paginate:
    section = Section({"param": value} if isinstance(value, str) else value, path)
    keys = section.only({"param": text, "first": whole(0), "step": whole(1), "cursor": syntax.json_path})
    section.require("param", '"page"')
    for counting in ("first", "step"):
        section.at_most_one("cursor", counting, because="a cursor is read from each page, not counted")
    return Paginate(**keys)


def _post(section: Section) -> Post:
    keys = section.only(
        {"json": _json_body, "form": lambda _: _form_body(section.table("form"))},
    )
    if len(keys) != 1:
        section.fail(None, "give the body as either json = { ... } or form = { ... }")
    return Post(**keys)


def _json_body(value: object) -> Any:
    if not isinstance(value, Mapping | list):
        raise ValueError(f'expected a table such as {{ query = "flats" }}, not {shown(value)}')
    return plain(value)


def _form_body(section: Section) -> dict[str, str | list[str]]:
    """Read a form's values. A name with a list of values is sent once for each."""
    for name, value in section.data.items():
        if isinstance(value, bool):
            section.fail(name, 'to tick a box, give its value, such as "on"; to leave it out, give []')
    return section.read(
        dict.fromkeys(
            section,
            lambda value: (
                list(map(_text_or_number, value)) if isinstance(value, list) else _text_or_number(value)
            ),
        )
    )


def form_values(section: Section) -> dict[str, str]:
    return section.read(dict.fromkeys(section, _text_or_number))


def _text_or_number(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float | Decimal):
        raise ValueError("expected text in quotes")  # the value may be a secret
    return str(value)


def _headers(section: Section) -> dict[str, str]:
    headers = form_values(section)
    for name, value in headers.items():
        if not HEADER_NAME.fullmatch(name):
            section.fail(name, "is not a header's name; write it without spaces or a colon")
        if CONTROL.search(value):
            section.fail(name, "a header's value must be one line with no control characters")
    return headers
