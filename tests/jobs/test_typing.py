"""What a user's type checker sees."""

import ast
import inspect
import re
import subprocess
import sys
from pathlib import Path
from typing import get_args, get_type_hints

import siftwell
from siftwell.jobs.functions import RunKeywords
from siftwell.recipe import keywords
from siftwell.recipe.crawl_plan import Crawl
from siftwell.recipe.field import FIELD_KEYS
from siftwell.recipe.plan import SET_KEYS
from siftwell.recipe.recipe import TOP_KEYS

ROOT = Path(__file__).parents[2]
PROGRAM = """
from collections.abc import Iterator
from pathlib import Path
from typing import Any, assert_type

import siftwell
from siftwell import Node, Result, SiteCrawler, WebScraper, extract, read, run

Dicts = list[dict[str, Any]]

class Book(siftwell.Record, each="li", key=["title"]):
    title: str = siftwell.field("h2", on_invalid="skip")

class Misspelt(siftwell.Record, eahc="li"):  # refused
    title: str = siftwell.field("h2", regx="a")  # refused

class Shop(WebScraper):
    def extract_data(self, page: siftwell.Page) -> Iterator[dict[str, str] | siftwell.Request]:
        assert_type(page.select_one("a"), Node | None)
        yield siftwell.Request(page.select("a")[0]["href"], self.extract_data)

def count(result: Result) -> int:
    return len(result.records())

def show(update: siftwell.ProgressUpdate) -> None:
    update.done = 1  # refused

shared: siftwell.CrawlKeywords = {"delay": 0, "start": ["https://shop.example/"]}
assert_type(run(Book, delay="1 s", follow=["a", {"json": "next"}], progress=show).records(), list[Book])
assert_type(run(Book, **shared).iter_records(), Iterator[Book])
assert_type(run(Path("a.toml"), output="a.csv").records(), Dicts)
assert_type(read("a.html", max_pages=1, progress=print).records(), Dicts)
assert_type(siftwell.open("a.siftwell").records(), Dicts)
assert_type(siftwell.open("a.siftwell").diff(), list[siftwell.Change])
assert_type(extract(Book, "")[0], list[Book])
assert_type(extract("a.toml", "")[0], Dicts)
assert_type(Shop("url", deny="cart").crawl(progress=show).records(), Dicts)
assert_type(list(SiteCrawler("url", max_pages=1)), list[siftwell.Page])
count(run(Book))

run(Book, dealy="x")  # refused
run(Book, concurrency="2")  # refused
run("a.toml", progress=count)  # refused
run(Book).records()[0].titel  # refused
read("url", start="url")  # refused
extract(Book, "", nmae="a")  # refused
SiteCrawler("url", paginate="page")  # refused
SiteCrawler.load_state("a.json", dealy=1)  # refused
Shop("url", robots="no")  # refused
siftwell.SiteCrawlr  # refused
"""


def test_mypy_refuses_each_mistake_and_nothing_else(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    # From the root it shares the cache of the project's own check, which makes it quick.
    command = [sys.executable, "-m", "mypy", "--strict", tmp_path / "program.py"]
    said = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    refused = {int(line) for line in re.findall(r"program\.py:(\d+): error", said)}
    assert refused == {at for at, line in enumerate(PROGRAM.split("\n"), 1) if "# refused" in line}, said


def keywords_of(function):
    """Its named parameters, and the keys of its `**` one."""
    *named, rest = inspect.signature(function).parameters.values()
    return {each.name for each in named} | set(get_type_hints(get_args(rest.annotation)[0]))


def test_the_typed_keywords_are_the_recipes_keys():
    crawl = set(Crawl.__struct_fields__)
    assert set(get_type_hints(siftwell.CrawlKeywords)) == crawl
    assert keywords_of(siftwell.run) - {"recipe", "state"} == set(get_type_hints(RunKeywords)) > crawl
    assert crawl - keywords_of(siftwell.read) == {"start"}
    for function in (siftwell.SiteCrawler, siftwell.SiteCrawler.load_state, siftwell.WebScraper):
        assert crawl - keywords_of(function) == {"paginate"}
    assert keywords_of(siftwell.field) == {*FIELD_KEYS, "detail"}
    of_sets = {*SET_KEYS, *TOP_KEYS, "name"} - {"extends", "records", "fields", "from"}
    assert set(get_type_hints(keywords.SetKeywords)) == of_sets


def test_the_names_for_type_checkers_are_those_that_load():
    imports = [each for each in ast.walk(ast.parse(inspect.getsource(siftwell))) if type(each) is ast.alias]
    names = {each.asname for each in imports if each.asname}
    assert names == set(dir(siftwell)) - {"__version__"}
    assert all(getattr(siftwell, name).__name__ == name for name in names)
    assert names - set(siftwell.__all__) == {"open"}
