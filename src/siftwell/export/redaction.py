"""Keeps secrets out of what gets shared. No header is written, but a page or a URL may echo one."""

import hashlib
import html
import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from urllib.parse import quote, quote_plus, unquote

from siftwell.recipe.recipe import Recipe
from siftwell.recipe.templates import SECRET
from siftwell.steps.secrets import Secrets

HIDDEN = "REDACTED"
_SHORTEST = 6  # a shorter value turns up in pages by chance
_UNGUESSABLE = 16
_NAMES = r"api[-_]?key|token|secret|passw(?:or)?d|sess(?:ion)?[-_]?id|signature|auth|csrf"
_TELLING_NAME = re.compile(rf"{_NAMES}|key|pass|pwd|sess|cookie", re.I)
# The group is the secret. Every repeat is bounded or possessive, to stay linear on any page.
_PLACES = [
    rf"[?&;][\w-]{{0,30}}(?:{_NAMES})=([\w.~%+/=-]{{{_SHORTEST},}}+)",
    r"[?&;](?:key|sid|sig)=([\w.~%+/=-]{20,}+)",
    r"\bBearer ((?=[\w.~+/=-]{0,40}\d)[\w.~+/=-]{12,}+)",
    rf'"[\w-]{{0,30}}(?:{_NAMES})": ?"([\w.~%+/=-]{{{_UNGUESSABLE},}}+)"',
    r"://([^\s/:@<>\"']{1,100}+:[^\s/@<>\"']{1,200}+)@",
    r"""\bname=["'][\w-]{0,30}(?:token|csrf)["'][^<>]{0,80}?\b(?:value|content)=["']([\w.~%+/=:-]{6,}+)""",
]
_IN_LOGS = r"(?i)[?&;][\w-]{0,30}(?:code|jwt|ticket|credential|assertion|nonce)=([\w.~%+/=-]{16,}+)"


class Redactor:
    """Hides the values that the recipe sends, cookies' values, and what stands where tokens do."""

    def __init__(self, recipe: Recipe | None = None, set_cookies: Iterable[str] = ()) -> None:
        self._places = re.compile("|".join(_PLACES), re.I | re.A)
        cookies = (value for header in set_cookies for value in _cookie_values(header.partition(";")[0]))
        spellings = {
            spelled
            for secret in (*(_sent_by(recipe) if recipe else ()), *cookies)
            if len(secret) >= _SHORTEST
            for spelled in (
                secret,
                quote(secret, ""),
                quote_plus(secret),
                unquote(secret),
                html.escape(secret),
            )
        }
        self._known = sorted(spellings, key=lambda secret: (-len(secret), secret))

    def text(self, text: str) -> str:
        for secret in self._known:
            text = text.replace(secret, HIDDEN)
        return self._places.sub(_hide, text)

    def body(self, body: bytes) -> bytes:
        """Latin-1 maps bytes one to one, so all else in the page stays as it is, whatever its encoding."""
        for secret in self._known:
            body = body.replace(secret.encode(errors="replace"), HIDDEN.encode())
        return self._places.sub(_hide, body.decode("latin-1")).encode("latin-1")


class LogRedactor:
    """Stricter, since nothing is read back from a log. It also follows the cookies as a site sets them."""

    def __init__(self, recipe: Recipe, set_cookies: Iterable[str]) -> None:
        self._redactor = Redactor(recipe, set_cookies)
        self._cookies: dict[str, list[str]] = {}  # the latest value of each

    def note_cookie(self, header: str) -> None:
        pair = header.partition(";")[0]
        self._cookies[pair.partition("=")[0]] = [
            each for each in _cookie_values(pair) if len(each) >= _SHORTEST
        ]

    def text(self, text: str) -> str:
        for value in chain.from_iterable(self._cookies.values()):
            text = text.replace(value, HIDDEN)
        return re.sub(_IN_LOGS, _hide, self._redactor.text(text))


def _hide(found: re.Match[str]) -> str:
    """Long tokens leave a mark, so that two URLs which differ only in one stay apart."""
    group = found.lastindex or 0
    secret = found[group]
    if secret.startswith(HIDDEN):
        return found[0]
    mark = f"-{hashlib.sha256(secret.encode(errors='replace')).hexdigest()[:4]}"
    start, end = (place - found.start() for place in found.span(group))
    return found[0][:start] + HIDDEN + (mark if len(secret) >= _UNGUESSABLE else "") + found[0][end:]


def _sent_by(recipe: Recipe) -> Iterator[str]:
    crawl = recipe.crawl
    yield from Secrets(recipe).telling
    sent = {**crawl.headers, **(crawl.login.fields if crawl.login else {}), "proxy": crawl.proxy or ""}
    of_steps = (pair for step in recipe.steps.steps.values() for pair in step.headers.items())
    for name, written in (*sent.items(), *of_steps):
        values = [os.environ.get(variable, "") for variable in SECRET.findall(written)]
        if not values and _TELLING_NAME.search(name):
            values = [written]
        for value in values:
            yield value
            if name.lower() == "cookie":
                yield from _cookie_values(value)
            elif name.lower().endswith("authorization"):
                yield value.partition(" ")[2]
    for url in crawl.start:
        yield from re.findall(r"^\w+://[^/:@]*:([^/]*)@", url)


def _cookie_values(pairs: str) -> Iterator[str]:
    """The cookie values that may be secret. Plain ones such as `EUR` are left, as pages use them too."""
    for pair in pairs.split(";"):
        name, _, value = pair.strip().partition("=")
        if _TELLING_NAME.search(name) or name.lower().endswith("sid") or re.search(r"\d", value[6:]):
            yield value.strip('"')
