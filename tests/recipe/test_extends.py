import json
import re
import tomllib
from pathlib import Path

import pytest

import siftwell
from siftwell import Recipe, RecipeError
from siftwell.jobs.overrides import edited
from siftwell.store.state import StateFile
from siftwell.testing import assert_fixtures, snapshot

MANUAL = (Path(__file__).parents[2] / "docs/recipes.md").read_text()
BASE, SHOP = re.findall(r"^```toml\n(# (?:base|shop)\.toml.*?)^```", MANUAL, re.M | re.S)
PAGE = '<div class="card"><h2>Tea</h2><h3>Green</h3><p class="cost">£2.50</p></div>'
SET = "[records.a.fields]\nname = 'h1'\n"


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(**files):
        for name, text in files.items():
            path = Path(f"{name.replace('__', '/')}.toml")
            path.parent.mkdir(exist_ok=True)
            path.write_text(text)

    return write


def test_tables_merge_and_other_values_replace(write):
    write(base=BASE, shop=SHOP.replace("{ start", "{ deny = '/login', start"))
    recipe = Recipe.load("shop.toml")
    assert (recipe.locale, recipe.crawl.delay, recipe.crawl.deny) == ("en-GB", 2, ("/login",))
    assert siftwell.extract(recipe, PAGE)[0] == [{"name": "Tea", "price": 2.5, "price_currency": "GBP"}]
    assert Recipe.from_dict(tomllib.loads(Path("shop.toml").read_text())) == recipe


def test_a_list_of_one_replaces_a_whole_field(write):
    write(base=BASE, shop=SHOP.replace('{ css = ".cost" }', '[{ xpath = ".//p" }]'))
    assert siftwell.extract("shop.toml", PAGE)[0] == [{"name": "Tea", "price": "£2.50"}]


def test_headers_replace_in_any_case(write):
    write(
        base="[crawl.headers]\nUser-Agent = 'old'\nAccept = 'all'",
        shop=f"extends = 'base.toml'\ncrawl.headers.user-agent = 'new'\n{SET}",
    )
    assert Recipe.load("shop.toml").crawl.headers == {"Accept": "all", "user-agent": "new"}


def test_later_bases_win_and_a_shared_one_counts_once(write):
    write(
        root="crawl = { delay = 1, retries = 1, concurrency = 1 }",
        left="extends = 'root.toml'\ncrawl = { delay = 2, retries = 2 }",
        right="extends = 'root.toml'\ncrawl = { retries = 3 }",
        shop=f"extends = ['left.toml', 'right.toml']\n{SET}",
    )
    crawl = Recipe.load("shop.toml").crawl
    assert (crawl.delay, crawl.retries, crawl.concurrency) == (2, 3, 1)


def test_paths_count_from_the_file_that_has_them(write, tmp_path):
    write(
        shared__root="crawl.start_file = 'urls.txt'",
        shared__base="extends = 'root.toml'\nvars.point.file = 'points.csv'",
        shops__shop=f"extends = '../shared/base.toml'\nvars.city.file = 'cities.csv'\n{SET}",
    )
    assert [Path(file).resolve() for file in Recipe.load("shops/shop.toml").files] == [
        tmp_path / name for name in ("shared/urls.txt", "shared/points.csv", "shops/cities.csv")
    ]


