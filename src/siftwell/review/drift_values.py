"""Drift in what a field means: its selector still matches, and reads something else. Judged on a sample."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from siftwell.export.cells import is_number, text_of
from siftwell.extraction.fields import cut
from siftwell.recipe.plan import RecordSet
from siftwell.review.counterparts import paired_columns, selector_of
from siftwell.review.drift_pages import Showing
from siftwell.review.summary import Norms
from siftwell.review.thresholds import FEWEST, SHIFT, exceeds_churn
from siftwell.store.history import PastRun, Record, RunPair

_PAGES = 300
_RECORDS = 2000
_FACTOR = 2  # half price is a sale
_ENOUGH = 10  # values, to say what a column is like
_SWAY = 0.5  # the share of its texts that a field may change at once
_FADING = 0.8
_WORD = re.compile(r"[^\W\d_]{2,}")


# A field's value in the earlier run and in the later one, and the record's page.
_Values = tuple[Any, Any, str]


class _Seen(NamedTuple):
    record: Record
    page: str
    is_alone: bool  # the only record of its page


def changed_meaning(
    pair: RunPair, old: RecordSet, new: RecordSet, meant: Collection[str], inherited: Norms, norms: Norms
) -> Iterator[str]:
    """`meant` are the fields that the user changed on purpose. Fills in `norms.restless`."""
    before, after = _sample(pair.old, old.name), _sample(pair.new, new.name)
    if not before or not after:
        return
    columns = paired_columns(old, new) if new.fields else {name: name for name in after[0].record}
    types = {field.name: field.type for field in new.all_fields}
    twins = _twins(pair, before, after, new.key, columns)
    run = pair.old.run.id
    for name, old_name in columns.items():
        if name.removesuffix("_currency") in meant or name in meant or types.get(name) == "url":
            continue
        is_currency = bool(new.fields) and name not in types
        was, now = _values(before, old_name), _values(after, name)
        both = [(a.record.get(old_name), b.record.get(name), b.page) for a, b in twins]
        both = [(a, b, page) for a, b, page in both if a is not None and b is not None]
        is_exact = is_currency or name in new.key or types.get(name) == "id"
        is_prose = _is_diverse(was)
        unlike = [each for each in both if _is_unlike(each[0], each[1], is_exact, is_prose)]
        if types.get(name) == "money" and not unlike:
            unlike = _risen_beside_the_old(pair.new, both)
        usual = inherited.restless.get(f"{old.name}/{old_name}", 0)
        # A field that was accepted for changing so stays excused for as long as it keeps doing it.
        share = len(unlike) / len(both) if unlike else usual * _FADING
        if share >= SHIFT:
            norms.restless[f"{new.name}/{name}"] = round(share, 2)
        what = f"{new.name}: {name} ({selector_of(new, name)}) may now read something else"
        surprises = len(unlike) - usual * len(both)
        is_numeric = bool(unlike) and is_number(unlike[0][0])
        throughout = _on_whole_pages(unlike, both) if is_numeric and not usual else []
        if throughout or exceeds_churn(surprises, len(both), SHIFT if is_numeric else _SWAY):
            a, b, page = (throughout or unlike)[0]
            yield (
                f"{what}, as {len(unlike):,} of {len(both):,} records compared with run {run} have a "
                f"suspect change, such as {_shown(b)} for {_shown(a)} on {page}."
            )
        elif sign := _collapsed(was, now, run) or (not usual and _rescaled(was, now, run)):
            page = next(seen.page for seen in after if seen.record.get(name) is not None)
            yield f"{what}, as {sign}; see {page}."


def _sample(run: PastRun, name: str) -> list[_Seen]:
    seen: list[_Seen] = []
    for page in run.sample(name, _PAGES):
        records = run.records(page).get(name, [])
        seen += [_Seen(record, page.url, len(records) == 1) for record in records[: _RECORDS // 4]]
        if len(seen) >= _RECORDS:
            break
    return seen


def _twins(
    pair: RunPair, before: list[_Seen], after: list[_Seen], key: tuple[str, ...], columns: dict[str, str]
) -> list[tuple[_Seen, _Seen]]:
    """The same record in both runs: by its key, or by having the same page to itself."""
    key = key if set(key) <= columns.keys() else ()
    by_key = {pair.moved(text_of(_key(s, [columns[name] for name in key]))): s for s in before} if key else {}
    # The last page of a listing may hold one record too, and another one tomorrow.
    has_own_pages = 2 * sum(seen.is_alone for seen in before) > len(before)
    by_page = {pair.moved(seen.page): seen for seen in before if seen.is_alone and has_own_pages}
    twins = (
        (by_key.get(text_of(_key(seen, key))) or (by_page.get(seen.page) if seen.is_alone else None), seen)
        for seen in after
    )
    return [(old, new) for old, new in twins if old]


def _key(seen: _Seen, names: Collection[str]) -> Any:
    values = [seen.record[name] for name in names]
    return values[0] if len(values) == 1 else values


def _values(sample: list[_Seen], name: str) -> list[Any]:
    values = (seen.record.get(name) for seen in sample)
    return [value for value in values if isinstance(value, str) or is_number(value)]


def _is_diverse(values: list[Any]) -> bool:
    return 2 * len(set(values)) > len(values)


def _is_unlike(old: Any, new: Any, is_exact: bool, is_prose: bool) -> bool:
    """Counts, dates and the few words of a status all change freely, so they are never unlike."""
    if is_exact:
        return text_of(old) != text_of(new)
    if isinstance(old, Decimal) and isinstance(new, Decimal) and old > 0 and new > 0:
        return max(old, new) > _FACTOR * min(old, new)
    if is_prose and isinstance(old, str) and isinstance(new, str) and old != new:
        was, now = (set(_WORD.findall(text.casefold())) for text in (old, new))
        return was != now and not was & now
    return False


def _on_whole_pages(unlike: list[_Values], both: list[_Values]) -> list[_Values]:
    """Churn is scattered over a site, and a new template is not."""
    changed, compared = Counter(each[2] for each in unlike), Counter(each[2] for each in both)
    return [each for each in unlike if changed[each[2]] == compared[each[2]] > FEWEST + 1]


def _risen_beside_the_old(run: PastRun, both: list[_Values]) -> list[_Values]:
    """A shop shows its old price beside a lower one. Beside a higher one, it is still the price."""
    risen = [(a, b, page) for a, b, page in both if isinstance(a, Decimal) and is_number(b) and b > a]
    if len(risen) <= _SWAY * len(both):
        return []
    tried = [(old, run.page(url)) for old, _, url in risen[:: len(risen) // _ENOUGH + 1]]
    shown = sum(Showing(run, page)(old) for old, page in tried if page)
    return risen if shown > 0.8 * len(tried) else []


def _collapsed(was: list[Any], now: list[Any], run: int) -> str | None:
    if min(len(was), len(now)) < _ENOUGH:
        return None
    ((_, before),), ((value, after),) = Counter(was).most_common(1), Counter(now).most_common(1)
    if before > 0.3 * len(was) or after < 0.9 * len(now):
        return None
    return f"nearly every record has {_shown(value)}, where the values differed in run {run}"


def _rescaled(was: list[Any], now: list[Any], run: int) -> str | None:
    """The middle halves of the two runs' numbers lie far apart."""
    if min(len(was), len(now)) < _ENOUGH or not all(map(is_number, was + now)):
        return None
    before, after = _quartiles(was), _quartiles(now)
    low, high = sorted([before, after])
    if low[0] <= 0 or low[2] >= high[0] or high[1] <= (_FACTOR + 1) * low[1]:
        return None
    return f"its median went from {_shown(before[1])} in run {run} to {_shown(after[1])}"


def _quartiles(values: list[Any]) -> list[Any]:
    ordered = sorted(values)
    return [ordered[len(ordered) * quarter // 4] for quarter in (1, 2, 3)]


def _shown(value: object) -> str:
    return f'"{cut(value, 60)}"' if isinstance(value, str) else text_of(value)
