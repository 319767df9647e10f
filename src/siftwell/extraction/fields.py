"""One field, compiled: find, read, narrow, convert and check, for all of a page's items at once."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, time
from functools import partial
from itertools import repeat
from typing import Any

from msgspec.structs import replace

from siftwell.base.patterns import lazy_regex
from siftwell.document import Element
from siftwell.document.selectors import with_table_body
from siftwell.errors import InvalidValue, Reason
from siftwell.extraction.finding import Finder, Labels
from siftwell.extraction.items import Items, Matches, OneEach, OneValue, PageContext
from siftwell.extraction.links import LinkContext, as_requested, query_encoding
from siftwell.extraction.narrowing import Narrower
from siftwell.extraction.nested import first_with_value, nested_records, objects_at
from siftwell.extraction.outcomes import (
    ABSENCES,
    AbsentValue,
    FieldValues,
    Read,
    Unmatched,
    is_absence,
    problem_of,
    quoted,
    shown,
)
from siftwell.extraction.reading import MatchReader, Raw, as_text
from siftwell.extraction.results import FieldTrace, Problem
from siftwell.extraction.struck import asks_for_old_price, current_matches, refuse_struck
from siftwell.recipe.field import Field
from siftwell.recipe.field_values import converter_of, default_of
from siftwell.recipe.recipe import Recipe
from siftwell.recipe.shape import columns_of, split_values
from siftwell.values import Context, Money, Range, Rate, converter

_PRICES = (Money, Rate)
_UNREADABLE = (Reason.INVALID, Reason.AMBIGUOUS, Reason.OUT_OF_RANGE, Reason.NO_MATCH)
_NO_LINK = lazy_regex(r"\s*(?:javascript:|#\s*$)", re.I)
_CSS_SIGNS = lazy_regex(r"[.#:\[>]|^(?:a|b|i|img|span|td|th)$")


def _is_postback(raw: object) -> bool:
    return isinstance(raw, str) and ("__doPostBack(" in raw or "WebForm_PostBackOptions(" in raw)


def _postback_or(convert: Callable[[Any, Context], Any], raw: Any, context: Context) -> Any:
    return raw if _is_postback(raw) else convert(raw, context)


class CompiledField:
    def __init__(
        self, field: Field, recipe: Recipe, script: str | None = None, *, leads_on: bool = False
    ) -> None:
        """A field that `leads_on` is a step's link, which may be an ASP.NET postback."""
        if field.value is None and any(way.value is not None for way in field.alternatives):
            # The templates have their turn after the joins, so until then the value may be absent.
            read = tuple(way for way in field.alternatives if way.value is None)
            field = replace(field, alternatives=read, required=False, default=None)
        self.field = field
        self.name = field.name
        self._script = script
        # A type of the user's own may have a built-in one's name, and must not be read like that one.
        self._finder = Finder(replace(field, type="") if field.type in recipe.types else field)
        self._reader = MatchReader(self._finder.field, self._finder.description, leads_on=leads_on)
        self._leads_on = leads_on
        self._find = self._finder.find if self._finder.json_path is None else self._find_json
        self._narrower = Narrower(field, self._finder.description)
        self._is_direct = self._narrower.only_trims and not field.attr
        built_in = None if field.type in recipe.types else field.type
        self._is_built_in = built_in is not None
        self._is_text = built_in == "text"
        self._is_bare_text = self._is_text and self._narrower.only_trims and not field.many
        self._refuses_struck = built_in == "money" and not field.attr and not asks_for_old_price(field)
        self._drops_rate = built_in == "money" and not field.per
        self._takes_first = (self._is_text or field.first) and field.join is None
        self._is_bounded = field.min is not None or field.max is not None
        if built_in:
            self._convert = converter_of(field, recipe.locale, recipe.words, recipe.timezone)
        else:
            self._convert = converter(recipe.types[field.type])
        self._is_link = built_in in ("url", "file")
        if self._is_link:
            self._convert = partial(as_requested, self._convert)
        if leads_on:
            self._convert = partial(_postback_or, self._convert)
        self._default = default_of(field, self._convert if built_in else None)
        # The whole field decides what becomes of an item with no value, so no alternative may.
        ways = (replace(way, required=True, default=None, on_invalid="reject") for way in field.alternatives)
        self._ways = [CompiledField(way, recipe, script, leads_on=leads_on) for way in ways]
        self._inner = [
            (CompiledField(one, recipe, script), [column.name for column in columns_of(one, recipe.types)])
            for one in field.fields
        ]

    def evaluate(self, items: Items, page: PageContext, labels: Labels) -> FieldValues:
        if self._ways:
            outcome = first_with_value(self._ways, items, page, labels)
            for index in list(outcome.problems):
                self._settle(outcome.problems.pop(index), outcome, index)
        elif self._inner:
            is_in_json = items.are_json and self.field.each is None
            found = objects_at(self.field, items) if is_in_json else self._find(items, page, labels)
            outcome = nested_records(self.field, self._inner, found, items, page, labels)
        else:
            found = self._find(items, page, labels)
            outcome = FieldValues(found, self._read_all(found, items, page))
            if self._refuses_struck:
                refuse_struck(outcome)
            reads = outcome.reads
            is_one_text = self._is_bare_text and len(reads) == 1
            if is_one_text and type(reads[0]) is str and (only := reads[0].strip()):
                outcome.values.append(only)  # the commonest field of a page with one item
                return outcome
            kind = LinkContext if self._is_link else Context
            context = kind(page.lang, page.fetched_at, page.base_url, partial(self._peers, reads))
            if isinstance(context, LinkContext):
                context.encoding = query_encoding(page.document)
            self._convert_all(outcome, context)
            if self._drops_rate:
                outcome.note_rate(self.name, context.rate)
        if self._default is not None:
            self._fill_in(outcome)
        return outcome

    def _find_json(self, items: Items, page: PageContext, labels: Labels) -> Sequence[Matches]:
        found = self._finder.find(items, page, labels)
        path = self._finder.json_path
        if path is not None and not items.are_json:
            return [path.in_markup(matches, self.field.attr, self._script) for matches in found]
        return found

    def _fill_in(self, outcome: FieldValues) -> None:
        for index, value in enumerate(outcome.values):
            if value in (None, []) and index not in outcome.problems and index not in outcome.blanked:
                outcome.values[index] = list(self._default) if type(self._default) is list else self._default

    def columns(self, values: list[Any]) -> tuple[list[Any], ...]:
        """The values as they fill a row: money and ranges take several columns."""
        return (values,) if self._is_text else split_values(self.field, values)

    def trace(self, outcome: FieldValues, index: int) -> FieldTrace:
        found = outcome.found[index]
        count = 0 if isinstance(found, Problem) else len(found)
        problem = outcome.problems.get(index) or outcome.blanked.get(index)
        raw = shown(outcome.reads[index])
        return FieldTrace(self.name, self._finder.description, count, raw, outcome.values[index], problem)

    # Reading

    def _read_all(self, found: Sequence[Matches], items: Items, page: PageContext) -> list[Read]:
        if type(found) is OneValue and self._reader.reads_text:
            return [value if isinstance(value, str) else [value] for value in found.values]
        if items.nested or not self._reader.reads_text:
            if len(found) == 1:
                return [self._read(found[0], items, page)]
            return [self._read(matches, items, page) for matches in found]
        text_of = self._reader.text_of
        if type(found) is OneEach:
            return list(map(text_of, found.elements))
        reads: list[Read] = []
        for matches in found:  # for the one item of a detail page, a loop is quicker than a comprehension
            if not isinstance(matches, Problem) and len(matches) == 1 and type(matches[0]) is Element:
                reads.append(text_of(matches[0]))
            else:
                reads.append(self._read(matches, items, page))
        return reads

    def _read(self, matches: Matches, items: Items, page: PageContext) -> Read:
        if isinstance(matches, Problem):
            return matches
        if not matches:
            return Problem(
                Reason.MISSING_ELEMENT, f"nothing matches {self._finder.description}{self._hint(items)}"
            )
        if len(matches) > 1 and not (self._is_text or self.field.many):
            matches = current_matches(matches)
        raws: list[Raw] = []
        lacking = None
        for match in matches:
            read = self._reader.read(match, items.nested, page.base_url)
            if not isinstance(read, Problem):
                raws += read
            elif read.reason is not Reason.MISSING_ATTRIBUTE:
                return read
            elif self._takes_first and not (raws or self.field.many):
                return read  # the first match is the one that counts
            else:
                lacking = lacking or read
        if self.field.join is not None and raws:
            return self.field.join.join(filter(None, (as_text(raw).strip() for raw in raws)))
        if self.field.type == "url" and (len(raws) > 1 or self.field.many):
            # A link to "#" or to a script is a button, and is left out.
            links = [raw for raw in raws if not _NO_LINK.match(as_text(raw))]
            links = links or list(filter(_is_postback, raws if self._leads_on else ()))
            raws = links if links or self.field.many else raws
        if len(raws) == 1 and isinstance(raws[0], str):
            return raws[0]
        return raws or lacking or []

    def _hint(self, items: Items) -> str:
        field = self._finder.field
        if items.has_columns and field.css and field.column is None and not _CSS_SIGNS.search(field.css):
            return f'; if it is a header, write {{ column = "{field.css}" }}'
        written = field.css or field.xpath or ""
        if "table" in written and (mended := with_table_body(written)):
            return f'; a parser puts a tbody around a table\'s rows, so write "{mended}"'
        return ""

    def _peers(self, reads: list[Read]) -> Iterator[Raw]:
        """The field's narrowed texts in all the page's items, which show how it writes numbers and dates."""
        for read in reads:
            if self._is_direct and type(read) is str:
                yield read
                continue
            for raw in () if isinstance(read, Problem) else [read] if isinstance(read, str) else read:
                try:
                    yield from self._narrower.pieces(raw)
                except InvalidValue:
                    continue

    # Converting and checking

    def _convert_all(self, outcome: FieldValues, context: Context) -> None:
        reads = outcome.reads
        append = outcome.values.append
        is_single = not self.field.many
        is_direct = self._is_direct
        convert = self._checked if self._is_bounded else self._convert
        is_column = len(reads) > 1 and is_direct and is_single and self._is_built_in
        if is_column and set(map(type, reads)) == {str}:
            texts = list(map(str.strip, outcome.reads))  # type: ignore[arg-type]
            if all(texts):
                # The values before a refusal are kept, and the loop below takes up from there.
                with suppress(Exception):
                    outcome.values.extend(texts if self._is_text else map(convert, texts, repeat(context)))
                    return
        for index in range(len(outcome.values), len(reads)):
            read = reads[index]
            try:
                if type(read) is str and is_single:
                    text = (is_direct and read.strip()) or self._narrower.pieces(read)[0]
                    append(text if self._is_text and type(text) is str else convert(text, context))
                else:
                    append(self._value_of(read, context, outcome, index))
            except Exception as error:  # a type of the user's own may raise anything
                append(None)
                if not (isinstance(error, AbsentValue) and not self.field.required):
                    self._settle(problem_of(error, shown(read)), outcome, index)

    def _value_of(self, read: Read, context: Context, outcome: FieldValues, index: int) -> Any:
        if isinstance(read, Problem):
            is_absent = read.reason in (Reason.MISSING_ELEMENT, Reason.MISSING_ATTRIBUTE)
            if is_absent and self.field.many:
                return []
            raise (AbsentValue if is_absent else InvalidValue)(read.detail, read.reason)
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
                value = self._checked(self._narrower.pieces(raw)[0], context)
            except InvalidValue as error:
                if isinstance(error, Unmatched):
                    absent = absent if isinstance(absent, Unmatched) else error
                elif not is_absence(error) or (self._takes_first and not absent):
                    raise
                else:
                    absent = absent or error
                continue
            if self._takes_first:
                return value
            if values and not _agree(values[0], value):
                mend = "narrow the selector, or add first = true or many = true"
                why = f"{self._finder.description} matches different values ({shown(raws)}); {mend}"
                raise InvalidValue(why, Reason.AMBIGUOUS)
            if not values or (type(values[0]) in _PRICES and values[0].currency is None):
                values = [value]
        if not values:
            raise absent or AbsentValue(f"{self._finder.description} is empty", Reason.EMPTY)
        return values[0]

    def _all_values(
        self, raws: Sequence[Raw], context: Context, outcome: FieldValues, index: int
    ) -> list[Any]:
        values: list[Any] = []
        for raw in raws:
            try:
                for piece in self._narrower.pieces(raw):
                    value = self._checked(piece, context)
                    values += value if self.field.type == "orientation" else [value]
            except InvalidValue as error:
                if is_absence(error):
                    continue
                if self.field.on_invalid != "null":
                    raise
                values.append(None)
                outcome.blanked.setdefault(index, Problem(error.reason, error.detail, shown([raw])))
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
            raise InvalidValue(f"{quoted(raw)} is below the minimum, {low}", Reason.OUT_OF_RANGE)
        if high is not None and value > _comparable(high, value):
            raise InvalidValue(f"{quoted(raw)} is above the maximum, {high}", Reason.OUT_OF_RANGE)

    def _settle(self, problem: Problem, outcome: FieldValues, index: int) -> None:
        """Decide whether a failure rejects the item or leaves the field null."""
        if problem.reason in ABSENCES and (not self.field.required or self._default is not None):
            return
        if problem.reason in _UNREADABLE and self.field.on_invalid == "skip":
            problem = replace(problem, reason=Reason.SKIPPED)
        may_blank = problem.reason in _UNREADABLE and self.field.on_invalid == "null"
        (outcome.blanked if may_blank else outcome.problems)[index] = problem


def _agree(one: Any, other: Any) -> bool:
    """Whether two matches give the same value. A price with no currency agrees with the same in any."""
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
