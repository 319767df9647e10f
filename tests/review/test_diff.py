import csv
import re
from decimal import Decimal

import pytest
from loopback import Answer
from review.shop import DETAILED, Shop, command, recipe

import siftwell

LENIENT = {"checks": {"max_rejected": 0.5}}


def test_a_csv_has_a_row_for_each_changed_field(shop, state, tmp_path):
    shop.run(state)
    good = shop.goods["G0007"]
    name, price = good.name, good.price
    good.name, good.price = "=Renamed", Decimal("19.50")
    command("diff", state, "--against", 1, "-o", tmp_path / "none.csv")
    shop.run(state)
    command("diff", state, "-o", tmp_path / "changes.csv")
    with (tmp_path / "changes.csv").open(encoding="utf-8-sig") as file:
        assert list(csv.reader(file)) == [
            ["set", "key", "change", "field", "old", "new"],
            ["goods", "G0007", "changed", "name", name, "'=Renamed"],
            ["goods", "G0007", "changed", "price", str(price), "19.50"],
        ]
    assert sorted(path.name for path in tmp_path.glob("*.csv")) == ["changes.csv", "none.csv"]


def test_the_same_amount_spelled_otherwise_is_no_change(shop, state, diff):
    for price in ("20", "20.00"):
        shop.goods["G0001"].price = Decimal(price)
        shop.run(state)
    assert diff() == []


def test_a_rejected_item_is_unknown_and_its_sold_neighbour_removed(shop, state, diff):
    shop.run(state)
    del shop.goods["G0001"]
    shop.goods["G0007"].price = "Ask us"
    shop.goods["G0049"].price = "Ask us"  # it also moves up to the page before
    assert shop.run(state).ok
    assert diff() == [("G0001", "removed"), ("G0007", "unknown"), ("G0049", "unknown")]


def test_an_item_that_lost_its_key_is_known_by_its_other_fields(shop, state, diff):
    shop.run(state)
    del shop.goods["G0002"]
    shop.replace('data-sku="G0050"', "")
    assert shop.run(state).ok
    assert ("G0050", "unknown") in diff()


def test_an_advert_that_is_always_rejected_hides_no_sale(shop, state, diff):
    shop.replace("</h1>", '</h1><article class="card"><h2 class="name">Advert</h2></article>')
    shop.run(state)
    del shop.goods["G0001"]
    assert shop.run(state).ok
    assert diff() == [("G0001", "removed")]


def test_a_failed_page_is_unknown_and_a_page_that_is_gone_removed(shop, state, diff):
    pages = {"crawl": {"follow": ["a"], "delay": 0, "retries": 0}}
    pages["records"] = {"goods": {"pages": "/item/", "fields": {"grams": ".grams"}}}
    shop.run(state, pages)
    answers = {"/item/G0001": Answer(status=500), "/item/G0002": Answer(status=404)}
    shop.design = answers.get
    assert shop.run(state, pages).ok
    assert diff() == [(f"{shop.site.url}/item/G0001", "unknown"), (f"{shop.site.url}/item/G0002", "removed")]


def test_a_card_whose_detail_page_failed_is_unknown_even_if_the_key_is_there(site, state, diff):
    shop = Shop(site, 12, ("tea",))
    plan = recipe(detail=DETAILED["records"]["goods"]["detail"], key="grams")
    shop.run(state, plan)
    del shop.goods["G0001"]
    shop.goods["G0002"].price += 1
    shop.design = {"/item/G0002": Answer(status=404)}.get
    assert shop.run(state, plan).ok
    assert diff() == [("101", "removed"), ("102", "unknown")]


@pytest.mark.parametrize("was_linked", [True, False])
def test_a_rejected_item_with_no_key_is_known_by_the_link_of_any_step(site, state, diff, was_linked):
    shop, plan = Shop(site, 8, ("tea",)), recipe()
    plan["records"]["packs"] = {"from": {"set": "goods", "link": "a.more"}, "fields": {"grams": ".grams"}}
    shop.run(state, plan if was_linked else recipe())
    del shop.goods["G0001"]
    shop.design = lambda path, html: re.sub(r'data-sku="G0002">\s*<h2.*?</h2>', ">", html)
    assert shop.run(state, plan).ok
    # With no earlier link to go by, the rejected item may be either of them.
    assert diff()[:2] == [("G0001", "removed" if was_linked else "unknown"), ("G0002", "unknown")]


@pytest.mark.parametrize("narrower", [{"max_pages": 4}, {"deny": ["/tea/"]}])
def test_what_a_narrower_run_did_not_look_at_is_unknown(shop, state, diff, narrower):
    shop.run(state)
    assert shop.run(state, recipe(crawl=narrower)).ok
    assert {change for _, change in diff()} == {"unknown"}


def test_a_run_that_was_not_trusted_is_passed_over(shop, state, diff):
    shop.run(state)
    shop.replace('"next"', '"onward"')
    shop.run(state)
    shop.replace("", "")
    sold = shop.sell(1)
    shop.run(state)
    assert diff() == [(*sold, "removed")]
    assert {row[1] for row in diff("--run", 2)} == {"unknown"}


def test_new_and_renamed_fields_are_not_changes(shop, state, diff, capsys):
    shop.run(state)
    shop.goods["G0001"].name = "Amber"
    shop.run(state, recipe(fields={"name": None, "title": ".name", "postage": ".post"}))
    assert [row[:3] for row in diff()] == [("G0001", "changed", "title")]
    assert "not compared: postage" in capsys.readouterr().err


def test_with_no_key_whole_records_are_counted_unless_a_key_is_given(site, state, diff):
    plan = {"crawl": {"start": site.url, "delay": 0}, "records": {"rows": {"each": "p", "fields": {}}}}
    plan["records"]["rows"]["fields"] = {"name": "b", "stock": {"css": "i", "type": "integer"}}
    for rows in ("a1 a1 b2", "b3 a1"):
        site.pages["/"] = "".join(f"<p><b>{name}</b><i>{stock}</i>" for name, stock in rows.split())
        siftwell.run(plan, state)
    assert diff() == [("b, 3", "added"), ("a, 1", "removed"), ("b, 2", "removed")]
    assert diff("--key", "name") == [("b", "changed", "stock", 2, 3), ("a", "removed")]
    with pytest.raises(siftwell.SiftwellError, match="they have name, stock"):
        diff("--key", "nme")


def test_a_first_run_has_nothing_to_be_compared_with(shop, state, diff):
    shop.run(state)
    with pytest.raises(siftwell.SiftwellError, match="no good run before run 1"):
        diff()


def test_the_ends_of_a_range_and_the_period_of_a_rate_are_compared(site, state, diff):
    pay = {"css": "i", "type": "money", "range": True, "per": True}
    plan = {
        "locale": "en-GB",
        "crawl": {"start": site.url, "delay": 0},
        "records": {"jobs": {"each": "li", "key": "id", "fields": {"id": "b", "pay": pay}}},
    }
    for first, second in [("£10 - £12 per hour", "£90 per day"), ("£10 - £14 per hour", "£90 per week")]:
        site.pages = {"/": f"<li><b>a</b><i>{first}</i><li><b>b</b><i>{second}</i>"}
        siftwell.run(plan, state)
    assert diff() == [("a", "changed", "pay_max", 12, 14), ("b", "changed", "pay_per", "day", "week")]
