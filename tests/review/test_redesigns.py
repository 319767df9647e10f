"""Every breaking redesign is caught with the old output intact, and no ordinary churn is."""

import json
from decimal import Decimal

import pytest
from review.overnight import CHANGES, REDESIGNS, night
from review.shop import RECIPE, Shop


@pytest.mark.parametrize("name", REDESIGNS)
def test_a_breaking_redesign_is_not_trusted_and_spares_the_output(shop, state, tmp_path, name):
    output = tmp_path / "goods.csv"
    assert shop.run(state, output=output).ok
    good = output.read_bytes()

    shop.design, selector = REDESIGNS[name]
    result = shop.run(state, output=output)

    assert not result.ok
    assert any(selector in each and shop.site.url in each for each in result.problems), result.problems
    assert result.account.drifted_from == 1
    assert output.read_bytes() == good


@pytest.mark.parametrize("name", CHANGES)
def test_an_ordinary_change_raises_nothing(site, state, name):
    assert night(site, state, 1, name).problems == []


@pytest.mark.parametrize("name", ["most stock is replaced", "a third sells out", "prices rise"])
@pytest.mark.parametrize(
    "redesign",
    [
        "next becomes a button",
        "one category gets a new template",
        "some cards get another class",
        "the price selector hits the instalment",
        "an optional field is renamed",
    ],
)
def test_an_ordinary_change_hides_no_redesign(site, state, name, redesign):
    assert night(site, state, 1, name, redesign).account.alarms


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
    assert f'"a.next" matches on no page, but matched on 12 in run 1: {site.url}/' in drifted.stderr
    assert json.loads((tmp_path / "summary.json").read_text())["drifted_from"] == 1
    assert (tmp_path / "goods.csv").read_bytes() == good
    changes = [json.loads(line)["change"] for line in cli("diff", "shop.siftwell").stdout.splitlines()]
    assert changes == ["unknown"] * 72

    assert cli(*run, "--accept").returncode == 0
    assert len((tmp_path / "goods.csv").read_text().splitlines()) == 1 + 48
