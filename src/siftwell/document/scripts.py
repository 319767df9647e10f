"""The data that a script spells out. Nothing is executed.

One pass finds each literal and the name that it is given, in any statement:

    init(); var shops = [{name: 'Jug', pos: where(1)}]; shops.push({name: "Mug"})
    -> ("shops",): [{"name": "Jug", "pos": ScriptCode("where(1)")}, {"name": "Mug"}]

Whatever only running the script would tell becomes `ScriptCode`, which a field refuses. chompjs is not used
because it gives such code as text, so that `{name: title}` has the name "title".
"""

import re
from base64 import b64decode
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import unquote

from siftwell.document.script_tokens import (
    JSON_DECODER,
    JSON_FAILURES,
    ScriptTokens,
    TokenKind,
    number_value,
    string_value,
)
from siftwell.errors import InvalidValue

MAX_NESTING = 120

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_ENDS = frozenset({",", ";", ")", "]", "}", ""})
_BEFORE_VALUE = frozenset({"", "(", "[", ",", ":", "?", "=", "||", "&&", "??", "default"})
_WORDS = {"true": True, "false": False, "null": None, "undefined": None, "NaN": "NaN", "Infinity": "Infinity"}
_JSON_START = re.compile(r'\[?\s*\{\s*"|\[\s*[\["]')
_MOST_JSON_TRIES = 50  # that fail; each costs time in proportion to the script's length
_CALLS: dict[tuple[str | int, ...], Callable[[Any], Any]] = {
    ("JSON", "parse"): JSON_DECODER.decode,
    ("$", "parseJSON"): JSON_DECODER.decode,
    ("jQuery", "parseJSON"): JSON_DECODER.decode,
    ("decodeURIComponent",): unquote,
    ("atob",): lambda text: b64decode(text).decode(),
    ("Object", "freeze"): lambda value: value,
    ("Array",): lambda size: [None] * min(size, 0),  # empty for any size, as members come later
}

KeyPath = tuple[str | int, ...]


class ScriptCode(str):
    """An expression whose value is not known, as it is written."""

    __slots__ = ()


class NamedValue(NamedTuple):
    path: KeyPath  # empty for a value with no name, such as a call's argument
    value: Any


