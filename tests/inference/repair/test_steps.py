"""A recipe of four steps, run on a site that is then redesigned, and repaired from its state file."""

import json

import pytest
from loopback import Answer

import siftwell
from siftwell.jobs.repair import repair_recipe

pytestmark = pytest.mark.filterwarnings("ignore:siftwell. do not trust")
RECIPE = """[crawl]
follow = []
delay = 0
retries = 0

[records.towns]
each = ".town"
fields = { name = "h2", code = { attr = "data-code" } }

[records.shops]
from = { set = "towns", link = "a.shops", follow = "a.next" }
each = ".shop"
total = { css = ".count", regex = '\\d+' }
fields = { name = ".name", town = { value = "{towns.name}" } }

[records.stock]
from = { set = "towns", url = "/api/{code}" }
json = "lamps"
fields = { lamp = "lamp" }

[records.offers]
from = { set = "towns", form = "#find", fields = { q = "{code}" } }
each = ".offer"
fields = { text = "b" }
"""
TOWNS = {"ash": "Ashford", "dov": "Dover"}


def pages(renames=()):
    cards = "".join(
        f'<div class="town" data-code="{code}"><h2>{name}</h2>'
        f'<a class="shops" href="/in/{code}">Shops</a></div>'
        for code, name in TOWNS.items()
    )
    site = {"/": f'{cards}<form id="find" action="/search"><input name="q"></form>'}
    for code, town in TOWNS.items():
        for query, names in {"": ("Glow", "Wick"), "?page=2": ("Shade", "Bulb")}.items():
            shops = "".join(f'<li class="shop"><b class="name">{town} {name}</b> open</li>' for name in names)
            onward = f'<a class="next" href="/in/{code}?page=2">Next</a>' * (not query)
            site[f"/in/{code}{query}"] = f'<p class="count">4 shops in all</p><ul>{shops}</ul>{onward}'
        site[f"/api/{code}"] = json.dumps(
            {"lamps": [{"lamp": f"{town} {kind}"} for kind in ("desk", "wall")]}
        )
        site[f"/search?q={code}"] = "".join(
            f'<p class="offer"><b>{town} {day}</b></p>' for day in ("May", "June")
        )
    for old, new in dict(renames).items():
        site = {path.replace(old, new): body.replace(old, new) for path, body in site.items()}
    return {
        path: Answer(body, content_type="application/json") if body[0] == "{" else body
        for path, body in site.items()
    }


@pytest.fixture
def repaired_after(site, tmp_path):
    """Run the recipe, redesign the site, and then run and repair in turn while that mends something."""
    recipe, state = tmp_path / "shops.toml", tmp_path / "shops.siftwell"

    def run(renames):
        site.pages = pages(renames)
        result = siftwell.run(recipe, state, start=site.url)
        return {name: list(result.records(name)) for name in ("towns", "shops", "stock", "offers")}

    def rounds(renames):
        recipe.write_text(RECIPE)
        rows, repairs = run({}), []
        assert [len(records) for records in rows.values()] == [2, 8, 4, 4]
        while run(renames) != rows and (not repairs or repairs[-1].is_sound):
            done = repair_recipe(recipe, [str(state)], [str(state)])
            assert done.repair.edits or not done.repair.is_sound
            recipe.write_text(done.text)
            repairs.append(done.repair)
        return recipe.read_text(), repairs

    return rounds


def test_every_step_is_mended_as_the_runs_reach_it(repaired_after):
    names = {"town": "place", "shops": "open", "next": "on", "shop": "store", "count": "sum", "offer": "deal"}
    text, repairs = repaired_after({f'"{old}"': f'"{new}"' for old, new in names.items()})
    assert [repair.is_sound for repair in repairs] == [True, True]
    assert [one.where for one in repairs[0].findings if one.is_missed][-1] == "records.offers"
    assert 'total = { css = ".sum"' in text


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("/api/", "/v2/", "records.stock.from"),
        ('"lamps"', '"items"', "records.stock.json"),
        ('"lamp"', '"title"', "records.stock.fields.lamp"),
        ('"find"', '"query"', "records.offers.from.form"),
        ("q=", "term=", "records.offers.from"),
        ('name="q"', 'name="term"', "records.offers.from.form"),
    ],
)
def test_a_request_or_json_path_that_broke_is_named_though_another_step_is_mended(
    repaired_after, old, new, named
):
    _, (repair,) = repaired_after({old: new, '"shop"': '"store"'})
    assert [one.where for one in repair.findings if one.is_doubt] == [named]
    assert [one.where for one in repair.findings if one.edit] == ["records.shops.each"]
