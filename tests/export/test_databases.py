import os
import random
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

import psycopg
import pytest

from siftwell.base.columns import Column, Kind, Table
from siftwell.errors import OutputError, SiftwellError, UsageError
from siftwell.export.output import Output

PASSWORD = "hunter2"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def server(lacking):
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
        lacking("PostgreSQL")
    programs, port = Path(initdb).resolve().parent, free_port()
    user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *arguments):
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        if user:
            shutil.chown(folder, user)
        Path(folder, "password").write_text(PASSWORD)
        run("initdb", "-Ume", "--pwfile=password", "-Apassword", "-EUTF8", "--no-locale", "--no-sync")
        options = f"-h 127.0.0.1 -p {port} -k '' -F"
        run("pg_ctl", "start", "-o", options, "-l", f"{folder}/log")
        try:
            yield f"postgresql://me:{PASSWORD}@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


class Database(NamedTuple):
    target: str
    connection: object

    def __call__(self, statement):
        cursor = self.connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


@pytest.fixture
def postgres(server):
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        yield Database(server, connection)


@pytest.fixture
def sqlite(in_scratch_folder):
    with closing(sqlite3.connect("out.sqlite", isolation_level=None)) as connection:
        yield Database("out.sqlite", connection)


@pytest.fixture(params=["sqlite", "postgres"])
def db(request):
    return request.getfixturevalue(request.param)


def priced(**prices):
    return [(upc, Decimal(price)) for upc, price in prices.items()]


def test_records_are_upserted_by_key_and_all_else_is_left(db, export, books):
    db("CREATE TABLE notes AS SELECT 'mine' AS note")
    export(db.target, {books: priced(a=1, b=2)})
    db("ALTER TABLE books ADD COLUMN mine text DEFAULT 'kept'")
    export(db.target, {books: priced(b=20, c=3)})
    assert db("SELECT upc, price, mine FROM books ORDER BY upc") == [
        ("a", 1, "kept"),
        ("b", 20, "kept"),
        ("c", 3, "kept"),
    ]
    assert db("SELECT * FROM notes") == [("mine",)]


def removed(db):
    return dict(db("SELECT upc, _removed_at FROM books WHERE _removed_at IS NOT NULL"))


def test_a_row_that_left_is_marked_until_it_returns(db, export, books):
    export(db.target, {books: priced(a=1, b=2, c=3)})
    export(db.target, {books: priced(c=3)}, trusted=False)
    assert removed(db) == {}
    export(db.target, {books: [*priced(b=2, c=3), (None, Decimal(4))]})
    assert list(removed(db)) == ["a"]
    assert datetime.now(UTC) - datetime.fromisoformat(str(removed(db)["a"])) < timedelta(minutes=5)
    db("UPDATE books SET _removed_at = '2020-06-01' WHERE upc = 'a'")
    export(db.target, {books: []})
    assert {upc: str(at).startswith("2020") for upc, at in removed(db).items()} == {
        "a": True,
        "b": False,
        "c": False,
    }
    export(db.target, {books: priced(a=1, b=2)})
    assert list(removed(db)) == ["c"]


def test_a_key_of_several_typed_columns_is_matched(db, export, books):
    pairs = books._replace(key=("price", "upc"))
    export(db.target, {pairs: priced(a="1.50", b=2)})
    export(db.target, {pairs: priced(a="1.5", b=3)})
    assert db("SELECT upc, price FROM books WHERE _removed_at IS NOT NULL") == [("b", 2)]


def test_an_older_table_gains_the_mark_and_someone_elses_may_ask_for_it(db, export, books):
    export(db.target, {books: priced(a=1)})
    db("ALTER TABLE books DROP COLUMN _removed_at")
    export(db.target, {books: priced(b=2)})
    assert list(removed(db)) == ["a"]
    db("DROP TABLE books")
    db("CREATE TABLE books (upc text PRIMARY KEY, price numeric, _removed_at timestamptz)")
    for prices in priced(a=1), priced(b=2):
        export(db.target, {books: prices})
    assert list(removed(db)) == ["a"]


def test_a_field_may_not_take_the_name_of_the_mark(db):
    with pytest.raises(UsageError, match="_removed_at"):
        Output(db.target, [Table("t", (Column("id"), Column("_removed_at")), key=("id",))])