class ScriptData:
    """A script's values, in `found`. If it could not be read to its end, `fault` says why."""

    def __init__(self, source: str) -> None:
        self.found: list[NamedValue] = []
        self.fault: str | None = None
        self.has_code = False  # besides its values, or inside one
        self._tokens = ScriptTokens(source)
        self.is_data = self._tokens.text in ("{", "[")  # it opens with a value, and not with a statement
        self._lists: dict[KeyPath, list[Any]] = {}  # by name, those that later statements may add to
        self._depth = self._json_failures = 0
        self._result: Any = None  # of the function that was last called on the spot
        try:
            self._code(frozenset({""}))
        except InvalidValue as error:
            self.fault = error.detail
        except RecursionError:
            self.fault = "it is nested too deeply"

    def _code(self, stops: frozenset[str] | tuple[str, ...]) -> None:
        """Pass over code up to one of `stops`, keeping the literals in it."""
        tokens = self._tokens
        while (text := tokens.text) not in stops:
            self.has_code |= not self._depth and text not in ("{", "[", ",", ";")
            if text == "function":
                self._function()
            elif tokens.kind == TokenKind.NAME:
                self._statement()
            elif text in ("{", "[") and (
                tokens.before in _BEFORE_VALUE or (self.is_data and not self._depth)
            ):
                self.found.append(NamedValue((), self._container()))
            elif text in _CLOSERS:
                self._block()
            elif text in (")", "]", "}", ""):
                line = tokens.source.count("\n", 0, tokens.start) + 1
                raise InvalidValue(f'its line {line} has a "{text}" too many' if text else "it is cut short")
            else:
                tokens.advance()

    def _block(self) -> None:
        closer = self._enter()
        self._code((closer,))
        self._leave()

    def _enter(self) -> str:
        """Step past an opening sign, and give the one that closes it."""
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise InvalidValue(f"it is nested more than {MAX_NESTING} deep")
        return _CLOSERS.get(self._tokens.advance(), "")

    def _leave(self) -> None:
        self._depth -= 1
        self._tokens.advance()

    def _statement(self) -> None:
        tokens = self._tokens
        if tokens.take("return"):
            self.found.append(NamedValue(("return",), self._value(_ENDS)))
            return
        if tokens.text in ("var", "let", "const", "default"):
            tokens.advance()
            return
        path = self._path()
        if tokens.take("="):
            self._assign(path, self._value(_ENDS))
        elif tokens.text == "(" and path[-1] == "push":
            for value in self._members():
                self._add(path[:-1], value)
        elif tokens.text == "(" and path in _CALLS:
            self.found.append(NamedValue((), self._call(path)))

    def _path(self) -> KeyPath:
        """Such as `a.b["c"][0]`. An index that is computed stands as -1."""
        tokens = self._tokens
        path: list[str | int] = [tokens.advance()]
        while True:
            if tokens.take("."):
                if tokens.kind == TokenKind.NAME:
                    path.append(tokens.advance())
            elif tokens.text == "[":
                (key,) = self._members()[:1] or [-1]
                path.append(key if type(key) in (str, int) else -1)
            else:
                return tuple(path[1:] if path[0] in ("window", "self") and len(path) > 1 else path)

    def _assign(self, path: KeyPath, value: Any) -> None:
        if isinstance(index := path[-1], int):
            members = self._lists.get(path[:-1], [])
            if 0 <= index < len(members):
                members[index] = value
            else:
                self._add(path[:-1], value)
            return
        if type(value) is list:
            self._lists[path] = value
        self.found.append(NamedValue(path, value))

    def _add(self, path: KeyPath, value: Any) -> None:
        if path not in self._lists:
            self._lists[path] = []
            self.found.append(NamedValue(path, self._lists[path]))
        self._lists[path].append(value)

    def _value(self, stops: frozenset[str]) -> Any:
        tokens = self._tokens
        start, is_statement = tokens.start, stops is _ENDS
        self._result = None
        value = self._primary()
        while type(value) is str and tokens.text == "+":
            tokens.advance()
            more = self._primary()
            value = value + more if type(more) is str else _UNKNOWN
        is_over = tokens.text in stops or (is_statement and tokens.kind == TokenKind.NAME)  # no semicolon
        if value is not _UNKNOWN and is_over:
            return value
        if isinstance(value, dict | list):
            self.found.append(NamedValue((), value))
        is_called = tokens.start == start and tokens.text in ("(", "function")
        if not is_statement or is_called:
            self._code(stops)
        if is_called and self._result is not None:
            return self._result
        self.has_code = True
        return ScriptCode(tokens.source[start : min(tokens.start, start + 80)].strip() or "code")

    def _primary(self) -> Any:
        tokens = self._tokens
        kind, text = tokens.kind, tokens.text
        if kind == TokenKind.STRING:
            tokens.advance()
            return _UNKNOWN if text[0] == "`" and "${" in text else string_value(text)
        if text in ("{", "["):
            return self._container()
        if kind == TokenKind.NUMBER or text in ("-", "+", "!", "void"):
            sign = "" if kind == TokenKind.NUMBER else tokens.advance()
            number = number_value(tokens.advance()) if tokens.kind == TokenKind.NUMBER else None
            if number is None:
                return _UNKNOWN
            negative = -number if isinstance(number, int) else number.copy_negate()
            return {"-": negative, "!": not number, "void": None}.get(sign, number)
        if kind != TokenKind.NAME or text == "function":
            return _UNKNOWN
        if text in _WORDS:
            return _WORDS[tokens.advance()]
        is_new = tokens.take("new")
        path = self._path() if tokens.kind == TokenKind.NAME else ()
        if is_new and path == ("Array",) and tokens.text == "(":
            members = self._members()
            return [] if [type(one) for one in members] == [int] else members
        if path and tokens.text == "=":  # a = b = [...]
            self._enter()
            self._assign(path, value := self._value(_ENDS))
            self._depth -= 1
            return value
        return self._call(path) if path in _CALLS and tokens.text == "(" else _UNKNOWN

    def _call(self, path: KeyPath) -> Any:
        arguments = self._members()
        if len(arguments) == 1 and type(arguments[0]) is not ScriptCode:
            with suppress(TypeError, *JSON_FAILURES):
                return _CALLS[path](arguments[0])
        return _UNKNOWN

    def _container(self) -> Any:
        tokens = self._tokens
        if self._json_failures < _MOST_JSON_TRIES and _JSON_START.match(tokens.source, tokens.start):
            try:
                value, end = JSON_DECODER.raw_decode(tokens.source, tokens.start)
            except JSON_FAILURES:
                self._json_failures += 1
            else:
                tokens.resume_at(end)
                return value
        return self._members() if tokens.text == "[" else self._object()

    def _members(self) -> list[Any]:
        """The members of an array, or the arguments of a call."""
        tokens, members = self._tokens, []
        stops = frozenset({",", closer := self._enter()})
        while tokens.text != closer:
            if not tokens.take(","):
                members.append(self._value(stops))
        self._leave()
        return members

    def _object(self) -> dict[str, Any]:
        tokens, members = self._tokens, {}
        stops = frozenset({",", self._enter()})
        while tokens.text != "}":
            if tokens.take(","):
                continue
            key = None
            if tokens.kind in (TokenKind.STRING, TokenKind.NAME, TokenKind.NUMBER):
                key = string_value(tokens.advance()) if tokens.kind == TokenKind.STRING else tokens.advance()
            if key is not None and tokens.take(":"):
                members[key] = self._value(stops)
                continue
            if key is not None:  # a method, or short for `key: key`
                members[key] = ScriptCode(key)
            self.has_code = True
            self._code(stops)
        self._leave()
        return members

    def _function(self) -> None:
        """Read a function that is called at once, as Nuxt packs its data: `function(a){return {x: a}}(1)`."""
        tokens = self._tokens
        tokens.advance()
        if tokens.text != "(":
            return
        names = self._members()
        if tokens.text != "{":
            return
        start = len(self.found)
        self._block()
        inside = self.found[start:]
        is_only_data = (
            inside
            and inside[-1].path == ("return",)
            and all(one.path[:1] and one.path[0] in names for one in inside[:-1])
        )
        self._result = None
        if is_only_data and tokens.text == "(":
            bound = dict(zip(map(str, names), self._members(), strict=False))
            del self.found[start : start + len(inside)]
            self._result = _with_arguments(inside, bound)
            self.found.append(NamedValue((), self._result))


