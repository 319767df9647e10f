import json
import re
from contextlib import closing
from pathlib import Path

import pytest

from siftwell import Recipe
from siftwell.cli.main import main
from siftwell.errors import UsageError
from siftwell.parallel.workers import Worker
from siftwell.recipe.plugins import load_plugins

MANUAL = (Path(__file__).parents[2] / "docs/recipes.md").read_text()
(PLUGIN,) = re.findall(r"^```python\n(# mine\.py.*?)^```", MANUAL, re.M | re.S)
RECIPE = """
[records.books]
each = "li"
fields = { code = { type = "isbn" } }
checks = { max_rejected = 0.5 }
"""
PAGE = "<ul><li>978-0-00-000000-2<li>12</ul>"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "none")  # so that the path is restored afterwards
    for name, text in {"mine.py": PLUGIN, "books.toml": RECIPE, "page.html": PAGE}.items():
        Path(name).write_text(text)


@pytest.mark.parametrize(
    ("text", "options", "is_hinted"),
    [
        ('extends = "books.toml"', [], True),
        ('records.a.fields.b = { type = "mony" }', [], False),
        ('records.a.fields.b = { type = "zzz" }', ["--plugin", "mine.py"], False),
        ("""records.a.fields.b = { 'unknown type "zzz"' = 1 }""", [], False),
    ],
)
def test_the_option_is_suggested_only_for_a_type_that_it_could_supply(capsys, text, options, is_hinted):
    Path("other.toml").write_text(text)
    assert main(["extract", "other.toml", "page.html", *options]) == 2
    assert ("add --plugin" in capsys.readouterr().err) == is_hinted


def test_a_run_uses_the_types_and_its_state_file_needs_no_plugin(cli, site):
    site.pages = {"/": PAGE}
    refused = cli("run", "books.toml", "--start", site.url)
    assert (refused.returncode, site.paths) == (2, [])
    assert "add --plugin FILE.py" in refused.stderr
    done = cli("run", "books.toml", "--start", site.url, "--delay", 0, "--plugin", "mine.py", "-o", "a.jsonl")
    assert done.returncode == 0
    assert "was refused by isbn: an ISBN has 13 digits" in Path("a.rejected.csv").read_text()
    assert json.loads(cli("export", "books.siftwell").stdout)["code"] == "9780000000002"


def test_the_other_commands_take_it(cli):
    for words in (("try", "page.html"), ("extract", "page.html")):
        assert "9780000000002" in cli(words[0], "books.toml", words[1], "--plugin", "mine.py").stdout
    taken = cli("snapshot", "books.toml", "page.html", "--to", "kept", "--plugin", "mine.py")
    assert cli(*taken.stderr.splitlines()[-1].split()[1:]).stdout == "1 fixture, no differences.\n"


def test_a_worker_gets_lambdas_classes_and_neighbours_as_they_were_loaded():
    Path("own").mkdir()
    Path("own/neighbour_of_plugin.py").write_text("FACTOR = 3")
    Path("own/types.py").write_text(
        "import dataclasses, os\nfrom neighbour_of_plugin import FACTOR\n"
        "@dataclasses.dataclass\nclass Size:\n    value: 'int'\n    process: int\n"
        "TYPES = {'size': lambda text: Size(int(text) * FACTOR, os.getpid())}"
    )
    size = load_plugins(["own/types.py"])["size"]
    Path("own/types.py").unlink()
    with closing(Worker().load(size)) as worker:
        made = worker.submit("2").result(timeout=60)
    assert made.value == 6
    assert made.process != size("2").process


def test_only_its_own_public_functions_are_types():
    Path("a.py").write_text(
        "from functools import cache\nfrom json import loads\nclass Thing: ...\n"
        "def _helper(text): ...\n@cache\ndef code(text): ...\n"
    )
    Path("b.py").write_text("def helper(text): ...\ntypes = {'upper': str.upper}")
    assert list(load_plugins(["a.py", "b.py", "./a.py"])) == ["code", "upper"]


def test_a_recipe_with_own_types_is_written_as_a_file_that_loads():
    types = load_plugins(["mine.py"])
    recipe = Recipe.load("books.toml", types=types)
    Path("again.toml").write_text(recipe.to_toml())
    assert Recipe.load("again.toml", types=types) == recipe


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (None, "cannot read it: No such file"),
        (b"x = 1", "it has no types"),
        (b"TYPES = [int]", "it has no types"),
        (b"TYPES = {'a': 1}", "'a' must be a name for a plain function"),
        (b"async def a(text): ...", "'a' must be a name for a plain function"),
        (b"def money(text): ...", '"money" is a built-in type'),
        (b"def isbn(text): ...", 'mine.py has a type "isbn" too'),
        (b"x = 1\ndef (", r"SyntaxError: .*line 2"),
        (b"x = 1\nimport not_installed", "line 2: ModuleNotFoundError"),
        (b"raise SystemExit(0)", "line 1: SystemExit"),
        ("x = 1".encode("utf-16"), "saved as UTF-8"),
    ],
)
def test_a_bad_plugin_is_named(source, message):
    if source:
        Path("bad.py").write_bytes(source)
    with pytest.raises(UsageError, match=rf"^--plugin bad\.py: .*{message}"):
        load_plugins(["mine.py", "bad.py"])
