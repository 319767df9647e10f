"""Right, refused and wrong values, and the time they take, beside price-parser, dateparser and pandas.

    uv run --with price-parser python benchmarks/values.py DATA [--misses]

DATA holds values.jsonl, amounts.jsonl and the archives prices, dates and flats-lt (.tar.xz).
"""

import argparse
import csv
import io
import json
import random
import re
import statistics
import tarfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

import dateparser
import pandas
from babel.dates import format_date
from price_parser import Price

from siftwell.errors import InvalidValue
from siftwell.values import Money, parse_value

FRESH = Path(__file__).parents[1] / "tests" / "values" / "fresh.jsonl"
NUMERIC = ("integer", "number", "money", "area", "floor", "rooms")


class Case(NamedTuple):
    type: str
    text: str
    locale: str | None
    expected: Any  # None where the text must be refused


def member(data: Path, archive: str, name: str) -> str:
    with tarfile.open(data / f"{archive}.tar.xz") as tar:
        return tar.extractfile(f"{archive}/{name}").read().decode("utf-8-sig")


def json_lines(text: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in text.split("\n") if line]


def labelled(path: Path) -> list[Case]:
    rows = json_lines(path.read_text(encoding="utf-8"))
    return [Case(row["type"], row["text"], row["locale"], row.get("expected")) for row in rows]


def flats(data: Path) -> Iterator[Case]:
    for row in json_lines(member(data, "flats-lt", "areas.jsonl")):
        yield Case("area", row["text"], "lt", row["expected"])
    for row in csv.DictReader(io.StringIO(member(data, "flats-lt", "aruodas-rent.csv"))):
        if row["kaina_eur"]:
            yield Case("money", row["Kaina mėn.:"], "lt", row["kaina_eur"])


def collections(data: Path) -> dict[str, list[Case]]:
    prices = json_lines(member(data, "prices", "prices.jsonl"))
    dates = [
        Case("date", r["text"], r["lang"], r["expected"])
        for r in json_lines(member(data, "dates", "dates.jsonl"))
    ]
    numeric = [case for case in dates if re.search(r"\d+ ?[./-] ?\d+ ?[./-] ?\d{4}", case.text)]
    return {
        "values.jsonl": labelled(data / "values.jsonl"),
        "fresh.jsonl": labelled(FRESH),
        "amounts.jsonl": labelled(data / "amounts.jsonl"),
        "prices": [Case("money", row["text"], None, row["amount"]) for row in prices],
        "dates, month name": [case for case in dates if case not in numeric],
        "dates, all numeric": numeric,
        "flats-lt cells": list(flats(data)),
    }


def with_siftwell(case: Case) -> Any:
    try:
        value = parse_value(case.type, case.text, locale=case.locale)
    except InvalidValue:
        return None
    return value.amount if isinstance(value, Money) else value


def with_price_parser(case: Case) -> Any:
    return Price.fromstring(case.text).amount


def with_dateparser(case: Case) -> Any:
    languages = [case.locale.split("-")[0]] if case.locale else None
    try:
        moment = dateparser.parse(case.text, languages=languages)
    except ValueError:  # a language that it does not have
        return None
    return moment.date() if moment and case.type == "date" else moment


def with_pandas(case: Case) -> Any:
    """As read_html treats a cell: commas group thousands, and the rest goes to to_numeric."""
    if case.type in NUMERIC:
        number = pandas.to_numeric(case.text.replace(",", ""), errors="coerce")
        return None if pandas.isna(number) else Decimal(str(number))
    moment = pandas.to_datetime(case.text, errors="coerce", format="mixed")
    if pandas.isna(moment):
        return None
    return moment.date() if case.type == "date" else moment


TOOLS: dict[str, tuple[Callable[[Case], Any], tuple[str, ...] | None]] = {
    "siftwell": (with_siftwell, None),
    "price-parser": (with_price_parser, ("integer", "number", "money", "area")),
    "dateparser": (with_dateparser, ("date", "datetime")),
    "pandas": (with_pandas, (*NUMERIC, "date", "datetime")),
}


