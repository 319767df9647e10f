"""`paginate`: the request for a listing's next page, by number, offset or cursor.

The value fills the step's `{page}` wherever that stands. With no such slot it is set as a parameter: in the
query if that has it or there is no body, and else in the body.
"""

import re
from typing import Any
from urllib.parse import parse_qsl, quote

from msgspec.structs import replace

from siftwell.base.patterns import lazy_regex
from siftwell.errors import UsageError
from siftwell.extraction.context import pack, unpack
from siftwell.recipe.crawl_plan import Paginate
from siftwell.recipe.templates import PAGE_KEY, Values, as_text, strings_in
from siftwell.steps.bodies import encoded_pair, inert, json_body, parsed_json, with_pair
from siftwell.steps.edges import Position
from siftwell.steps.making import RequestMaker
from siftwell.steps.request import FORM, HttpRequest

_OFFSET = lazy_regex(r"offset|skip|^_?(?:start|from)(?:_?(?:index|at|row))?$", re.I)
_LINK_HEADER = lazy_regex(r"<([^<>]*)>((?:\s*;\s*(?:[^;,\"]|\"[^\"]*\")*)*)")
_REL_NEXT = lazy_regex(r"""\brel\s*=\s*(?:"[^"]*\bnext\b|'?next\b)""", re.I)


def next_in_link_header(header: str | None) -> list[str]:
    return [target for target, about in _LINK_HEADER.findall(header or "") if _REL_NEXT.search(about)]


def is_offset(paginate: Paginate) -> bool:
    return _OFFSET.search(paginate.param.rpartition(".")[2]) is not None


class Pager:
    def __init__(self, paginate: Paginate, maker: RequestMaker) -> None:
        self._paginate = paginate
        self._param = paginate.param
        self._maker = maker
        self._is_offset = is_offset(paginate)
        self.counts_items = self._is_offset and paginate.step is None
        self._from_zero = self._is_offset or paginate.step not in (None, 1)

    @property
    def first(self) -> int | None:
        """What `{page}` is on a first page."""
        if self._paginate.cursor:
            return None
        return int(not self._from_zero) if self._paginate.first is None else self._paginate.first

    def position(self, url: str | None, base: str | None, values: Values) -> Position:
        """The position of a listing's first page. `url` is its template."""
        position = Position(pack({key: value for key, value in values.items() if key != PAGE_KEY}))
        if url and self._maker.has_page(url):
            position.url, position.base = url, base
        if position.url or self._maker.pages_in_body:
            position.page = self.first
        return position

    def numbers_after(self, request: HttpRequest, position: Position, items: int) -> list[int]:
        paginate = self._paginate
        step = paginate.step or (items if self._is_offset else 1)
        now = self._value_in(self._asked(request, position)) if position.page is None else position.page
        if re.fullmatch(r"[0-9]{1,18}", str(now)):
            return [int(now) + step]
        if paginate.first is not None or self._from_zero:
            return [(paginate.first or 0) + step]
        # Sites count from 0 or from 1, so page 1 is either the second page or a repeat of this one.
        return [1, 2]

    def page(self, request: HttpRequest, position: Position, value: Any) -> tuple[HttpRequest, Position, str]:
        """The request for the page with that number or cursor, its position and its label."""
        maker, asked = self._maker, self._asked(request, position)
        values = {**unpack(position.values), PAGE_KEY: value}
        onward = replace(position, asked=None, page=None if position.page is None else value)
        if maker.fields and maker.pages_in_body:  # the rest of the form is the page's own
            paged = {
                name: text
                for name, text in maker.fields.items()
                if any(map(maker.has_page, strings_in(text)))
            }
            for name, text in maker.pairs(paged, values):
                asked = _with_pair(asked, name, encoded_pair(name, text), in_query=asked.body is None)
        elif position.url or maker.pages_in_body:
            asked = maker.request(
                maker.url(position.url, position.base, values) if position.url else asked.url, values
            )
        else:
            in_query = asked.body is None or self._param in _query(asked.url)
            return (
                self._with_param(asked, value, in_query),
                onward,
                maker.label(asked, values, None if in_query else value),
            )
        return asked, onward, maker.label(asked, values)

    def _asked(self, request: HttpRequest, position: Position) -> HttpRequest:
        """The request to count on from: where a redirect led, only if that still takes the parameter."""
        asked = position.asked or request
        is_alike = request.method == asked.method and (request.body or self._param in _query(request.url))
        return request if is_alike else asked

    def _value_in(self, request: HttpRequest) -> Any:
        if (value := _query(request.url).get(self._param)) or request.body is None:
            return value
        if request.content_type.startswith(FORM):
            return dict(parse_qsl(request.body.decode())).get(self._param)
        holder, name = self._place_in(parsed_json(request.body))
        return holder.get(name)

    def _with_param(self, request: HttpRequest, value: Any, in_query: bool) -> HttpRequest:
        text = as_text(value)
        if request.body is None or in_query or request.content_type.startswith(FORM):
            pair = f"{quote(self._param, safe='[]$')}={quote(text, safe='', errors='surrogatepass')}"
            return _with_pair(request, self._param, pair, in_query=in_query)
        body = parsed_json(request.body)
        holder, name = self._place_in(body)
        was = holder.get(name)
        is_number = isinstance(was, int) or (self._paginate.cursor is None and not isinstance(was, str))
        holder[name] = int(text) if is_number and text.isdecimal() else inert(text)
        return replace(request, body=json_body(body)[0])

    def _place_in(self, body: Any) -> tuple[dict[str, Any], str]:
        """The object that holds the parameter, and its key there. Dots reach into nested objects."""
        *parents, name = [self._param] if self._param in body else self._param.split(".")
        holder, where = body, "the body"
        for parent in parents:
            if isinstance(holder, dict):
                holder, where = holder.setdefault(parent, {}), f'"{parent}"'
        if not isinstance(holder, dict):
            raise UsageError(
                f'paginate.param "{self._param}" reaches into {where} of post.json, which is not a table'
            )
        return holder, name


def _with_pair(request: HttpRequest, name: str, pair: str, *, in_query: bool) -> HttpRequest:
    if in_query or request.body is None:
        address, _, query = request.url.partition("?")
        return replace(request, url=f"{address}?{with_pair(query, name, pair)}")
    return replace(request, body=with_pair(request.body.decode(), name, pair).encode())


def _query(url: str) -> dict[str, str]:
    return dict(parse_qsl(url.partition("?")[2], keep_blank_values=True))
