"""A request is stored and shown with the names of its secrets, and sent with their values.

A secret is a `${NAME}` of the environment, or a key that is written out in one of the recipe's URLs or
headers. Such a key is named after its parameter, with a number if that has several:

    /list?api_key=4f9c2b&page=2    is stored as    /list?api_key=${api_key}&page=2
"""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from urllib.parse import quote, quote_plus, unquote
from uuid import uuid4

from siftwell.base.patterns import lazy_regex
from siftwell.base.urls import PRINTABLE_ASCII, origin_of
from siftwell.errors import UsageError
from siftwell.recipe.recipe import Recipe
from siftwell.recipe.templates import SECRET, has_braces
from siftwell.steps.echoes import Echoes, Secret
from siftwell.steps.request import FORM, MULTIPART, HttpRequest
from siftwell.steps.url_keys import PAIR, is_credential, is_ordinary, keys_in

SHORTEST_SECRET = 6  # a shorter value turns up in pages and cookies by chance
# So many keys are looked for on every page. A start file may hold more, each sought on its own page only.
_SOUGHT_EVERYWHERE = 32
# The name of a header, a field or a variable of the environment that holds a secret.
_PRIVATE_NAME = lazy_regex(r"(?:auth|cookie|tok|token|key|csrf|pass)$", re.I)
SHORTEST_COOKIE = 16  # a shorter one is a setting, such as a region
_ESCAPED_NAME = lazy_regex(r"(?:\$|%24)(?:\{|%7B)(\w+)(?:\}|%7D)")
_AUTHORITY = lazy_regex(r"(?:[a-zA-Z]+://)?[^/?#]*")


def expand(text: str, where: str) -> str:
    """Fill in ${NAME} from the environment."""
    for name in SECRET.findall(text):
        if name not in os.environ:
            raise UsageError(f"{where} needs the environment variable {name}, which is not set")
    return SECRET.sub(lambda found: os.environ[found[1]], text)


def with_host(url: str) -> str:
    """Fill in any `${NAME}` in a URL's host. Scope, pace and robots.txt go by it, so it is no secret."""
    authority = _AUTHORITY.match(url) if "${" in url else None
    if authority is None or not ("://" in authority[0] or url.startswith("${")):
        return url
    # A user and a password are sent as a header, and must not be taken for a host's end.
    host = re.sub(r"(?<=//).*@", "", authority[0])
    return expand(host, f'the URL "{url}"') + url[authority.end() :]


