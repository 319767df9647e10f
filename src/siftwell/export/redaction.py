"""Keeps secrets out of what gets shared. No header is written, but a page or a URL may echo one."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from urllib.parse import unquote

from siftwell.recipe.recipe import Recipe
from siftwell.recipe.templates import SECRET
from siftwell.steps.echoes import Secret
from siftwell.steps.secrets import SHORTEST_SECRET, Secrets, sent_pairs

HIDDEN = "REDACTED"
_UNGUESSABLE = 16
_NAMES = r"api[-_]?key|token|secret|passw(?:or)?d|sess(?:ion)?[-_]?id|signature|auth|csrf"
_SECRET_NAME = re.compile(rf"{_NAMES}|key|pass|pwd|sess|cookie", re.I)
# The group is the secret. Every repeat is bounded or possessive, to stay linear on any page.
_PLACES = [
    rf"[?&;][\w-]{{0,30}}(?:{_NAMES})=([\w.~%+/=-]{{{SHORTEST_SECRET},}}+)",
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
            if len(secret) >= SHORTEST_SECRET
            for spelled in (*Secret("", secret, is_certain=True).spellings, unquote(secret))
        }
        self._known = sorted(spellings, key=lambda secret: (-len(secret), secret))

    def text(self, text: str) -> str:
        for secret in self._known:
            text = text.replace(secret, HIDDEN)
        return self._places.sub(_hide, text)

    def body(self, body: bytes) -> bytes:
        """Hide the secrets in a page. It is read as Latin-1, which keeps all other bytes as they are."""
        for secret in self._known:
            body = body.replace(secret.encode(errors="replace"), HIDDEN.encode())
        return self._places.sub(_hide, body.decode("latin-1")).encode("latin-1")


class LogRedactor:
    """A stricter Redactor for logs, which nothing reads back. It learns cookies as a site sets them."""

    def __init__(self, recipe: Recipe, set_cookies: Iterable[str]) -> None:
        self._redactor = Redactor(recipe, set_cookies)
        self._cookies: dict[str, list[str]] = {}  # the latest value of each

    def note_cookie(self, header: str) -> None:
        pair = header.partition(";")[0]
        self._cookies[pair.partition("=")[0]] = [
            each for each in _cookie_values(pair) if len(each) >= SHORTEST_SECRET
        ]

    def text(self, text: str) -> str:
        for value in chain.from_iterable(self._cookies.values()):
            text = text.replace(value, HIDDEN)
        return re.sub(_IN_LOGS, _hide, self._redactor.text(text))


def _hide(found: re.Match[str]) -> str:
    """Hide a secret. A long one leaves a short digest, so that URLs which differ only in it stay apart."""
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
    for name, written in (*sent_pairs(recipe), ("proxy", crawl.proxy or "")):
        values = [os.environ.get(variable, "") for variable in SECRET.findall(written)]
        if not values and _SECRET_NAME.search(name):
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
        if _SECRET_NAME.search(name) or name.lower().endswith("sid") or re.search(r"\d", value[6:]):
            yield value.strip('"')
