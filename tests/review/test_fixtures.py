import json
import os
import shutil
import subprocess
import sys
from decimal import Decimal

import pytest
from loopback import Answer
from review.shop import DETAILED, RECIPE, Shop, command, recipe

import siftwell
from siftwell.fixtures.files import is_fixture_folder, read_fixture_pages
from siftwell.testing import assert_fixtures, snapshot

CARD = '<article class="card" data-sku="{}"><h2 class="name">{}</h2><b class="price">{}</b></article>\n'
PAGE = CARD.format("A", "Café", "£1.50") + CARD.format("B", "Tea", "Ask us") + CARD.format("C", "Nut", "£3")


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "fixtures"


@pytest.fixture
def taken(tmp_path, folder):
    (tmp_path / "list.html").write_text(PAGE + '<a class="next" href="2">Next</a>', encoding="utf-8")
    (path,) = snapshot(RECIPE, tmp_path / "list.html", to=folder, url="https://shop.test/tea/1")
    return path


def failure(plan, folder):
    with pytest.raises(AssertionError) as raised:
        assert_fixtures(plan, folder)
    return [line.strip() for line in str(raised.value).splitlines()]


def test_a_fixture_reads_well(taken):
    fixture = json.loads(taken.read_text("utf-8"), parse_float=Decimal)
    assert (fixture["format"], fixture["url"]) == (2, "https://shop.test/tea/1")
    assert fixture["parser"].startswith("turbohtml 1.")
    record = {"sku": "A", "name": "Café", "price": Decimal("1.50"), "price_currency": "GBP", "origin": None}
    assert fixture["expected"]["sets"]["goods"][:2] == [
        {"item": 1, "record": record},
        {"item": 2, "rejected": {"field": "price", "reason": "invalid", "raw": "Ask us"}},
    ]
    assert '"name": "Café",\n' in taken.read_text("utf-8")


def test_the_commands_show_differences_and_update_accepts_them(cli, recipe_file, folder):
    assert cli("snapshot", recipe_file(), "-", "--to", folder, input=PAGE).returncode == 0
    assert command("test", recipe_file(), folder) == 0
    edited = recipe_file(recipe(fields={"name": ".price"}))
    differing = cli("test", edited, folder, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert differing.returncode == 1
    assert r'goods item 3, name: expected "Nut", got "\xa33"' in differing.stdout
    assert command("test", edited, folder, "--update") == 0
    assert command("test", edited, folder) == 0


@pytest.mark.parametrize(
    ("edited", "said"),
    [
        (recipe(each="article:not(:first-child)"), "goods item 1: missing; expected the record"),
        (recipe(fields={"origin": None}), "goods item 1, origin: expected null, got no such field"),
        (recipe(key="price_currency", fields={"price": ".price", "price_currency": "xx"}), "goods item 1:"),
        (recipe(fields={"price": {"css": ".price", "type": "money", "on_invalid": "null"}}), "goods item 2:"),
        (recipe(crawl={"follow": ["a.nxt"]}), "follow: no longer finds 1 link, such as 2"),
    ],
)
def test_every_kind_of_difference_is_named(taken, folder, edited, said):
    assert failure(edited, folder)[1].startswith(said)


def test_one_missing_item_is_one_difference(taken, folder):
    assert len(failure(recipe(each="article:not(:first-child)"), folder)) == 2


def test_a_folder_with_no_fixtures_fails(cli, recipe_file, tmp_path):
    done = cli("test", recipe_file(), tmp_path, "--update")
    assert (done.returncode, "holds no fixtures" in done.stderr) == (1, True)
    assert not is_fixture_folder(tmp_path)
    assert "no fixtures" in failure(RECIPE, tmp_path / "absent")[0]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"format": 2', '"format": 3, "novel": 1', "newer siftwell"),
        ('"url"', "<<<<<<< HEAD", "not a sound fixture"),
        ('"page": "', '"page": "../', "not a sound fixture"),
        ('"page": "', '"page": "lost', "cannot read the fixture"),
    ],
)
def test_a_damaged_fixture_fails_with_its_cause(taken, folder, old, new, said):
    taken.write_text(taken.read_text("utf-8").replace(old, new), "utf-8")
    assert said in failure(RECIPE, folder)[0]


def test_a_page_whose_expectations_were_lost_fails(taken, folder):
    shutil.copy(next(folder.glob("*.html")), folder / "other.page.html")
    assert "other.page.html has lost" in failure(RECIPE, folder)[0]


