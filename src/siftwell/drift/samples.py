"""A sample of two runs' records, and which of them are the same record."""

from collections import Counter
from collections.abc import Collection
from typing import Any, NamedTuple

from siftwell.drift.counterparts import paired_columns
from siftwell.export.cells import text_of
from siftwell.recipe.plan import RecordSet
from siftwell.store.history import PastRun, Record, RunPair

_PAGES = 300
_RECORDS = 2000
_NAME_LETTERS = 6  # fewer may be a rank or a code, which passes from one record to another


class Seen(NamedTuple):
    record: Record
    page: str
    is_alone: bool  # the only record of its page


Twins = list[tuple[Seen, Seen]]


class Samples(NamedTuple):
    before: list[Seen]
    after: list[Seen]
    columns: dict[str, str]  # each column's name in the earlier run
    twins: Twins


def samples_of(pair: RunPair, old: RecordSet, new: RecordSet) -> Samples:
    before, after = _sample(pair.old, old.name), _sample(pair.new, new.name)
    if not before or not after:
        return Samples(before, after, {}, [])
    columns = paired_columns(old, new) if new.fields else {name: name for name in after[0].record}
    twins = _twins(pair, before, after, new.key, columns)
    if 2 * len(twins) < len(after):
        # There is no key, or the key itself reads something else. A few namesakes would prove nothing.
        namesakes = max((_namesakes(before, after, *names) for names in columns.items()), key=len, default=[])
        twins = namesakes if 2 * len(namesakes) > len(after) else twins
    return Samples(before, after, columns, twins)


def _sample(run: PastRun, name: str) -> list[Seen]:
    seen: list[Seen] = []
    for page in run.sample(name, _PAGES):
        records = run.records(page).get(name, [])
        seen += [Seen(record, page.source, len(records) == 1) for record in records[: _RECORDS // 4]]
        if len(seen) >= _RECORDS:
            break
    return seen


def _twins(
    pair: RunPair, before: list[Seen], after: list[Seen], key: tuple[str, ...], columns: dict[str, str]
) -> Twins:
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


def _key(seen: Seen, names: Collection[str]) -> Any:
    values = [seen.record[name] for name in names]
    return values[0] if len(values) == 1 else values


def _namesakes(before: list[Seen], after: list[Seen], name: str, old_name: str) -> Twins:
    olds, news = _by_name(before, old_name), _by_name(after, name)
    return [(olds[text], seen) for text, seen in news.items() if text in olds]


def _by_name(sample: list[Seen], column: str) -> dict[str, Seen]:
    """The records that a column's words tell from all the others."""
    named = [(text, seen) for seen in sample if isinstance(text := seen.record.get(column), str)]
    counts = Counter(text for text, _ in named)
    return {
        text: seen
        for text, seen in named
        if counts[text] == 1 and sum(map(str.isalpha, text)) >= _NAME_LETTERS
    }