_UNKNOWN = ScriptCode("code")


def replace_strings(roots: list[Any], meaning: Callable[[str], Any]) -> None:
    """Replace each string inside the roots, in place. What a string becomes is not looked into."""
    waiting, seen = list(roots), set()
    places: list[tuple[Any, Any]] = []
    while waiting:
        holder = waiting.pop()
        if isinstance(holder, dict | list) and id(holder) not in seen:
            seen.add(id(holder))
            for key, member in holder.items() if isinstance(holder, dict) else enumerate(holder):
                if isinstance(member, str):
                    places.append((holder, key))
                else:
                    waiting.append(member)
    meant = [meaning(holder[key]) for holder, key in places]
    for (holder, key), value in zip(places, meant, strict=True):
        holder[key] = value


def _with_arguments(body: list[NamedValue], bound: dict[str, Any]) -> Any:
    """The value that such a function returns, with its arguments filled in."""
    values = [one.value for one in body]
    replace_strings([values], lambda text: bound.get(text, text) if type(text) is ScriptCode else text)
    for (path, _), value in zip(body[:-1], values, strict=False):
        holder = bound.get(str(path[0]))
        if len(path) == 1 and type(holder) is type(value) is list:
            holder[:] = value
        elif len(path) == 2 and type(holder) is dict:
            holder[path[1]] = value
    return values[-1]
