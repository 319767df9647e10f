"""Losses that are small enough to be churn, but are not: the pages still show what is no longer read."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from decimal import Decimal
from functools import cache

from siftwell.drift.counterparts import items_of, selector_of, unit_columns
from siftwell.drift.pages import PAGES_OPENED, Showing, is_legible
from siftwell.drift.samples import Samples, Seen
from siftwell.drift.thresholds import FEWEST, UNREAD
from siftwell.export.cells import text_of
from siftwell.recipe.plan import RecordSet
from siftwell.store.history import PastRun, RunPair

_VALUES_TRIED = 10


def unread_items(pair: RunPair, new: RecordSet, samples: Samples, was: int, now: int) -> str | None:
    """Records that the run has lost, though their pages show them as before. The counts are of items."""
    if was - now <= max(FEWEST, UNREAD * was):
        return None
    kept = {id(old) for old, _ in samples.twins}
    by_page: dict[str, list[Seen]] = defaultdict(list)
    for seen in samples.before:
        by_page[pair.moved(seen.page)].append(seen)
    read = {text_of(value) for seen in samples.after for value in seen.record.values()}
    tried, shown, units = 0, [], unit_columns(new)
    for url in list(by_page)[:PAGES_OPENED]:
        tried += len(by_page[url])
        if (shows := _showing(pair.new, url)) is None:
            continue
        for seen in by_page[url]:
            values = [v for n, v in seen.record.items() if is_legible(v) and n not in units]
            is_lost = id(seen) not in kept and any(text_of(value) not in read for value in values)
            if is_lost and sum(map(shows, values)) > 0.7 * len(values):
                shown.append((url, values[0]))
    if len(shown) <= max(FEWEST, UNREAD * tried):
        return None
    url, value = shown[0]
    return (
        f"{new.name}: {items_of(new)} found {now:,} items, down from {was:,} in run {pair.old.run.id}, "
        f'and misses some that are still shown, such as "{text_of(value)[:60]}" on {url}.'
    )


def unread_fields(pair: RunPair, new: RecordSet, samples: Samples, names: Collection[str]) -> Iterator[str]:
    """Of the fields that no record fills any more, those whose values are shown as often as before."""
    showing = cache(_showing)

    def is_still_shown(value: str | Decimal, was: Seen, now: Seen) -> bool:
        before, after = showing(pair.old, was.page), showing(pair.new, now.page)
        return bool(before and after and after.count(value) >= before.count(value) > 0)

    for name in names:
        values = ((was.record.get(samples.columns[name]), was, now) for was, now in samples.twins)
        lost = [(value, was, now) for value, was, now in values if is_legible(value)][:_VALUES_TRIED]
        shown = [(value, now.page) for value, was, now in lost if is_still_shown(value, was, now)]
        if len(shown) > max(1, len(lost) / 2):
            value, url = shown[0]
            yield (
                f"{new.name}: {name} ({selector_of(new, name)}) is empty in every record, though "
                f'"{text_of(value)[:60]}", which it read in run {pair.old.run.id}, is still shown on {url}.'
            )


def _showing(run: PastRun, url: str) -> Showing | None:
    page = run.page(url)
    return Showing(run, page) if page else None
