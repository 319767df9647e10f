from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import pytest

from siftwell.base.columns import PROVENANCE, Column, Kind, Table
from siftwell.export.output import Output


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def export():
    """Write `{table: rows}` the way a job does."""

    def run(target, sets, rejections=(), *, trusted=True, **options):
        with Output(target, list(sets), **options) as output:
            for table, rows in sets.items():
                output.write(table.name, list(rows))
            output.reject(list(rejections))
            return output.commit(trusted)

    return run


@pytest.fixture
def books():
    return Table("books", (Column("upc"), Column("price", Kind.DECIMAL)), key=("upc",))


@pytest.fixture
def rejection():
    return ("books", "http://shop.test/", 2, 14, "price", "invalid", "call", "not a number")


@pytest.fixture
def every_kind():
    table = Table(
        "things",
        (
            Column("id"),
            Column("count", Kind.INTEGER),
            Column("price", Kind.DECIMAL),
            Column("sold", Kind.BOOLEAN),
            Column("day", Kind.DATE),
            Column("at", Kind.DATETIME),
            Column("sizes", Kind.DECIMAL, many=True),
            Column("grade", Kind.ANY),
            *PROVENANCE,
        ),
        key=("id",),
    )
    noon = datetime(2024, 2, 29, 12, tzinfo=timezone(timedelta(hours=2)))
    midnight = datetime(2024, 1, 1, tzinfo=UTC)
    rows = [
        ("007", -3, Decimal("51.70"), True, date(2024, 2, 29), noon, [Decimal("1.5"), Decimal(2)], 1, "ą", 1),
        ("=1+1", 0, Decimal("1.5E+6"), False, date(1850, 1, 1), midnight, [], "top", "ą", 2),
        ("none", None, None, None, None, None, None, None, "ą", 3),
    ]
    return {table: rows}
