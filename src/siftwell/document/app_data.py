"""The data in a page's scripts, with the packing of Next.js and Nuxt undone, and values in it by name."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from turbohtml import Element

from siftwell.document.json_text import read_embedded_json
from siftwell.document.script_tokens import JSON_DECODER, JSON_FAILURES
from siftwell.document.scripts import NamedValue, ScriptCode, ScriptData, replace_strings
from siftwell.errors import InvalidValue

_FLIGHT = "__next_f"
_FLIGHT_ROW = re.compile(r"([0-9a-f]*):(?:T([0-9a-f]{1,8}),|[A-Z]{0,2})")
_FLIGHT_REFERENCE = re.compile(r"\$[L@]?([0-9a-f]+)((?::[^:]+)*)")
_NUXT_WRAPPERS = ("Reactive", "ShallowReactive", "Ref", "ShallowRef", "NuxtError")
_MOST_HOPS = 50  # from reference to reference


class FoundValue(NamedTuple):
    """A value under the name that was sought."""

    path: str  # the last few keys that lead to it
    value: Any
    line: int | None


def values_named(name: str, scripts: Sequence[Element]) -> tuple[list[FoundValue], str | None]:
    """Each value whose path ends in `name`, and why a script that has that word was not read to its end."""
    word = name.rpartition(".")[2]
    named: list[FoundValue] = []
    fault = None
    chunks = [script for script in scripts if _FLIGHT in script.text[:200]]
    for script in scripts:
        text, found = script.text, []
        if chunks and script == chunks[0]:
            found = [NamedValue((), row) for row in flight_rows(chunks)]
        elif _FLIGHT not in text[:200] and (word in text or word == script.attr("id")):
            found, why = script_values(script)
            fault = fault or why
        named += (FoundValue(path, value, script.source_line) for path, value in search(found, name))
    return named, fault


def search(found: list[NamedValue], name: str) -> Iterator[tuple[str, Any]]:
    """Each value whose path ends in the name. A path passes through lists, and through JSON in strings."""
    steps = name.split(".")
    waiting: list[tuple[tuple[str, ...], Any]] = []
    for path, value in reversed(found):
        for key in reversed(("window", *path)):
            value = {str(key): value}
        waiting.append(((), value))
    seen: dict[int, Any] = {}  # it holds the values too, so that no id is used twice
    while waiting:
        keys, value = waiting.pop()
        if type(value) is str:
            value = _unpacked(value) if steps[-1] in value else None
        if not isinstance(value, dict | list) or id(value) in seen:
            continue
        seen[id(value)] = value
        if isinstance(value, list):
            waiting += [(keys, member) for member in reversed(value)]
            continue
        if steps[0] in value:
            yield from ((".".join([*keys, *steps]), end) for end in _followed(value, steps))
        waiting += [((*keys[-1:], key), member) for key, member in reversed(value.items())]


def _followed(start: Any, steps: list[str]) -> list[Any]:
    values = [start]
    for step in steps:
        holders = (one for value in values for one in (value if type(value) is list else [value]))
        values = [_unpacked(one[step]) for one in holders if type(one) is dict and step in one]
    return values


def _unpacked(value: Any) -> Any:
    if type(value) is str and value.startswith(("{", "[")):
        with suppress(*JSON_FAILURES):
            return JSON_DECODER.decode(value)
    return value


def script_values(script: Element) -> tuple[list[NamedValue], str | None]:
    if "json" not in (script.attr("type") or "").lower():
        data = ScriptData(script.text)
        return data.found, data.fault
    try:
        values = read_embedded_json(script.text)
    except InvalidValue as error:
        return [], error.detail
    if script.matches("#__NUXT_DATA__,[data-nuxt-data]"):
        values = [_nuxt_value(value) if type(value) is list and value else value for value in values]
    name = script.attr("id")
    return [NamedValue((name,) if name else (), value) for value in values], None


def flight_rows(chunks: list[Element]) -> list[Any]:
    """The JSON rows of the one text that Next.js pushes in pieces, with their references resolved.

    A row is `id:JSON` or `id:T<length>,text`, and "$id" refers to one.
    """
    pushed = (one.value for chunk in chunks for one in ScriptData(chunk.text).found if one.path == (_FLIGHT,))
    calls = (call for value in pushed if type(value) is list for call in value if type(call) is list)
    text = "".join(call[1] for call in calls if call[:1] == [1] and call[1:] and type(call[1]) is str)
    rows: dict[str, Any] = {}
    texts: dict[str, str] = {}
    position = 0
    while position < len(text):
        start = _FLIGHT_ROW.match(text, position)
        if start and start[2]:
            size = int(start[2], 16)  # in bytes
            texts[start[1]] = (
                text[start.end() : start.end() + size].encode(errors="replace")[:size].decode(errors="ignore")
            )
            position = start.end() + len(texts[start[1]])
            continue
        position = text.find("\n", position) + 1 or len(text)
        with suppress(*JSON_FAILURES):
            if start:
                rows[start[1]] = JSON_DECODER.decode(text[start.end() : position])

    def meaning(written: Any, hops: int = 0) -> Any:
        if type(written) is not str or not written.startswith("$") or written == "$":
            return written
        if not (reference := _FLIGHT_REFERENCE.fullmatch(written)):
            return _flight_literal(written)
        if reference[1] in texts:
            return texts[reference[1]]
        with suppress(LookupError, TypeError, ValueError):
            if hops < _MOST_HOPS:
                value = meaning(rows[reference[1]], hops + 1)
                for key in reference[2].split(":")[1:]:
                    # An element is written as ["$", type, key, props].
                    place = key if type(value) is dict else 3 if key == "props" else int(key)
                    value = meaning(value[place], hops + 10)
                return value
        return ScriptCode(written)

    replace_strings(list(rows.values()), meaning)
    return list(rows.values())


def _flight_literal(written: str) -> Any:
    """A text that starts with "$" and is no reference: an escaped "$", a date, a big integer, or code."""
    if written == "$undefined":
        return None
    if written[1] == "$":
        return written[1:]
    return written[2:] if written[1] in "Dn" else ScriptCode(written)


def _nuxt_value(flat: list[Any]) -> Any:
    """The root of Nuxt 3's data, which is one flat list where containers hold their members' indexes."""

    def tag(entry: Any) -> str | None:
        return entry[0] if type(entry) is list and entry and type(entry[0]) is str else None

    def at(index: Any) -> Any:
        for _ in range(_MOST_HOPS):
            if type(index) is not int or not 0 <= index < len(flat):
                break  # undefined, NaN and their kin are negative
            if tag(flat[index]) not in _NUXT_WRAPPERS:
                return values[index]
            index = flat[index][-1]
        return None

    def shell(entry: Any) -> Any:
        if type(entry) is dict or tag(entry) in ("Map", "null"):
            return {}
        if type(entry) is not list:
            return entry
        if tag(entry) in (None, "Set"):
            return []
        return entry[-1] if tag(entry) in ("Date", "BigInt", "Object") else None

    values = list(map(shell, flat))
    for entry, value in zip(flat, values, strict=True):
        if type(entry) is dict:
            value.update({key: at(index) for key, index in entry.items()})
        elif tag(entry) in ("Map", "null"):
            keys = entry[1::2] if tag(entry) == "null" else map(at, entry[1::2])
            value.update(zip(map(str, keys), map(at, entry[2::2]), strict=False))
        elif type(entry) is list and tag(entry) in (None, "Set"):
            value += map(at, entry[1:] if tag(entry) else entry)
    return at(0)
