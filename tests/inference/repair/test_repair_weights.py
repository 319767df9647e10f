"""For each weight, a small redesign that is judged rightly, and otherwise once that weight is halved."""

from typing import NamedTuple

import pytest
from lamps import CARD, lamps, listing, repaired

from siftwell.inference.scoring import WEIGHTS

NAME, HEADLINE = "<h2>{name}</h2>", "<h1>{name}</h1>"
PRICED, MADE = NAME + "<p class=price>£{price}</p>", NAME + "<em>{maker}</em>"
COST = NAME + "<p class=cost>£{price}</p>"
TILE = CARD.replace("card", "tile")


class FieldCase(NamedTuple):
    """A card before and after. `now` is the selector that the field should get, or None for a doubt."""

    css: str
    old: str
    new: str | list[str]  # a list has one for each item
    now: str | None
    is_seen: bool = False  # the new pages have the old items
    pages: int = 0  # of one record each; else there is one listing

    def outcome(self):
        new = [self.new] * (self.pages or 6) if isinstance(self.new, str) else self.new
        before = self._pages([self.old] * len(new), 0)
        field = {"css": self.css, "type": "money" if self.css == ".price" else "text"}
        record_set = {"fields": {"it": field}} | ({} if self.pages else {"each": ".card"})
        repair = repaired(record_set, before, self._pages(new, 0 if self.is_seen else 50))
        return repair.recipe.records[0].fields[0].css if repair.is_sound else None

    def _pages(self, cards, first):
        shown = [card.format(**row) for card, row in zip(cards, lamps(first, len(cards)), strict=True)]
        return shown if self.pages else "".join(f"<li class=card>{card}</li>" for card in shown)


class ItemsCase(NamedTuple):
    new: str
    now: str | None
    old: str = listing(CARD, lamps())

    def outcome(self):
        repair = repaired({"each": ".card", "fields": {"name": "h2"}}, self.old, self.new)
        return None if repair.findings[0].is_doubt else repair.recipe.records[0].each


def some(count, odd, usual=COST):
    """Ten cards, of which the first few have the odd markup after their name."""
    return [NAME + odd] * count + [usual] * (10 - count)


def cards(card, rows):
    return "".join(card.format(**row) for row in rows)


RETAGGED = FieldCase(".by", NAME + "<i class=by>{maker}</i>", "<em>{name}</em><em class=x>{maker}</em>", ".x")
SECOND_PRICE = FieldCase(
    ".price",
    NAME + "<b class=price>£{price}</b>",
    NAME + "<b class=x>£{price}</b><b class=extra>£{sale}</b>",
    ".x",
)
NEIGHBOUR_MOVED_UP = FieldCase(
    "i:nth-of-type(1)", NAME + "<i>{maker}</i><i>By {name}</i>", NAME + "<i>By {name}</i>", None
)
DELIVERY = FieldCase(".price", PRICED, some(3, "<p class=cost>Delivery: £{sale}</p>"), None)
MORE = "<p>By {maker}</p><i>{watts}</i><u>{bulbs} W</u><s>5%</s>"
PLAIN_LIST = listing(CARD.replace(" class=card", ""), lamps(50))
SEEN = CARD.replace("card", "seen")
SIDEBAR = f"<ol>{cards(SEEN, lamps(70, 8))}</ol>"