class Secrets:
    def __init__(
        self, recipe: Recipe | None = None, starts: Iterable[str] = (), *, sends: bool = True
    ) -> None:
        """`starts` are further URLs with keys. Where nothing is sent, a saved page may name a secret."""
        self._sends = sends
        texts = [text for step in recipe.steps.steps.values() for text in step.templates] if recipe else []
        hosts = {name for text in texts for name in SECRET.findall(_host_part(text))}
        names = {name for text in texts for name in SECRET.findall(text)}
        self._required = sorted(names)
        self.values = {name: os.environ.get(name) for name in self._required}
        # The values that are too unusual to turn up by chance, each with its name. These are always masked.
        self.telling = {
            value: name
            for name, value in self.values.items()
            if value and len(value) >= SHORTEST_SECRET and name not in hosts
        }
        self._secrets: dict[str, Secret] = {}  # by name, those that are hidden in pages too
        self._keys: dict[tuple[str, str], str] = {}  # the name for each parameter and value
        self._counts: Counter[str] = Counter()
        self.settings: list[str] = []  # what the environment puts into requests, where that is no secret
        if recipe:
            self._add_named(recipe, texts, hosts)
            self._add_keys(recipe, starts)
        sought = list(self._secrets.values())[:_SOUGHT_EVERYWHERE]
        self.telling |= {each.value: each.name for each in sought if not is_ordinary(each.value)}
        self._sought = {each.name for each in sought}
        self._echoes = Echoes(sought)
        # A URL parser would escape the braces, so letters stand in for them while it works.
        self._prefix = f"x{uuid4().hex}"
        self._spellings = [
            (spelling, self._mark(name))
            for value, name in sorted(self.telling.items(), key=lambda pair: -len(pair[0]))
            for spelling in self._secrets.get(name, Secret(name, value, False)).spellings
        ]

    def _add_named(self, recipe: Recipe, texts: list[str], hosts: set[str]) -> None:
        """Note the values from the environment, the headers and the login that may be credentials."""
        sent = sent_pairs(recipe)
        sent += [pair for text in texts for pair in PAIR.findall(text) if "${" in pair[1]]
        for place, text in (*sent, *(("", text) for text in texts)):
            for name in SECRET.findall(text):
                value = os.environ.get(name, "").strip()
                is_certain = any(map(_is_private, (place, name)))
                looks_random = re.fullmatch(r"(?=.*\d)(?=.*[a-zA-Z])[^\s@:]{10,}", value)
                if name not in hosts and name not in self._secrets and (is_certain or looks_random):
                    self.values.setdefault(name, value or None)
                    self._secrets[name] = Secret(name, value, is_certain, parameter=place or None)
        headers = [*recipe.crawl.headers.items(), *_step_headers(recipe)]
        plain = " ".join([*texts, *(text for name, text in headers if not _is_private(name))])
        names = sorted(set(SECRET.findall(plain)) - self._secrets.keys() - hosts)
        self.settings = [os.environ.get(name, "") for name in names]
        for place, text in sent:  # the token of "Bearer …", and each cookie, may be repeated by itself
            if _is_private(place) and not has_braces(SECRET.sub("", text)):
                known = {each.value for each in self._secrets.values()}
                for part in re.split(r"[;\s]+", SECRET.sub(lambda found: os.environ.get(found[1], ""), text)):
                    is_cookie = place.lower() == "cookie"
                    value = part.partition("=")[2] if is_cookie else part
                    is_long = len(value) >= SHORTEST_COOKIE if is_cookie else not is_ordinary(value)
                    if is_long and re.search(r"\d", value) and value not in known:
                        self._add(place, Secret("", value, is_certain=not is_cookie))

    def _add_keys(self, recipe: Recipe, starts: Iterable[str]) -> None:
        paging = {step.paginate.param for step in recipe.steps.steps.values() if step.paginate}
        for url in _written_urls(recipe, starts):
            for parameter, written in keys_in(url):
                key = parameter, unquote(written)
                if unquote(parameter) not in paging and key not in self._keys:
                    escaped = quote(written, PRINTABLE_ASCII)
                    secret = Secret("", key[1], is_credential(parameter), escaped, parameter)
                    self._keys[key] = self._add(unquote(parameter), secret)

    def _add(self, place: str, secret: Secret) -> str:
        name = stem = re.sub(r"\W+", "_", place, flags=re.A).strip("_")
        while name in self.values:
            self._counts[stem] += 1
            name = f"{stem}_{self._counts[stem] + 1}"
        self.values[name] = secret.value
        self._secrets[name] = secret._replace(name=name)
        return name

    def __bool__(self) -> bool:
        return bool(self.values) or not self._sends

    def require(self) -> None:
        for name in self._required:
            expand(f"${{{name}}}", "the recipe")

    def digests(self) -> list[str]:
        """A digest of the keys in URLs, if any. With another key, the same stored URL may be another page."""
        return [hashlib.sha256(repr(self._keys).encode()).hexdigest()] if self._keys else []

    def echoes(self, url: str) -> Echoes:
        """The secrets that the page at a stored URL may repeat."""
        own = set(SECRET.findall(url)) - self._sought if "${" in url else ()
        if not own:
            return self._echoes
        return Echoes(
            self._secrets.get(name, Secret(name, "", False)) for name in sorted({*self._sought, *own})
        )

    def name_for(self, value: str) -> str | None:
        """`${NAME}`, if a form's field holds just a secret."""
        if not self._sends and SECRET.fullmatch(value):
            return value
        name = self.telling.get(value)
        return f"${{{name}}}" if name in self._secrets else None

    def joined(
        self, join: Callable[[str, str], str | None], base: str, href: str, is_ours: bool
    ) -> str | None:
        """Resolve a link. A value that the site repeats becomes its name again.

        A page cannot call up a secret by writing its name. It only keeps one that stands in its own URL.
        """
        if not self._sends and ("$" in href or "%24" in href):
            href = _ESCAPED_NAME.sub(partial(self._mark_if_masked, base), href)
        for name in dict.fromkeys(SECRET.findall(base)) if "${" in base else ():
            if name in self.values or not self._sends:
                written, escaped, mark = f"${{{name}}}", f"$%7B{name}%7D", self._mark(name)
                before = base.partition(written)[0]
                if href.startswith((before + written, before + escaped)):
                    href = before + mark + href[len(before) :].removeprefix(written).removeprefix(escaped)
                base = base.replace(written, mark)
        if is_ours:
            href = SECRET.sub(
                lambda found: self._mark(found[1]) if found[1] in self.values else found[0], href
            )
        url = join(base, href)
        if url is None:
            return None
        origin = origin_of(url)
        rest = url[len(origin) :]
        if "${" in rest:
            rest = SECRET.sub(
                lambda found: f"$%7B{found[1]}%7D" if found[1] in self.values else found[0], rest
            )
        if self._keys:
            rest = PAIR.sub(self._mark_if_key, rest)
        for spelling, mark in self._spellings:
            rest = rest.replace(spelling, mark)
        if self._prefix in rest:
            marks = f"{self._prefix}([0-9a-f]+)z"
            rest = re.sub(marks, lambda found: f"${{{bytes.fromhex(found[1]).decode()}}}", rest)
        return origin + rest

    def _mark(self, name: str) -> str:
        return f"{self._prefix}{name.encode().hex()}z"

    def _mark_if_key(self, pair: re.Match[str]) -> str:
        name = self._keys.get((pair[1], unquote(pair[2])))
        return f"{pair[1]}={self._mark(name)}" if name else pair[0]

    def _mark_if_masked(self, base: str, found: re.Match[str]) -> str:
        """Mark a `${NAME}` that stands for a secret. A script's own template, as in /item/${id}, does not."""
        name = found[1]
        is_mask = (
            name in self.values or f"${{{name}}}" in base or found.string.endswith("=", 0, found.start())
        )
        return self._mark(name) if is_mask else found[0]

    def revealed(self, request: HttpRequest) -> HttpRequest:
        """The request as it is sent."""
        if not self.values:
            return request
        body, kind = request.body, request.content_type
        if body and b"${" in body and not kind.startswith(MULTIPART):
            escape = quote_plus if kind.startswith(FORM) else _in_json if "json" in kind else str
            body = self._filled(body.decode(errors="surrogateescape"), escape).encode(
                errors="surrogateescape"
            )
        headers = tuple((name, self._filled(value, str.strip)) for name, value in request.headers)
        return HttpRequest(SECRET.sub(self._in_url, request.url), request.method, body, headers)

    def _in_url(self, found: re.Match[str]) -> str:
        secret, value = self._secrets.get(found[1]), self.values.get(found[1])
        return found[0] if value is None else (secret and secret.written) or quote(value, "")

    def _filled(self, text: str, escape: Callable[[str], str]) -> str:
        return SECRET.sub(
            lambda found: found[0] if (value := self.values.get(found[1])) is None else escape(value), text
        )


def sent_pairs(recipe: Recipe) -> list[tuple[str, str]]:
    """The name and text of each header and each login field of a recipe."""
    crawl = recipe.crawl
    login = crawl.login.fields if crawl.login else {}
    return [*crawl.headers.items(), *login.items(), *_step_headers(recipe)]


def _step_headers(recipe: Recipe) -> list[tuple[str, str]]:
    return [pair for step in recipe.steps.steps.values() for pair in step.headers.items()]


def _is_private(name: str) -> bool:
    return is_credential(name) or _PRIVATE_NAME.search(name) is not None


def _written_urls(recipe: Recipe, starts: Iterable[str]) -> Iterator[str]:
    """The recipe's URLs. Those of steps come first, so their keys' names do not depend on the start."""
    yield from (each.from_.url for each in recipe.records if each.from_ and each.from_.url)
    yield from () if isinstance(recipe.crawl.sitemaps, bool) else recipe.crawl.sitemaps
    yield from recipe.crawl.start
    yield from starts


def _host_part(text: str) -> str:
    found = _AUTHORITY.match(text)
    return found[0] if found and ("://" in found[0] or (text.startswith("${") and "/" in text)) else ""


def _in_json(value: str) -> str:
    return json.dumps(value)[1:-1]
