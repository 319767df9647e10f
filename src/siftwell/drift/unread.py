"""Signs that pages still show items or values which the recipe no longer reads."""

from collections import Counter
from collections.abc import Iterable

from siftwell.base.terminal import counted
from siftwell.drift.content import Content, Fragment, mark_of
from siftwell.drift.counterparts import items_of
from siftwell.drift.samples import PageRecords, RunSample, is_diverse, values_in
from siftwell.drift.thresholds import FEWEST, PAGES_OPENED, UNREAD
from siftwell.extraction.outcomes import cut
from siftwell.recipe.plan import RecordSet
from siftwell.store.history import RunPair
from siftwell.store.model import Visit

_FILTERS = (":not(", ":has(", "[?", "not(")  # a selection with one of these leaves items out on purpose
_MOST = 0.7


def unread_items(pair: RunPair, old: RecordSet, new: RecordSet) -> str | None:
    """An alarm on pages that give fewer items than before, though they still show them."""
    counts = [each for each in pair.item_counts(old.name, new.name) if each.now <= each.was]
    emptied = [each for each in counts if not each.now]
    thinned = [each for each in counts if 0 < each.now < each.was]
    if items_of(old) != items_of(new) or any(word in items_of(new) for word in _FILTERS):
        thinned = []
    for pages, least in ((emptied, 0.0), (thinned, UNREAD * sum(each.was for each in counts))):
        opened = pages[:: len(pages) // PAGES_OPENED + 1]
        missed = {}
        for each in opened:
            was, now = pair.old.visit(each.old), pair.new.visit(each.new)
            shown = _still_shown(pair, (old.name, new.name), was, now, each.was, each.now)
            missed[now.source] = max(0, min(shown, each.was) - each.now)
        total = round(sum(missed.values()) * len(pages) / max(len(opened), 1))
        if total >= max(FEWEST, least):
            finds, example = (
                "nothing" if pages is emptied else "too little",
                max(missed, key=missed.__getitem__),
            )
            return (
                f"{new.name}: {items_of(new)} finds {finds} on "
                f"{counted(len(pages), 'page')} that gave {counted(sum(each.was for each in pages), 'item')} "
                f"in run {pair.old.run.id} and did not lose them, such as {example}."
            )
    return None


def _still_shown(pair: RunPair, names: tuple[str, str], was: Visit, now: Visit, had: int, has: int) -> int:
    """How many items a page seems to have, whatever is selected on it."""
    before, after = Content(pair.old.document(was)), Content(pair.new.document(now))
    records, read = pair.old.records(was).get(names[0], []), pair.new.records(now).get(names[1], [])
    unread = after.unread(values_in(read))
    marks = {mark for each in unread if each.is_visible and not each.is_former for mark in each.marks}
    if had == 1:
        # A sold item's page may keep its name, so most of its values must still be there.
        values = [
            value for value in values_in(records) if any(each.is_visible for each in before.holding([value]))
        ]
        return len(values) > 1 and sum(mark_of(value) in marks for value in values) > _MOST * len(values)
    if not has and had >= FEWEST and _is_taken_over(before, after):
        return had
    columns = ([mark_of(each[name]) for each in records if each[name]] for name in (records or [{}])[0])
    by_value = max((len(marks.intersection(each)) for each in columns if is_diverse(each)), default=0)
    # Elements that came once for each item count the items, even if those are all new.
    parts = sorted(after.places[place] for place, count in before.places.items() if count == had)
    return max(len(read) + by_value, parts[len(parts) // 2] if parts else 0)


def _is_taken_over(before: Content, after: Content) -> bool:
    """Whether a page with no items has as much else in their place, or a new script or login form."""
    lost, gained = before.texts - after.texts, after.texts - before.texts
    was, now = (
        len(each.document.select("script,input[type=password]")) if each.document.format.is_page else 0
        for each in (before, after)
    )
    return gained.total() >= _MOST * lost.total() or now > was


def unread_values(before: RunSample, after: RunSample, names: tuple[str, str], least: int) -> str | None:
    """A clause on where a field that is filled less often still has its values.

    They are looked for as the same texts, as texts of the same form in a place that is new, and as the
    old place standing empty. What other fields read does not count, nor what the pages showed anyway.
    """
    old_name, name = names
    pages = sorted(after.pages_of(name), key=lambda page: page.filled(name) - page.items)[: PAGES_OPENED // 2]
    urls = {page.path for page in pages}
    earlier = before.pages_of(old_name)
    rate = sum(page.filled(old_name) for page in earlier) / max(sum(page.items for page in earlier), 1)
    earlier = sorted(earlier, key=lambda page: (page.path not in urls, -page.filled(old_name)))[:PAGES_OPENED]
    holders = [each for page in earlier for each in page.holders(old_name)]
    known = {place for page in earlier for place in page.content.places}
    texts, forms = {each.text for each in holders}, {each.form for each in holders if each.form != each.text}
    places, marks = {each.place for each in holders}, {each.marks[-1] for each in holders}
    places -= {each.place for page in earlier for each in page.content.fragments if not each.text}
    novel = [each for page in pages for each in page.content.fragments if each.place not in known]
    prose = _places_of_prose(novel) if _places_of_prose(holders) else set()

    def is_like(each: Fragment) -> bool:
        if not each.text:
            return each.place in places
        is_moved = each.place not in known and (each.form in forms or not marks.isdisjoint(each.marks))
        return each.text in texts or each.place in prose or is_moved

    def spare(page: PageRecords, column: str) -> list[Fragment]:
        return list(filter(is_like, page.content.unread(values_in(page.records, but=column))))[
            page.filled(column) :
        ]

    items = sum(page.items for page in pages)
    usual = sum(len(spare(page, old_name)) for page in earlier)
    usual_share = max(len(pages) / max(len(earlier), 1), items / max(sum(page.items for page in earlier), 1))
    found = [(each, page) for page in pages for each in spare(page, name)]
    lost = rate * items - sum(page.filled(name) for page in pages)
    if lost <= 0 or len(found) - usual * usual_share < max(least, lost / 3):
        return None
    each, page = min(found, key=lambda one: one[0].place in known)
    return f'{page.visit.source} still shows "{cut(each.text, 60) or each.place}"'


def _places_of_prose(fragments: Iterable[Fragment]) -> set[str]:
    """The places whose words differ from item to item, as a badge's or a price's do not."""
    fragments = [each for each in fragments if each.is_visible]
    counts = Counter(each.place for each in fragments)
    forms = Counter(place for place, _ in {(each.place, each.form) for each in fragments})
    return {place for place, count in counts.items() if 2 * forms[place] > count > FEWEST}