CASES = {
    "kinship.value": FieldCase(
        ".by",
        NAME + "<i class=by>{maker}</i>",
        NAME + "<i class=by>New Ltd</i><b class=x>Made by {maker}</b>",
        ".x",
        is_seen=True,
    ),
    "kinship.form": SECOND_PRICE,
    "kinship.wording": RETAGGED,
    "kinship.caption": RETAGGED,
    "kinship.label": RETAGGED,
    "kinship.tags": SECOND_PRICE,
    "kinship.names": FieldCase(
        ".watts",
        HEADLINE + "<i class=watts>{watts}</i><div><p>Ask {name}</p></div>",
        "<i class=extra>{bulbs}</i>" + HEADLINE + "<i class=watts-new>{watts}</i><div>Ask {name}</div>",
        ".watts-new",
        pages=4,
    ),
    "kinship.headline": FieldCase(
        "h1", HEADLINE + "<h2>{maker:.11}</h2>", NAME + "<h3>{maker:.11}</h3>", "h2", pages=4
    ),
    "kinship.neighbours": FieldCase(
        ".watts",
        HEADLINE + "Takes<i class=watts>{watts}</i>watts",
        HEADLINE + "<i>{bulbs}</i><br>Takes<i class=x>{watts}</i>watts",
        ".x",
        pages=4,
    ),
    "kinship.company": FieldCase(
        ".watts",
        NAME + "<p><i class=watts>{watts}</i><br>Desk<br>lamp<p><i>{bulbs}</i><br>Spare<br>part",
        NAME + "<p><u>Spare</u><br>part<hr><i>{bulbs}</i><p>Desk<br>lamp<br><i class=x>{watts}</i>",
        ".x",
    ),
    "new_field.base": NEIGHBOUR_MOVED_UP,
    "new_field.not_heir": NEIGHBOUR_MOVED_UP,
    "new_field.unchanged": FieldCase("em", MADE, some(2, "", MADE), "em"),
    "new_field.route": DELIVERY,
    "new_field.other_label": DELIVERY,
    "new_field.new_manner": FieldCase(
        "td:nth-child(2)",
        "<table><tr><td>{name}<td>{maker}<td>{watts}</table>",
        "<table><tr><td>{name}<td>{watts}<td class=by>{maker}</table>",
        "td:nth-of-type(3)",
        is_seen=True,
    ),
    "new_field.agreed": FieldCase(".price", PRICED, some(2, "Sold out"), ".cost", is_seen=True),
    "new_field.kinship": FieldCase("h2", NAME, "<p>{name}</p>", "p"),
    "new_field.unlike": FieldCase("em", MADE, some(9, "<em>{n}0</em>", MADE), None),
    "new_field.twin": FieldCase(
        ".by",
        NAME + "<div><u>Maker</u><b class=by>{maker}</b></div>",
        NAME + "<div><u>Extra</u><p class=extra>Ask {name}</p></div>",
        None,
    ),
    "new_field.changed": FieldCase(".price", PRICED, NAME + "<p class=x>£{sale}</p>", None, is_seen=True),
    "new_field.lost": FieldCase("em", MADE, some(5, "", MADE), None),
    "new_field.stale": FieldCase(
        ".price", PRICED, some(2, "<p class='cost was'>£{price}</p>"), None, is_seen=True
    ),
    "new_field.resized": FieldCase(".price", PRICED, some(6, "<p class=cost>£{watts}.10</p>"), None),
    "new_field.misread": FieldCase("em", MADE, ["<u>{maker}</u>" + NAME] + [MADE] * 9, None, is_seen=True),
    "new_items.base": ItemsCase(listing("<li class=tag>{name}", lamps(50)), None),
    "new_items.unchanged": ItemsCase(listing(CARD.replace("{more}", MORE), lamps(50, 3)), ".card"),
    "new_items.selector": ItemsCase(PLAIN_LIST + SIDEBAR, ".seen"),
    "new_items.shapes": ItemsCase(listing(TILE, lamps(50, 3)), ".tile"),
    "new_items.count": ItemsCase(PLAIN_LIST + f"<ol>{cards(SEEN, lamps(70, 6))}</ol>", "body > ul > li"),
    "new_items.missed": ItemsCase(f"<ul>{cards(TILE, lamps(0, 1))}{cards(CARD, lamps(1, 9))}</ul>", "li"),
    "new_items.strays": ItemsCase(SIDEBAR, None, listing(CARD, lamps()) + SIDEBAR),
}


def test_every_weight_has_a_case():
    tables = ("kinship", "new_items", "new_field")
    assert CASES.keys() == {f"{table}.{name}" for table in tables for name in WEIGHTS[table]}


@pytest.mark.parametrize("weight", CASES)
def test_the_weight_decides_its_page(monkeypatch, weight):
    case, (table, name) = CASES[weight], weight.split(".")
    assert case.outcome() == case.now
    monkeypatch.setitem(WEIGHTS[table], name, WEIGHTS[table][name] / 2)
    assert case.outcome() != case.now
