"""From `[crawl]` as it was written to its plan, and back."""

import os
import re
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

import msgspec

from siftwell.recipe import syntax
from siftwell.recipe.crawl_plan import VARIABLE, Browser, Crawl, Follow, Login, Paginate, Post
from siftwell.recipe.section import Reader, Section, flag, number, one_of, plain, several, shown, text, whole

_SECONDS: dict[str, Decimal | int] = {
    "": 1,
    "ms": Decimal("0.001"),
    "s": 1,
    "sec": 1,
    "second": 1,
    "seconds": 1,
    "min": 60,
}
_BYTES = {"": 1, "b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "kib": 2**10, "mib": 2**20, "gib": 2**30}
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def parse_crawl(options: Mapping[str, Any]) -> Crawl:
    """Check options named like the keys of `[crawl]`. None stands for the default."""
    return read_crawl(Section(options), Path())


def crawl_to_dict(crawl: Crawl) -> dict[str, Any]:
    """The JSON values that `parse_crawl` reads back, without the defaults."""
    data: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(crawl))
    return data


def read_crawl(section: Section, folder: Path) -> Crawl:
    section.allow(Crawl.__struct_fields__)
    crawl = Crawl(
        **section.read(
            {
                "start": several(syntax.web_url),
                "start_file": lambda value: _path(value, folder),
                "sitemaps": _sitemaps,
                "follow": lambda value: _follow(value, section.where("follow")),
                "paginate": lambda value: _paginate(value, section.where("paginate")),
                "post": lambda _: _post(section.table("post")),
                "hosts": several(_host),
                "allow": several(syntax.regex),
                "deny": several(syntax.regex),
                "ignore_params": several(text),
                "delay": _seconds,
                "concurrency": whole(1),
                "robots": flag,
                "retries": whole(0),
                "timeout": _timeout,
                "max_pages": whole(1),
                "max_depth": whole(0),
                "max_body": _size,
                "max_barren": whole(1),
                "headers": lambda _: _headers(section.table("headers")),
                "proxy": _proxy,
                "login": lambda _: _login(section.table("login")),
                "browser": lambda value: _browser(value, section.where("browser")),
            }
        )
    )
    for key in section.given("start", "sitemaps", "post"):
        if VARIABLE.search(str(section.data[key])):
            section.fail(key, "${NAME} reads the environment only in headers, proxy and login")
    if crawl.browser and crawl.post:
        section.fail(None, "post and browser cannot go together: a browser opens pages by GET")
    if crawl.paginate and crawl.paginate.param in crawl.ignore_params:
        section.fail(
            "ignore_params", f'"{crawl.paginate.param}" tells the pages apart; take it off this list'
        )
    return crawl


def _part(section: Section, readers: Mapping[str, Reader[Any]]) -> dict[str, Any]:
    section.allow(readers)
    return section.read(readers)


def _path(value: object, folder: Path) -> str:
    written = text(os.fspath(value) if isinstance(value, os.PathLike) else value)
    if re.match(r"(?i)https?://", written):
        raise ValueError("expected a file's name; a list of URLs on the web goes under sitemaps")
    return str((folder / os.path.expanduser(written)).absolute())  # noqa: PTH111 (Path's raises for ~$a.csv)


def _sitemaps(value: object) -> bool | tuple[str, ...]:
    if isinstance(value, str) and value.casefold() in ("true", "false", "yes", "no"):
        return flag(value)
    return value if isinstance(value, bool) else several(syntax.url_or_path)(value) or False


def _follow(value: object, path: str) -> tuple[Follow, ...]:
    def entry(written: object) -> Follow:
        if isinstance(written, str):
            written = {"xpath" if syntax.looks_like_xpath(written) else "css": written}
        if not isinstance(written, Mapping):
            raise ValueError(f'expected selectors of links, such as ["a.next"], not {shown(written)}')
        readers = {
            "css": syntax.css,
            "xpath": syntax.xpath,
            "json": syntax.json_path,
            "header": one_of("Link"),
        }
        section = Section(written, path)
        if len(ways := _part(section, readers)) != 1:
            section.fail(None, "each entry takes exactly one of css, xpath, json and header")
        return Follow(**ways)

    return () if value is False else several(entry)(value)


