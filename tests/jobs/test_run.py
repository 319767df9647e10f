import tomllib
from datetime import date
from decimal import Decimal

import pytest
from crawling import SHOP_RECIPE, crawl, shop

import siftwell


@pytest.fixture(autouse=True)
def stocked(site):
    site.pages = shop(12)
    site.pages["/product/3"] = '<article data-sku="S3"><p class="price">ask</p></article>'


def recipe(more=""):
    return siftwell.Recipe.from_dict(tomllib.loads(SHOP_RECIPE + more))


def test_the_result_gives_records_rejections_a_summary_and_a_frame(site, tmp_path):
    result = siftwell.run(recipe(), state=tmp_path / "shop.siftwell", start=site.url)
    assert result.records()[1] == {
        "sku": "S1",
        "price": Decimal("1.50"),
        "price_currency": "GBP",
        "_source": f"{site.url}/product/1",
        "_item": 1,
    }
    (rejection,) = result.rejected()
    assert (rejection.field, rejection.reason, rejection.raw) == ("price", siftwell.Reason.INVALID, "ask")
    assert result.summary["records"]["products"]["reasons"] == {"invalid": 1}
    assert result.to_pandas().shape == (11, 5)


def test_several_record_sets_are_asked_for_by_name(site):
    result = siftwell.run(recipe('[records.cards]\neach = "li"\nfields = { sku = "b" }'), start=site.url)
    assert len(result.records("cards")) == 12
    with pytest.raises(ValueError, match="products, cards"):
        result.records()


def test_a_record_class_gives_instances(site):
    class Product(siftwell.Record, each="article", key="sku"):
        sku: str = siftwell.field(attr="data-sku")
        price: Decimal = siftwell.field(".price", type="money")

    first = siftwell.run(Product, start=site.url, delay=0).records()[0]
    assert (type(first), first.sku, first.price) == (Product, "S0", Decimal("0.50"))


def test_an_own_type_that_cannot_go_to_a_worker_is_read_here(site):
    data = tomllib.loads(SHOP_RECIPE.replace('"money"', '"length"'))
    own = siftwell.Recipe.from_dict(data, types={"length": lambda text: len(text)})
    assert siftwell.run(own, start=site.url, workers=1).records()[0]["price"] == 5


def test_an_untrustworthy_run_warns(site):
    with pytest.warns(RuntimeWarning, match="do not trust"):
        assert not siftwell.run(recipe(), start=f"{site.url}/nowhere").ok


def test_the_public_names():
    assert {name for name in siftwell.__all__ if getattr(siftwell, name)} == {
        *(
            "Recipe",
            "Record",
            "field",
            "extract",
            "read",
            "run",
            "suggest",
            "Result",
            "SiteCrawler",
            "WebScraper",
            "Page",
            "Request",
        ),
        *(
            "parse_rows",
            "parse_value",
            "Money",
            "Range",
            "Rate",
            "Rejection",
            "Reason",
            "Reject",
            "InvalidValue",
        ),
        *("SiftwellError", "RecipeError", "Node", "Change", "ProgressUpdate", "CrawlKeywords"),
    }


def test_nested_records_come_back_from_the_state_file_with_their_types(site):
    site.pages = {"/": "<h1>Tour</h1><ul><li><b>2026-03-01</b><i>5</i></ul>"}
    dates = {
        "each": "li",
        "fields": {"on": {"css": "b", "type": "date"}, "fee": {"css": "i", "type": "number"}},
    }
    (tour,) = crawl(site.url, {"tours": {"fields": {"name": "h1", "dates": dates}}}).records()
    assert tour["dates"] == [{"on": date(2026, 3, 1), "fee": 5}]
    assert isinstance(tour["dates"][0]["fee"], Decimal)


def test_ctrl_c_while_pages_are_sorted_is_no_damage(site, tmp_path, monkeypatch):
    def interrupted(_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("siftwell.store.connection.natural_key", interrupted)
        with pytest.raises(KeyboardInterrupt):
            crawl(site.url, {"cards": {"each": "li", "fields": {"sku": "b"}}}, state=tmp_path / "s")
    site.hits.clear()
    result = crawl(site.url, {"cards": {"each": "li", "fields": {"sku": "b"}}}, state=tmp_path / "s")
    assert (len(list(result.records())), site.paths) == (12, [])
