"""The rules on a record set's items and values.

Three of them ask whether the pages show more of a column's values than the recipe read. A fragment is like
those values if it has one of their texts. In their place, or in a place that is new, it is enough to have
their form, as "£#" has, or to differ from item to item, as names do. Pages always show some such fragments
that nothing reads, so only those count that exceed the earlier run's number by more than chance would.

    then   b.price "£48" read    u.monthly "£4"
    now    b.cost  "£48"         u.monthly "£4"         one more, and the price is empty: it was renamed
    or     b.cost  "£48"         u.price   "£4" read    one more, and more like the old: it is passed over

If most columns have more, it is whole items that go unread. The other rules need only counts and values.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from decimal import Decimal
from math import isclose, log
from statistics import median_low, mode
from typing import Any

from siftwell.base.terminal import counted
from siftwell.drift.counterparts import items_of, paired_fields, selector_of
from siftwell.drift.samples import ABSENT, ColumnSample, Fragment, SetPage, SetSample, column_pairs
from siftwell.drift.thresholds import CHURN, FEWEST, PAGES_OPENED, UNREAD, has_risen
from siftwell.errors import Reason
from siftwell.export.cells import is_number, text_of
from siftwell.extraction.outcomes import cut
from siftwell.store.history import ItemCounts, RunPair

_ENOUGH = 10  # values, to say what a column is like
_REJECTED, _VARIED = 0.05, 0.15  # the rises in these shares of the items that count
_RISE, _FALL = 20, 50  # factors by which a price moves only if its unit has changed
_AMOUNT = re.compile(r"(\d+(?:\D\d{3}\b)*)(?:[.,](\d+))?")
_PAGE_LOST = (Reason.DETAIL_FAILED, Reason.DOWNLOAD_FAILED)  # the verdict reports these without drift


def _left_unread(old: ColumnSample, column: str, after: list[SetPage]) -> list[tuple[Fragment, SetPage]]:
    """The fragments like a column's old values that these pages leave unread, beyond the usual number."""
    paths = {page.path for page in after}
    before = sorted(old.pages, key=lambda p: (p.path not in paths, not p.values[old.name]))[: len(after)]
    sources = [each for page in before for each in page.sources(old.name)]
    places, texts = {each.place for each in sources}, {each.text for each in sources}
    seen = {each for page in before for each in page.fragments}
    elsewhere = {each.place for each in seen} - places
    forms, has_formers = {each.form for each in sources}, any(each.is_former for each in sources)
    is_prose = 2 * len(forms) > len(sources) >= FEWEST
    forms |= {each.marks[-1] for each in set(sources)}

    def is_like(each: Fragment, shown: Counter[str], may_be_prose: bool) -> bool:
        if each.place in elsewhere or not each.text:  # an empty place counts unless it was empty before too
            return each.text in texts or (each.place in places and each not in seen)
        is_unique = may_be_prose and each.is_visible and shown[each.form] == 1
        return is_unique or not forms.isdisjoint((each.form, *each.marks))

    def spare(pages: list[SetPage], name: str) -> Iterator[tuple[Fragment, SetPage]]:
        shown = Counter(each.form for page in pages if is_prose for each in page.fragments)
        for page in pages:
            filled = len(page.values[name])
            unread = (each for each in page.read[None] if has_formers or not each.is_former)
            like = [f for f in unread if is_like(f, shown, f.place in places or not filled)]
            # A value that matches no text, as a date may not, was read from one of these.
            yield from ((each, page) for each in like[filled - len(page.read[name]) :])

    usual = Counter(each for each, _ in spare(before, old.name))
    growth = max(len(after) / max(len(before), 1), _items(after) / max(_items(before), 1))
    found = sorted(spare(after, column), key=lambda one: (one[0].place in elsewhere, one[0] in usual))
    expected = usual.total() * growth
    return found[: max(0, len(found) - round(expected + 3 * expected**0.5))]


