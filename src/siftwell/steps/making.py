"""Makes a step's requests from its templates. Each value is escaped for where it lands.

    /api/{code}?q={name}   with a/b and x&y    /api/a%2Fb?q=x%26y
    { "year": "{year}" }   with 2024           { "year": 2024 }

A value that no escape can make safe, such as ".." in a path or a line break in a header, raises ValueError.
"""

import json
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import quote, unquote, urlencode

from msgspec.structs import replace

from siftwell.base.patterns import lazy_regex
from siftwell.recipe.crawl_plan import FormValues
from siftwell.recipe.recipe import Recipe
from siftwell.recipe.request_loader import CONTROL
from siftwell.recipe.steps import Step
from siftwell.recipe.templates import (
    PAGE_KEY,
    SECRET,
    Slot,
    Template,
    Values,
    as_text,
    has_braces,
    is_graphql,
    spelled,
)
from siftwell.steps.bodies import as_bytes, form_body, inert, json_body
from siftwell.steps.request import HttpRequest
from siftwell.steps.scope import Scope
from siftwell.steps.secrets import with_host

CREDENTIAL_NAME = lazy_regex(r"auth|cookie|token|key|secret|session|csrf", re.I)
# An apostrophe inside a word, as in "McDonald's", opens no string.
_CLOSED_STRING = lazy_regex(r'"(?:[^"\\]|\\.)*"' r"|(?<!\w)'[^']*'")
_IN_SINGLE_QUOTES = lazy_regex(r"(?<!\w)'[^']*\Z")
# Stricter than for headers, since a search has a "keyword" or an "author".
_SECRET_NAME = lazy_regex(
    r"auth(?!or(?!iz))|key(?!word)|token|secret|session|[cx]srf|passw|nonce|jwt|sig\b", re.I
)
_TOKEN = lazy_regex(r"^eyJ|(?=[a-zA-Z]*\d)(?=\d*[a-zA-Z])[a-zA-Z\d]{16}")
_BARE = lazy_regex(r"[\w.+-]+")
_IN_HOST = lazy_regex(r"(?:https?:)?//[^/?#]*", re.I)


def is_withheld(name: str, value: str) -> bool:
    """Whether a step's header is a credential written out. It is added when a request is sent, not stored."""
    return bool(CREDENTIAL_NAME.search(name)) and not has_braces(value)


