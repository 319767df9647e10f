import pytest

RECIPE = """
locale = "en-GB"
[crawl]
start = ["https://shop.invalid/"]
follow = ["a.next"]
delay = 0
[records.lamps]
each = ".card"
key = "name"
[records.lamps.fields]
name = "h2"
price = { css = ".price", type = "money" }
"""
DETAIL = '[records.lamps.detail]\nlink = "h2 a"\n[records.lamps.detail.fields]\nwatts = { label = "Watts" }\n'


def listing(*cards):
    items = "".join(
        f'<div class=card><h2><a href="/lamp/{n}">{name}</a></h2><p class=price>{price}</p></div>'
        for n, (name, price) in enumerate(cards)
    )
    return f'{items}<a class=next href="/?page=2">next</a><a class=next href="https://other.invalid/">ad</a>'


@pytest.fixture
def recipe(tmp_path):
    path = tmp_path / "lamps.toml"
    path.write_text(RECIPE)
    return path


def test_shows_raw_text_values_counts_ledger_and_links(cli, site, recipe):
    site.pages["/"] = listing(("Arc", "£1,200.50"), ("Bulb", "Call us"), ("Arc", "£3"))
    done = cli("try", recipe, site.url)
    assert done.returncode == 0
    assert '"£1,200.50"  → 1200.50 GBP' in done.stdout
    assert "3 matches in 3 of 3 items" in done.stdout
    assert "3 selected = 1 accepted + 2 rejected" in done.stdout
    assert 'an earlier record has name "Arc"' in done.stdout
    assert f"{site.url}/?page=2" in done.stdout
    assert "1 link of 2 matched" in done.stdout
    assert "other.invalid" not in done.stdout


def test_fetches_once_until_refreshed_and_leaves_only_its_cache(cli, site, recipe, tmp_path):
    site.pages["/"] = [listing(("Arc", "£1")), listing(("Bulb", "£2"))]
    assert "Arc" in cli("try", recipe, site.url).stdout
    recipe.write_text(RECIPE.replace(".price", ".cost"))
    edited = cli("try", recipe, site.url)
    assert (edited.returncode, "0 matches" in edited.stdout, "Arc" in edited.stdout) == (3, True, True)
    assert "Bulb" in cli("try", recipe, site.url, "--refresh").stdout
    assert [hit.path for hit in site.hits if hit.path != "/robots.txt"] == ["/", "/"]
    assert [path.name for path in tmp_path.iterdir() if not path.name.startswith(".lamps.try")] == [
        recipe.name
    ]


def test_a_long_page_is_cut_but_keeps_its_rejections(cli, recipe, tmp_path):
    (tmp_path / "page.html").write_text(listing(*[(f"Lamp {n}", "£5") for n in range(50)], ("\x1b[2J", "?")))
    short = cli("try", recipe, "page.html").stdout
    assert "47 more items" in short
    assert "item 51 of page.html" in short
    assert "\x1b" not in short
    assert "Lamp 49" in cli("try", recipe, "page.html", "--all").stdout


def test_says_when_pages_does_not_match(cli, recipe, tmp_path):
    recipe.write_text(RECIPE.replace("each =", "pages = '/lamp/'\neach ="))
    (tmp_path / "page.html").write_text(listing(("Arc", "£1")))
    done = cli("try", recipe, "page.html", "--url", "https://shop.invalid/")
    assert done.returncode == 0
    assert "pages = '/lamp/' does not match this URL" in done.stdout
    assert "https://shop.invalid/?page=2" in done.stdout


def test_cards_list_their_detail_pages_and_a_detail_page_shows_its_fields(cli, site, recipe):
    recipe.write_text(RECIPE + DETAIL)
    site.pages.update({"/": listing(("Arc", "£1")), "/lamp/0": "<dl><dt>Watts<dd>40</dl>"})
    cards = cli("try", recipe, site.url).stdout
    assert "1 selected = 1 accepted" in cards
    assert f"detail pages of lamps: 1 link\n    {site.url}/lamp/0" in cards
    detail = cli("try", recipe, f"{site.url}/lamp/0")
    assert (detail.returncode, '"40"  → 40' in detail.stdout) == (0, True)


def test_a_page_that_cannot_be_had_is_a_clear_error(cli, site, recipe):
    gone = cli("try", recipe, f"{site.url}/nothing")
    assert (gone.returncode, "404" in gone.stderr) == (1, True)
    typo = cli("try", recipe, "shop.invalid/lamps")
    assert (typo.returncode, "neither a file nor a URL" in typo.stderr) == (2, True)
