"""From what the user typed to files and their formats."""

import os
import re
from collections.abc import Collection, Sequence
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from siftwell.base.columns import Table
from siftwell.base.terminal import printable
from siftwell.errors import UsageError, import_extra
from siftwell.export.files import check_writable
from siftwell.export.writer import FileWriter

NAME = "{name}"


class FileFormat(NamedTuple):
    module: str
    writer: str
    needs: tuple[str, str] | None = None  # a library, and the extra that brings it


FORMATS = {
    ".csv": FileFormat("text", "CsvWriter"),
    ".tsv": FileFormat("text", "TsvWriter"),
    ".json": FileFormat("text", "JsonWriter"),
    ".jsonl": FileFormat("text", "JsonLinesWriter"),
    ".ndjson": FileFormat("text", "JsonLinesWriter"),
    ".xlsx": FileFormat("excel", "ExcelWriter", ("xlsxwriter", "excel")),
    ".parquet": FileFormat("parquet", "ParquetWriter", ("pyarrow", "parquet")),
    ".sqlite": FileFormat("sqlite", "SqliteWriter"),
    ".sqlite3": FileFormat("sqlite", "SqliteWriter"),
    ".db": FileFormat("sqlite", "SqliteWriter"),
}


class Target(NamedTuple):
    """One file, and the record sets whose rows or rejections go into it."""

    path: Path
    writer: type[FileWriter]
    sets: tuple[Table, ...]


def is_postgres(target: str) -> bool:
    return target.lower().startswith(("postgresql://", "postgres://"))


def targets_for(typed: str, sets: Sequence[Table]) -> list[Target]:
    writer = _writer_for(typed)
    expanded = os.path.expanduser(typed)  # noqa: PTH111 (Path's raises on an unknown user)
    if NAME not in typed:
        return [Target(Path(expanded), writer, tuple(sets))]
    for table in sets:
        if re.search(r"[/\\\x00]", table.name) or not table.name.strip("."):
            raise UsageError(f'the record set "{printable(table.name)}" cannot name a file; rename it')
    return [Target(Path(expanded.replace(NAME, table.name)), writer, (table,)) for table in sets]


def rejections_beside(output: Target) -> Target:
    return Target(rejections_path(output.path), _writer_for("rejected.csv"), output.sets)


def rejections_path(output: Path) -> Path:
    return output.with_suffix(".rejected.csv")


def partial_path(path: Path) -> Path:
    return path.with_suffix(f".partial{path.suffix}")


def check_apart(paths: Sequence[Path], protect: Collection[Path]) -> None:
    """Refuse to write one file twice, or over one that the job reads."""
    written: dict[object, Path] = {}
    for path in paths:
        if (identity := _identity(path)) in written:
            raise UsageError(
                f"{printable(str(path))} would be written twice; "
                "give the output and the rejections names of their own"
            )
        written[identity] = path
    for kept in protect:
        if clash := written.get(_identity(kept)):
            raise UsageError(
                f"writing {printable(str(clash))} would destroy {printable(str(kept))}, "
                "which this job reads; choose another name"
            )


def _identity(path: Path) -> object:
    try:
        found = Path(path).stat()
    except OSError:
        return os.path.normcase(os.path.realpath(path))
    return found.st_dev, found.st_ino


def _writer_for(typed: str) -> type[FileWriter]:
    if re.search(r"://|password\s*=|:/?[^/\\]+:.*@", typed, re.IGNORECASE):
        # It may hold a password, so it is not repeated.
        raise UsageError("name a file to write; the only address that records can go to is postgresql://...")
    if os.path.isdir(typed) or typed.endswith(("/", os.sep)):  # noqa: PTH112 (never raises)
        check_writable(typed)
    chosen = FORMATS.get(Path(typed).suffix.lower())
    if chosen is None:
        raise UsageError(
            f'cannot tell a format from "{printable(typed)}"; end the name with one of {", ".join(FORMATS)}'
        )
    if chosen.needs:
        import_extra(*chosen.needs)
    writer: type[FileWriter] = getattr(import_module(f"siftwell.export.{chosen.module}"), chosen.writer)
    return writer
