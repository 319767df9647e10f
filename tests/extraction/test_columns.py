"""Ranges, rates and the types that came with them, through recipes, classes and outputs."""

import csv
import json
import sqlite3
from datetime import time, timedelta
from decimal import Decimal

import openpyxl
import pyarrow.parquet
import pytest

import siftwell
from siftwell import Money, Range, Reason
from siftwell.cli.main import main
from siftwell.values import Rate


def listed(*texts):
    return "".join(f"<li>{text}</li>" for text in texts)


def test_a_range_of_rates_fills_four_columns(read):
    got = read(
        listed("€900 - €1,200 a month", "up to €20"),
        {"rent": {"type": "money", "range": True, "per": True}},
        each="li",
    )
    assert got.records == [
        {"rent_min": 900, "rent_max": 1200, "rent_currency": "EUR", "rent_per": "month"},
        {"rent_min": None, "rent_max": 20, "rent_currency": "EUR", "rent_per": None},
    ]


def test_bounds_hold_for_both_ends(read):
    got = read(listed("1-5", "2-9"), {"n": {"type": "integer", "range": True, "max": 5}}, each="li")
    assert (got.rows, got.reasons) == ([(1, 5)], [Reason.OUT_OF_RANGE])


@pytest.mark.parametrize(
    ("texts", "kept"),
    [
        (["€900/month", "€950 pcm", "Free"], [900, 950, 0]),
        (["€900/month", "€200/week"], []),
        (["€90,000", "€2,400/m²", "€5 each"], [90_000, 5]),
    ],
)
def test_rates_share_a_column_only_with_their_like(read, texts, kept):
    got = read(listed(*texts), {"price": {"type": "money"}}, each="li")
    assert [row[0] for row in got.rows] == kept
    assert all("set per = true" in rejection.detail for rejection in got.rejections)


def test_a_score_is_read_where_max_is_what_it_is_out_of(read):
    got = read(
        listed("4.3 out of 5 stars", "3/5", "4,5 von 5", "8/10"),
        {"n": {"type": "number", "max": 5}},
        each="li",
    )
    assert (got.rows, len(got.reasons)) == ([(Decimal("4.3"),), (3,), (Decimal("4.5"),)], 1)


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("120 000<br>110 000", None),
        ("<div>120</div><div>110</div>", None),
        ("<b>799</b> <b>699</b>", None),
        ('1<span class="gap"> </span>299', 1299),
        ("120\n 000", 120_000),
    ],
)
def test_a_break_never_groups_digits(read, markup, expected):
    got = read(listed(markup), {"n": {"type": "integer"}}, each="li")
    assert got.rows == ([(expected,)] if expected else [])


def test_a_crossed_out_price_alone_is_read_only_when_asked_for(read):
    page = listed("<p><s>€30</s></p>", "<p>€20</p>")
    assert read(page, {"price": {"css": "p", "type": "money"}}, each="li").reasons == [Reason.INVALID]
    assert read(page, {"price": {"css": "s", "type": "money"}}, each="li").rows == [(30, "EUR")]


def test_a_headers_unit_completes_a_quantity_but_not_a_price(read):
    page = "<table><tr><th>Weight (grams)<th>Price (kg)<th>Time, min<tr><td>250<td>5<td>90</table>"
    fields = {
        "weight": {"column": "Weight (grams)", "type": "quantity", "unit": "kg"},
        "price": {"column": "Price", "type": "money"},
        "time": {"column": "Time", "type": "duration"},
    }
    assert read(page, fields, table="table").rows == [(Decimal("0.25"), 5, None, 5400)]


def test_a_status_may_be_a_picture(read):
    assert read(listed('<img src="a.png" alt="Sold">'), {"s": {"type": "status"}}, each="li").rows == [(2,)]


class Job(siftwell.Record, each="li", timezone="Europe/Berlin"):
    pay: Range[Money] = siftwell.field("b", per=True)
    days: Range[int] = siftwell.field("i")
    fee: Rate = siftwell.field("u")
    shift: timedelta = siftwell.field("s")
    start: time = siftwell.field("em")


def test_a_record_class_holds_whole_values():
    (job,) = siftwell.extract(Job, "<li><b>€10-12/h</b><i>3+</i><u>€2 a day</u><s>PT8H</s><em>9am</em>")[0]
    assert job.pay == Range(Money(10, "EUR"), Money(12, "EUR"))
    assert (job.pay_per, job.days, job.days_min, job.fee) == (
        "hour",
        Range(3, None),
        3,
        Rate(2, "EUR", "day"),
    )
    assert (job.shift, job.start) == (timedelta(hours=8), time(9))
    made = Job(pay=job.pay, days=job.days, fee=job.fee, shift=job.shift, start=job.start)
    assert (made.pay_max, made.pay_currency, made.fee_per) == (12, "EUR", "day")


def test_every_output_holds_the_values(tmp_path):
    (tmp_path / "page.html").write_text(
        "<p><b>9am-5pm</b><i>+44 20 7946 0958</i><u>7pm 8pm</u><s>10:00 CET</s>"
    )
    (tmp_path / "r.toml").write_text(
        '[records.r.fields]\nopen = {css="b", type="time", range=true}\nphone = {css="i", type="phone"}\n'
        'shows = {css="u", type="time", regex="\\\\S+", many=true}\nzoned = {css="s", type="time"}'
    )
    for name in ("csv", "jsonl", "sqlite", "parquet", "xlsx"):
        paths = [str(tmp_path / file) for file in ("r.toml", "page.html", f"o.{name}")]
        assert main(["extract", *paths[:2], "-o", paths[2]]) == 0
    texts = ["09:00:00", "17:00:00", "+442079460958"]
    assert list(csv.reader((tmp_path / "o.csv").read_text().splitlines()))[1][:3] == texts
    assert list(json.loads((tmp_path / "o.jsonl").read_text()).values())[:3] == texts
    assert list(sqlite3.connect(tmp_path / "o.sqlite").execute("SELECT * FROM r").fetchone()[:3]) == texts
    (row,) = pyarrow.parquet.read_table(tmp_path / "o.parquet").to_pylist()
    assert (row["open_min"], row["shows"], row["zoned"]) == (time(9), [time(19), time(20)], "10:00:00+01:00")
    assert openpyxl.load_workbook(tmp_path / "o.xlsx")["r"]["B2"].value == time(17)