@pytest.mark.parametrize("key", [(), ("upc",)])
def test_rows_that_others_refer_to_are_not_deleted(db, export, books, key):
    books = books._replace(key=key)
    export(db.target, {books: [(None, Decimal(1))]})
    with Output(db.target, [books]) as begun:
        db("CREATE UNIQUE INDEX prices ON books (price)")
        db("CREATE TABLE notes (price numeric REFERENCES books (price) ON DELETE CASCADE)")
        db("INSERT INTO notes VALUES (1)")
        for attempt in lambda: Output(db.target, [books]), lambda: begun.commit(True):
            with pytest.raises(OutputError, match='"notes" has a foreign key to "books"'):
                attempt()
    assert db("SELECT * FROM notes") == db("SELECT price FROM books") == [(1,)]


def test_a_foreign_key_to_the_key_is_welcome(db, export, books):
    export(db.target, {books: priced(a=1)})
    db("CREATE TABLE notes (upc text REFERENCES books (upc) ON DELETE CASCADE)")
    db("INSERT INTO notes VALUES ('a')")
    export(db.target, {books: priced(b=2)})
    assert db("SELECT * FROM notes") == [("a",)]


def test_postgres_spares_a_table_that_inherits(postgres, export, books):
    books = books._replace(key=())
    export(postgres.target, {books: []})
    postgres("CREATE TABLE archive () INHERITS (books); INSERT INTO archive VALUES ('old', 1)")
    export(postgres.target, {books: priced(a=1)})
    assert postgres("SELECT * FROM archive") == [("old", 1)]


def test_postgres_names_each_missing_privilege_before_any_work(postgres, export, books):
    export(postgres.target, {books: priced(a=1)})
    postgres("ALTER TABLE books DROP _removed_at, ADD id serial")
    postgres(f"CREATE USER guest PASSWORD '{PASSWORD}'; GRANT USAGE ON SCHEMA public TO guest")
    postgres("REVOKE TEMP ON DATABASE postgres FROM PUBLIC")
    guest = postgres.target.replace("//me:", "//guest:")
    for words in 'GRANT SELECT, INSERT, UPDATE ON "books" .*USAGE ON SEQUENCE', "ADD COLUMN _removed_at":
        with pytest.raises(OutputError, match=words) as refusal:
            Output(guest, [books])
        postgres(str(refusal.value).partition("run: ")[2])
    export(guest, {books: priced(b=2)})
    assert list(removed(postgres)) == ["a"]


def test_postgres_refuses_a_column_that_nothing_would_fill(postgres, books):
    postgres("CREATE TABLE books (upc text PRIMARY KEY, price numeric, shelf text NOT NULL)")
    with pytest.raises(OutputError, match='NOT NULL column "shelf"'):
        Output(postgres.target, [books])


@pytest.mark.parametrize("key", [("upc",), ("price", "upc")])
@pytest.mark.parametrize("is_new", [True, False])
def test_postgres_takes_keys_too_long_for_an_index(postgres, export, books, key, is_new):
    books, long = books._replace(key=key), random.Random(1).randbytes(4000).hex() + "\\ą"
    if not is_new:
        export(postgres.target, {books: priced(a=1)})
    for upcs in [long, f"{long}2"], ["a", long], ["a", long], ["a"]:
        export(postgres.target, {books: [(upc, Decimal(1)) for upc in upcs]})
    assert postgres("SELECT count(*) FROM books") == [(3,)]
    assert removed(postgres).keys() == {long, f"{long}2"}


def test_rows_with_no_key_replace_those_of_the_last_export(db, export, books):
    keyless = books._replace(name="keyless", key=())
    for price in (1, 2):
        export(db.target, {keyless: priced(a=price), books: [(None, Decimal(price))]})
    assert db("SELECT * FROM keyless") == [("a", 2)]
    assert db("SELECT * FROM books") == [(None, 2, None)]


def test_a_new_field_becomes_a_new_column(db, export, books):
    export(db.target, {books: priced(a=1)})
    wider = books._replace(columns=(Column("stock", Kind.INTEGER), *books.columns))
    export(db.target, {wider: [(5, "b", Decimal(2))]})
    assert db("SELECT upc, price, stock FROM books ORDER BY upc") == [("a", 1, None), ("b", 2, 5)]