class RequestMaker:
    def __init__(self, step: Step, recipe: Recipe, scope: Scope) -> None:
        self.step = step
        self._tree = recipe.steps
        self._scope = scope
        self._encoding = recipe.crawl.encoding
        self._headers = {n.title(): text for n, text in step.headers.items() if not is_withheld(n, text)}
        self._in_url = lru_cache(4096)(self._escaped_for_url)  # a grid has each value many times
        origin = step.origin
        # A search by JSON that is answered with a page of links may be kept in the session, as a form's is.
        has_pager = any(entry.selector or entry.form for entry in step.follow)
        self._is_search = has_pager and bool(origin or self._tree.is_grid)
        self.fields = origin.fields if origin else {}
        hidden = step.post and step.post.body, self.fields
        # The slots that no URL shows, and which so tell requests to one URL apart.
        slots = [(name, slot) for name, text in _named(hidden) for slot in step.templates[text].slots]
        private = {
            s.key for name, s in slots if s.key != PAGE_KEY and _SECRET_NAME.search(f"{name} {s.name}")
        }
        self._labelled = {slot.key: slot for _, slot in slots if slot.key not in private}
        self.pages_in_body = PAGE_KEY in self._labelled or any(map(self.has_page, self._headers.values()))

    def has_page(self, text: str) -> bool:
        template = self.step.templates.get(text)
        return template is not None and any(slot.key == PAGE_KEY for slot in template.slots)

    def url(self, text: str, base: str | None, values: Values) -> str:
        """The URL that `text` gives, which is one of the step's templates or a line of a start file."""
        template = self.step.templates.get(text)
        filled = with_host(self._filled(template, values, self._in_url)) if template else text
        url = self._scope.normalise(base or filled, filled, is_ours=template is not None)
        if url is None:
            raise ValueError(f'"{filled[:200]}" is not an http or https URL')
        return url

    def request(self, url: str, values: Values) -> HttpRequest:
        """The request for a URL, with the step's body and headers."""
        post = self.step.post
        if post is None:
            return self.with_headers(HttpRequest(url), values)
        if post.form is None:
            body, content_type = json_body(self._json(post.json, values))
        else:
            body, content_type = form_body(self.pairs(post.form, values), self._encoding)
        request = self.with_headers(HttpRequest(url, "POST", body, (("Content-Type", content_type),)), values)
        return replace(request, after=request.variant) if self._is_search and post.form is None else request

    def with_headers(self, request: HttpRequest, values: Values) -> HttpRequest:
        if not self._headers:
            return request
        headers = dict(request.headers)
        for name, text in self._headers.items():
            headers[name] = self._filled(self.step.templates[text], values, self._in_header).strip()
        return HttpRequest(request.url, request.method, request.body, tuple(sorted(headers.items())))

    def pairs(self, fields: FormValues, values: Values) -> Iterator[tuple[str, str]]:
        for name, texts in fields.items():
            for text in [texts] if isinstance(texts, str) else texts:
                yield name, self._filled(self.step.templates[text], values, self._in_body)

    def label(self, request: HttpRequest, values: Values, page: Any = None) -> str:
        """The ending that tells POSTs to one URL apart in `_source`: their values, but for credentials."""
        if request.method == "GET":
            return ""
        named = {
            slot.name: as_text(value)
            for key, slot in self._labelled.items()
            if (value := values.get(key)) is not None and (key == PAGE_KEY or not _is_token(value))
        }
        if page is not None and self.step.paginate:
            named[self.step.paginate.param] = as_text(page)
        return f"#{urlencode(named, safe='[]$', errors='surrogatepass', quote_via=quote)}" if named else ""

    def _json(self, value: Any, values: Values) -> Any:
        if isinstance(value, Mapping):
            return {key: self._json(member, values) for key, member in value.items()}
        if isinstance(value, list):
            return [self._json(member, values) for member in value]
        if not isinstance(value, str):
            return value
        template = self.step.templates[value]
        if (slot := template.lone_slot) and not slot.format:
            if slot.key != PAGE_KEY:  # a first page has no cursor, and sends null
                spelled(slot, values)
            return inert(values[slot.key])
        return self._filled(template, values, self._in_body)

    @staticmethod
    def _filled(template: Template, values: Values, escape: Any) -> str:
        if values.get(PAGE_KEY, "") is None:
            values = {**values, PAGE_KEY: ""}
        return template.fill(values, escape)

    def _escaped_for_url(self, slot: Slot, text: str) -> str:
        is_variable = self._tree.variable_of(slot.key) is not None
        if not slot.before:
            field = self._tree.field_of(slot.key)
            if is_variable or (field and field.type == "url") or re.match(r"/|https?://", text):
                return _as_link(text)
        elif _IN_HOST.fullmatch(slot.before):
            if text.startswith("/") and not slot.before.endswith(("/", ".", ":")):
                return _as_link(text)
            if not re.fullmatch(r"[\w.:-]+" if is_variable else r"[\w.-]+", text):
                raise ValueError(f'{{{slot.name}}} is "{text[:60]}", which cannot be part of a host')
            return text
        if "?" in slot.before:
            before = unquote(slot.before.partition("?")[2].rpartition("&")[2].partition("=")[2])
            return quote(as_bytes(self._in_code(slot, text, before), self._encoding), safe="")
        if text in ("", ".", "..") and slot.key != PAGE_KEY:
            raise ValueError(f'{{{slot.name}}} is "{text}", which would lead to another path')
        # A date's own format may spell out a path, as in {month:%Y/%m}.
        text = self._in_code(slot, text, unquote(slot.before.rpartition("/")[2]))
        return quote(text, safe="/" if "%" in slot.format else "", errors="surrogatepass")

    def _in_body(self, slot: Slot, text: str) -> str:
        escaped: str = inert(self._in_code(slot, text, slot.before))
        return escaped

    def _in_header(self, slot: Slot, text: str) -> str:
        # After "name=", the value is one of several, as in a Cookie header.
        if CONTROL.search(text) or SECRET.search(text) or (slot.before.endswith("=") and ";" in text):
            raise ValueError(f'{{{slot.name}}} is "{text[:60]}", which cannot stand in a header')
        return self._in_code(slot, text, slot.before)

    def _in_code(self, slot: Slot, text: str, before: str) -> str:
        """Escape a value that lands inside another language: GraphQL, JSON, or a filter of SQL or OData."""
        rest = _CLOSED_STRING.sub("x", before)
        if _IN_SINGLE_QUOTES.search(rest):
            if "\\" in text:  # some of these languages escape with it, and others do not
                raise ValueError(f'{{{slot.name}}} is "{text[:60]}", whose \\ cannot stand between quotes')
            text = text.replace("'", "''")
        elif '"' not in rest and not self._tree.variable_of(slot.key) and _is_code(before):
            members = text.split(",") if before.rstrip().endswith("[") else [text]
            if not all(map(_BARE.fullmatch, members)):
                raise ValueError(
                    f'{{{slot.name}}} is "{text[:60]}", which is no number or word; '
                    f'put it between quotes, as "{{{slot.name}}}"'
                )
        return json.dumps(text, ensure_ascii=False)[1:-1] if '"' in rest else text


def _named(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """The strings of a body, each with the keys that it stands under."""
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, Mapping):
        for key, member in value.items():
            yield from _named(member, f"{name} {key}")
    elif isinstance(value, list | tuple):
        for member in value:
            yield from _named(member, name)


def _is_token(value: Any) -> bool:
    return isinstance(value, str) and _TOKEN.search(value) is not None


def _is_code(before: str) -> bool:
    return is_graphql(before) or re.match(r'\s*[\[{]+\s*"', before) is not None


def _as_link(text: str) -> str:
    """A value that is a whole URL or path. Only a "${" is escaped, so that it names no secret."""
    return text.replace("${", "%24{")
