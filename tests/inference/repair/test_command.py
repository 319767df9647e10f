import json
import re

RECIPE = """# Lamps, checked weekly.
locale = "en-GB"

[crawl]
start = ["https://shop.invalid/"]
follow = [
    "a.next",   # the pager
]
delay = 0

[records.lamps]
pages = '/(page/\\d+)?$'
each = '.card'   # one lamp

[records.lamps.fields]
name = "h2"   # as printed
price = { css = ".price", type = "money", min = 0 }   # with VAT

[records.lamps.detail]
link = "a.more"

[records.lamps.detail.fields.watts]
label = "Watts"   # on the box
type = "integer"
"""
RENAMES = {"card": "tile", "price": "cost", "next": "onward", "more": "open", "Watts": "Power"}


def shop(renames=None):
    pages = {}
    for page in range(3):
        numbers = range(4 * page, 4 * page + 4)
        cards = "".join(
            f'<div class="card"><h2>Lamp {n}</h2><p class="price">£{n + 20}.50</p>'
            f'<a class="more" href="/lamp/{n}">See</a></div>'
            for n in numbers
        )
        onward = f'<a class="next" href="/page/{page + 1}">Onward</a>' * (page < 2)
        pages[f"/page/{page}" if page else "/"] = cards + onward
        pages |= {
            f"/lamp/{n}": f"<h1>Lamp {n}</h1><dl><dt>Watts<dd>{n + 40}<dt>Cord<dd>2</dl>" for n in numbers
        }
    for old, new in (renames or {}).items():
        pages = {path: html.replace(old, new) for path, html in pages.items()}
    return pages


def save(folder, pages):
    folder.mkdir()
    for path, html in pages.items():
        (folder / f"p{path.replace('/', '-')}.html").write_text(html)


def test_only_what_broke_changes_and_comments_stay(cli, tmp_path):
    (tmp_path / "lamps.toml").write_text(RECIPE)
    save(tmp_path / "old", shop())
    save(tmp_path / "new", shop(RENAMES))
    done = cli("repair", "lamps.toml", "--before", "old", "--after", "new")
    expected = RECIPE.replace(".card", ".tile").replace(".price", ".cost").replace('"Watts"', '"Power"')
    assert done.returncode == 0, done.stderr
    assert done.stdout == expected.replace("a.next", "//a[normalize-space()='Onward']").replace(
        "a.more", ".open"
    )
    assert "12 of 12 seen before have their old value" in done.stderr
    assert (tmp_path / "lamps.toml").read_text() == RECIPE


def test_a_sound_recipe_is_printed_as_it_is_and_a_lost_field_is_named(cli, tmp_path):
    (tmp_path / "lamps.toml").write_text(RECIPE)
    save(tmp_path / "old", shop())
    save(tmp_path / "new", shop({'<p class="price">': "<p><del>"}))
    same = cli("repair", "lamps.toml", "--before", "old", "--after", "old")
    assert (same.returncode, same.stdout, "not broken" in same.stderr) == (0, RECIPE, True)
    lost = cli("repair", "lamps.toml", "--before", "old", "--after", "new")
    assert (lost.returncode, lost.stdout) == (1, RECIPE)
    assert "Not mended: records.lamps.fields.price" in lost.stderr
    assert cli("repair", "lamps.toml", "--before", "old", "--after", "missing").returncode == 2


def test_a_crawl_whose_links_broke_is_mended_in_two_rounds_from_its_state_file(cli, site, tmp_path):
    recipe = tmp_path / "lamps.toml"
    recipe.write_text(re.sub("pages = .*", "", RECIPE))
    site.pages.update(shop())
    run = ("run", recipe, "--start", site.url)
    rows = [json.loads(line) for line in cli(*run).stdout.splitlines()]
    site.pages.update(shop(RENAMES))
    for is_first in (True, False):
        assert cli(*run).returncode == 3
        done = cli("repair", recipe, "--before", "lamps.siftwell", "--after", "lamps.siftwell")
        assert done.returncode == 0, done.stderr
        assert ("may need a second repair" in done.stderr) == is_first
        recipe.write_text(done.stdout)
    assert [json.loads(line) for line in cli(*run).stdout.splitlines()] == rows
    assert len(rows) == 12


def test_fixtures_serve_as_the_old_pages(cli, tmp_path):
    (tmp_path / "lamps.toml").write_text('[records.lamps]\neach = ".card"\nfields.name = "h2"\n')
    save(tmp_path / "old", {"/": shop()["/"]})
    save(tmp_path / "new", shop(RENAMES))
    assert cli("snapshot", "lamps.toml", "old", "--to", "fixtures").returncode == 0
    done = cli("repair", "lamps.toml", "--before", "fixtures", "--after", "new")
    assert (done.returncode, done.stdout) == (0, '[records.lamps]\neach = ".tile"\nfields.name = "h2"\n')