def unread_items(old: SetSample, new: SetSample) -> str | None:
    """Pages give fewer items, and still show them. Emptied pages need four, thinned ones an eighth of all."""
    counts = RunPair(old.run, new.run).item_counts(old.plan.name, new.plan.name)
    fewer, selection = [each for each in counts if each.now <= each.was], items_of(new.plan)
    cases = [("nothing", [each for each in fewer if not each.now], 0.0)]
    if items_of(old.plan) == selection and not (new.plan.is_filtered or ":has(" in selection):
        thinned = [each for each in fewer if 0 < each.now < each.was]
        cases.append(("too little", thinned, UNREAD * sum(each.was for each in fewer)))
    for finds, pages, least in (case for case in cases if case[1]):
        missed = _missed(old, new, opened := pages[:: len(pages) // PAGES_OPENED + 1])
        if missed.total() * len(pages) / len(opened) >= max(FEWEST, least):
            return (
                f"{selection} finds {finds} on {counted(len(pages), 'page')} that gave "
                f"{counted(sum(each.was for each in pages), 'item')} in run {old.summary.run} "
                f"and did not lose them, such as {missed.most_common(1)[0][0].visit.source}"
            )
    return None


def _missed(old: SetSample, new: SetSample, counts: list[ItemCounts]) -> Counter[SetPage]:
    """How many items go unread on each page, by what two thirds of the columns that items show say."""
    pages, few = {new.page(each.new): each for each in counts}, old.pages[:FEWEST]
    lost = Counter({page: each.was - each.now for page, each in pages.items()})
    shut = [page for page, each in pages.items() if not each.now and page.gates > old.page(each.old).gates]
    found = [
        Counter(page for _, page in _left_unread(was, now.name, list(pages))) & lost
        for was, now in column_pairs(old, new)
        if not was.is_unit and 2 * sum(f.is_visible for p in few for f in p.sources(was.name)) > _items(few)
    ]
    is_enough = len(found) >= (2 if _items(few) == len(few) else 1)  # a sold item's page may keep its name
    agreed = sorted(found, key=Counter.total)[len(found) // 3] if is_enough else Counter()
    return agreed | Counter({page: lost[page] for page in shut})


def more_rejected(old: SetSample, new: SetSample) -> str | None:
    """More items are rejected. A sold item may lack a value, so a lack counts only if it empties a page."""
    earlier = {now.name: was.name for was, now in paired_fields(old.plan, new.plan)}
    added = {each.name for each in new.plan.all_fields} - earlier.keys()
    lacks = () if any(page.items >= FEWEST and not page.accepted for page in new.pages) else ABSENT
    for now, first in ((kind.count, kind.first) for kind in new.tally.kinds.values()):
        field, why = first.field or "", first.detail.strip().splitlines()[0].rstrip(".")
        is_excused = field in added or first.reason in _PAGE_LOST + (lacks if field in earlier else ())
        was = old.rejected(earlier.get(field, field), first.reason)
        if not is_excused and has_risen(was, old.items, now, new.items, _REJECTED):
            return (
                f"{now / new.items:.0%} of the items were rejected at {selector_of(new.plan, field)}, "
                f"up from {was / old.items:.0%} in run {old.summary.run}, "
                f"as on {first.source} (item {first.item}: {why})"
            )
    return None


def unread_values(old: ColumnSample, new: ColumnSample) -> str | None:
    """A column is filled less often, and the pages still show its values, or their place standing empty."""
    least, items = FEWEST if new.fill_rate else 2, new.of.items
    if new.is_unit or (old.fill_rate - new.fill_rate) * items < least - 0.5 or items <= FEWEST:
        return None
    rates = {page.path: len(page.values[old.name]) / page.items for page in old.pages if page.items}
    lost = {p: rates.get(p.path, old.fill_rate) * p.items - len(p.values[new.name]) for p in new.pages}
    after = sorted(lost, key=lambda page: -lost[page])[: PAGES_OPENED // 2]
    if len(found := _left_unread(old, new.name, after)) < max(least, sum(lost[page] for page in after) / 3):
        return None
    each, page = found[0]
    return (
        f'{_emptier(old, new)}, though {page.visit.source} still shows "{cut(each.text or each.place, 60)}"'
    )


def several_matches(old: ColumnSample, new: ColumnSample) -> str | None:
    """A selector matches several different values in more items, so the first may be the wrong one."""
    was, now = (each.of.tally.varied.get(each.name, 0) for each in (old, new))
    if has_risen(was, old.of.tally.accepted, now, new.of.tally.accepted, _VARIED):
        return f"it matches several values in {now:,} records; see {new.of.tally.first_varied[new.name]}"
    return None


def changed_in_kind(old: ColumnSample, new: ColumnSample) -> str | None:
    """Many values are of a kind that the column seldom had. This holds even where all the records are new."""
    was, now, page = old.values, new.values, new.of.tally.first_page
    for words, is_odd, points in _odd_kinds(old, new) if min(len(was), len(now)) >= _ENOUGH else ():
        odd = list(filter(is_odd, now))
        is_new = has_risen(sum(map(is_odd, was)), len(was), len(odd), len(now), points)
        if is_new and not _is_sale(old, new, share := len(odd) / len(now)):
            return f'{share:.0%} of its values {words}, such as "{cut(text_of(odd[0]), 60)}"; see {page}'
    return None


def _odd_kinds(old: ColumnSample, new: ColumnSample) -> Iterator[tuple[str, Callable[[Any], bool], float]]:
    """Each kind's words, its test, and the points by which its share must rise."""
    was, commonest = old.values, mode(new.values)
    yield "are cut short", lambda each: str(each).endswith(("…", "...")), 0.5
    if len(set(was)) >= _ENOUGH:  # a column with few values, such as a status, may well become all alike
        yield "are the same", lambda each: each == commonest, 0.85
    # When a sale ends, a price takes the former price's values. So numbers count only if they trade places.
    others = {
        value
        for before, after in column_pairs(old.of, new.of)
        if isinstance(commonest, str)
        or 2 * sum(map(set(was).__contains__, after.values)) > len(before.values)
        for value in before.values
    }.difference(was)
    yield "were another field's", others.__contains__, 0.85
    if new.is_unit:
        yield "are new", lambda each: each not in was, 0.5
    elif new.is_exact and len(styles := {re.sub(r"[^\W_]", "", str(each)) for each in was}) == 1:
        yield "have new punctuation", lambda each: re.sub(r"[^\W_]", "", str(each)) not in styles, 0.5
    if not new.is_exact and all(map(is_number, was + new.values)) and (usual := median_low(was)) > 0:
        low, high = min(*was, usual / _FALL), max(*was, usual * _RISE)
        # A few counts may soar overnight, where amounts do not. But all amounts may fall far in a sale.
        is_amount = isinstance(usual, Decimal)
        yield "are on another scale", lambda each: 0 < each < low or each > high, 0.1 if is_amount else 0.85
        if not is_amount and len(set(was)) >= _ENOUGH:
            floor = min(was) / 5
            yield "are far below all of the old ones", lambda each: 0 < each < floor, 0.85


def new_ids(old: ColumnSample, new: ColumnSample) -> str | None:
    """Most records have their old names, and other ids. An id that does so in every run is accepted once."""
    if not new.is_exact or new.is_unit or len(ids := set(new.values)) < FEWEST:
        return None
    kept = (set(was.values) & set(now.values) for was, now in column_pairs(old.of, new.of))
    # A value with few letters may be a rank, which passes from one record to another.
    names = max(sum(sum(map(str.isalpha, str(value))) > 5 for value in each) for each in kept)
    if (stayed := names / len(new.values)) <= 0.5 or len(ids & set(old.values)) / len(ids) >= stayed / 2:
        return None
    new.of.summary.norms.restless[f"{new.of.plan.name}/{new.name}"] = 1
    is_accepted = f"{old.of.plan.name}/{old.name}" in old.of.summary.norms.restless
    return None if is_accepted else f"it changed in most of the same records; see {new.of.tally.first_page}"


def passed_over(old: ColumnSample, new: ColumnSample) -> str | None:
    """A column has new values, and a better candidate stands beside them: an old text, or a nearer amount."""
    had, gone = set(map(str, old.values)), set(old.values) - set(new.values)
    changed = [page for page in new.pages if gone and not had.issuperset(map(str, page.values[new.name]))]
    after = changed[:: len(changed) // PAGES_OPENED + 1]
    found = [(each, page) for each, page in _left_unread(old, new.name, after) if each.is_visible]
    beside = [value for _, page in found for value in page.values[new.name][:_ENOUGH]]
    if beside and all(map(is_number, old.values + beside)):
        amounts = [_amount(each) for each, _ in found]
        usual, read, rival = (float(median_low(each)) for each in (old.values, beside, amounts))
        is_nearer = min(usual, read, rival) > 0 and abs(log(rival / usual)) < abs(log(read / usual))
        # An amount that is a little lower counts too, as the recipe may now be reading the list price.
        if not (is_nearer or 0.6 * read < rival < read) or _is_sale(old, new, len(found) / _items(after)):
            return None
    else:
        found = [(each, page) for each, page in found if each.text in gone]
    if len(found) < FEWEST or len(found) * len(changed) / len(after) < UNREAD * _items(new.pages):
        return None
    return (
        f'{found[0][1].visit.source} shows "{cut(found[0][0].text, 60)}", which is more like its old values'
    )


def plain_change(old: ColumnSample, new: ColumnSample) -> str | None:
    """What to note of a column that raised no alarm: that it is emptier, or that its amounts have moved."""
    fall = old.fill_rate - new.fill_rate
    if fall * new.of.items >= FEWEST and fall > CHURN * old.fill_rate:
        return _emptier(old, new)
    before, after = ([each for each in column.values if isinstance(each, Decimal)] for column in (old, new))
    was, now = (median_low(each or [Decimal()]) for each in (before, after))
    has_moved = min(len(before), len(after)) >= _ENOUGH and not isclose(was, now, rel_tol=2 * CHURN)
    return f"has a median of {now}, against {was} in run {old.of.summary.run}" if has_moved else None


def _emptier(old: ColumnSample, new: ColumnSample) -> str:
    was, now = old.fill_rate, new.fill_rate
    return f"is filled in {now:.0%} of the records, down from {was:.0%} in run {old.of.summary.run}"


def _is_sale(old: ColumnSample, new: ColumnSample, share: float) -> bool:
    """Whether amounts fell, and new crossed-out prices account for half of that share of the items."""
    if not all(map(is_number, old.values + new.values)) or median_low(new.values) > median_low(old.values):
        return False
    before, after = (
        sum(each.is_former for page in pages for each in page.fragments) / _items(pages)
        for pages in (old.pages[:PAGES_OPENED], new.pages[:PAGES_OPENED])
    )
    return after - before >= share / 2


def _amount(fragment: Fragment) -> float:
    found = _AMOUNT.search(fragment.text)
    return float(re.sub(r"\D", "", found[1]) + "." + (found[2] or "0")) if found else 0.0


def _items(pages: list[SetPage]) -> int:
    return sum(page.items for page in pages)
