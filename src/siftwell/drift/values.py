"""Drift in what a field means: its selector still matches, and reads something else. Judged on a sample."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from decimal import Decimal
from typing import Any

from siftwell.drift.counterparts import field_of, selector_of, unit_columns
from siftwell.drift.pages import Showing
from siftwell.drift.samples import Samples, Seen
from siftwell.drift.thresholds import FEWEST, SHIFT, exceeds_churn
from siftwell.export.cells import is_number, text_of
from siftwell.extraction.fields import cut
from siftwell.recipe.plan import RecordSet
from siftwell.store.history import PastRun, RunPair
from siftwell.verdict.summary import Norms

_FACTOR = Decimal("2.1")  # half price is a sale, however it is rounded
_PAGE_FACTOR = 5  # a sale may fill a page, and cut deeper there
_MEDIAN_FACTOR = 3
_ENOUGH = 10  # values, to say what a column is like
_SWAY = 0.5  # the share of its texts that a field may change at once
_FADING = 0.8
_WORD = re.compile(r"[^\W\d_]{2,}")


# A field's value in the earlier run and in the later one, and the record's page.
_Values = tuple[Any, Any, str]


def changed_meaning(
    pair: RunPair,
    old: RecordSet,
    new: RecordSet,
    samples: Samples,
    meant: Collection[str],
    inherited: Norms,
    norms: Norms,
) -> Iterator[str]:
    """`meant` are the fields that the user changed on purpose. Fills in `norms.restless`."""
    before, after, columns, twins = samples
    fields = {name: field for name in columns if (field := field_of(new, name))}
    types = {name: field.type for name, field in fields.items()}
    units = unit_columns(new)
    run = pair.old.run.id
    for name, old_name in columns.items():
        if (name in fields and fields[name].name in meant) or types.get(name) == "url":
            continue
        was, now = _values(before, old_name), _values(after, name)
        both = [(a.record.get(old_name), b.record.get(name), b.page) for a, b in twins]
        both = [(a, b, page) for a, b, page in both if a is not None and b is not None]
        is_exact = name in units or name in new.key or types.get(name) == "id"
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
        throughout = _on_whole_pages(unlike, both) if is_numeric and not is_exact and not usual else []
        if throughout or exceeds_churn(surprises, len(both), SHIFT if is_numeric else _SWAY):
            a, b, page = (throughout or unlike)[0]
            yield (
                f"{what}, as {len(unlike):,} of {len(both):,} records compared with run {run} have a "
                f"suspect change, such as {_shown(b)} for {_shown(a)} on {page}."
            )
        elif sign := _collapsed(was, now, run) or (not usual and _rescaled(was, now, run)):
            page = next(seen.page for seen in after if seen.record.get(name) is not None)
            yield f"{what}, as {sign}; see {page}."


def _values(sample: list[Seen], name: str) -> list[Any]:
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
        return was != now and (not was & now or _is_part(old, new) or _is_part(new, old))
    return False


def _is_part(part: str, whole: str) -> bool:
    """Whether one text is the other cut short, or without what a wider element adds."""
    return part.rstrip(".… ") in whole


def _on_whole_pages(unlike: list[_Values], both: list[_Values]) -> list[_Values]:
    """A new template changes every value of its pages, and by more than a sale does."""
    unlike = [(a, b, page) for a, b, page in unlike if max(a, b) > _PAGE_FACTOR * min(a, b)]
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
    if low[0] <= 0 or low[2] >= high[0] or high[1] <= _MEDIAN_FACTOR * low[1]:
        return None
    return f"its median went from {_shown(before[1])} in run {run} to {_shown(after[1])}"


def _quartiles(values: list[Any]) -> list[Any]:
    ordered = sorted(values)
    return [ordered[len(ordered) * quarter // 4] for quarter in (1, 2, 3)]


def _shown(value: object) -> str:
    return f'"{cut(value, 60)}"' if isinstance(value, str) else text_of(value)