@pytest.mark.parametrize(
    ("base", "own", "start"),
    [
        ("crawl.dealy = 1", SET, "base.toml (extended by shop.toml): crawl.dealy: unknown key"),
        ("crawl.delay = 1", f"crawl.delay = 'x'\n{SET}", "shop.toml: crawl.delay: expected"),
        ("crawl.delay = 'x'", f"crawl.retries = 1\n{SET}", "base.toml (extended by shop.toml): crawl.delay"),
        (
            "records.a.fields.'a b' = [{ css = '[' }]",
            SET,
            'base.toml (extended by shop.toml): records.a.fields."a b"',
        ),
        ("words.en.yes = 1", SET, "base.toml (extended by shop.toml): words.en.yes must be"),
        ("records.a.fields.b.value = '{nmae}'", SET, "base.toml (extended by shop.toml): records.a.fields.b"),
        (
            "records.a.fields.b.css = 'b'",
            "records.a.fields.b.label = 'B'",
            "shop.toml with base.toml: records.a.fields.b: css and label cannot go together",
        ),
        ("crawl = [", SET, "base.toml (extended by shop.toml): not valid TOML"),
        ("locale = 'en'", "", "shop.toml: there is no record set"),
        ("extends = 'gone.toml'", SET, "base.toml: extends: there is no file gone.toml"),
        ("extends = 3", SET, "base.toml: extends: expected text"),
        ("extends = 'https://x.example/a.toml'", SET, "base.toml: extends: expected a file's name"),
        (
            "extends = './shop.toml'",
            SET,
            "base.toml: extends: goes round in a circle (shop.toml → base.toml → shop",
        ),
        (
            "[crawl]\nextends = 'a.toml'",
            SET,
            "base.toml (extended by shop.toml): crawl.extends: this line goes at",
        ),
        (SET, f"{SET}extends = 'a.toml'", "shop.toml: records.a.fields.extends: this line goes at the top"),
        ("plugin = 'mine.py'", SET, "base.toml (extended by shop.toml): plugin: a recipe runs no code"),
    ],
)
def test_an_error_names_the_file_that_holds_the_key(write, base, own, start):
    write(base=base, shop=f"extends = 'base.toml'\n{own}")
    with pytest.raises(RecipeError) as raised:
        Recipe.load("shop.toml")
    assert str(raised.value).startswith(start)


def test_too_many_files_are_refused(write):
    write(**{f"r{number}": f"extends = 'r{number + 1}.toml'" for number in range(102)})
    with pytest.raises(RecipeError, match="more than 100 files"):
        Recipe.load("r0.toml")


def test_the_state_file_keeps_the_merged_recipe(write, site):
    write(base=BASE, shop=SHOP)
    site.pages = {"/": PAGE}
    assert siftwell.run("shop.toml", "shop.siftwell", start=site.url, delay=0).ok
    with StateFile("shop.siftwell") as state:
        stored = json.loads(state.run().recipe)
    assert "extends" not in stored
    assert stored["records"]["goods"]["fields"]["price"] == {"css": ".cost", "type": "money"}


def test_an_edit_to_the_base_reaches_extract_and_fixtures(write):
    write(base=BASE, shop=SHOP)
    Path("page.html").write_text(PAGE)
    snapshot("shop.toml", "page.html", to="fixtures")
    assert_fixtures("shop.toml", "fixtures")
    assert siftwell.extract("shop.toml", PAGE)[0][0]["name"] == "Tea"
    write(base=BASE.replace('"h2"', '"div h3"'))
    assert siftwell.extract("shop.toml", PAGE)[0][0]["name"] == "Green"
    with pytest.raises(AssertionError, match="Green"):
        assert_fixtures("shop.toml", "fixtures")


@pytest.mark.parametrize(
    ("old", "new", "still_extends"),
    [
        ('"h2"', '"h3"', True),
        ('".cost"', '"p"', True),
        ("0.10", "0.20", True),
        ('css = ".cost"', 'label = "A"', False),
    ],
)
def test_an_edit_overrides_the_base_where_it_can(write, old, new, still_extends):
    write(base=BASE.replace("delay = 2", "delay = 0.10"), shop=SHOP)
    wholes = []

    def edit(whole):
        assert old in whole
        wholes.append(whole.replace(old, new))
        return wholes[0]

    text = edited(Path("shop.toml"), SHOP, edit)
    write(mended=text, whole=wholes[0])
    assert Recipe.load("mended.toml") == Recipe.load("whole.toml") != Recipe.load("shop.toml")
    assert text.startswith("# shop.toml") == ("extends =" in text) == still_extends
