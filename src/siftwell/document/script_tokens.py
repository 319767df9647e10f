"""JavaScript as tokens, and the values of its strings and numbers."""

import json
import re
from decimal import Decimal
from enum import IntEnum
from typing import Any

_LONGEST_INT = 600  # digits; Python may refuse to make an int of more


def _integer(digits: str) -> int | Decimal:
    return int(digits) if len(digits) < _LONGEST_INT else Decimal(digits)


# Fractions stay exact. NaN and Infinity stay words, which a field of numbers then refuses.
JSON_DECODER = json.JSONDecoder(parse_float=Decimal, parse_int=_integer, parse_constant=str, strict=False)
JSON_FAILURES = (ValueError, ArithmeticError, RecursionError)  # all that it may raise


class TokenKind(IntEnum):
    """The groups of `_TOKEN`."""

    STRING = 1
    NUMBER = 2
    NAME = 3
    SIGN = 4
    END = 5


_TOKEN = re.compile(
    r"(?:[\s\ufeff]+|//[^\n]*|/\*.*?(?:\*/|\Z)|<!--|-->|<!\[CDATA\[|\]\]>(?=\s*\Z))*+"
    r"""(?:("(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'|`(?:[^`\\]++|\\.)*+`)"""
    r"|(\.?[0-9](?:[eE][+-]|[\w.])*)|([\w$]+)"
    r"""|([=!<>+*%|&-]=+|=>|\|\||&&|\?\?|\.\.\.|["'`].*|.)|(\Z))""",  # a string with no end takes the rest
    re.S,
)
_REGEX = re.compile(r"/(?:[^/\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.){0,200}+\]){1,2000}+/\w*")
_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]{1,5})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(\r\n|.))", re.S)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": "", "\r\n": ""}


class ScriptTokens:
    """A cursor. `text` and `kind` are those of the token at hand."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.text = ""
        self.kind: int = TokenKind.SIGN
        self.start = self.end = 0
        self.advance()

    def advance(self) -> str:
        """Go on to the next token, and give the one that is left."""
        self.before, was_value = self.text, self.kind != TokenKind.SIGN
        found: Any = _TOKEN.match(self.source, self.end)
        self.kind = kind = found.lastindex
        self.text = found[kind]
        self.start, self.end = found.span(kind)
        # A slash after a value divides. Elsewhere it opens a regex, which may hold quotes and brackets.
        may_open = self.text == "/" and (
            self.before == "return" or not (was_value or self.before in (")", "]"))
        )
        if may_open and (regex := _REGEX.match(self.source, self.start)):
            self.text, self.end = regex[0], regex.end()
        return self.before

    def take(self, text: str) -> bool:
        if self.text != text:
            return False
        self.advance()
        return True

    def resume_at(self, position: int) -> None:
        self.text, self.end = self.source[position - 1], position
        self.advance()


def string_value(token: str) -> str:
    if "\\" not in token:
        return token[1:-1]
    if token[0] == '"':
        try:
            return str(JSON_DECODER.decode(token))
        except ValueError:
            pass
    # The round trip joins the halves of a surrogate pair.
    return _ESCAPE.sub(_unescaped, token[1:-1]).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def number_value(token: str) -> int | Decimal | None:
    """A number's value, or None if in doubt: 010 is eight to a browser, and ten to whoever wrote it."""
    digits = token.replace("_", "").removesuffix("n")
    try:
        if re.match("0[xob]", digits, re.I):
            return int(digits[:_LONGEST_INT], 0)
        if re.match("0[0-9]", digits):
            return None
        return _integer(digits) if digits.isdigit() else Decimal(digits)
    except (ValueError, ArithmeticError):
        return None


def _unescaped(found: re.Match[str]) -> str:
    *codes, other = found.groups()
    if other is None:
        return chr(int(next(filter(None, codes)), 16))
    return _ESCAPED.get(other, found[0] if other.isalnum() else other)  # "C:\dir" was meant as written
