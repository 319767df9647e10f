"""A page whose list a button swapped in the browser: each view is read as a page, and each item counts once.

An item is one that an earlier view has shown if it stands at the same place in every view, as a pinned card
does, or if its view starts with the items that the view before ended with:

    P A B C  |  P B C D  |  P E F    gives    P A B C D E F

Other look-alikes are items of their own, as they would be on pages with links between them. So is a single
one at a boundary, unless it has a link: two equal payments may well follow each other.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from siftwell.document import Document
from siftwell.extraction.formats import items_of
from siftwell.extraction.results import ItemTrace, SetResult
from siftwell.extraction.sheet import Trace
from siftwell.recipe.plan import RecordSet

_LOOKS = re.compile(r' (?:class|style|hidden|tabindex|aria-[a-z]+)="[^"]*"')


def read_views(
    plan: RecordSet, page: Document, read: Callable[[Document, Trace | None], SetResult], trace: Trace | None
) -> SetResult:
    results, traces, markups = [], [], []
    for view in page.views():
        traces.append(traced := list[ItemTrace]())
        results.append(read(view, traced.append if trace else None))
        markups.append(_markups(plan, view))
    chosen = _first_showings(markups)
    first = results[0]
    if all(len(found.rows) == 1 and found.rows == first.rows and not found.rejections for found in results):
        chosen = [[0]] + [[]] * (len(results) - 1)  # the one item lies around the list
    whole, count = SetResult(first.name), 0
    for found, indexes, traced in zip(results, chosen, traces, strict=True):
        numbers = {index + 1: count + place for place, index in enumerate(indexes, 1)}
        count += len(numbers)
        _add(whole, found, numbers)
        for each in traced:
            if trace and each.item in numbers:
                trace(replace(each, item=numbers[each.item]))
    # A button may lead one step past the end.
    whole.broken = next(
        filter(None, (found.broken for found in results[: None if markups[-1] else -1])), None
    )
    if not count:
        whole.marked_empty, whole.hint = first.marked_empty, first.hint
    return whole


def distinct_markups(plan: RecordSet, page: Document) -> list[str]:
    """The HTML of the items, in the order in which they are numbered."""
    markups = [_markups(plan, view) for view in page.views()]
    return [view[index] for view, own in zip(markups, _first_showings(markups), strict=True) for index in own]


def _add(whole: SetResult, found: SetResult, numbers: dict[int, int]) -> None:
    """Add a view's new items to the whole. `numbers` maps their numbers in the view to those in the whole."""
    for row, item, line in zip(found.rows, found.items, found.lines, strict=True):
        if item in numbers:
            whole.rows.append(row)
            whole.items.append(numbers[item])
            whole.lines.append(line)
    rejections = [replace(each, item=numbers[each.item]) for each in found.rejections if each.item in numbers]
    whole.rejections += rejections
    whole.rates = whole.rates + [rate for rate in found.rates if rate not in whole.rates]
    whole.totals += min(found.totals, len(rejections))
    for total, counts in ((whole.blanked, found.blanked), (whole.varied, found.varied)) if numbers else ():
        for name, count in counts.items():
            total[name] = total.get(name, 0) + min(count, len(numbers))


def _markups(plan: RecordSet, view: Document) -> list[str]:
    try:
        items = items_of(plan, view)
    except ValueError:  # reading the view says why
        return []
    return list(map(items.markup, range(len(items.members))))


def _first_showings(markups: Sequence[list[str]]) -> list[list[int]]:
    """For each view, the indexes of the items that no earlier view has shown."""
    views = [[_LOOKS.sub("", markup) for markup in view] for view in markups]
    shown = [view for view in views if view]
    counts = Counter(markup for view in shown for markup in view)
    pinned = [
        place
        for size in range(min(map(len, shown), default=0))
        for place in (size, -1 - size)
        if counts[shown[0][place]] == len(shown) and len({view[place] for view in shown}) == 1
    ]
    chosen: list[list[int]] = []
    before: list[str] = []
    for view in views:
        fixed = {place % len(view) for place in pinned} if view else set()
        moving = [index for index in range(len(view)) if index not in fixed]
        now = [view[index] for index in moving]
        chosen.append(moving[_overlap(before, now) :] if any(chosen) else list(range(len(view))))
        before = now
    return chosen


def _overlap(before: list[str], now: list[str]) -> int:
    """How many items at the start of a view repeat the end of the view before."""
    for size in range(min(len(before), len(now)), 0, -1):
        if before[-size] == now[0] and before[-size:] == now[:size]:
            return size if len(set(now[:size])) > 1 or size == len(before) or " href=" in now[0] else 0
    return 0
