import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from crawling import SHOP_RECIPE, shop

from siftwell.cli.main import COMMANDS, main, parser_for

REFERENCE = Path(__file__).parents[2] / "docs" / "commands.md"
PRODUCT = '<article data-sku="{}"><p class="price">£5.50</p></article>'.format


@pytest.fixture(autouse=True)
def recipe(tmp_path):
    (tmp_path / "shop.toml").write_text(SHOP_RECIPE)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_option_has_help_and_is_in_the_reference(name):
    section = REFERENCE.read_text().partition(f"## siftwell {name}\n")[2].partition("\n## ")[0]
    assert section
    assert name in parser_for(name).format_help()
    for action in parser_for(name)._actions:
        assert action.help
        if action.option_strings and action.dest != "help":
            assert any(re.search(rf"{option}\b", section) for option in action.option_strings), action


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "siftwell", "run", "--help"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "--retry-failed" in done.stdout
    assert not re.search("pycurl|turbohtml|msgspec|babel|rich", done.stderr)


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["rnu"], 2, 'did you mean "run"'),
        (["run", "shop.toml", "--dealy", "0"], 2, 'did you mean "--delay"'),
        (["https://shop.example/"], 2, "siftwell scrape URL"),
        (["shop.toml"], 2, "siftwell run RECIPE"),
        (["runs", "."], 1, "is a folder"),
        (["run", "none.toml"], 2, "none.toml"),
        (["run", "shop"], 2, "Did you mean shop.toml?"),
        (["try", "http://127.0.0.1/"], 2, "siftwell scrape URL"),
        (["run", "shop.toml"], 2, "nowhere to start"),
        (["extract", "shop.toml", "none.html"], 2, "none.html: there is no such file"),
        (["export", "none.siftwell"], 1, "no such state file"),
    ],
)
def test_a_slip_gets_a_message_and_a_status(tmp_path, monkeypatch, capsys, words, status, message):
    monkeypatch.chdir(tmp_path)
    assert main(words) == status
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    "options",
    [
        ["-o", "no/folder.csv"],
        ["-o", "out.docx"],
        ["--summary", "no/s.json"],
        ["--state", "no/s"],
        ["--delay", "-1"],
    ],
)
def test_what_cannot_work_is_found_before_the_crawl(site, cli, options):
    done = cli("run", "shop.toml", "--start", site.url, *options)
    assert done.returncode in (1, 2)
    assert site.hits == []


def test_a_run_writes_rows_rejections_a_summary_and_a_ledger(site, tmp_path, cli):
    site.pages = shop(10)
    site.pages["/product/3"] = '<article data-sku="S3">\n<p class="price">\x1b[2Jask</p></article>'
    del site.pages["/product/4"]
    done = cli("run", "shop.toml", "--start", site.url, "-o", "shop.jsonl", "--summary", "s.json")
    assert (done.returncode, done.stdout) == (0, "")
    assert "11 found = 10 fetched + 1 gone" in done.stderr
    assert "9 selected = 8 accepted + 1 rejected (1 invalid)" in done.stderr
    assert "\x1b" not in done.stderr
    assert '"price":0.50,' in (tmp_path / "shop.jsonl").read_text().replace(" ", "")
    assert len(list(tmp_path.glob("shop.rejected.*"))) == 1
    summary = json.loads((tmp_path / "s.json").read_text())
    assert (summary["finished"], summary["ok"], summary["problems"]) == (True, True, [])
    assert summary["urls"] == {
        "found": 11,
        "fetched": 10,
        "redirected": 0,
        "skipped": 0,
        "gone": 1,
        "failed": 0,
        "pending": 0,
        "reused": 0,
    }
    assert cli("export", "shop.siftwell").stdout == (tmp_path / "shop.jsonl").read_text()


def test_a_broken_run_exits_3_and_spares_the_good_output_also_on_export(site, tmp_path, cli):
    site.pages = shop(10)
    run = ["run", "shop.toml", "--start", site.url, "-o", "shop.csv"]
    cli(*run)
    good = (tmp_path / "shop.csv").read_bytes()
    site.pages = {path: html.replace("article", "section") for path, html in site.pages.items()}
    for done in (cli(*run), cli("export", "shop.siftwell", "-o", "shop.csv")):
        assert done.returncode == 3
        assert "shop.partial.csv" in done.stderr
        assert (tmp_path / "shop.csv").read_bytes() == good
    assert "siftwell repair shop.toml --before shop.siftwell@1 --after shop.siftwell" in cli(*run).stderr
    assert cli("extract", "shop.toml", "shop.siftwell@1").stdout.count("sku") == 10


def test_one_bad_file_costs_only_itself_and_is_named(tmp_path, cli):
    files = {
        "b.html": PRODUCT("B").encode(),
        "empty.html": b"",
        "pic.html": b"\x89PNG\0\0",
        "a.html": PRODUCT("A").encode(),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    done = cli("extract", "shop.toml", *files, "missing.html")
    assert [json.loads(line)["sku"] for line in done.stdout.splitlines()] == ["B", "A"]
    assert all(name in done.stderr for name in ("empty.html", "pic.html", "missing.html"))
    assert done.returncode == 3


def test_verbose_shows_raw_text_beside_each_value(cli):
    done = cli("extract", "shop.toml", "-", "--verbose", input=PRODUCT("A"))
    assert re.search(r'price +"£5.50" +→ 5.50', done.stderr)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_progress_line_and_a_table(site, tmp_path):
    site.pages = shop(5)
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "siftwell", "run", "shop.toml", "--start", site.url, "--delay", "0.2"]
    subprocess.run(command, cwd=tmp_path, stdout=theirs, stderr=theirs, timeout=60, check=True)
    screen = os.read(ours, 100_000).decode()
    os.close(ours)
    os.close(theirs)
    assert re.search(r"\d of 6 URLs · \d record", screen)
    assert "price_currency" in screen
    assert '"sku"' not in screen


def test_the_summary_of_an_extraction_spares_the_recipes_own_files(tmp_path, cli):
    (tmp_path / "towns.csv").write_text("name\nRiga\n")
    (tmp_path / "page.html").write_text(PRODUCT("a"))
    (tmp_path / "shop.toml").write_text(f'{SHOP_RECIPE}\n[vars]\ntown = {{ file = "towns.csv" }}\n')
    done = cli("extract", "shop.toml", "page.html", "--summary", "towns.csv")
    assert (done.returncode, (tmp_path / "towns.csv").read_text()) == (2, "name\nRiga\n")
    assert "would overwrite" in done.stderr