def _paginate(value: object, path: str) -> Paginate:
    section = Section({"param": value} if isinstance(value, str) else value, path)
    keys = _part(section, {"param": text, "first": whole(0), "step": whole(1), "cursor": syntax.json_path})
    section.require("param", '"page"')
    for counting in ("first", "step"):
        section.at_most_one("cursor", counting, because="a cursor is read from each page, not counted")
    return Paginate(**keys)


def _post(section: Section) -> Post:
    keys = _part(
        section,
        {"json": _json_body, "form": lambda _: _form_values(section.table("form"))},
    )
    if len(keys) != 1:
        section.fail(None, "give the body as either json = { ... } or form = { ... }")
    return Post(**keys)


def _json_body(value: object) -> Any:
    if not isinstance(value, Mapping):
        raise ValueError(f'expected a table such as {{ query = "flats" }}, not {shown(value)}')
    return plain(value)


def _form_values(section: Section) -> dict[str, str]:
    return section.read(dict.fromkeys(section, _text_or_number))


def _text_or_number(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float | Decimal):
        raise ValueError("expected text in quotes")  # the value may be a secret
    return str(value)


def _host(value: object) -> str:
    written = text(value).strip().lower()
    host = re.sub(r"^https?://", "", written).removesuffix("/")
    if re.search(r"[\s/?#@,\\]", host) or not host:
        raise ValueError(f'{shown(value)} is not a host such as "example.com"; paths go under allow')
    syntax.web_url(f"https://{host.removeprefix('*.')}")
    return host


def _measure(value: object, units: Mapping[str, Decimal | int], expected: str) -> Decimal:
    unit = ""
    written = value
    if isinstance(value, str) and (parts := re.fullmatch(r"([0-9.]+) *([a-z]+)", value.strip().lower())):
        written, unit = parts.groups()
    try:
        amount = number(written) * units[unit]
    except (ValueError, KeyError):
        amount = Decimal(-1)
    if amount < 0:
        raise ValueError(f"expected {expected}, not {shown(value)}")
    return amount


def _seconds(value: object) -> float:
    return float(_measure(value, _SECONDS, 'seconds, such as 1.5 or "500 ms"'))


def _timeout(value: object) -> float:
    if not (seconds := _seconds(value)):
        raise ValueError("must be more than 0 seconds")
    return seconds


def _size(value: object) -> int:
    if not (size := int(_measure(value, _BYTES, 'a number of bytes, or a size such as "5 MB"'))):
        raise ValueError("must be at least 1 byte")
    return size


def _headers(section: Section) -> dict[str, str]:
    headers = _form_values(section)
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name):
            section.fail(name, "is not a header's name; write it without spaces or a colon")
        if re.search(r"[\x00-\x08\x0a-\x1f\x7f]", value):
            section.fail(name, "a header's value must be one line with no control characters")
    return headers


def _proxy(value: object) -> str:
    proxy = text(value).strip()
    try:
        return proxy if "${" in proxy else syntax.web_url(proxy)
    except ValueError:
        # The value is not quoted, as it may hold a password.
        raise ValueError('expected an http:// or https:// URL, such as "http://HOST:8080"') from None


def _login(section: Section) -> Login:
    keys = _part(
        section,
        {
            "url": lambda value: value if "${" in text(value) else syntax.url_or_path(value),
            "fields": lambda _: _form_values(section.table("fields")),
            "success": syntax.css,
            "form": syntax.css,
        },
    )
    section.require("url", '"/login"')
    section.require("fields", '{ user = "me", password = "${PASSWORD}" }')
    section.require("success", '"a.sign-out", a selector that matches only once you are signed in')
    return Login(**keys)


def _browser(value: object, path: str) -> Browser | None:
    if isinstance(value, bool):
        return Browser() if value else None
    readers: dict[str, Reader[Any]] = {
        "wait_for": syntax.css,
        "scroll": lambda times: times if isinstance(times, bool) else whole(0)(times),
        "click": syntax.css,
        "executable": text,
    }
    return Browser(**_part(Section(value, path), readers))
