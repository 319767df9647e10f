import json
import logging
import re
import signal
import sqlite3
from contextlib import closing
from itertools import pairwise

import pytest
from crawling import crawl, page, start_command, wait_until
from loopback import Answer, Site, redirect

from siftwell.cli.main import main

RECORDS = '[records.{name}]\neach = "h1"\nfields = {{ title = {{}} }}\n'


@pytest.fixture
def fleet(tmp_path, monkeypatch):
    """Writes recipes into the folder `fleet`."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fleet").mkdir()

    def add(name, start, more="delay = 0", table="pages"):
        text = f'[crawl]\nstart = "{start}"\n{more}\n{RECORDS.format(name=table)}'
        (tmp_path / "fleet" / f"{name}.toml").write_text(text)

    return add


def chain(prefix, length):
    return {
        f"/{prefix}{n}": page(f"{prefix}{n}", *[f"/{prefix}{n + 1}"] * (n + 1 < length))
        for n in range(length)
    }


def titles(path):
    return [json.loads(line)["title"] for line in path.read_text().splitlines()]


def test_recipes_on_one_host_share_its_pace_and_its_robots_txt(fleet, site, tmp_path):
    for name in "abcd":
        site.pages |= chain(name, 3)
        fleet(name, f"{site.url}/{name}0", f"delay = {0.08 if name == 'a' else 0.04}")
    assert main(["run", "fleet", "-o", "out/{recipe}.jsonl"]) == 0
    assert [hit.path for hit in site.hits].count("/robots.txt") == 1
    assert site.hits[-1].at - site.hits[1].at > 11 * 0.08 * 0.75 * 0.9
    assert {name: titles(tmp_path / "out" / f"{name}.jsonl") for name in "abcd"} == {
        name: [f"{name}{n}" for n in range(3)] for name in "abcd"
    }


def test_recipes_on_other_hosts_run_side_by_side(fleet, site):
    with Site() as other:
        for name, own, partner in (("a", site, other), ("b", other, site)):
            own.pages = {"/": lambda _, partner=partner: wait_until(lambda: partner.paths, 20) or page("x")}
            fleet(name, own.url)
        assert main(["run", "fleet/a.toml", "fleet/b.toml"]) == 0


def test_a_long_retry_after_turns_every_recipe_away_from_the_host(fleet, site, tmp_path):
    site.fallback = Answer("slow down", 429, {"Retry-After": "7200"})
    for name in "ab":
        fleet(name, f"{site.url}/{name}", "delay = 0.05")
    assert main(["run", "fleet", "--summary", "s.json"]) == 3
    assert len(site.paths) == 1
    recipes = json.loads((tmp_path / "s.json").read_text())["recipes"]
    assert all("Retry-After" in each["problems"][0] for each in recipes.values())
    assert [main(["run", f"fleet/{name}.toml"]) for name in "ab"] == [3, 3]
    assert len(site.paths) == 1


def test_a_robots_txt_that_one_recipe_was_refused_is_asked_for_again(fleet, site):
    rules = Answer("User-agent: *\nDisallow: /b1", content_type="text/plain")
    site.pages = (
        chain("a", 1)
        | chain("b", 2)
        | {"/robots.txt": lambda hit: Answer("", 403) if hit.headers["X-A"] else rules}
    )
    fleet("a", f"{site.url}/a0", 'delay = 0\nheaders = { X-A = "1" }')
    fleet("b", f"{site.url}/b0")
    main(["run", "fleet"])
    assert sorted(site.paths) == ["/a0", "/b0"]


def test_a_broken_recipe_costs_only_itself(fleet, site, tmp_path, capsys):
    site.pages = {"/good": page("fine"), "/bare": "<p>no heading</p>"}
    fleet("good", f"{site.url}/good")
    fleet("empty", f"{site.url}/bare")
    fleet("misspelt", f"{site.url}/good", "dealy = 0")
    fleet("secret", f"{site.url}/good", 'headers = { X-Key = "${NOT_SET_ANYWHERE}" }')
    fleet("damaged", f"{site.url}/good")
    (tmp_path / "fleet/damaged.siftwell").write_text("not a state file")
    assert main(["run", "fleet", "-o", "out/{recipe}.jsonl", "--summary", "s.json"]) == 3
    assert titles(tmp_path / "out/good.jsonl") == ["fine"]
    summary = json.loads((tmp_path / "s.json").read_text())
    statuses = {name: each["status"] for name, each in summary["recipes"].items()}
    assert statuses == {"damaged": 1, "empty": 3, "good": 0, "misspelt": 2, "secret": 2}
    assert (summary["ok"], summary["requests"]) == (False, len(site.hits))
    told = capsys.readouterr().err
    assert "4 of 5 recipes need attention" in told
    assert "NOT_SET_ANYWHERE" in told

    assert main(["report", "fleet"]) == 0
    verdict = (
        (tmp_path / "fleet/report.html").read_text().partition('id="verdict"')[2].partition("</section>")[0]
    )
    assert [name for name in statuses if f"<b>{name}</b>" in verdict] == [
        "damaged",
        "empty",
        "misspelt",
        "secret",
    ]
    assert "dealy" in verdict


def test_the_requests_of_a_recipe_that_ends_broken_are_counted(fleet, site, tmp_path, capsys):
    def block_the_output(_):
        (tmp_path / "out/a.jsonl/in the way").mkdir(parents=True)
        return page("a")

    site.pages = {"/a": [Answer("", 503), block_the_output], "/b": page("b")}
    for name in "ab":
        fleet(name, f"{site.url}/{name}")
    assert main(["run", "fleet", "-o", "out/{recipe}.jsonl", "--summary", "s.json", "--log", "log"]) == 1
    summary = json.loads((tmp_path / "s.json").read_text())
    logged = sum(json.loads(line).get("bytes", 0) for line in (tmp_path / "log").read_text().splitlines())
    assert (summary["requests"], summary["bytes"], summary["retries"]) == (len(site.hits), logged, 1)
    row = next(line for line in capsys.readouterr().err.splitlines() if line.startswith("a "))
    assert row.split()[:6] == ["a", "broken", "-", "-", "-", str(summary["recipes"]["a"]["requests"])]


def test_a_fault_in_one_crawl_frees_its_turn_at_the_host(fleet, site, monkeypatch):
    from siftwell.crawl.session.client import Client

    for_visit = Client.for_visit
    monkeypatch.setattr(
        Client,
        "for_visit",
        lambda self, visit, *rest: 1 / 0 if "/a" in visit.url else for_visit(self, visit, *rest),
    )
    site.pages = chain("a", 2) | chain("b", 3)
    for name in "ab":
        fleet(name, f"{site.url}/{name}0", "delay = 0\nconcurrency = 1")
    assert main(["run", "fleet"]) == 1
    assert site.paths == ["/b0", "/b1", "/b2"]


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_fleet_goes_on_with_the_unfinished_recipes(fleet, site, tmp_path, stop):
    may_answer = []
    site.pages = chain("a", 2) | chain("b", 3)
    site.pages["/b2"] = lambda _: wait_until(lambda: may_answer) or page("b2")
    for name in "ab":
        fleet(name, f"{site.url}/{name}0")

    def is_finished():
        with closing(sqlite3.connect(tmp_path / "fleet/a.siftwell")) as db:
            return db.execute("SELECT 1 FROM runs WHERE stage = 'finished'").fetchone()

    command = ["run", "fleet", "-o", "out/{recipe}.jsonl"]
    with start_command(tmp_path, *command) as process:
        wait_until(lambda: (tmp_path / "out/a.jsonl").exists() and "/b2" in site.paths and is_finished())
        process.send_signal(stop)
    assert process.returncode == (130 if stop is signal.SIGINT else -stop)
    may_answer.append(True)
    assert main(command) == 0
    assert site.paths.count("/a0") == 1
    assert titles(tmp_path / "out/b.jsonl") == ["b0", "b1", "b2"]
    assert main(command) == 0
    assert site.paths.count("/a0") == 2


def test_a_paused_fleet_goes_on_likewise(fleet, site):
    site.pages = chain("a", 1) | chain("b", 3)
    for name in "ab":
        fleet(name, f"{site.url}/{name}0")
    for _ in range(2):
        assert main(["run", "fleet", "--max-pages", "2"]) == 0
    assert sorted(site.paths) == ["/a0", "/b0", "/b1", "/b2"]


def test_a_finished_recipe_whose_output_is_gone_is_run_again(fleet, site, tmp_path):
    site.pages = chain("a", 1) | chain("b", 3)
    for name in "ab":
        fleet(name, f"{site.url}/{name}0")
    command = ["run", "fleet", "--max-pages", "2", "-o", "{recipe}.jsonl"]
    main(command)
    (tmp_path / "a.jsonl").unlink()
    main(command)
    assert titles(tmp_path / "a.jsonl") == ["a0"]


def test_cookies_codes_and_a_broken_recipes_keys_stay_out_of_the_log(fleet, site, tmp_path):
    links = page("a", "/ses/COOKIE123456789/x", "/back?code=OAUTH1234567890123")
    site.pages = {"/": Answer(links, headers={"Set-Cookie": "session=COOKIE123456789"})}
    fleet("a", site.url)
    fleet("b", "htp://bob:WRITTEN123@127.0.0.1/")
    main(["run", "fleet", "--log", "log.jsonl"])
    text = (tmp_path / "log.jsonl").read_text()
    assert all(shown in text for shown in ("/ses/", "/back?code=", "htp://"))
    assert not any(secret in text for secret in ("COOKIE123", "OAUTH123", "WRITTEN123"))


def test_a_base_is_not_run_and_set_goes_where_its_variable_is(fleet, site, tmp_path, capsys):
    site.pages = {"/riga": page("Riga"), "/": page("Home")}
    folder = tmp_path / "fleet"
    (folder / "base.toml").write_text("[crawl]\ndelay = 0\n" + RECORDS.format(name="pages"))
    (folder / "home.toml").write_text(f'extends = "base.toml"\ncrawl.start = "{site.url}"')
    (folder / "city.toml").write_text(
        f'extends = "base.toml"\nvars.city = ["x"]\ncrawl.start = "{site.url}/{{city}}"'
    )
    assert main(["run", "fleet", "--set", "city=riga"]) == 0
    assert sorted(site.paths) == ["/", "/riga"]
    (folder / "pyproject.toml").write_text("[project]")
    assert main(["run", *map(str, folder.glob("*.toml")), "--set", "city=riga"]) == 0
    assert sorted(site.paths) == ["/", "/", "/riga", "/riga"]
    assert main(["run", "fleet", "--set", "town=riga"]) == 2
    assert 'no recipe that loads has a variable "town"' in capsys.readouterr().err


def test_recipes_share_a_database_but_never_a_file_or_a_table(fleet, site, tmp_path, capsys):
    site.fallback = page("x")
    for name in "ab":
        fleet(name, f"{site.url}/{name}")
    assert main(["run", "fleet", "-o", "all.csv"]) == main(["run", "fleet", "-o", "all.sqlite"]) == 2
    told = capsys.readouterr().err
    assert "-o '{recipe}.csv'" in told
    assert 'both write the table "pages"' in told
    assert not site.hits
    fleet("b", f"{site.url}/b", table="others")
    assert main(["run", "fleet", "-o", "all.sqlite"]) == 0
    with closing(sqlite3.connect(tmp_path / "all.sqlite")) as db:
        assert db.execute("SELECT count(*) FROM pages, others").fetchone() == (1,)


def test_recipes_that_share_a_database_keep_their_rejections_apart(fleet, site, tmp_path):
    site.fallback = "<h1>x</h1>" * 30 + "<h1></h1>"
    for name in "ab":
        fleet(name, f"{site.url}/{name}", table=name)
    main(["run", "fleet", "-o", "all.sqlite"])
    assert all(f"/{name}" in (tmp_path / f"all.{name}.rejected.csv").read_text() for name in "ab")


@pytest.mark.parametrize("option", ["--summary", "--log"])
@pytest.mark.parametrize("path", ["out/a.json", "fleet/a.siftwell", "fleet/b.toml", "{recipe}.txt"])
def test_the_summary_and_the_log_spare_every_recipes_files(fleet, site, option, path):
    for name in "ab":
        fleet(name, site.url)
    assert main(["run", "fleet", "-o", "out/{recipe}.json", option, path]) == 2
    assert not site.hits


def test_odd_files_in_the_folder_are_reported_and_a_full_log_costs_nothing(fleet, site, tmp_path, capsys):
    site.fallback = page("x")
    for name in ("caf\udce9", "{name}"):
        fleet(name, site.url)
    (tmp_path / "fleet/lost.toml").symlink_to("nowhere")
    assert (
        main(["run", "fleet", "-o", "out/{recipe}.csv", "--summary", "out/s.json", "--log", "/dev/full"]) == 2
    )
    recipes = json.loads((tmp_path / "out/s.json").read_text())["recipes"]
    assert [each["status"] for each in recipes.values()] == [0, 2, 2]
    assert capsys.readouterr().err.count("the log /dev/full is incomplete") == 1


def test_the_log_has_each_request_and_decision_and_no_secret(fleet, site, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", "s3cr3t-t0ken-value")
    site.pages = {
        "/?key=s3cr3t-t0ken-value": page(
            "a", "/flaky", "/moved", "/gone", "/x?access_token=abcdef0123456789"
        ),
        "/flaky": [Answer("", 503), page("b")],
        "/moved": redirect("/flaky", 301),
    }
    fleet("a", f"{site.url}/?key=${{TOKEN}}", 'delay = 0\nheaders = { Authorization = "Bearer ${TOKEN}" }')
    main(["run", "fleet/a.toml", "--log", "log.jsonl", "--summary", "s.json"])
    text = (tmp_path / "log.jsonl").read_text()
    assert "s3cr3t" not in text
    assert "abcdef0123456789" not in text
    events = list(map(json.loads, text.splitlines()))
    assert all(a["time"] <= b["time"] and b["recipe"] == "a" for a, b in pairwise(events))
    requests = [each for each in events if each["event"] == "request"]
    assert len(requests) == len(site.hits)
    assert [each["status"] for each in requests if each["url"].endswith("/flaky")] == [503, 200]
    outcomes = {e["url"].removeprefix(site.url): e["outcome"] for e in events if e["event"] == "outcome"}
    assert {"/flaky": "fetched", "/moved": "redirected", "/gone": "gone"}.items() <= outcomes.items()
    assert [each["event"] for each in events if each["event"] in ("start", "retry", "end")] == [
        "start",
        "retry",
        "end",
    ]
    summary = json.loads((tmp_path / "s.json").read_text())
    assert (summary["requests"], summary["retries"]) == (len(site.hits), 1)
    assert summary["bytes"] == sum(each["bytes"] for each in requests) > 0
    assert summary["duration"] > 0


def test_python_logs_the_same_and_a_resumed_run_counts_on(site, tmp_path, caplog):
    site.pages = chain("a", 3)
    with caplog.at_level(logging.INFO, "siftwell"):
        for _ in range(2):
            result = crawl(f"{site.url}/a0", state=tmp_path / "s", run={"max_pages": 2})
    logged = [record.siftwell["url"] for record in caplog.records if record.siftwell["event"] == "request"]
    assert logged == [site.url + hit.path for hit in site.hits]
    assert result.summary["requests"] == len(site.hits)


def test_a_folders_report_names_recipes_that_never_ran_or_were_left_behind(fleet, site, tmp_path, capsys):
    site.fallback = page("x")
    for name in ("fresh", "old"):
        fleet(name, site.url)
    main(["run", "fleet"])
    fleet("new", site.url)
    with closing(sqlite3.connect(tmp_path / "fleet/old.siftwell")) as db, db:
        db.execute("UPDATE runs SET started_at = started_at - 37 * 3600")
    assert main(["report", "fleet"]) == 0
    assert "2 of them need attention" in capsys.readouterr().err
    listed = re.findall(r"<b>(\w+)</b> \((.*?)\)", (tmp_path / "fleet/report.html").read_text())
    assert listed == [("new", "never run"), ("old", "stale")]


def test_the_cache_of_try_is_no_recipe_of_a_folders_report(fleet, site, tmp_path, capsys):
    site.pages |= chain("a", 1)
    fleet("shop", f"{site.url}/a0")
    assert main(["try", "fleet/shop.toml"]) == main(["run", "fleet"]) == main(["report", "fleet"]) == 0
    assert list((tmp_path / "fleet").glob(".shop*.siftwell"))
    assert capsys.readouterr().err.endswith("The report on 1 recipe is written to fleet/report.html\n")
