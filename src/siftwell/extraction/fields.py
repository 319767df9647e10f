"""One field, compiled: find, read, narrow, convert and check, for all of a page's items at once."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, time
from itertools import islice, repeat
from typing import Any

from siftwell.base.terminal import shortened
from siftwell.document import Element, Scope, is_struck, storable
from siftwell.document.text import has_struck_text, is_inside_struck
from siftwell.errors import InvalidValue, Reason
from siftwell.extraction.finding import Finder, Labels
from siftwell.extraction.items import Items, Matches, OneEach, OneValue, PageContext
from siftwell.extraction.reading import MatchReader, Raw, as_text
from siftwell.extraction.results import FieldTrace, Problem
from siftwell.recipe.field import Field
from siftwell.recipe.field_loader import converter_of
from siftwell.recipe.recipe import Recipe
from siftwell.recipe.shape import split_values
from siftwell.values import Context, MachineText, Money, Range, Rate, converter

# What one item's matches hold: a single text, which is the usual case, or a list, or why there is none.
Read = str | list[Raw] | Problem

_LONGEST_RAW = 200
_OLD_PRICE = re.compile(
    r"(?<![a-z])(?:del|s|was|old|list|rrp|uvp|msrp)(?![a-z])|old.?price|strik|through|cross|regular|compare|orig|before",
    re.I,
)
_PRICES = (Money, Rate)


class FieldValues:
    """One field's values on one page, item by item."""

    __slots__ = ("blanked", "found", "problems", "reads", "values", "varied")

    def __init__(self, found: Sequence[Matches], reads: list[Read]) -> None:
        self.found = found
        self.reads = reads
        self.values: list[Any] = []
        self.problems: dict[int, Problem] = {}  # by index; each rejects its item
        self.blanked: dict[int, Problem] = {}  # by index; on_invalid made these null
        self.varied: list[int] = []  # the indexes at which the first of differing matches was taken

    def repeated(self, count: int) -> "FieldValues":
        """The outcome of a page's one value, given to each of its items."""
        outcome = FieldValues([self.found[0]] * count, self.reads * count)
        value = self.values[0]
        outcome.values = [list(value) for _ in range(count)] if type(value) is list else [value] * count
        if self.problems:
            outcome.problems = dict.fromkeys(range(count), self.problems[0])
        if self.blanked:
            outcome.blanked = dict.fromkeys(range(count), self.blanked[0])
        if self.varied:
            outcome.varied = list(range(count))
        return outcome


class _Absent(InvalidValue):
    """There is no value, as opposed to one that cannot be read."""


class _Unmatched(InvalidValue):
    """The regex finds nothing in one match. Another match may still hold the value."""