def judge(case: Case, value: Any) -> str:
    if value is None:
        return "right" if case.expected is None else "refused"
    if case.expected is None:
        return "wrong"
    if isinstance(value, date | datetime):
        return "right" if value.isoformat() == case.expected else "wrong"
    return (
        "right"
        if value == (Decimal(str(case.expected)) if case.type in NUMERIC else case.expected)
        else "wrong"
    )


def print_accuracy(named: dict[str, list[Case]], misses: bool) -> None:
    print(f"{'cases':20}{'tool':14}{'tried':>7}{'right':>7}{'refused':>9}{'wrong':>7}")
    for name, cases in named.items():
        for tool, (read, types) in TOOLS.items():
            results = [(case, read(case)) for case in cases if types is None or case.type in types]
            counts = Counter(judge(*result) for result in results)
            if results:
                print(
                    f"{name:20}{tool:14}{len(results):7}{counts['right']:7}{counts['refused']:9}{counts['wrong']:7}"
                )
            for case, value in results if misses and tool == "siftwell" else ():
                if (verdict := judge(case, value)) != "right":
                    print(f"    {verdict}: {case} gave {value!r}")


def new_prices(cases: list[Case], count: int) -> list[Case]:
    """The real strings with other digits, so that no text comes twice."""
    chance = random.Random(1)
    texts: dict[str, None] = {}
    while len(texts) < count:
        texts[re.sub("[0-9]", lambda _: chance.choice("123456789"), chance.choice(cases).text)] = None
    return [Case("money", text, None, None) for text in texts]


def new_dates(count: int) -> list[Case]:
    chance = random.Random(1)
    cases = []
    for days in chance.sample(range(20_000), count):
        locale, style = (
            chance.choice(["en", "de", "fr", "lt", "pl", "ru"]),
            chance.choice(["medium", "long", "full"]),
        )
        cases.append(
            Case("date", format_date(date(1975, 1, 1) + timedelta(days), style, locale), locale, None)
        )
    return cases


def prices_by_parse_value(cases: list[Case]) -> None:
    for _, text, _, _ in cases:
        try:  # noqa: SIM105 (suppress() would cost a tenth of what is measured)
            parse_value("money", text)
        except InvalidValue:
            pass


def prices_by_price_parser(cases: list[Case]) -> None:
    for _, text, _, _ in cases:
        Price.fromstring(text)


def print_speed(name: str, cases: list[Case], tools: dict[str, Callable[[list[Case]], object]]) -> None:
    """CPU time for each value: the median of ten batches, the tools taking turns. No string is read twice."""
    micros: dict[str, list[float]] = {tool: [] for tool in tools}
    size = len(cases) // 10
    for batch in (cases[index * size : (index + 1) * size] for index in range(10)):
        for tool, read in tools.items():
            start = time.process_time()
            read(batch)
            micros[tool].append((time.process_time() - start) / size * 1e6)
    ours, theirs = map(statistics.median, micros.values())
    peer = list(tools)[1]
    print(f"{name}: siftwell {ours:.1f} µs, {peer} {theirs:.1f} µs, {theirs / ours:.1f} times as fast")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--misses", action="store_true", help="list the cases that siftwell did not get right"
    )
    arguments = parser.parse_args()
    named = collections(arguments.data)
    print_accuracy(named, arguments.misses)
    print()
    price_tools = {"siftwell": prices_by_parse_value, "price-parser": prices_by_price_parser}
    print_speed("prices", new_prices(named["prices"], 50_000), price_tools)
    date_tools = {
        "siftwell": lambda cases: list(map(with_siftwell, cases)),
        "dateparser": lambda cases: list(map(with_dateparser, cases)),
    }
    print_speed("dates", new_dates(5_000), date_tools)


if __name__ == "__main__":
    main()