@pytest.mark.parametrize(
    ("definition", "key", "words"),
    [
        ("TABLE books (upc text PRIMARY KEY, note text)", ("upc",), 'lacks "price"'),
        ("TABLE books (upc text, price numeric)", ("upc",), "no unique constraint"),
        ("TABLE books (upc text PRIMARY KEY, price numeric)", (), "no key"),
        ("TABLE books (upc integer PRIMARY KEY, price numeric)", ("upc",), 'column "upc"'),
        ("VIEW books AS SELECT 'a' AS upc, 1 AS price", ("upc",), "not a table"),
    ],
)
def test_someone_elses_table_is_refused_before_any_work(db, books, definition, key, words):
    db(f"CREATE {definition}")
    with pytest.raises(OutputError, match=f"not made by siftwell.*{words}"):
        Output(db.target, [books._replace(key=key)])


def test_a_table_prepared_for_the_records_is_upserted_into(db, export, books):
    db("CREATE TABLE books (note text, price numeric, upc varchar(9) PRIMARY KEY)")
    db("INSERT INTO books VALUES ('mine', 1, 'a'), ('too', 2, 'b')")
    export(db.target, {books: priced(a=5)})
    assert db("SELECT * FROM books ORDER BY upc") == [("mine", 5, "a"), ("too", 2, "b")]


def test_a_failure_in_the_last_table_undoes_the_first(db, export, books):
    export(db.target, {books: priced(a=1)})
    db("CREATE TABLE cheap (upc text PRIMARY KEY, price numeric CHECK (price < 5))")
    with pytest.raises(OutputError, match=r"(?i)check constraint"):
        export(db.target, {books: priced(a=2), books._replace(name="cheap"): priced(a=9)})
    assert db("SELECT * FROM books") == [("a", 1, None)]


def test_doubtful_rows_do_not_reach_a_database(db, export, books):
    export(db.target, {books: priced(a=1)})
    (written,) = export(db.target, {books: priced(a=2)}, trusted=False)
    assert db("SELECT * FROM books") == [("a", 1, None)]
    assert "left as it was" in str(written)
    assert PASSWORD not in repr(written)


def test_odd_names_and_text_stay_as_they_are(db, export):
    table = Table('x"; DROP TABLE y; --', (Column("100%s ?"), Column("order")), key=("order",))
    rows = [("a\tb\n\\N\\.'", "")]
    export(db.target, {table: rows})
    export(db.target, {table: rows})
    assert db('SELECT "100%s ?", "order" FROM "x""; DROP TABLE y; --"') == rows


def test_long_numbers_keep_every_digit(db, export):
    table = Table("t", (Column("d", Kind.DECIMAL), Column("i", Kind.INTEGER)))
    rows = [(Decimal("0.1"), 2**63 - 1), (Decimal("12345678901234567.89"), 2**63)]
    export(db.target, {table: rows})
    assert [tuple(Decimal(str(cell)) for cell in row) for row in db("SELECT * FROM t")] == rows


def test_sqlite_refuses_to_round_a_number_into_an_earlier_column(sqlite, export, books):
    export(sqlite.target, {books: priced(a=1)})
    with pytest.raises(OutputError, match="would change these values"):
        export(sqlite.target, {books: priced(a="12345678901234567.89")})


def test_sqlite_keeps_every_kind(sqlite, export, every_kind):
    export(sqlite.target, every_kind)
    assert sqlite("SELECT * FROM things")[::2] == [
        ("007", -3, 51.7, 1, "2024-02-29", "2024-02-29T12:00:00+02:00", "[1.5,2]", "1", "ą", 1, None),
        ("none", None, None, None, None, None, None, None, "ą", 3, None),
    ]


def test_sqlite_refuses_a_file_that_is_something_else_and_names_it_cannot_tell_apart(books):
    Path("notes.sqlite").write_text("my notes\n" * 50)
    with pytest.raises(OutputError, match="not a database"):
        Output("notes.sqlite", [books])
    with pytest.raises(UsageError, match="only in case"):
        Output("new.sqlite", [Table("t", (Column("id"), Column("ID")))])


def test_postgres_keeps_every_kind_even_after_an_export_with_no_rows(postgres, export, every_kind):
    ((table, rows),) = every_kind.items()
    export(postgres.target, {table: []})
    export(postgres.target, every_kind)
    expected = [(*row[:7], row[7] and str(row[7]), *row[8:], None) for row in rows]
    assert postgres("SELECT * FROM things ORDER BY _item") == expected


