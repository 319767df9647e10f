"""The total that a JSON reply holds beside or above a list.

For the path `data.hits`, keys are read in `data`, then at the top, and in each one's `meta`, `pagination` and
the like. The climb ends at an object that has a rival list, since a total there may be the rival's.
"""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl

from siftwell.base.patterns import lazy_regex
from siftwell.extraction.total_words import PARTS, Role, singular, term_of, words_in

_STEP = lazy_regex(r'\.?(?:(\w+)|"([^"\\]*)"|\[(\d+)\])')
_PROJECTION = lazy_regex(r"\[\*?\](?:\.\w+)*$")
_UNITS = "result|item|record|hit|element|entr(?:y|ie)|row|doc|document|match|matche|object"
_META = lazy_regex(
    r"(?:search|result|response)?(?:meta|metadata|pagination|paging|pager|pages?|info|summary)+"
)
_PAGE_SIZE = lazy_regex(r"limit|(?:\w*per)?page(?:size)?(?<!^page)|size|rows|take")
_PAGES = lazy_regex(r"(?:total|nb|num|last)pages?|pages|page(?:count|total)")
_MORE = lazy_regex(r"(?:has)?(?:next|more)(?:page)?(?:url|link|token|cursor)?|cursor")
_BILL = lazy_regex(r"cart|basket|order|invoice|subtotal|tax|shipping|discount|currency")
_EXACT = lazy_regex(r"numfoundexact|exhaustivenbhits|(?:is|total)?exact")
_ROUGH = lazy_regex(r"\w*(?:estimate|approximate|capped)\w*")


def total_beside(
    data: Any, path: str, count: int, url: str | None, *, holds_html: bool = False
) -> int | None:
    steps = _steps(path)
    holders = []
    for step in steps:
        holders.append(data)
        try:
            data = data[step]
        except (LookupError, TypeError):
            return None
    if not holds_html and not (isinstance(data, list) and len(data) == count):
        return None
    names = [step for step in steps if isinstance(step, str)]
    facts: list[tuple[str, Any]] = []
    for holder, step in zip(reversed(holders), reversed(steps), strict=True):
        if isinstance(holder, list) and len(holder) == 1:
            continue
        if not isinstance(holder, dict) or not isinstance(step, str):
            break
        found = list(_facts(holder, step))
        if not _is_main(step, holder, is_list=holder is holders[-1]):
            # Only a key that names the list can be its total.
            facts += [(key, value) for key, value in found if singular(_plain(names[-1])) in key]
            break
        facts += found
    asked = [(_plain(key), value) for key, value in parse_qsl((url or "").partition("?")[2])]
    return _agreed(facts, names, count, asked) if facts else None


def is_total_key(key: str, noun: str = "item") -> bool:
    """Whether a key names the total of a list called `noun`. A bare `count` is often only one page's."""
    unit = _unit(noun)
    return bool(
        re.fullmatch(
            rf"total(?:num(?:ber)?(?:of)?)?(?:{unit})?(?:count|size|found)?|{unit}(?:total|filtered|found)(?:count)?"
            r"|numfound|nbhits|found|filtered|odatacount|counttotal|numberofrecords",
            _plain(key),
        )
    )


def _unit(noun: str) -> str:
    """A regex for what a count may be of: results, items and the like, or the list's own noun."""
    return f"(?:{_UNITS}|{re.escape(singular(_plain(noun)))}(?:e|y|ie)?)s?"


def whole_number(value: Any) -> int | None:
    if isinstance(value, str) and re.fullmatch(r"\s*[0-9]{1,12}\s*", value):
        return int(value)
    return value if type(value) is int else None


def _steps(path: str) -> list[str | int]:
    """A path's keys and indexes. Empty if it filters, slices or flattens, as the site did not count that."""
    path = _PROJECTION.sub("", path.strip())
    found = list(_STEP.finditer(path))
    if sum(len(step[0]) for step in found) != len(path):
        return []
    return [int(step[3]) if step[3] else step[1] or step[2] for step in found]


def _plain(key: str) -> str:
    return re.sub(r"[\W_]", "", key).lower()


def _facts(holder: dict[str, Any], own: str, depth: int = 0) -> Iterator[tuple[str, Any]]:
    for key, value in holder.items():
        name = _plain(str(key))
        if key == own:
            continue
        if not isinstance(value, dict):
            yield name, value
        elif name == "total":  # as Elasticsearch has it
            yield name, value.get("value", value.get("count"))
            yield "exact", value.get("relation", "eq") == "eq"
        elif depth < 2 and _META.fullmatch(name):
            for inner, fact in _facts(value, "", depth + 1):
                yield "pages" if name in ("page", "pages") and inner in ("total", "count") else inner, fact


def _is_side_list(key: str) -> bool:
    return any(term_of(word).kind == PARTS or word in ("facet", "filter", "sort") for word in words_in(key))


def _is_main(step: str, holder: dict[str, Any], *, is_list: bool) -> bool:
    """Whether a plain `total` in the holder would count what lies under this key."""
    rivals = [
        key
        for key, value in holder.items()
        if key != step and not _META.fullmatch(_plain(str(key))) and _has_objects(value)
    ]
    if _is_side_list(step):
        return is_list and not rivals
    is_usual = step in ("data", "docs", "edges", "items") or term_of(_plain(step) or "_").role is Role.RESULTS
    return (is_usual and is_list) or all(_is_side_list(str(key)) for key in rivals)


def _has_objects(value: Any) -> bool:
    lists = value.values() if isinstance(value, dict) else [value]
    return any(isinstance(one, list) and one and isinstance(one[0], dict) for one in lists)


def _agreed(
    facts: list[tuple[str, Any]], names: list[str], count: int, asked: list[tuple[str, str]]
) -> int | None:
    def numbers(pattern: re.Pattern[str]) -> set[int | None]:
        return {whole_number(value) for key, value in facts if pattern.fullmatch(key)}

    if any((_EXACT.fullmatch(k) and v is False) or (_ROUGH.fullmatch(k) and v is True) for k, v in facts):
        return None
    is_bill = any(_BILL.fullmatch(_plain(name)) for name in [*names[:-1], *(key for key, _ in facts)])
    is_paged = any(_PAGES.fullmatch(key) or _PAGE_SIZE.fullmatch(key) or key == "page" for key, _ in facts)
    totals = {
        whole_number(value)
        for key, value in facts
        if is_total_key(key, names[-1]) and (key != "total" or is_paged or not is_bill)
    }
    sizes = {count, *numbers(_PAGE_SIZE), *(whole_number(value) for key, value in asked if key == "count")}
    unit = _unit(names[-1])
    totals |= numbers(re.compile(rf"(?:{unit})?count|(?:num|nb|numberof){unit}")) - sizes
    totals.discard(None)
    if len(totals) != 1 or (total := totals.pop()) is None or total < count:
        return None
    pages = numbers(_PAGES) - {None, 0, 1}
    has_more = pages or any(value and _MORE.fullmatch(key) for key, value in facts)
    return None if (total == count and has_more) or (total in pages and count > 1) else total
