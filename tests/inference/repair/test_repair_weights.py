"""Small redesigns that one weight decides. Each is judged rightly, and wrongly once that weight is halved."""

import pytest
from lamps import CARD, cards, doubts, lamps, listing, repaired

from siftwell.inference.scoring import WEIGHTS


def maker_page(markup, rows):
    return listing(CARD.replace("{more}", markup), rows)


def with_one_moved(rows):
    """The first card has its maker before its heading, where no selector for the other makers reaches it."""
    rows = [row | {"more": f"<em class=by>{row['maker']}</em>"} for row in rows]
    return (
        listing(CARD, rows).replace(rows[0]["more"], "").replace("<h2>", f"<u>{rows[0]['maker']}</u><h2>", 1)
    )


# A new page that one weight decides, and the fields that are then in doubt.
WEIGHED = {
    "unchanged": (maker_page("<u>Ask {name}</u><em>{maker}</em>", lamps(50)), []),
    "misread": (with_one_moved(lamps()), ["maker"]),
}


@pytest.mark.parametrize("weight", WEIGHED)
def test_the_weight_decides_its_page(monkeypatch, weight):
    before, (after, doubted) = maker_page("<em class=by>{maker}</em>", lamps()), WEIGHED[weight]
    repair = repaired(cards(maker="em"), before, after)
    assert (doubts(repair), repair.is_changed) == (doubted, False)
    monkeypatch.setitem(WEIGHTS["new_field"], weight, WEIGHTS["new_field"][weight] / 2)
    assert repaired(cards(maker="em"), before, after).is_sound != repair.is_sound
