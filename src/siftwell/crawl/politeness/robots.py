"""What one origin's robots.txt allows, by RFC 9309.

The groups that name us hold together, or else those for `*`. Of their rules that match a URL's path and
query, the longest as written decides, and `Allow` wins a tie. So with `Disallow: /*?*&` and
`Allow: /catalog`, the URL `/catalog?a=1&b=2` is allowed. Escapes are compared by the bytes that they stand
for, but `%2F` is no slash, and `%2A` no wildcard.
"""

import re
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes

from siftwell.base.patterns import lazy_regex
from siftwell.base.urls import PRINTABLE_ASCII, origin_of

AGENT = "siftwell"
MAX_BYTES = 512 * 1024
_BYTE_ORDER_MARK = lazy_regex(rb"\A\xef(?:\xbb\xbf?)?")
# Common misspellings count, and so does a line that lacks its colon.
_LINE = lazy_regex(
    rb"\s*(?:(?P<agent>user[- ]?agent)|(?P<allow>allow)|(?P<disallow>d(?:iss?all?|iasll)[oa]w)"
    rb"|(?P<delay>crawl[- ]delay)|(?P<rate>request[- ]rate)|(?P<sitemap>site-?maps?))(?:\s*:|\s)",
    re.I,
)
_NAME = lazy_regex(r"[\w-]+", re.A)
_SECONDS = lazy_regex(rb"[0-9]{1,15}(?:\.[0-9]*)?|\.[0-9]+")
_KEPT_ESCAPE = lazy_regex(rb"%(2f|25)", re.I)
_ADDRESS = lazy_regex(r"[^\s;()]*(?:://|@|www\.)[^\s;()]*")
_ROBOT_IN_COMMENT = lazy_regex(r"compatible;\s*([\w-]+)|\b([\w-]*(?:bot|crawler|spider)[\w-]*)")
_OF_BROWSERS = {"mozilla", "applewebkit", "gecko", "chrome", "safari", "firefox", "edg", "version", "msie"}


def agent_names(user_agent: str) -> set[str]:
    """What robots.txt may call it. `Mozilla/5.0 (compatible; ExampleBot/0.1)` is `examplebot`."""
    text = _ADDRESS.sub("", user_agent.lower())
    first = _NAME.findall(text)[:1]
    products = re.findall(r"([\w-]+)/", re.sub(r"\([^)]*\)", "", text))
    robots = (compatible or named for compatible, named in _ROBOT_IN_COMMENT.findall(text))
    return {*first, *products, *robots} - _OF_BROWSERS - {"bot", "crawler", "spider"} or set(first)


class _RobotsRule(NamedTuple):
    length: int
    allows: bool
    start: bytes
    rest: tuple[bytes, ...]  # what follows each wildcard
    is_anchored: bool

    @classmethod
    def of(cls, pattern: bytes, *, allows: bool) -> "_RobotsRule":
        start, *rest = map(_comparable, pattern.removesuffix(b"$").split(b"*"))
        length = len(quote(_comparable(pattern), PRINTABLE_ASCII))
        return cls(length, allows, start, tuple(rest), pattern.endswith(b"$"))

    def matches(self, path: bytes) -> bool:
        """Each part is taken where it first fits, so no pattern can make this slow."""
        if not path.startswith(self.start):
            return False
        position = len(self.start)
        for part in self.rest:
            if (position := path.find(part, position)) < 0:
                return False
            position += len(part)
        return not self.is_anchored or (path.endswith(self.rest[-1]) if self.rest else position == len(path))


def _comparable(text: bytes) -> bytes:
    if b"%" not in text:
        return text
    return unquote_to_bytes(_KEPT_ESCAPE.sub(lambda found: b"%25" + found[1].upper(), text))


def _addressee(agent: str, names: set[str]) -> str | None:
    """Whom a User-agent line means: "us", "*", or None for another. By the RFC, a digit ends a name."""
    name = _NAME.match(agent.lstrip("*"))
    if name and names & {name[0], re.split("[0-9]", name[0])[0]}:
        return "us"
    return "*" if agent.split()[:1] == ["*"] else None


class Robots:
    def __init__(self, body: bytes = b"", *, user_agent: str = "", unreachable: str | None = None) -> None:
        """Rules for a recipe's own `user_agent` hold too. `unreachable` says why there was no answer."""
        if len(body) > MAX_BYTES:
            body = body[: body.rfind(b"\n", 0, MAX_BYTES) + 1]
        self.unreachable = unreachable
        self.crawl_delay = 0.0
        self.sitemaps: list[str] = []
        rules = set()
        for kind, value in self._lines_for({AGENT, *agent_names(user_agent)}, body):
            if kind == "delay" and _SECONDS.fullmatch(value):
                self.crawl_delay = max(self.crawl_delay, float(value))
            elif kind in ("allow", "disallow") and value:
                rules.add(_RobotsRule.of(value, allows=kind == "allow"))
                if kind == "allow" and value.endswith(b"/index.html"):  # it is the folder's own page
                    rules.add(_RobotsRule.of(value.removesuffix(b"index.html") + b"$", allows=True))
        self._rules = sorted(rules, reverse=True)
        self._starts = tuple({rule.start for rule in rules})

    def _lines_for(self, names: set[str], body: bytes) -> list[tuple[str | None, bytes]]:
        """Those of the groups that hold for us. Sitemaps, which belong to no group, are noted on the way."""
        groups: dict[str, list[tuple[str | None, bytes]]] = {}
        current: set[str] = set()
        has_rules = False
        for line in _BYTE_ORDER_MARK.sub(b"", body).splitlines():
            if not (found := _LINE.match(line)):
                continue
            kind, value = found.lastgroup, line[found.end() :].partition(b"#")[0].strip()
            if kind == "sitemap":
                self.sitemaps += [value.decode(errors="replace")] * bool(value)
            elif kind == "agent":
                if has_rules:
                    current, has_rules = set(), False
                if whose := _addressee(value.decode(errors="replace").lower(), names):
                    current.add(whose)
                    groups.setdefault(whose, [])
            else:
                has_rules = True
                for whose in current:
                    groups[whose].append((kind, value))
        return groups.get("us", groups.get("*", []))

    def allows(self, url: str) -> bool:
        if not self._rules:
            return True
        path = _comparable(url[len(origin_of(url)) :].partition("#")[0].encode())
        if path == b"/robots.txt" or not path.startswith(self._starts):
            return True
        return next((rule.allows for rule in self._rules if rule.matches(path)), True)
