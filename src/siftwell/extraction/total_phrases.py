"""What one line of a page says about the size of a listing.

The line becomes a row of roles, which a few patterns are matched against. "Showing 1–20 of 1,204 results" is
SHOWING NUMBER DASH NUMBER OF NUMBER RESULTS. A number counts only if the words on both sides are known to
leave it exact and whole, so "Choose from 5,120 products" and "50 results per page" say nothing.
"""

import re
from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import cache
from typing import NamedTuple

from siftwell.extraction.total_words import KINDS, PARTS, Lexeme, Role, singular, term_of, terms_of, words_in

_YEARS = range(1950, 2050)
_PAGE_SLACK = 0.25  # a page's items may differ from its range by this share, as adverts are added or left out


class Evidence(IntEnum):
    """How surely a statement is about a listing. The further from the list it stands, the more is needed."""

    BARE = 0  # "(312)", "312 widgets"
    LOOSE = 1  # "Shoes <span>312 products</span>"
    NOUN = 2  # "312 products"
    SEARCH = 3  # "312 results", "found 312 widgets"
    RANGE = 4  # "1–20 of 312"


class Statement(NamedTuple):
    number: int
    evidence: Evidence
    is_usable: bool = True  # if not, it is rough or is about another list, and casts doubt on the rest


# The words before and after a number that leave it as it is.
_OPENING = (
    "(?: ^ | BREAK | COLON | (?<!NUMBER) DASH | PAGE NUMBER (?:OF NUMBER)? | (?P<edge>EDGE) )"
    "[FOUND TOTAL SHOWING FILLER BOAST RESULTS]*"
)
_UNHEDGED = (
    "(?! [EDGE ABOUT FILLER FOUND OF SHOWING TO TOTAL]* (?: HEDGE | NUMBER? OTHERS ) | COLON HEDGE BREAK"
    "  | [ABOUT OF]? PAGE (?!COLON? NUMBER) )"
)
_OTHER_LABEL = "[HEDGE OTHERS PAGE] WORD{0,2} [EDGE BREAK]? COLON [EDGE SHOWING]* $"  # "Per page: 48 items"
_CLOSING = "(?= $ | BREAK | EDGE | PAGE COLON? NUMBER)"
_NOUN = "(?P<noun>[RESULTS THINGS]+) (?![RESULTS THINGS])"
_TOTAL = "(?P<total>NUMBER)"
_WHOLE = f"[RESULTS THINGS SHOWING]* (?:OF TOTAL? | [BREAK COLON]? TOTAL) (?P<rough>HEDGE)? {_TOTAL}"
_RANGE = f"(?<!PAGE) (?<!PAGE COLON) (?P<first>NUMBER) [TO DASH] (?P<last>NUMBER) {_WHOLE}"
_SHARE = f"(?<![PAGE TO DASH]) (?<!PAGE COLON) (?P<last>NUMBER) {_WHOLE}"
_COUNTED = (
    f"{_OPENING} {_TOTAL} [FILLER TOTAL FOUND]* {_NOUN} {_UNHEDGED}"
    "(?! OF TOTAL? HEDGE? NUMBER) (?P<tail>EDGE? WORD)?",
    f"{_OPENING} (?<=FOUND) {_TOTAL} (?=WORD) (?!WORD+ [HEDGE OTHERS PAGE])",
    f"{_OPENING} {_TOTAL} WORD{{1,2}} FOUND {_UNHEDGED}",
    f"{_OPENING} (?:{_NOUN} [FOUND TOTAL]* | FOUND) COLON {_TOTAL} {_CLOSING}",
    f"(?: FOUND | TOTAL (?=NUMBER RESULTS) ) (?<!HEDGE.) {_TOTAL} (?=RESULTS) {_NOUN} {_UNHEDGED}",
)
_DESCRIBED = f"{_TOTAL} WORD{{1,3}} {_NOUN} FOUND? EDGE? $"
_BARE = f"COLON? {_TOTAL} EDGE? WORD{{0,2}} EDGE? BREAK? $"
_ROUGH = f"(?: HEDGE BREAK? | TO ) {_TOTAL} RESULTS (?![HEDGE PAGE])", f"{_TOTAL} HEDGE+ RESULTS"


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(re.sub("[A-Z]{2,}", lambda name: re.escape(Role[name[0]]), pattern).replace(" ", ""))


class Subject:
    """What a record set's name tells of its items."""

    def __init__(self, name: str) -> None:
        word = (words_in(name) or ["items"])[-1]
        self._own = singular(word)
        self._kind = term_of(word).kind
        self.is_side_list = any(term_of(one).kind == PARTS for one in (word, *words_in(name)[:1]))

    def is_named(self, word: str) -> bool:
        return singular(word) == self._own

    def role_of(self, term: Lexeme) -> Role:
        """A noun for these items is THINGS, and one for something else is OTHERS."""
        if term.role in (Role.WORD, Role.OTHERS, Role.THINGS) and self.is_named(term.text):
            return Role.THINGS
        if term.role in (Role.THINGS, Role.RESULTS):
            differs = term.kind in KINDS and self._kind in KINDS and term.kind != self._kind
            return Role.OTHERS if differs or self.is_side_list else term.role
        return term.role


