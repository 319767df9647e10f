"""Finds the keys that are written out in URLs, as in `?api_key=4f9c…`, by their parameter and their look."""

import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote

from siftwell.base.patterns import lazy_regex
from siftwell.errors import InvalidValue

PAIR = lazy_regex(r"(?<=[?&;])([\w.%\[\]-]{1,60})=([^&#\s\"'<>]+)")
_CREDENTIAL = lazy_regex(
    r"(?:api|app|access|auth|client|consumer|licen[cs]e|private|secret|service|subscription|user|ws|dev)[-_.]?key"
    r"|(?:api|app|access|auth|bearer|id|private|refresh|security|session|user)[-_.]?token"
    r"|secret|passw(?:or)?d|pwd|signature|credential|jwt|sess(?:ion)?[-_]?id|authorization"
)
# These also name things that are no secret, such as a ticket (key=PROJ-12) or a coin (token=ether).
_VAGUE = lazy_regex(r"key|token|auth|(?<![a-z])(?:sig|sid|pass|app[-_]?id)")
_PAGING = lazy_regex(
    r"pag(?:e|ing|ination)|next|prev|continu|cursor|scroll|resum|sync|sort|start|after|offset"
)
_HINT = lazy_regex(r"(?:key|token|secret|pass|word|wd|ure|tial|jwt|id|auth|tion|sig)(?:\]|%5d)?=")
_SHORTEST_VAGUE = 10


def is_credential(parameter: str) -> bool:
    """Whether a parameter's name says for certain that it holds a credential."""
    return _ends_with(_CREDENTIAL, parameter)


def _ends_with(pattern: re.Pattern[str], parameter: str) -> bool:
    name = unquote(parameter).lower().rstrip("]")
    return re.search(f"(?:{pattern.pattern})$", name) is not None


def is_ordinary(value: str) -> bool:
    """Whether pages may well hold a value by chance, as it is short, a word or a number."""
    is_word = value.isalpha() and (value.islower() or value.istitle()) and len(value) < 16
    return len(value) < 8 or is_word or value.isdecimal()


def keys_in(url: str) -> Iterator[tuple[str, str]]:
    """Each parameter that holds a key, with its value as written. A template's slot is none."""
    for parameter, value in PAIR.findall(url) if _HINT.search(url.lower()) else ():
        may_be_key = _ends_with(_VAGUE, parameter) and not _PAGING.search(parameter.lower())
        looks_random = len(value) >= _SHORTEST_VAGUE and not is_ordinary(value)
        if "{" not in value and (is_credential(parameter) or (may_be_key and looks_random)):
            yield parameter, value


def start_urls_with_keys(path: str) -> Iterator[str]:
    """The URLs in a start file that hold keys. Most files have none, so a quick look comes first."""
    from siftwell.document.delimited import open_lines
    from siftwell.steps.start_file import read_start_file

    with suppress(InvalidValue), open_lines(path) as lines:  # the reading proper reports a bad file
        if any("=" in line and any(keys_in(line)) for line in lines):
            yield from (url for url in read_start_file(path) if any(keys_in(url)))
