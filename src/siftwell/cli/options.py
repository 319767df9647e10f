"""Options that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable


def at_least(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise ArgumentTypeError(f"must be a whole number, {least} or more")
        return int(text)

    return whole_number


def add_output(parser: ArgumentParser, *, rejections: bool = True) -> None:
    parser.add_argument(
        "-o",
        "--output",
        metavar="OUT",
        default="-",
        help="a .csv, .tsv, .json, .jsonl, .xlsx, .parquet or .sqlite file, or a postgresql:// URL; "
        "{name} stands for the record set (default: a table on a terminal, JSON Lines in a pipe)",
    )
    if rejections:
        parser.add_argument(
            "--rejected", metavar="FILE", help="where rejections go (default: beside the output)"
        )
        parser.add_argument("--summary", metavar="FILE", help="also write the ledger as JSON")


def add_scaling(parser: ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--workers",
        metavar="N",
        type=at_least(0),
        help="read pages in N more processes (default: started when the work is bound by CPU)",
    )
    where.add_argument("--cluster", metavar="ADDRESS", help="do the work on a Dask cluster")
