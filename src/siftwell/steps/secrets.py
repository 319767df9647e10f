"""`${NAME}` in a request. The request is stored and shown with the name, and sent with the value."""

import json
import os
import re
from collections.abc import Callable
from urllib.parse import quote, quote_plus
from uuid import uuid4

from siftwell.base.urls import origin_of
from siftwell.errors import UsageError
from siftwell.recipe.recipe import Recipe
from siftwell.recipe.templates import SECRET
from siftwell.steps.request import FORM, MULTIPART, HttpRequest

SHORTEST_SECRET = 6  # a shorter value turns up in pages and cookies by chance
_AUTHORITY = re.compile(r"(?:[a-zA-Z]+://)?[^/?#]*")


def expand(text: str, where: str) -> str:
    """Fill in ${NAME} from the environment."""
    for name in SECRET.findall(text):
        if name not in os.environ:
            raise UsageError(f"{where} needs the environment variable {name}, which is not set")
    return SECRET.sub(lambda found: os.environ[found[1]], text)


def with_host(url: str) -> str:
    """A host is no secret, since scope, pace and robots.txt all go by it. So it is filled in at once."""
    authority = _AUTHORITY.match(url) if "${" in url else None
    if authority is None or not ("://" in authority[0] or url.startswith("${")):
        return url
    # A user and a password are sent as a header, and must not be taken for a host's end.
    host = re.sub(r"(?<=//).*@", "", authority[0])
    return expand(host, f'the URL "{url}"') + url[authority.end() :]


class Secrets:
    """The names that a recipe's requests use, with their values where the environment has them."""

    def __init__(self, recipe: Recipe | None = None) -> None:
        texts = [text for step in recipe.steps.steps.values() for text in step.templates] if recipe else []
        hosts = {name for text in texts for name in SECRET.findall(_host_part(text))}
        names = {name for text in texts for name in SECRET.findall(text)}
        self.values = {name: os.environ.get(name) for name in sorted(names)}
        # A URL parser would escape the braces, so letters stand in for them while it works.
        self._marks = {name: f"x{uuid4().hex}" for name in self.values}
        # The values that are known for what they are wherever they turn up, each with its name.
        self.telling = {
            value: name
            for name, value in self.values.items()
            if value and len(value) >= SHORTEST_SECRET and name not in hosts
        }
        self._echoes = [
            (spelling, self._marks[name])
            for value, name in self.telling.items()
            for spelling in dict.fromkeys((quote(value, ""), quote_plus(value), value))
        ]

    def __bool__(self) -> bool:
        return bool(self.values)

    def require(self) -> None:
        for name in self.values:
            expand(f"${{{name}}}", "the recipe")

    def joined(
        self, join: Callable[[str, str], str | None], base: str, href: str, is_ours: bool
    ) -> str | None:
        """Resolve a link. A value that the site repeats becomes its name again.

        A page cannot call up a secret by writing its name. It only keeps one that stands in its own URL.
        """
        for name, mark in self._marks.items():
            written, escaped = f"${{{name}}}", f"$%7B{name}%7D"
            before, found, _ = base.partition(written)
            if found and href.startswith((before + written, before + escaped)):
                href = before + mark + href[len(before) :].removeprefix(written).removeprefix(escaped)
            base, href = base.replace(written, mark), href.replace(written, mark if is_ours else escaped)
        url = join(base, href)
        if url is None:
            return None
        origin = origin_of(url)
        rest = url[len(origin) :]
        for spelling, mark in self._echoes:
            rest = rest.replace(spelling, mark)
        for name, mark in self._marks.items():
            rest = rest.replace(mark, f"${{{name}}}")
        return origin + rest

    def revealed(self, request: HttpRequest) -> HttpRequest:
        """The request as it is sent."""
        if not self.values:
            return request
        body, kind = request.body, request.content_type
        if body and not kind.startswith(MULTIPART):
            escape = quote_plus if kind.startswith(FORM) else _in_json if "json" in kind else str
            body = self._filled(body.decode(), escape).encode()
        headers = tuple((name, self._filled(value, str.strip)) for name, value in request.headers)
        return HttpRequest(
            self._filled(request.url, lambda value: quote(value, "")), request.method, body, headers
        )

    def _filled(self, text: str, escape: Callable[[str], str]) -> str:
        return SECRET.sub(
            lambda found: found[0] if (value := self.values.get(found[1])) is None else escape(value), text
        )


def _host_part(text: str) -> str:
    found = _AUTHORITY.match(text)
    return found[0] if found and ("://" in found[0] or (text.startswith("${") and "/" in text)) else ""


def _in_json(value: str) -> str:
    return json.dumps(value)[1:-1]