def statements_in(line: str, subject: Subject, count: int) -> Iterable[Statement]:
    """`count` is the number of items on the page."""
    phrases = _Phrases(terms_of(line), subject, count)
    if Role.ELSEWHERE in phrases.roles:
        return []
    ranged = phrases.range()
    return [ranged] if ranged else [*phrases.counts(), *phrases.whole_line(), *phrases.rough_counts()]


class _Phrases:
    def __init__(self, terms: tuple[Lexeme, ...], subject: Subject, count: int) -> None:
        self.roles = "".join(map(subject.role_of, terms))
        self._terms = terms
        self._count = count

    def _number(self, found: re.Match[str], group: str = "total") -> int:
        return int(re.sub(r"\D", "", self._terms[found.start(group)].text))

    def _is_year(self, found: re.Match[str]) -> bool:
        return self._terms[found.start("total")].text.isdecimal() and self._number(found) in _YEARS

    def range(self) -> Statement | None:
        """From "1–20 of 312" or "showing 20 of 312", which must fit the items on the page."""
        found = _compiled(_RANGE).search(self.roles) or _compiled(_SHARE).search(self.roles)
        if not found:
            return None
        has_first = "first" in found.groupdict()
        last, total = self._number(found, "last"), self._number(found)
        size = last - max(self._number(found, "first"), 1) + 1 if has_first else last
        before, after = self.roles[: found.start()], self.roles[found.end() :]
        beside = {*before[-1:], *found[0], *after[:1]}
        is_about_items = not beside.isdisjoint((Role.SHOWING, Role.FOUND, Role.RESULTS, Role.THINGS))
        is_plain = is_about_items or (has_first and not self._is_year(found) and Role.WORD not in beside)
        is_other = before.endswith(Role.OTHERS) or _compiled("OTHERS | PAGE (?!COLON? NUMBER)").match(after)
        if is_other or not is_plain or not 0 < size <= last <= total:
            return None
        is_exact = not (found["rough"] or _compiled("[RESULTS THINGS]* HEDGE").match(after))
        fits = abs(size - self._count) <= (_PAGE_SLACK * size if is_about_items else 0)
        if fits or (has_first and is_about_items):
            return Statement(total, Evidence.RANGE, fits and is_exact)
        if not after.startswith((Role.RESULTS, Role.THINGS)):
            return None
        # "The first 200 of 3,000 results" has the total, and "200 of 3,000 products" may be a filter's.
        evidence = Evidence.SEARCH if after[0] == Role.RESULTS else Evidence.NOUN
        return Statement(total, evidence, before.endswith(Role.HEDGE) and is_exact)

    def counts(self) -> Iterator[Statement]:
        """From "312 results", "found 312 lamps" or "Results: 312"."""
        roles = self.roles
        is_introduced = Role.SHOWING in roles or Role.FOUND in roles
        for found in (found for pattern in _COUNTED for found in _compiled(pattern).finditer(roles)):
            total, parts, before = self._number(found), found.groupdict(), roles[: found.start("total")]
            may_be_page = Role.SHOWING in roles and total < 2 * self._count
            may_be_year = self._is_year(found) and not is_introduced
            if ((may_be_page or may_be_year) and Role.TOTAL not in found[0]) or _has_other_label(before):
                continue
            if Role.FOUND in roles[found.start() : found.end() + 2]:
                yield Statement(total, Evidence.SEARCH)
            elif Role.RESULTS in found[0]:
                yield Statement(total, Evidence.LOOSE if parts.get("edge") else Evidence.SEARCH)
            elif total % 1000 and Role.BOAST not in before:  # a round number of products is a boast too
                is_label = Role.THINGS in before and Role.TOTAL not in before
                is_loose = is_label or parts.get("tail") or Role.WORD in before or Role.OTHERS in before
                yield Statement(total, Evidence.LOOSE if is_loose else Evidence.NOUN)

    def whole_line(self) -> Iterator[Statement]:
        # "1,546 Court Opinions". Without the separator, the number might be a model's or a year.
        found = _compiled(_DESCRIBED).match(self.roles)
        if found and not self._terms[0].text.isdecimal() and self._number(found) % 100:
            yield Statement(self._number(found), Evidence.NOUN)
        if (found := _compiled(_BARE).match(self.roles)) and not self._is_year(found):
            yield Statement(self._number(found), Evidence.BARE)

    def rough_counts(self) -> Iterator[Statement]:
        """From "about 1,200 results". Smaller ones are page sizes, as in "show 50 results"."""
        for pattern in _ROUGH:
            if (found := _compiled(pattern).search(self.roles)) and self._number(found) > 5 * self._count:
                yield Statement(self._number(found), Evidence.SEARCH, False)


def _has_other_label(before: str) -> bool:
    return _compiled(_OTHER_LABEL).search(before) is not None