def test_a_pick_from_a_state_file_is_small_and_has_the_rare_cases(shop, state, folder):
    shop.goods["G0119"].price = "Ask us"
    shop.design = lambda path, html: html.replace("grams", "x") if path == "/item/G0077" else html
    shop.run(state, DETAILED)
    paths = snapshot(DETAILED, state, to=folder)
    written = "".join(path.read_text("utf-8") for path in paths)
    assert len(paths) <= 12
    assert all(part in written for part in ('"Ask us"', '"missing_element"', '"grams": 1'))
    assert all(page.fetched_at and page.url for page in read_fixture_pages(folder))
    assert snapshot(DETAILED, state, to=folder) == paths

    shop.site.hits.clear()
    assert_fixtures(DETAILED, folder)
    broken = recipe(detail={"link": "a.more", "fields": {"grams": ".grams"}})
    assert any(line.startswith("goods detail item 1, grams: expected 1") for line in failure(broken, folder))
    assert shop.site.hits == []


def test_relative_dates_keep_the_day_on_which_the_page_was_fetched(site, state, folder):
    site.pages["/"] = "<p>yesterday</p>"
    fields = {"day": {"css": "p", "type": "date"}}
    plan = {"locale": "en", "crawl": {"start": site.url}, "records": {"days": {"fields": fields}}}
    siftwell.run(plan, state, delay=0)
    (path,) = snapshot(plan, state, to=folder)
    fixture = json.loads(path.read_text())
    path.write_text(json.dumps(fixture | {"fetched_at": "2020-03-01T12:00:00Z"}))
    assert failure(plan, folder)[1].endswith('got "2020-02-29"')


def test_pages_keep_their_bytes_through_a_git_checkout(tmp_path, folder, lacking):
    if not shutil.which("git"):
        lacking("git")
    bodies = [
        "<meta charset=windows-1257><p>Šiauliai\r\nir\nKaunas</p>".encode("cp1257"),
        "<p>Šiauliai\nir</p>".encode("utf-16"),
        b"<p>one\ntwo</p>\n",
    ]
    for number, body in enumerate(bodies):
        (tmp_path / f"{number}.html").write_bytes(body)
    plan = {"records": {"texts": {"regex": r"(?s)<p>(.*)</p>", "fields": {"text": {"group": 1}}}}}
    snapshot(plan, *sorted(tmp_path.glob("*.html")), to=folder)
    for words in ("init", "add .", f"checkout-index --all --prefix={tmp_path}/windows/"):
        git = ["git", "-c", "core.autocrlf=true", *words.split()]
        subprocess.run(git, cwd=folder, check=True, capture_output=True)
    assert b"\r\n" in next((tmp_path / "windows").glob("*.json")).read_bytes()
    assert [page.body for page in read_fixture_pages(tmp_path / "windows")] == bodies
    assert_fixtures(plan, tmp_path / "windows")


def test_line_endings_that_were_changed_all_the_same_are_put_back(taken, folder):
    (page,) = folder.glob("*.html")
    body = page.read_bytes()
    page.write_bytes(body.replace(b"\n", b"\r\n"))
    assert next(read_fixture_pages(folder)).body == body


def test_no_secret_reaches_a_fixture_or_a_report_though_the_page_echoes_it(site, state, folder, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "tok-5ecret-value-1")
    site.pages["/?api_key=5ecret-in-url"] = lambda hit: Answer(
        f'<article class="card">{hit.headers["Authorization"]} 5ecret-cookie'
        f'<input name="csrf_token" value="5ecret-csrf"></article>{PAGE}',
        headers={"Set-Cookie": "session=5ecret-cookie; HttpOnly"},
    )
    plan = recipe(crawl={"headers": {"Authorization": "Bearer ${SHOP_TOKEN}"}})
    Shop(site).run(state, plan, start=f"{site.url}/?api_key=5ecret-in-url")
    snapshot(plan, state, to=folder)
    command("report", state, "-o", folder / "report.html")
    for path in (folder / "report.html", *folder.glob("*.page.html"), *folder.glob("*.json")):
        assert any(mask in path.read_text("utf-8") for mask in ("REDACTED", "${api_key}"))
        assert "5ecret" not in path.read_text("utf-8") + path.name
    assert_fixtures(plan, folder)


def test_an_unreadable_source_writes_nothing(tmp_path, folder):
    (tmp_path / "list.html").write_text("<p>A page</p>")
    with pytest.raises(siftwell.SiftwellError, match="no such file"):
        snapshot(RECIPE, tmp_path / "list.html", tmp_path / "lost.html", to=folder)
    assert not folder.exists()


def test_under_pytest_each_fixture_is_a_test(taken, recipe_file, tmp_path):
    recipe_file()
    (tmp_path / "test_shop.py").write_text(
        "from siftwell.testing import fixture_tests\n"
        "test_same = fixture_tests('shop.toml', 'fixtures')\n"
        "test_other = fixture_tests({'records': {'goods': {'fields': {'sku': 'h2'}}}}, 'fixtures')\n"
        "test_none = fixture_tests('shop.toml', 'absent')\n"
    )
    plain = [sys.executable, "-m", "pytest", "-q", "--disable-plugin-autoload", "--assert=plain"]
    done = subprocess.run(plain, cwd=tmp_path, capture_output=True, text=True)
    assert "2 failed, 3 passed" in done.stdout
    assert 'sku: expected "A", got "Café"' in done.stdout
