"""What `repair` cannot mend, it names."""

import json

import pytest
from lamps import CARD, cards, doubts, lamps, listing, repaired

import siftwell
from siftwell.extraction.results import SavedPage
from siftwell.inference.repair.mend import mend
from siftwell.inference.samples import Sample


def reply(name="name", maker="maker"):
    return json.dumps({"lamps": [{name: row["name"], maker: row["maker"]} for row in lamps()]})


@pytest.mark.parametrize(
    ("after", "doubted"), [(reply(), []), (reply(name="title"), ["name"]), (reply(maker="by"), ["maker"])]
)
def test_a_json_path_is_checked(after, doubted):
    record_set = {"json": "lamps", "fields": {"name": "name", "maker": {"json": "maker", "required": False}}}
    repair = repaired(record_set, reply(), after)
    assert (doubts(repair), repair.is_sound, repair.is_changed) == (doubted, not doubted, False)


@pytest.mark.parametrize(("name", "doubted"), [("shelf", []), ("group", ["shelf"])])
def test_a_field_from_above_the_items_is_checked(name, doubted):
    before, after = (
        listing(CARD, lamps(), f"<p class={one}>Desk</p><ul>{{}}</ul>") for one in ("shelf", name)
    )
    assert doubts(repaired(cards(shelf={"above": ".shelf"}), before, after)) == doubted


def test_pages_that_have_moved_are_named():
    recipe = siftwell.Recipe.from_dict({"records": {"lamps": cards() | {"pages": "/lamps$"}}})
    before, after = (
        [Sample(SavedPage(path, listing(CARD, lamps()), f"https://shop.test/{path}"))]
        for path in ("lamps", "lights")
    )
    assert doubts(mend(recipe, before, after)) == ["pages"]


def test_a_mark_whose_words_are_gone_is_named():
    none = "<h1>Search</h1><p>Try again</p><p class={}</p>"
    pages = [[listing(CARD, lamps()), none.format(words)] for words in ("none>No lamps", "notice>Nothing")]
    assert doubts(repaired(cards() | {"empty": ".none"}, *pages)) == ["empty"]