class CompiledField:
    def __init__(self, field: Field, recipe: Recipe, script: str | None = None) -> None:
        self.field = field
        self.name = field.name
        self._script = script
        self._finder = Finder(field)
        self._reader = MatchReader(field, self._finder.description)
        self._regex = re.compile(field.regex) if field.regex is not None else None
        self._pattern = re.compile(field.pattern) if field.pattern is not None else None
        self._nulls = frozenset(map(_null_key, field.nulls))
        self._is_direct = not (self._regex or self._pattern or self._nulls or field.attr)
        built_in = None if field.type in recipe.types else field.type
        self._is_built_in = built_in is not None
        self._is_text = built_in == "text"
        self._refuses_struck = built_in == "money" and not field.attr and not _asks_for_old_price(field)
        self._takes_first = self._is_text or field.first
        self._is_bounded = field.min is not None or field.max is not None
        if built_in:
            self._convert = converter_of(field, recipe.locale, recipe.words, recipe.timezone)
        else:
            self._convert = converter(recipe.types[field.type])

    def evaluate(self, items: Items, page: PageContext, labels: Labels) -> FieldValues:
        found = self._finder.find(items, page, labels)
        path = self._finder.json_path
        if path is not None and not items.are_json:
            found = [path.in_markup(matches, self.field.attr, self._script) for matches in found]
        outcome = FieldValues(found, self._read_all(found, items))
        if self._refuses_struck:
            self._refuse_struck(outcome)
        context = Context(page.lang, page.fetched_at, page.base_url, lambda: self._peers(outcome.reads))
        self._convert_all(outcome, context)
        return outcome

    def columns(self, values: list[Any]) -> tuple[list[Any], ...]:
        """The values as they fill a row: money and ranges take several columns."""
        return split_values(self.field, values)

    def trace(self, outcome: FieldValues, index: int) -> FieldTrace:
        found = outcome.found[index]
        count = 0 if isinstance(found, Problem) else len(found)
        problem = outcome.problems.get(index) or outcome.blanked.get(index)
        raw = _shown(outcome.reads[index])
        return FieldTrace(self.name, self._finder.description, count, raw, outcome.values[index], problem)

    # Reading

    def _read_all(self, found: Sequence[Matches], items: Items) -> list[Read]:
        if isinstance(found, OneValue) and self._reader.reads_text:
            return [value if isinstance(value, str) else [value] for value in found.values]
        if items.nested or not self._reader.reads_text:
            return [self._read(matches, items) for matches in found]
        text_of = self._reader.text_of
        if isinstance(found, OneEach):
            return list(map(text_of, found.elements))
        return [
            text_of(matches[0])
            if not isinstance(matches, Problem) and len(matches) == 1 and type(matches[0]) is Element
            else self._read(matches, items)
            for matches in found
        ]

    def _read(self, matches: Matches, items: Items) -> Read:
        if isinstance(matches, Problem):
            return matches
        if not matches:
            return Problem(Reason.MISSING_ELEMENT, f"nothing matches {self._finder.description}")
        if len(matches) > 1 and not (self._is_text or self.field.many):
            matches = _current(matches)
        raws: list[Raw] = []
        lacking = None
        for match in matches:
            read = self._reader.read(match, items.nested)
            if not isinstance(read, Problem):
                raws += read
            elif read.reason is not Reason.MISSING_ATTRIBUTE:
                return read
            elif self._takes_first and not (raws or self.field.many):
                return read  # the first match is the one that counts
            else:
                lacking = lacking or read
        if len(raws) == 1 and isinstance(raws[0], str):
            return raws[0]
        return raws or lacking or []

    def _refuse_struck(self, outcome: FieldValues) -> None:
        """A crossed-out price with none beside it is not the price, unless the field is after those."""
        if isinstance(outcome.found, OneValue):
            return
        found = [matches for matches in outcome.found if not isinstance(matches, Problem) and matches]
        first = found[0][0] if found else None
        if not isinstance(first, Element) or not has_struck_text(first.closest("html") or first):
            return
        struck = [
            index
            for index, matches in enumerate(outcome.found)
            if not isinstance(matches, Problem)
            and matches
            and all(isinstance(match, Element) and is_struck(match) for match in matches)
        ]
        if len(struck) == len(found) and (len(found) > 1 or is_inside_struck(first)):
            return
        for index in struck:
            why = "its only price is crossed out; to read that one, select the crossed-out element itself"
            outcome.reads[index] = Problem(Reason.INVALID, why, _shown(outcome.reads[index]))

    # Narrowing

    def _peers(self, reads: list[Read]) -> Iterator[Raw]:
        for read in reads:
            if self._is_direct and type(read) is str:
                yield read
                continue
            for raw in () if isinstance(read, Problem) else [read] if isinstance(read, str) else read:
                try:
                    yield from self._narrowed(raw)
                except InvalidValue:
                    continue

    def _narrowed(self, raw: Raw) -> list[Raw]:
        """What is left to convert: one piece, or with `many` each that the regex finds."""
        if not isinstance(raw, str):
            if not (self._regex or self._pattern or self._nulls):
                return [raw]
            if not self._regex:  # a number stays one, so that 1.234 needs no evidence
                self._narrowed(as_text(raw))
                return [raw]
            raw = as_text(raw)
        text = self._filled(raw)
        if self._pattern and not self._pattern.fullmatch(raw):
            why = f"{_quoted(raw)} does not match the pattern {self._pattern.pattern}"
            raise InvalidValue(why, Reason.NO_MATCH)
        if self._regex is None:
            return [MachineText(text) if type(raw) is MachineText else text]
        if self.field.many:
            pieces = (_kept(match).strip() for match in self._regex.finditer(text))
            return [piece for piece in pieces if piece and _null_key(piece) not in self._nulls]
        if match := self._regex.search(text):
            piece = self._filled(_kept(match))
            return [MachineText(piece) if type(raw) is MachineText and _is_datum(text) else piece]
        why = f"the regex {self._regex.pattern} finds nothing in {_quoted(text)}"
        if not self.field.required:
            why += '; to give null, add that text to nulls or set on_invalid = "null"'
        raise _Unmatched(why, Reason.NO_MATCH)

    def _filled(self, raw: str) -> str:
        text = raw.strip()
        if not text:
            what = f'the attribute "{self.field.attr}"' if self.field.attr else self._finder.description
            raise _Absent(f"{what} is empty", Reason.EMPTY)
        if self._nulls and _null_key(text) in self._nulls:
            raise _Absent(f"{_quoted(text)} means empty; add required = false to allow that", Reason.EMPTY)
        return text

    # Converting and checking

    def _convert_all(self, outcome: FieldValues, context: Context) -> None:
        append = outcome.values.append
        is_single = not self.field.many
        is_direct = self._is_direct
        convert = self._checked if self._is_bounded else self._convert
        if is_direct and is_single and self._is_built_in and set(map(type, outcome.reads)) == {str}:
            texts = list(map(str.strip, outcome.reads))  # type: ignore[arg-type]
            if all(texts):
                # The values before a refusal are kept, and the loop below takes up from there.
                with suppress(Exception):
                    outcome.values.extend(texts if self._is_text else map(convert, texts, repeat(context)))
                    return
        for index, read in islice(enumerate(outcome.reads), len(outcome.values), None):
            try:
                if type(read) is str and is_single:
                    text = (is_direct and read.strip()) or self._narrowed(read)[0]
                    append(text if self._is_text and type(text) is str else convert(text, context))
                else:
                    append(self._value_of(read, context, outcome, index))
            except Exception as error:  # a type of the user's own may raise anything
                append(None)
                self._settle(error, outcome, index)

    def _value_of(self, read: Read, context: Context, outcome: FieldValues, index: int) -> Any:
        if isinstance(read, Problem):
            is_absent = read.reason in (Reason.MISSING_ELEMENT, Reason.MISSING_ATTRIBUTE)
            if is_absent and self.field.many:
                return []
            raise (_Absent if is_absent else InvalidValue)(read.detail, read.reason)
        raws: Sequence[Raw] = [read] if isinstance(read, str) else read
        if self.field.many:
            return self._all_values(raws, context, outcome, index)
        if self._takes_first and any(raw != raws[0] for raw in raws):
            outcome.varied.append(index)
        return self._one_value(raws, context)

    def _one_value(self, raws: Sequence[Raw], context: Context) -> Any:
        values: list[Any] = []
        absent: InvalidValue | None = None
        for raw in dict.fromkeys(raws):
            try:
                value = self._checked(self._narrowed(raw)[0], context)
            except InvalidValue as error:
                if isinstance(error, _Unmatched):
                    absent = absent if isinstance(absent, _Unmatched) else error
                elif not _is_absence(error) or (self._takes_first and not absent):
                    raise
                else:
                    absent = absent or error
                continue
            if self._takes_first:
                return value
            if values and not _agree(values[0], value):
                mend = "narrow the selector, or add first = true or many = true"
                why = f"{self._finder.description} matches different values ({_shown(raws)}); {mend}"
                raise InvalidValue(why, Reason.AMBIGUOUS)
            if not values or (type(values[0]) in _PRICES and values[0].currency is None):
                values = [value]
        if not values:
            raise absent or _Absent(f"{self._finder.description} is empty", Reason.EMPTY)
        return values[0]

    def _all_values(
        self, raws: Sequence[Raw], context: Context, outcome: FieldValues, index: int
    ) -> list[Any]:
        values: list[Any] = []
        for raw in raws:
            try:
                for piece in self._narrowed(raw):
                    value = self._checked(piece, context)
                    values += value if self.field.type == "orientation" else [value]
            except InvalidValue as error:
                if _is_absence(error):
                    continue
                if self.field.on_invalid != "null":
                    raise
                values.append(None)
                outcome.blanked.setdefault(index, Problem(error.reason, error.detail, _shown([raw])))
        return values

    def _checked(self, raw: Raw, context: Context) -> Any:
        if self._is_text:
            return str(as_text(raw))
        value = self._convert(raw, context)
        if self._is_bounded:
            for end in value if type(value) is Range else [value]:
                if end is not None:
                    self._check_bounds(end.amount if type(end) in _PRICES else end, raw)
        return value

    def _check_bounds(self, value: Any, raw: Raw) -> None:
        low, high = self.field.min, self.field.max
        if low is not None and value < _comparable(low, value):
            raise InvalidValue(f"{_quoted(raw)} is below the minimum, {low}", Reason.OUT_OF_RANGE)
        if high is not None and value > _comparable(high, value):
            raise InvalidValue(f"{_quoted(raw)} is above the maximum, {high}", Reason.OUT_OF_RANGE)

    def _settle(self, error: Exception, outcome: FieldValues, index: int) -> None:
        """Decide whether a failure rejects the item or leaves the field null."""
        if isinstance(error, InvalidValue) and _is_absence(error) and not self.field.required:
            return
        problem = problem_of(error, _shown(outcome.reads[index]))
        may_blank = problem.reason in _UNREADABLE and self.field.on_invalid == "null"
        (outcome.blanked if may_blank else outcome.problems)[index] = problem


