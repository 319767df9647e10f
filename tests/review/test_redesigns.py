"""Every breaking redesign is caught with the old output intact, and no ordinary churn is."""

import json
import re
from decimal import Decimal

import pytest
from loopback import Answer, redirect
from review.shop import RECIPE, Shop


def swap(old, new, on=""):
    return lambda path, html: re.sub(old, new, html) if on in path else html


def price_is(other):
    return lambda path, html: html.replace('"price"', '"cost"').replace(f'"{other}"', '"price"')


def list_price(path, html):
    def both(found):
        return f'"price">£{Decimal(found[1]) + 9}</b> <b class="ours">£{found[1]}'

    return re.sub(r'"price">£([\d.]+)', both, html)


def first_card_promoted(path, html):
    return re.sub('"card"', '"promo"', html, count=1)


def later_pages(answer):
    return lambda path, html: html if path.endswith(("/", "/1")) else answer


NEXT, CARD, PRICE = '"a.next"', '"article.card"', '".price"'
REDESIGNS = {
    "next is renamed": (swap('"next"', '"onward"'), NEXT),
    "next becomes a button": (swap('<a class="next".*?</a>', "<button>More</button>"), NEXT),
    "next is renamed in one category": (swap('"next"', '"onward"', "/nuts"), NEXT),
    "next becomes a button in one category": (swap('<a class="next".*?</a>', "<button>", "/nuts"), NEXT),
    "next leads back to the first page": (swap(r'/\d">Next', '/1">Next'), NEXT),
    "the menu is renamed": (swap('"category"', '"aisle"'), '"a.category"'),
    "one link of the menu is renamed": (swap('"category" href="/tea', '"new" href="/tea'), '"a.category"'),
    "half of the menu is left to a script": (swap("<a[^>]*>(tea|nuts|honey)</a>", ""), '"a.category"'),
    "later pages are not found": (later_pages(Answer(status=404)), NEXT),
    "later pages redirect home": (later_pages(redirect("/")), NEXT),
    "later pages want a login": (later_pages("<h1>Please sign in</h1>"), CARD),
    "cards are renamed": (swap('"card"', '"tile"'), CARD),
    "one category gets a new template": (swap("article", "section", "/nuts"), CARD),
    "one page gets a new template": (swap("article", "section", "/nuts/3"), CARD),
    "some cards get another class": (swap(r'"card"( data-sku="\w+[1-4]")', r'"promo"\1'), CARD),
    "scripts build the listings": (swap("(?s)<article.*</article>", "<div id=app></div><script>"), CARD),
    "the price is renamed": (swap('"price"', '"cost"'), PRICE),
    "the price is renamed in one category": (swap('"price"', '"cost"', "/nuts"), PRICE),
    "a second price appears in one category": (swap('"monthly"', '"price"', "/nuts"), PRICE),
    "the price selector hits the instalment": (price_is("monthly"), PRICE),
    "it does so in one category": (lambda p, h: price_is("monthly")(p, h) if "/nuts" in p else h, PRICE),
    "the price selector hits the list price": (list_price, PRICE),
    "the price selector hits the postage": (swap(r'"price">£[\d.]+', '"price">£39.99'), PRICE),
    "prices come in pence": (swap(r"(£\d+)\.", r"\1"), PRICE),
    "prices come in dollars": (swap("£", "US$"), PRICE),
    "the name selector matches a badge too": (swap("<h2", '<p class="name">New</p><h2'), '".name"'),
    "the name selector hits the link": (swap(r'(?s)"name"(.*?)"more"', r'"title"\1"name"'), '".name"'),
    "an optional field is renamed": (swap('"origin"', '"from"'), '".origin"'),
    "an optional field is left to a script": (swap(r'("origin">)\w+', r"\1"), '".origin"'),
    "each page's first card gets another class": (first_card_promoted, CARD),
    "names are cut short": (swap(r'("name">\w+) [^<]+', r"\1…"), '".name"'),
    "every key gets a prefix": (swap('data-sku="', 'data-sku="item-'), "sku"),
    "the key becomes the same everywhere": (swap(r'data-sku="\w+"', 'data-sku="{id}"'), "sku"),
}


@pytest.mark.parametrize("name", REDESIGNS)
def test_a_breaking_redesign_is_not_trusted_and_spares_the_output(shop, state, tmp_path, name):
    output = tmp_path / "goods.csv"
    assert shop.run(state, output=output).ok
    good = output.read_bytes()

    shop.design, selector = REDESIGNS[name]
    result = shop.run(state, output=output)

    assert not result.ok
    assert any(selector in alarm and shop.site.url in alarm for alarm in result.account.alarms), (
        result.problems
    )
    assert result.account.drifted_from == 1
    assert output.read_bytes() == good


def churn(shop):
    """Remove, reprice and add a tenth each, and give the rows that a diff should have."""
    tenth = len(shop.goods) // 10
    rows = {(sku, "removed") for sku in shop.sell(tenth)}
    for good in shop.random.sample(list(shop.goods.values()), tenth):
        was, good.price = (
            good.price,
            round(good.price * Decimal(shop.random.choice(["0.4", "0.9", "1.2"])), 2),
        )
        rows.add((good.sku, "changed", "price", was, good.price))
    return rows | {(shop.add(), "added") for _ in range(tenth)}


def test_twenty_runs_of_churn_raise_nothing_and_give_an_exact_diff(shop, state, diff):
    shop.run(state)
    for _ in range(20):
        expected = churn(shop)
        assert shop.run(state).problems == []
        assert sorted(diff()) == sorted(expected)


@pytest.mark.parametrize(("on_sale", "share"), [(12, "0.3"), (120, "0.499")])
def test_a_sale_that_fills_whole_pages_is_no_drift(shop, state, on_sale, share):
    shop.run(state)
    for good in sorted(shop.goods.values(), key=lambda good: good.category)[:on_sale]:
        good.price = round(good.price * Decimal(share), 2)
    assert shop.run(state).problems == []


@pytest.mark.parametrize(("now", "alarms"), [('<i class="from">Peru</i>', 1), ("", 0)])
def test_a_rare_field_that_empties_is_drift_only_if_it_is_still_shown(shop, state, now, alarms):
    for number, good in enumerate(shop.goods.values()):
        good.origin = "Peru" if number < 3 else None
    footer = "<footer>We ship to Peru</footer>"
    shop.design = lambda path, html: html + footer
    shop.run(state)
    shop.design = lambda path, html: html.replace('<i class="origin">Peru</i>', now) + footer
    assert ['".origin"' in alarm for alarm in shop.run(state).problems] == [True] * alarms


def test_the_command_exits_3_until_the_drift_is_accepted(site, cli, recipe_file, tmp_path):
    shop = Shop(site)
    run = ("run", recipe_file(RECIPE), "--start", site.url, "-o", "goods.csv", "--summary", "summary.json")
    assert cli(*run).returncode == 0
    good = (tmp_path / "goods.csv").read_bytes()

    shop.replace('"next"', '"onward"')
    drifted = cli(*run)
    assert drifted.returncode == 3
    assert f'"a.next" matches on no page, but matched on 12 in run 1, such as {site.url}/' in drifted.stderr
    assert json.loads((tmp_path / "summary.json").read_text())["drifted_from"] == 1
    assert (tmp_path / "goods.csv").read_bytes() == good
    changes = [json.loads(line)["change"] for line in cli("diff", "shop.siftwell").stdout.splitlines()]
    assert changes == ["unknown"] * 72

    assert cli(*run, "--accept").returncode == 0
    assert len((tmp_path / "goods.csv").read_text().splitlines()) == 1 + 48
