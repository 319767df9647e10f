"""JMESPath over exact numbers, telling a missing key from a null."""

import json
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation
from functools import lru_cache
from typing import Any

import jmespath
import jmespath.visitor
import msgspec
from jmespath.functions import Functions, signature

from siftwell.document import Element, Scope, storable
from siftwell.document.json_text import read_embedded_json
from siftwell.document.scripts import ScriptCode
from siftwell.errors import InvalidValue, Reason
from siftwell.extraction.items import Matches
from siftwell.extraction.linked_data import LINKED_DATA, Graph, is_linked_data
from siftwell.extraction.results import Problem

MISSING: Any = object()
_SCALARS = frozenset({str, int, Decimal, bool})


class JsonPath:
    def __init__(self, text: str) -> None:
        self.text = text
        self._tree = _with_exact_literals(jmespath.compile(text).parsed)
        self._steps = _plain_steps(self._tree)
        self._interpreter = jmespath.visitor.TreeInterpreter(jmespath.Options(custom_functions=_Functions()))

    @property
    def is_plain(self) -> bool:
        """Whether it only names keys and indexes."""
        return self._steps is not None

    def search(self, data: Any) -> Any:
        """The value, or MISSING. Raises InvalidValue where a function meets the wrong type."""
        if self._steps is None:
            try:
                found = self._interpreter.visit(self._tree, data)
            except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
                raise InvalidValue(f'json "{self.text}" failed: {str(error)[:200]}') from None
            return MISSING if found is None else found
        for step in self._steps:
            if data is None or type(data) is ScriptCode:
                return data
            if type(data) is not (list if type(step) is int else dict):
                return MISSING
            try:
                data = data[step]  # type: ignore[index]
            except LookupError:
                return MISSING
        return data

    def matches(self, data: Any, graph: Graph | None = None, *, as_objects: bool = False) -> Matches:
        """What a field finds: a list's members, or the one value.

        `graph` is given for JSON-LD, where an object stands for its name unless it is wanted `as_objects`.
        """
        try:
            found = (
                self.search(data) if graph is None or self._steps is None else graph.walk(data, self._steps)
            )
        except InvalidValue as error:
            return Problem(error.reason, error.detail)
        if graph is None and type(found) in _SCALARS:
            return (found,)
        if type(data) is ScriptCode:
            return _only_code(data)
        if found is MISSING or (graph is not None and found == []):
            return ()
        values = found if type(found) is list else (found,)
        for value in values:
            if type(value) is ScriptCode:
                return _only_code(value)
        if graph is not None:
            return values if as_objects else [graph.literal(value) for value in values]
        return values or (None,)

    def in_markup(self, matches: Matches, attr: str | None, script: str | None) -> Matches:
        """Apply the path to the JSON in the matched elements, their attribute, or the scripts inside them."""
        if isinstance(matches, Problem):
            return matches
        found: list[Any] = []
        unreadable = None
        for text, is_linked in _json_texts(matches, attr, script):
            try:
                blocks = read_embedded_json(text)
            except InvalidValue as error:
                unreadable = unreadable or Problem(Reason.INVALID, error.detail, text.strip())
                continue
            graph = Graph(blocks) if is_linked else None
            for data in graph.nodes if graph else blocks:
                values = self.matches(data, graph)
                if isinstance(values, Problem):
                    return values
                found += values
        return found or unreadable or ()


compiled = lru_cache(maxsize=512)(JsonPath)


def _only_code(code: ScriptCode) -> Problem:
    return Problem(Reason.INVALID, "the script computes it, and no script is run", storable(str(code)))


def _json_texts(matches: Any, attr: str | None, script: str | None) -> Iterator[tuple[str, bool]]:
    for match in matches:
        if not isinstance(match, Scope):
            yield str(match), False
        elif isinstance(match, Element) and attr is not None:
            yield match.attr(attr) or "", False
        elif isinstance(match, Element) and match.find() is None:
            yield match.text, is_linked_data(match)
        else:
            for block in match.select(script or LINKED_DATA):
                yield block.text, is_linked_data(block)


def _plain_steps(node: Any) -> list[str | int] | None:
    if node["type"] in ("field", "index"):
        return [node["value"]]
    if node["type"] not in ("subexpression", "index_expression", "identity", "current"):
        return None
    steps: list[str | int] = []
    for child in node["children"]:
        if (more := _plain_steps(child)) is None:
            return None
        steps += more
    return steps


def _with_exact_literals(node: Any) -> Any:
    """A copy of the parsed path in which `9.99` equals the Decimal that the page's 9.99 became."""
    if not isinstance(node, dict):
        return node
    if node["type"] == "literal":
        return {**node, "value": json.loads(json.dumps(node["value"]), parse_float=Decimal)}
    return {**node, "children": [_with_exact_literals(child) for child in node["children"]]}


def as_json(value: Any) -> str:
    try:
        return msgspec.json.Encoder(decimal_format="number", enc_hook=str).encode(value).decode()
    except UnicodeEncodeError:  # half of a surrogate pair, which the standard library spells out
        return json.dumps(value, default=str)


class _Functions(Functions):
    """JMESPath's own functions, taught that a Decimal is a number."""

    def _convert_to_jmespath_type(self, pyobject: str) -> Any:
        return super()._convert_to_jmespath_type("float" if pyobject == "Decimal" else pyobject)  # type: ignore[misc]

    def _get_allowed_pytypes(self, types: Any) -> Any:
        allowed, subtypes = super()._get_allowed_pytypes(types)  # type: ignore[misc]
        return _with_decimal(allowed), [_with_decimal(names) for names in subtypes]

    def _subtype_check(self, current: Any, allowed_subtypes: Any, types: Any, function_name: str) -> None:
        if not (any("Decimal" in names for names in allowed_subtypes) and _all_numbers(current)):
            super()._subtype_check(current, allowed_subtypes, types, function_name)  # type: ignore[misc]

    @signature({"types": []})
    def _func_type(self, arg: Any) -> Any:
        return "number" if isinstance(arg, Decimal) else super()._func_type(arg)  # type: ignore[misc]

    @signature({"types": []})
    def _func_to_string(self, arg: Any) -> str:
        return arg if isinstance(arg, str) else as_json(arg)

    @signature({"types": []})
    def _func_to_number(self, arg: Any) -> Any:
        try:
            number = Decimal(arg) if type(arg) in (str, int, Decimal) else None
        except InvalidOperation:
            return None
        return number if number is not None and number.is_finite() else None

    @signature({"types": ["array", "string", "null"]}, {"types": []})
    def _func_contains(self, subject: Any, search: Any) -> bool:
        """JMESPath's `contains`, but false for a missing value, which would else fail the whole filter."""
        return subject is not None and search in subject


def _with_decimal(names: Any) -> list[str]:
    return [*names, "Decimal"] if "float" in names else list(names)


def _all_numbers(values: Any) -> bool:
    return all(type(value) in (int, float, Decimal) for value in values)
