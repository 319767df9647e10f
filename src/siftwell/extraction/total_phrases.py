"""What one line of a page says about the size of a listing.

The line becomes a row of roles, which a few patterns are matched against. "Showing 1–20 of 1,204 results" is
SHOWING NUMBER DASH NUMBER OF NUMBER RESULTS. A number counts only if the words on both sides are known to
leave it exact and whole, so "Choose from 5,120 products" and "50 results per page" say nothing.
"""

import re
from collections.abc import Iterator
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
    "[FOUND TOTAL SHOWING FILLER RESULTS]*"
)
_UNHEDGED = (
    "(?! [EDGE ABOUT FILLER FOUND OF SHOWING TO TOTAL]* [HEDGE OTHERS]"
    "  | [ABOUT OF]? PAGE (?!COLON? NUMBER) )"
)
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


def statements_in(line: str, subject: Subject, count: int) -> Iterator[Statement]:
    """`count` is the number of items on the page."""
    terms = terms_of(line)
    roles = "".join(map(subject.role_of, terms))

    def number(found: re.Match[str], group: str) -> int:
        return number_of(terms[found.start(group)].text)

    def is_year(found: re.Match[str]) -> bool:
        return terms[found.start("total")].text.isdecimal() and number(found, "total") in _YEARS

    is_introduced = Role.SHOWING in roles or Role.FOUND in roles
    if found := _compiled(_RANGE).search(roles) or _compiled(_SHARE).search(roles):
        first = number(found, "first") if "first" in found.groupdict() else None
        last, total = number(found, "last"), number(found, "total")
        size = last - max(first or 1, 1) + 1
        before, after = roles[: found.start()], roles[found.end() :]
        is_other = before.endswith(Role.OTHERS) or _compiled("OTHERS | PAGE (?!COLON? NUMBER)").match(after)
        beside = {*before[-1:], *found[0], *after[:1]}
        is_about_items = not beside.isdisjoint((Role.SHOWING, Role.FOUND, Role.RESULTS, Role.THINGS))
        is_plain = is_about_items or (first is not None and not is_year(found))
        if is_plain and not is_other and 0 < size <= last <= total:
            is_rough = found["rough"] or _compiled("[RESULTS THINGS]* HEDGE").match(after)
            fits = abs(size - count) <= (_PAGE_SLACK * size if is_about_items else 0)
            if fits or (first is not None and is_about_items):
                yield Statement(total, Evidence.RANGE, fits and not is_rough)
                return
            if after.startswith((Role.RESULTS, Role.THINGS)):
                # "The first 200 of 3,000 results", over pages of 20.
                evidence = Evidence.SEARCH if after[0] == Role.RESULTS else Evidence.NOUN
                yield Statement(total, evidence, last % count == 0 and not is_rough)
                return
    for pattern in _COUNTED:
        for found in _compiled(pattern).finditer(roles):
            total, parts = number(found, "total"), found.groupdict()
            may_be_page = Role.SHOWING in roles and Role.TOTAL not in found[0] and total < 2 * count
            if may_be_page or (is_year(found) and not is_introduced and Role.TOTAL not in found[0]):
                continue
            if Role.RESULTS in found[0] or Role.FOUND in roles[found.start() : found.end() + 2]:
                yield Statement(total, Evidence.SEARCH)
            elif total % 1000:  # a round number of products is a boast
                is_loose = parts.get("edge") or parts.get("tail") or Role.WORD in roles[: found.start()]
                yield Statement(total, Evidence.LOOSE if is_loose else Evidence.NOUN)
    # "1,546 Court Opinions". Without the separator, the number might be a model's or a year.
    found = _compiled(_DESCRIBED).match(roles)
    if found and not terms[0].text.isdecimal() and number(found, "total") % 100:
        yield Statement(number(found, "total"), Evidence.NOUN)
    if (found := _compiled(_BARE).match(roles)) and not is_year(found):
        yield Statement(number(found, "total"), Evidence.BARE)
    for pattern in _ROUGH:
        if (found := _compiled(pattern).search(roles)) and number(found, "total") > 5 * count:
            yield Statement(number(found, "total"), Evidence.SEARCH, False)


def number_of(digits: str) -> int:
    return int(re.sub(r"\D", "", digits))