def test_postgres_keeps_times_of_day_and_nested_records(postgres, export):
    nested = Column("offers", Kind.ANY, True, members=(Column("n", Kind.INTEGER),))
    table = Table("t", (Column("at", Kind.TIME), nested), ("at",))
    for _ in range(2):
        export(postgres.target, {table: [(time(9, 30), [{"n": 1}])]})
    assert postgres("SELECT * FROM t") == [(time(9, 30), '[{"n":1}]', None)]


def test_postgres_gets_a_mark_in_place_of_a_nul(postgres, export):
    table = Table("t", (Column("one"), Column("all", many=True)))
    export(postgres.target, {table: [("a\x00b", ["\x00", 'x,"{', "NULL"])]})
    assert postgres("SELECT * FROM t") == [("a\ufffdb", ["\ufffd", 'x,"{', "NULL"])]


def test_postgres_does_not_round_into_a_narrow_column(postgres, books):
    postgres("CREATE TABLE books (upc text PRIMARY KEY, price numeric(6, 1))")
    with pytest.raises(OutputError, match=r"numeric\(6,1\)"):
        Output(postgres.target, [books])


@pytest.mark.parametrize("name", ["x" * 64, "", "xmin"])
def test_postgres_refuses_a_name_that_it_cannot_keep(postgres, name):
    with pytest.raises(UsageError, match="PostgreSQL"):
        Output(postgres.target, [Table("t", (Column(name),))])


@pytest.mark.parametrize("password", ["s3cret", "x@s3cret", "s3cret/s3cret", "s3cret%zz", "s3 cret?s3cret"])
def test_no_error_repeats_a_password(server, books, password):
    for address in (server, f"postgresql://me:{PASSWORD}@127.0.0.1:{free_port()}/db"):
        with pytest.raises(SiftwellError, match=r"(?i)postgresql") as refusal:
            Output(address.replace(PASSWORD, password), [books])
        assert "s3cret" not in str(refusal.value)


MEASURES_RECIPE = """
locale = "en-US"
timezone = "America/Chicago"

[records.offers]
each = "li"
key = "id"

[records.offers.fields]
id = ".id"
rent = { css = ".rent", type = "money", range = true, per = true }
days = { css = ".days", type = "date", range = true }
hours = { css = ".hours", type = "time", range = true }
call = { css = ".call", type = "time" }
posted = { css = ".posted", type = "datetime" }
built = { css = ".built", type = "month" }
walk = { css = ".walk", type = "duration" }
load = { css = ".load", type = "quantity", unit = "lb" }
phone = { css = ".phone", type = "phone" }
email = { css = ".email", type = "email" }
"""


def test_postgres_holds_ranges_rates_measures_and_contacts(postgres, cli, site):
    texts = {
        "id": "a",
        "rent": "$1,350 - $1,700 per month",
        "days": "until June 30, 2026",
        "hours": "9 am - 5 pm",
        "call": "14:30 UTC",
        "posted": "July 1, 2026 3:00 pm",
        "built": "May 1999",
        "walk": "1 hr 20 min",
        "load": "1 kg",
        "phone": "(312) 555-0123",
        "email": "ann [at] Example.org",
    }
    Path("offers.toml").write_text(MEASURES_RECIPE)
    site.pages["/"] = "<li>" + "".join(f"<p class={name}>{text}</p>" for name, text in texts.items())
    for _ in range(2):  # the second run finds the columns there, and updates the row
        done = cli("run", "offers.toml", "--start", f"{site.url}/", "--delay", 0, "-o", postgres.target)
        assert done.returncode == 0, done.stderr
    assert postgres("SELECT rent_min, rent_max, rent_currency, rent_per FROM offers") == [
        (1350, 1700, "USD", "month")
    ]
    assert postgres("SELECT days_min, days_max, hours_min, hours_max, call, posted, built FROM offers") == [
        (
            None,
            date(2026, 6, 30),
            time(9),
            time(17),
            "14:30:00+00:00",  # a time of day with an offset is kept as text
            datetime(2026, 7, 1, 20, tzinfo=UTC),
            "1999-05",
        )
    ]
    assert postgres("SELECT walk, load, phone, email FROM offers") == [
        (4800, Decimal("2.2046226218487758072"), "+13125550123", "ann@example.org")
    ]
