"""Makes a step's requests from its templates. Each value is escaped for where it lands.

    /api/{code}?q={name}   with a/b and x&y    /api/a%2Fb?q=x%26y
    { "year": "{year}" }   with 2024           { "year": 2024 }

A value that no escape can make safe, such as ".." in a path or a line break in a header, raises ValueError.
"""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote, urlencode

from msgspec.structs import replace

from siftwell.recipe.crawl_plan import FormValues
from siftwell.recipe.recipe import Recipe
from siftwell.recipe.request_loader import CONTROL
from siftwell.recipe.steps import PAGE_KEY, Step, StepKind
from siftwell.recipe.templates import SECRET, Slot, Template, Values, as_text, has_braces, spelled, strings_in
from siftwell.steps.bodies import as_bytes, form_body, inert, json_body
from siftwell.steps.request import HttpRequest
from siftwell.steps.scope import Scope
from siftwell.steps.secrets import with_host

CREDENTIAL_NAME = re.compile(r"auth|cookie|token|key|secret|session|csrf", re.I)
_IN_HOST = re.compile(r"(?:https?:)?//[^/?#]*", re.I)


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
        origin = step.sets[0].from_ if step.kind is StepKind.FROM else None
        # A search by JSON that is answered with a page of links may be kept in the session, as a form's is.
        has_pager = any(entry.selector or entry.form for entry in step.follow)
        self._is_search = has_pager and bool(origin or self._tree.is_grid)
        self.fields = origin.fields if origin else {}
        hidden = step.post and (step.post.form or step.post.json), self.fields
        # The slots that no URL shows, and which so tell requests to one URL apart.
        self._hidden = {s.key: s for text in strings_in(hidden) for s in step.templates[text].slots}
        self.pages_in_body = PAGE_KEY in self._hidden or any(map(self.has_page, self._headers.values()))

    def has_page(self, text: str) -> bool:
        template = self.step.templates.get(text)
        return template is not None and any(slot.key == PAGE_KEY for slot in template.slots)

    def url(self, text: str, base: str | None, values: Values) -> str:
        """`text` is one of the step's templates, or a line of a start file."""
        template = self.step.templates.get(text)
        filled = with_host(self._filled(template, values, self._in_url)) if template else text
        url = self._scope.normalise(base or filled, filled, is_ours=template is not None)
        if url is None:
            raise ValueError(f'"{filled[:200]}" is not an http or https URL')
        return url

    def request(self, url: str, values: Values) -> HttpRequest:
        """With the step's body and headers."""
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
            headers[name] = self._filled(self.step.templates[text], values, _in_header).strip()
        return HttpRequest(request.url, request.method, request.body, tuple(sorted(headers.items())))

    def pairs(self, fields: FormValues, values: Values) -> Iterator[tuple[str, str]]:
        for name, texts in fields.items():
            for text in [texts] if isinstance(texts, str) else texts:
                yield name, self._filled(self.step.templates[text], values, _in_body)

    def label(self, request: HttpRequest, values: Values, page: Any = None) -> str:
        """For `_source`: the values that the body holds, and `page` if the URL does not show it."""
        if request.method == "GET":
            return ""
        named = {
            s.name: as_text(values[key]) for key, s in self._hidden.items() if values.get(key) is not None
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
        return self._filled(template, values, _in_body)

    @staticmethod
    def _filled(template: Template, values: Values, escape: Any) -> str:
        if values.get(PAGE_KEY, "") is None:
            values = {**values, PAGE_KEY: ""}
        return template.fill(values, escape)

    def _in_url(self, slot: Slot, text: str) -> str:
        is_users = self._tree.variable_of(slot.key) is not None
        if not slot.before:
            field = self._tree.field_of(slot.key)
            if is_users or (field and field.type == "url") or re.match(r"/|https?://", text):
                return _as_link(text)
        elif _IN_HOST.fullmatch(slot.before):
            if text.startswith("/") and not slot.before.endswith(("/", ".", ":")):
                return _as_link(text)
            if not re.fullmatch(r"[\w.:-]+" if is_users else r"[\w.-]+", text):
                raise ValueError(f'{{{slot.name}}} is "{text[:60]}", which cannot be part of a host')
            return text
        if "?" in slot.before:
            return quote(as_bytes(_in_quotes(slot, text), self._encoding), safe="")
        if text in ("", ".", "..") and slot.key != PAGE_KEY:
            raise ValueError(f'{{{slot.name}}} is "{text}", which would lead to another path')
        # A date's own format may spell out a path, as in {month:%Y/%m}.
        return quote(text, safe="/" if "%" in slot.format else "", errors="surrogatepass")


def _as_link(text: str) -> str:
    return text.replace("${", "%24{")


def _in_quotes(slot: Slot, text: str) -> str:
    """Between quotes, the text is a string of GraphQL or JSON, which a quote of its own would end."""
    is_quoted = len(re.findall(r'(?<!\\)"', slot.before)) % 2
    return json.dumps(text, ensure_ascii=False)[1:-1] if is_quoted else text


def _in_body(slot: Slot, text: str) -> str:
    escaped: str = inert(_in_quotes(slot, text))
    return escaped


def _in_header(slot: Slot, text: str) -> str:
    # After "name=", the value is one of several, as in a Cookie header.
    if CONTROL.search(text) or SECRET.search(text) or (slot.before.endswith("=") and ";" in text):
        raise ValueError(f'{{{slot.name}}} is "{text[:60]}", which cannot stand in a header')
    return _in_quotes(slot, text)
