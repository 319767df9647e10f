"""JSON with exact numbers: strictly from a reply, forgivingly from a script element."""

import html
import json
import re
from decimal import Decimal
from typing import Any

from siftwell.errors import InvalidValue

_STRING = r'"(?:[^"\\]|\\.)*+(?:"|\\?\Z)'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)|<!--|-->|<!\[CDATA\[|\]\]>", re.S)
_SPARE_COMMA = re.compile(rf"({_STRING})|,(?=\s*+[\]}},])", re.S)
_ESCAPE = re.compile(r"\\(?:(u[0-9a-fA-F]{4}|[\"\\/bfnrt])|x([0-9a-fA-F]{2})|('))?")
_ASSIGNMENT = re.compile(
    r"""\s*+(?:(?:var|let|const)\s++)?[\w$][\w$.\[\]"']*+\s*+=\s*+(JSON\.parse\(\s*+)?"""
)
_GAP = re.compile(r"[\s;,\ufeff]*")
# Some APIs put one of these before their JSON, so that it cannot be run as a script.
_SCRIPT_GUARD = re.compile(r"\A\s*(?:\)\]\}',?|while\s?\(1\);|for\s?\(;;\);)")
_LONGEST_INT = 600  # digits; Python may refuse to make an int of more
_FAILURES = (ValueError, ArithmeticError, RecursionError)


def _integer(digits: str) -> int | Decimal:
    return int(digits) if len(digits) < _LONGEST_INT else Decimal(digits)


# NaN and Infinity stay words, which a field of numbers then refuses.
_DECODER = json.JSONDecoder(parse_float=Decimal, parse_int=_integer, parse_constant=str, strict=False)


def read_json(text: str) -> Any:
    try:
        return _DECODER.decode(_SCRIPT_GUARD.sub("", text[:20]) + text[20:])
    except _FAILURES as error:
        raise _refusal(error) from None


def read_embedded_json(text: str) -> list[Any]:
    """The values in a script element or an attribute, which sites often write by hand.

    Only what has one meaning is mended: comments, spare commas and semicolons, HTML entities, JavaScript's
    escapes, several values in a row, and an assignment to a variable.
    """
    try:
        return _values(text)
    except _FAILURES as error:
        refusal = _refusal(error)
    for spelling in (text, html.unescape(text)):
        try:
            return _values(_mended(spelling))
        except _FAILURES:
            continue
    raise refusal


def _values(text: str) -> list[Any]:
    if assignment := _ASSIGNMENT.match(text):
        value, _ = _DECODER.raw_decode(text, assignment.end())
        return [_DECODER.decode(value) if assignment[1] and isinstance(value, str) else value]
    values = []
    position = _after_gap(text, 0)
    while position < len(text):
        value, end = _DECODER.raw_decode(text, position)
        values.append(value)
        position = _after_gap(text, end)
    return values


def _after_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _mended(text: str) -> str:
    for spare in (_COMMENT, _SPARE_COMMA):
        text = spare.sub(lambda found: found[1] or "", text)
    return _ESCAPE.sub(_json_escape, text)


def _json_escape(found: re.Match[str]) -> str:
    valid, hexadecimal, apostrophe = found.groups()
    if valid:
        return found[0]
    return f"\\u00{hexadecimal}" if hexadecimal else apostrophe or "\\\\"


def _refusal(error: Exception) -> InvalidValue:
    if isinstance(error, RecursionError):
        return InvalidValue("the JSON is nested too deeply to read")
    if isinstance(error, ArithmeticError):
        return InvalidValue("the JSON holds a number too large to read")
    return InvalidValue(f"not JSON ({error})")