_UNREADABLE = (Reason.INVALID, Reason.AMBIGUOUS, Reason.OUT_OF_RANGE, Reason.NO_MATCH)


def problem_of(error: Exception, raw: str | None) -> Problem:
    if isinstance(error, InvalidValue):
        return Problem(error.reason, cut(error.detail, 1000), raw)
    return Problem(Reason.ERROR, cut(f"{type(error).__name__}: {error}", 1000), raw)


def cut(text: str, longest: int = _LONGEST_RAW) -> str:
    return storable(shortened(text, longest))


def _is_absence(error: InvalidValue) -> bool:
    return isinstance(error, _Absent) or error.reason is Reason.EMPTY


def _shown(read: Read | Sequence[Raw]) -> str | None:
    if isinstance(read, Problem):
        return None if read.raw is None else cut(read.raw)
    return cut(read if isinstance(read, str) else " | ".join(map(as_text, read[:_LONGEST_RAW])))


def _quoted(raw: Raw) -> str:
    return f'"{cut(as_text(raw), 60)}"'


def _asks_for_old_price(field: Field) -> bool:
    names = (field.name, field.css, field.xpath, field.label, field.column)
    return _OLD_PRICE.search(" ".join(str(name) for name in names if name)) is not None


def _is_datum(text: str) -> bool:
    """A description in JSON-LD is written for people, though its coordinates and prices are not."""
    return text.count(" ") < 2


def _null_key(text: str) -> str:
    return " ".join(text.casefold().split())


def _kept(match: re.Match[str]) -> str:
    """The first group that took part, or the whole match of a regex with none."""
    if not match.re.groups:
        return match[0]
    return match[1] or next((group for group in match.groups() if group is not None), "")


def _current(matches: Sequence[Any]) -> Sequence[Any]:
    """Leave out the crossed-out matches, unless no other has any text."""
    current = [match for match in matches if not (isinstance(match, Element) and is_struck(match))]
    if len(current) < len(matches) and any(
        match.text.strip() for match in current if isinstance(match, Scope)
    ):
        return current
    return matches


def _agree(one: Any, other: Any) -> bool:
    if type(one) in _PRICES and type(other) is type(one) and None in (one.currency, other.currency):
        return bool(one._replace(currency=None) == other._replace(currency=None))
    return bool(one == other)


def _comparable(bound: Any, value: Any) -> Any:
    """Where only one of two times has a zone, they are compared as the clock shows them."""
    if (
        isinstance(bound, datetime | time)
        and type(value) is type(bound)
        and None in (bound.tzinfo, value.tzinfo)
    ):
        return bound.replace(tzinfo=value.tzinfo)
    return bound
