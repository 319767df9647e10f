"""Numbered and cursor paging: the next page's URL, and the body that goes with it.

A page asked for by POST is told from its neighbours by a fragment, as in `/search#page=2`.
"""

import json
import re
from copy import deepcopy
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode

from siftwell.errors import UsageError
from siftwell.recipe.crawl_plan import Paginate, Post

_OFFSET = re.compile(r"offset|skip|^_?(?:start|from)(?:_?(?:index|at|row))?$", re.I)
_LINK_HEADER = re.compile(r"<([^<>]*)>((?:\s*;\s*(?:[^;,\"]|\"[^\"]*\")*)*)")
_REL_NEXT = re.compile(r"""\brel\s*=\s*(?:"[^"]*\bnext\b|'?next\b)""", re.I)


def next_in_link_header(header: str | None) -> list[str]:
    return [target for target, about in _LINK_HEADER.findall(header or "") if _REL_NEXT.search(about)]


def names_page(url: str, paginate: Paginate) -> bool:
    return paginate.param in _query(url) or "#" in url


def next_numbered(url: str, paginate: Paginate, post: Post | None, items: int) -> list[str]:
    param = paginate.param
    is_offset = _OFFSET.search(param.rpartition(".")[2]) is not None
    step = paginate.step or (items if is_offset else 1)
    named = (
        dict(parse_qsl(url.partition("#")[2])).get(param) or _query(url).get(param) or _in_body(post, param)
    )
    if re.fullmatch(r"[0-9]{1,18}", str(named)):
        numbers = [int(str(named)) + step]
    elif paginate.first is not None:
        numbers = [paginate.first + step]
    elif is_offset or step != 1:
        numbers = [step]
    else:
        # Sites count from 0 or from 1, so page 1 is either the second page or a repeat of this one.
        numbers = [1, 2]
    return [with_value(url, param, str(number), post) for number in numbers]


def with_value(url: str, param: str, value: str, post: Post | None) -> str:
    url = url.partition("#")[0]
    pair = f"{quote(param, safe='[]$')}={quote(value, safe='', errors='surrogatepass')}"
    if post and param not in _query(url):
        return f"{url}#{pair}"
    address, _, query = url.partition("?")
    pairs = query.split("&") if query else []
    for position, old in enumerate(pairs):
        if param in dict(parse_qsl(old, keep_blank_values=True)):
            pairs[position] = pair
            break
    else:
        pairs.append(pair)
    return f"{address}?{'&'.join(pairs)}"


def post_body(url: str, post: Post, paginate: Paginate | None) -> tuple[bytes, str]:
    """The body to send to a URL, and its content type."""
    paged = dict(parse_qsl(url.partition("#")[2]))
    if post.json is None:
        return urlencode({**(post.form or {}), **paged}).encode(), "application/x-www-form-urlencoded"
    body = deepcopy(post.json)
    for param, value in paged.items():
        *parents, name = [param] if param in body else param.split(".")
        holder = body
        for parent in parents:
            holder = holder.setdefault(parent, {})
            if not isinstance(holder, dict):
                raise UsageError(
                    f'crawl.paginate.param "{param}" reaches into "{parent}" of crawl.post.json, '
                    "which is not a table"
                )
        was = holder.get(name)
        counts = paginate is not None and paginate.cursor is None and not isinstance(was, str)
        holder[name] = int(value) if (counts or isinstance(was, int)) and value.isdecimal() else value
    return json.dumps(body, default=float).encode(), "application/json"


def _query(url: str) -> dict[str, str]:
    return dict(parse_qsl(url.partition("#")[0].partition("?")[2], keep_blank_values=True))


def _in_body(post: Post | None, param: str) -> Any:
    value: Any = post and (post.json or post.form)
    for name in [param] if value and param in value else param.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value
