from hypothesis import given
from hypothesis import strategies as st

from siftwell import Reason, Recipe
from siftwell.extraction.extractor import Extractor
from siftwell.extraction.ledger import Ledger
from siftwell.extraction.results import Absence, Absent, PageResult, SavedPage, SetResult

FIELDS = {
    "id": {"attr": "id", "required": False},
    "stock": {"css": "b", "type": "integer", "required": False},
    "tags": {"css": "i", "many": True},
}


def settle(pages, find_detail=None, **keys):
    recipe = Recipe.from_dict({"records": {"rows": {"each": "p", "key": "id", "fields": FIELDS, **keys}}})
    ledger = Ledger(recipe, find_detail)
    extractor = Extractor(recipe)
    saved = (SavedPage(f"page {n}", html, "https://shop.test/") for n, html in enumerate(pages, 1))
    settled = [each for page in saved for each in ledger.settle(extractor.extract(page))]
    return settled, ledger.tallies["rows"]


def test_the_first_valid_item_with_a_key_is_the_record():
    settled, tally = settle(["<p id=a><b>many</b><p id=a><b>1</b>", "<p id=a><b>1</b><p id=a><b>2</b>"])
    assert [page.items for page in settled] == [[2], []]
    assert (tally.reasons, tally.repeats) == ({"invalid": 1, "duplicate": 2}, 1)


def test_keys_of_several_fields_and_long_keys_are_compared_by_value():
    fields = {"id": {"attr": "id"}, "size": {"css": "b", "type": "number", "decimal": "."}}
    page = "".join(f"<p id={'a' * 40}><b>{size}</b>" for size in ("-1", "-2", "1.5", "1.50", "0", "0.0"))
    assert settle([page], fields=fields, key=["id", "size"])[0][0].items == [1, 2, 3, 5]
    assert settle([page + f"<p id={'a' * 41}><b>1</b>"], fields=fields)[0][0].items == [1, 7]


def test_items_with_no_key_never_clash():
    assert settle(["<p>one<p>one"])[1].accepted == 2


def test_empty_fields_are_counted_among_records_only_and_zero_is_a_value():
    _, tally = settle(["<p id=a><b>0</b><p id=b><i>x</i>", "<p id=c><p id=d><p id=a><p id=e><b>many</b>"])
    assert tally.unfilled == {"id": 0, "stock": 3, "tags": 3}


def test_a_card_is_completed_by_its_detail_page_or_rejected():
    details = {"https://shop.test/a": SetResult("rows", rows=[("Anvil",)], varied={"name": 1})}
    settled, tally = settle(
        ["<p id=a><a href=a>a</a><p id=b><a href=b>b</a>"],
        lambda _, to: [PageResult("", [details[to.url]]) if to.url in details else Absent(Absence.GONE, "")],
        detail={"link": "a", "fields": {"name": "h1"}},
    )
    assert settled[0].rows == [("a", None, [], "Anvil")]
    assert [(each.item, each.reason) for each in settled[0].rejections] == [(2, Reason.DETAIL_FAILED)]
    assert tally.first_varied == {"name": "https://shop.test/a"}


@given(st.lists(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from(["1", "2", "x", ""])))))
def test_every_item_is_accounted_for(pages):
    settled, tally = settle("".join(f"<p id={key}><b>{n}</b>" for key, n in page) for page in pages)
    assert tally.selected == sum(map(len, pages)) == tally.accepted + tally.rejected
    assert tally.accepted == len({key for page in pages for key, stock in page if stock != "x"})
    assert tally.rejected == sum(tally.reasons.values()) == sum(len(page.rejections) for page in settled)
