"""From `[crawl]` as it was written to its plan, and back."""

import codecs
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import msgspec

from siftwell.base.proxies import PROXY_EXAMPLES, proxy_url
from siftwell.recipe import syntax
from siftwell.recipe.crawl_plan import Browser, Crawl, FailIf, Login
from siftwell.recipe.request_loader import form_values, page_readers, url_template
from siftwell.recipe.section import Reader, Section, file_path, flag, number, several, shown, text, whole
from siftwell.recipe.templates import SECRET

_SECONDS: dict[str, Decimal | int] = {
    "": 1,
    "ms": Decimal("0.001"),
    "s": 1,
    "sec": 1,
    "second": 1,
    "seconds": 1,
    "min": 60,
}
_PERIODS = {
    spelling: seconds
    for spellings, seconds in {
        "s sec second seconds": 1,
        "min minute minutes": 60,
        "h hour hours": 3600,
        "d day days": 86_400,
        "w week weeks": 7 * 86_400,
        "month months": 30 * 86_400,  # "m" could be either a minute or a month
        "y year years": 365 * 86_400,
    }.items()
    for spelling in spellings.split()
}
_BYTES = {"": 1, "b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "kib": 2**10, "mib": 2**20, "gib": 2**30}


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
                "start": several(lambda value: url_template(value, syntax.web_url)),
                "start_file": lambda value: file_path(value, folder),
                "sitemaps": _sitemaps,
                **page_readers(section),
                "fail_if": several(lambda value: _fail_if(value, section.where("fail_if"))),
                "accept_status": several(_error_status),
                "encoding": _encoding,
                "hosts": several(_host),
                "allow": several(syntax.regex),
                "deny": several(syntax.regex),
                "ignore_params": several(text),
                "delay": _seconds,
                "concurrency": whole(1),
                "robots": flag,
                "retries": whole(0),
                "timeout": _timeout,
                "refresh": _refresh,
                "max_pages": whole(1),
                "max_depth": whole(0),
                "max_body": _size,
                "max_file": _size,
                "max_barren": whole(1),
                "proxy": _proxy,
                "login": lambda _: _login(section.table("login")),
                "browser": lambda value: _browser(value, section.where("browser")),
            }
        )
    )
    if SECRET.search(str(crawl.sitemaps)):
        section.fail("sitemaps", "${NAME} is not read here; give the sitemap as a start URL")
    if crawl.browser and crawl.encoding:
        section.fail(None, "encoding and browser cannot go together: a browser decodes pages by itself")
    if crawl.browser and crawl.post:
        section.fail(None, "post and browser cannot go together: a browser opens pages by GET")
    if crawl.paginate and crawl.paginate.param in crawl.ignore_params:
        section.fail(
            "ignore_params", f'"{crawl.paginate.param}" tells the pages apart; take it off this list'
        )
    return crawl


def _sitemaps(value: object) -> bool | tuple[str, ...]:
    if isinstance(value, str) and value.casefold() in ("true", "false", "yes", "no"):
        return flag(value)
    return value if isinstance(value, bool) else several(syntax.url_or_path)(value) or False


def _fail_if(value: object, path: str) -> FailIf:
    section = Section({"css": value} if isinstance(value, str) else value, path)
    if len(keys := section.only({"css": syntax.css_or_xpath, "json": syntax.json_path})) != 1:
        section.fail(None, 'expected a selector such as ".error", or { json = "isErrored" }')
    return FailIf(**keys)


def _error_status(value: object) -> int:
    if not 400 <= (status := whole(0)(value)) <= 599:
        raise ValueError(f"expected the status of an error, from 400 to 599, not {status}")
    return status


def _encoding(value: object) -> str:
    from siftwell.document import standard_encoding

    if standard_encoding(label := text(value).strip()) is None:
        with suppress(LookupError, ValueError):  # Python's own spellings, such as "latin-1"
            if known := standard_encoding(codecs.lookup(label).name):
                return known
        raise ValueError(f'{shown(label)} is no encoding of the web; write one such as "windows-1257"')
    return label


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


def period_seconds(value: object) -> float:
    if not (seconds := _measure(value, _PERIODS, 'a time with its unit, such as "30 days" or "12 hours"')):
        raise ValueError("must be more than 0 seconds")
    return float(seconds)


def _refresh(value: object) -> str | None:
    if value is False:
        return None
    written = f"{value.total_seconds():f} seconds" if isinstance(value, timedelta) else value
    period_seconds(written)
    return text(written)


def _size(value: object) -> int:
    if not (size := int(_measure(value, _BYTES, 'a number of bytes, or a size such as "5 MB"'))):
        raise ValueError("must be at least 1 byte")
    return size


def _proxy(value: object) -> str:
    proxy = text(value).strip()
    if "${" not in proxy and not proxy_url(proxy):
        raise ValueError(f"expected a proxy such as {PROXY_EXAMPLES}")  # the value may hold a password
    return proxy


def _login(section: Section) -> Login:
    keys = section.only(
        {
            "url": lambda value: value if "${" in text(value) else syntax.url_or_path(value),
            "fields": lambda _: form_values(section.table("fields")),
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
    return Browser(**Section(value, path).only(readers))
