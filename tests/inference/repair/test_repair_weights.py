"""Small redesigns that one weight decides. Each is judged rightly, and wrongly once that weight is halved."""

import pytest
from lamps import CARD, cards, doubts, lamps, listing, repaired

from siftwell.inference.scoring import WEIGHTS


def with_makers(markup, rows):
    return listing(CARD.replace("{more}", markup), rows)


def with_one_moved(rows):
    """The first card has its maker before its heading, where no selector for the other makers reaches it."""
    page = with_makers("<em class=by>{maker}</em>", rows).replace(f"<em class=by>{rows[0]['maker']}</em>", "")
    return page.replace("<h2>", f"<u>{rows[0]['maker']}</u><h2>", 1)


def with_flaw(count, markup):
    """The price has a new class, and the first few cards have that markup in its place."""
    prices = [markup] * count + ["<p class=cost>£{price}</p>"] * (10 - count)
    shown = (CARD.replace("<p class=price>£{price}</p>", price) for price in prices)
    return "".join(card.format(**row) for card, row in zip(shown, lamps(), strict=True))


PRICED = cards(), listing(CARD, lamps())
MADE = cards(maker="em"), with_makers("<em class=by>{maker}</em>", lamps())
# The record set with its old page, the new page, and the fields that are in doubt.
CASES = {
    "unchanged": (MADE, with_makers("<u>Ask {name}</u><em>{maker}</em>", lamps(50)), []),
    "misread": (MADE, with_one_moved(lamps()), ["maker"]),
    "base": (PRICED, with_flaw(2, "<p class='cost was'>£{price}</p>"), ["price"]),
    "stale": (PRICED, with_flaw(2, "<p class='cost was'>£{price}</p>"), ["price"]),
    "undercut": (PRICED, with_flaw(2, "<p class=cost>£{price}</p><p>£{sale}</p>"), ["price"]),
    "lost": (PRICED, with_flaw(7, ""), ["price"]),
    "other_label": (PRICED, with_flaw(7, "<p class=cost>Delivery: £{sale}</p>"), ["price"]),
    "resized": (PRICED, with_flaw(7, "<p class=cost>£{watts}.10</p>"), ["price"]),
}


@pytest.mark.parametrize("weight", CASES)
def test_the_weight_decides_its_page(monkeypatch, weight):
    (record_set, before), after, doubted = CASES[weight]
    repair = repaired(record_set, before, after)
    assert (doubts(repair), repair.is_changed) == (doubted, False)
    monkeypatch.setitem(WEIGHTS["new_field"], weight, WEIGHTS["new_field"][weight] / 2)
    assert doubts(repaired(record_set, before, after)) != doubted
