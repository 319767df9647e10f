"""JSON with exact numbers, and the JavaScript that sites send in its place."""

import html
import re
from typing import Any

from siftwell.document.formats import SCRIPT_GUARD
from siftwell.document.script_tokens import JSON_DECODER, JSON_FAILURES
from siftwell.document.scripts import NamedValue, ScriptData
from siftwell.errors import InvalidValue

_SCRIPT_GUARD = re.compile(rf"\A\s*(?:{SCRIPT_GUARD})")
_ANGULAR_ESCAPES = {"a": "&", "q": '"', "s": "'", "l": "<", "g": ">"}


def read_json(text: str) -> Any:
    """A reply's one value. Several, as in JSON Lines, are given as a list."""
    text = _SCRIPT_GUARD.sub("", text[:20]) + text[20:]
    try:
        return JSON_DECODER.decode(text)
    except JSON_FAILURES as error:
        refusal = _refusal(error)
    if text.lstrip().startswith("<") or not (values := _values_in(text, refusal)):
        raise refusal
    return values[0].value if len(values) == 1 else [one.value for one in values]


def read_embedded_json(text: str) -> list[Any]:
    """The values in a script element or an attribute."""
    return [one.value for one in read_script(text)]


def read_script(text: str) -> list[NamedValue]:
    """The objects and lists in JSON or JavaScript, each with the name that it is given, if any."""
    try:
        return [NamedValue((), JSON_DECODER.decode(text))]
    except JSON_FAILURES as error:
        refusal = _refusal(error)
    try:
        return _values_in(text, refusal)
    except InvalidValue:
        if (unescaped := _unescaped(text)) == text:
            raise
    return _values_in(unescaped, refusal)  # templates escape the quotes as if it were HTML


def _unescaped(text: str) -> str:
    if text.lstrip().startswith("{&q;"):
        return re.sub(r"&([aqslg]);", lambda found: _ANGULAR_ESCAPES[found[1]], text)
    return html.unescape(text)


def _values_in(text: str, refusal: InvalidValue) -> list[NamedValue]:
    data = ScriptData(text)
    # In a block of data, what looks like code is a slip: a quote inside a string, or a server's warning.
    if data.is_data and (data.fault or data.has_code):
        raise refusal
    values = [one for one in data.found if isinstance(one.value, dict | list)]
    if data.fault and not any(one.path and one.value for one in values):  # code after the data does no harm
        raise InvalidValue(f"not JSON, and as a script {data.fault}")
    return values


def _refusal(error: Exception) -> InvalidValue:
    if isinstance(error, RecursionError):
        return InvalidValue("the JSON is nested too deeply to read")
    if isinstance(error, ArithmeticError):
        return InvalidValue("the JSON holds a number too large to read")
    return InvalidValue(f"not JSON ({error})")
