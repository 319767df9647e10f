import json
from decimal import Decimal

import pytest
import tomlkit
from review.shop import RECIPE, Shop, command


@pytest.fixture
def shop(site):
    return Shop(site)


@pytest.fixture
def state(tmp_path):
    return tmp_path / "shop.siftwell"


@pytest.fixture
def recipe_file(tmp_path):
    def write(plan=RECIPE):
        (tmp_path / "shop.toml").write_text(tomlkit.dumps(plan))
        return tmp_path / "shop.toml"

    return write


@pytest.fixture
def diff(state, tmp_path):
    """The rows of `siftwell diff`, without their record set."""

    def rows(*options):
        output = tmp_path / "changes.jsonl"
        assert command("diff", state, "-o", output, *options) == 0
        changes = [json.loads(line, parse_float=Decimal) for line in output.read_text().splitlines()]
        assert all(list(row) == ["set", "key", "change", "field", "old", "new"] for row in changes)
        return [tuple(row.values())[1 : None if row["field"] else 3] for row in changes]

    return rows
