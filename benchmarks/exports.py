"""Time one export of generated records: python benchmarks/exports.py OUT [RECORDS]"""

import resource
import sys
import time
from datetime import date
from decimal import Decimal

from siftwell.base.columns import PROVENANCE, Column, Kind, Row, Table
from siftwell.export.output import Output

PER_PAGE = 20
FIELDS = (
    Column("upc"),
    Column("title"),
    Column("price", Kind.DECIMAL),
    Column("stock", Kind.INTEGER),
    Column("added", Kind.DATE),
)


def record(number: int) -> Row:
    page, item = divmod(number, PER_PAGE)
    fields = f"{number * 7919:016x}", f"Collected stories, part {number}", Decimal(number % 9973) / 100
    return *fields, number % 50, date(2024, 1, 1 + item), f"https://shop.test/page-{page}.html", item + 1


def main(target: str, records: int = 1_000_000) -> None:
    seconds = 0.0
    with Output(target, [Table("books", FIELDS + PROVENANCE, key=("upc",))]) as output:
        for first in range(0, records, PER_PAGE):
            rows = [record(number) for number in range(first, min(first + PER_PAGE, records))]
            began = time.process_time()
            output.write("books", rows)
            seconds += time.process_time() - began
        began = time.process_time()
        (written,) = output.commit(trusted=True)
        seconds += time.process_time() - began
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)
    print(f"{written}: {seconds:.1f} s of CPU, {peak} MB at the peak")


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
