"""Takes URLs apart into origin, host and shape, and compiles a user's patterns for them.

The functions that take a URL apart need it normalised: absolute, with a path and no credentials.
"""

import re
from functools import lru_cache
from string import ascii_letters, digits

from siftwell.base.patterns import lazy_regex

HEADER_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")  # the characters that no header may hold
PRINTABLE_ASCII = "".join(map(chr, range(32, 127)))  # left as it is when other bytes are escaped
_DIGITS = re.compile(r"\d+")
_SLUG = re.compile(r"[^\W\d_]{2,}[-_+][^\W\d_]|%[0-9A-Fa-f]{2}|^(?=.*\d)[0-9a-fA-F-]{8,}$")
_PARAMETER = lazy_regex(r"[?&]([^=&?]*)=")
_UNRESERVED = ascii_letters + digits + "-_~"
_ESCAPE_IN_PATTERN = re.compile(r"\\?%([0-9A-Fa-f]{2})|\\.|\[\^?\]?(?:\\.|[^\]\\])*\]")  # not in a [class]
_SHAPE_SEGMENTS = 4


def origin_of(url: str) -> str:
    return url[: url.index("/", 8)]


def host_of(url: str) -> str:
    """The host by which scope and pacing group URLs: without `www.`, and with any unusual port."""
    return url.split("/", 3)[2].removeprefix("www.")


def without_port(host: str) -> str:
    return host if host.endswith("]") else host.rsplit(":", 1)[0]


def shape_of(url: str) -> str:
    """What a URL shares with others made by the same template: `shop.test/item/*?*`."""
    address, question, _ = url.partition("?")
    host, *segments = address.split("/", 3 + _SHAPE_SEGMENTS)[2:]
    deeper = "/…" if len(segments) > _SHAPE_SEGMENTS else ""
    path = "/".join(map(_shape_of_part, segments[:_SHAPE_SEGMENTS]))
    return f"{host}/{path}{deeper}{'?*' if question else ''}"


@lru_cache(maxsize=1024)
def _shape_of_part(part: str) -> str:
    return "*" if _SLUG.search(part) else _DIGITS.sub("#", part)


def parameter_names(url: str) -> frozenset[str]:
    return frozenset(_PARAMETER.findall(url))


def url_pattern(pattern: str) -> re.Pattern[str]:
    """Compile a user's regex for URLs, so that `%c3` matches `%C3` too, and `%7E` matches `~`."""

    def either(found: re.Match[str]) -> str:
        if found[1] is None:
            return found[0]
        escape = "%" + "".join(f"[{c.lower()}{c.upper()}]" if c.isalpha() else c for c in found[1])
        letter = chr(int(found[1], 16))
        has_one_width = "(?<" in pattern  # a look-behind takes no alternatives of different lengths
        return f"(?:{escape}|{re.escape(letter)})" if letter in _UNRESERVED and not has_one_width else escape

    return re.compile(_ESCAPE_IN_PATTERN.sub(either, pattern))


def without_credentials(url: str) -> str:
    return re.sub(r"^((?:\w+:)?//)[^/?#]*@", r"\1", url)
