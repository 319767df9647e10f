"""Signs that a field's selector still matches, and reads something else.

Values may move as they like: a price falls by 90% in a sale. What counts is a better candidate beside the
value that is read. If `b.price` held "£48" and now holds "£4", while a new `b.cost` shows "£48" and is not
crossed out, then a reader would take that for the price.
"""

import re
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from math import log
from statistics import median_low
from typing import Any, NamedTuple

from siftwell.drift.content import Fragment
from siftwell.drift.samples import PageRecords, values_in
from siftwell.drift.thresholds import FEWEST, PAGES_OPENED, SHIFT, UNREAD
from siftwell.export.cells import is_number, text_of
from siftwell.extraction.outcomes import cut

_ENOUGH = 10  # values, to say what a column is like
_RISE, _FALL = 20, 50  # factors by which a price moves only if its unit has changed
_AMOUNT = re.compile(r"(\d+(?:\D\d{3}\b)*)(?:[.,](\d+))?")


class ColumnPair(NamedTuple):
    """One field's values in the samples of two runs."""

    was: list[Any]
    now: list[Any]
    twins: list[tuple[Any, Any]]  # of the same record

    @property
    def changed(self) -> list[tuple[Any, Any]]:
        return [(old, new) for old, new in self.twins if old != new]


def changed_in_kind(column: ColumnPair, *, is_exact: bool) -> str | None:
    """A clause on a change that no edit to a site's content makes. Ids and currencies are `is_exact`."""
    was, now, twins = column
    if is_exact:
        odd, share = column.changed, 0.5
    elif all(isinstance(each, str) for each in now):
        odd, share = [(a, b) for a, b in column.changed if _is_cut(str(a), b)], 0.5
    else:
        odd, share = [(a, b) for a, b in column.changed if _is_rescaled(a, b)], SHIFT / 3
    if len(odd) >= FEWEST and len(odd) > share * len(twins):
        return (
            f"{len(odd):,} of {len(twins):,} records changed like {_shown(odd[0][0])} to {_shown(odd[0][1])}"
        )
    if min(len(was), len(now)) < _ENOUGH:
        return None
    ((usual, before),), ((value, after),) = Counter(was).most_common(1), Counter(now).most_common(1)
    # A column with few values, such as a status, may well become the same in all records.
    was_varied = before <= 0.3 * len(was) and len(set(was)) >= _ENOUGH
    if after >= 0.9 * len(now) and (was_varied or (is_exact and value not in was)):
        return f"nearly every record has {_shown(value)}, unlike before"
    if (
        is_exact
        and len(forms := set(map(_punctuation, was))) == 1
        and forms.isdisjoint(map(_punctuation, now))
    ):
        return f"its values are like {_shown(now[0])}, where they were like {_shown(was[0])}"
    if all(map(is_number, was + now)) and _is_rescaled(usual := median_low(was), value := median_low(now)):
        return f"its median went from {_shown(usual)} to {_shown(value)}"
    return None


def is_sale(column: ColumnPair, before: Sequence[PageRecords], after: Sequence[PageRecords]) -> bool:
    """Whether the numbers fell, and the pages show more earlier prices than they did."""
    if not all(map(is_number, column.was + column.now)) or median_low(column.now) > median_low(column.was):
        return False
    was, now = (
        sum(each.is_former for page in pages[:PAGES_OPENED] for each in page.content.fragments)
        for pages in (before, after)
    )
    return now - was >= FEWEST


def _punctuation(value: object) -> str:
    return re.sub(r"[^\W_]", "", str(value))


def _is_cut(old: str, new: str) -> bool:
    return (
        len(stem := new.rstrip(".… ")) < len(old.rstrip(".… ")) and new.endswith(("…", "...")) and stem in old
    )


def _is_rescaled(old: object, new: object) -> bool:
    """Whether a decimal has changed as by a change of unit. Whole numbers are counts, and change freely."""
    if not isinstance(old, Decimal) or not isinstance(new, Decimal) or min(old, new) <= 0:
        return False
    return new > _RISE * old or old > _FALL * new


def passed_over(
    before: Sequence[PageRecords], after: Sequence[PageRecords], names: tuple[str, str]
) -> str | None:
    """A clause on a better candidate for a field, which its pages show beside the value that is read."""
    old_name, name = names
    earlier = {page.path: page for page in before if page.filled(old_name)}
    pages = [(earlier[page.path], page) for page in after if page.path in earlier and page.filled(name)]
    changed = [
        (old, new)
        for old, new in pages
        if not set(map(text_of, new.column(name))) <= set(map(text_of, old.column(old_name)))
    ]
    opened = changed[:: len(changed) // PAGES_OPENED + 1]
    found = [(each, new) for old, new in opened for each in _rivals(old, new, old_name, name)]
    if len(found) < FEWEST or len(found) * len(changed) / len(opened) < UNREAD * sum(
        new.items for _, new in pages
    ):
        return None
    each, page = found[0]
    return f"{page.visit.source} shows {_shown(each.text)}, which is more like its earlier values"


def _rivals(old: PageRecords, new: PageRecords, old_name: str, name: str) -> list[Fragment]:
    """The unread fragments of a page that are better candidates for a column than what was read."""
    was, now = old.column(old_name), new.column(name)
    holders = old.holders(old_name)
    places = {each.place for each in holders}
    unread = [
        each
        for each in new.content.unread(values_in(new.records))
        if each.is_visible and (each.place in places or each.place not in old.content.places)
    ]
    if not all(map(is_number, was + now)):
        # For a text, the sign is that the old value still stands on the page, unread.
        gone = {each for each in was if isinstance(each, str)} - set(map(text_of, now))
        return [each for each in unread if each.text in gone and not each.is_former]
    # What the old place showed beside the values, as in a table's other cells, is no news.
    known = {each.text for each in old.content.unread(values_in(old.records)) if each.place in places}
    forms = {each.form for each in holders}
    rivals = [each for each in unread if each.form in forms and not each.is_former and each.text not in known]
    grown = new.content.places.total() / new.items > old.content.places.total() / old.items
    rivals = [each for each in rivals if each.place not in places or grown]
    # "You save £5" is no rival: it is the earlier price less the one that is read.
    former, read_now = {_amount(each) for each in new.content.fragments if each.is_former}, set(now)
    rivals = [each for each in rivals if read_now.isdisjoint(price - _amount(each) for price in former)]
    if not rivals:
        return []
    usual, read, rival = (float(median_low(each)) for each in (was, now, map(_amount, rivals)))
    is_nearer = min(usual, read, rival) > 0 and abs(log(rival / usual)) < abs(log(read / usual))
    # A rival that is a little lower counts too, as the recipe may now be reading the list price.
    return rivals if is_nearer or 0.6 * read < rival < read else []


def _amount(fragment: Fragment) -> Decimal:
    found = _AMOUNT.search(fragment.text)
    return Decimal(re.sub(r"\D", "", found[1]) + "." + (found[2] or "0")) if found else Decimal(0)


def _shown(value: object) -> str:
    return f'"{cut(value, 60)}"' if isinstance(value, str) else text_of(value)
