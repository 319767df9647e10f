"""A variable's file of values.

A column of numbers gives numbers, and any other column gives its text as written. One stray cell, such as
"n/a" or "(23.5)", must not turn a column of numbers into text unnoticed, so it is refused.
"""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any
from unicodedata import normalize

from siftwell.document.delimited import read_records
from siftwell.errors import InvalidValue, RecipeError
from siftwell.recipe.footer_rows import without_footers

# 01234 is a postcode and 12E3 a code, and they stay text.
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:[.,][0-9]+)?(?:[eE](?:-[0-9]{1,2}|\+0[0-9]|\+10))?")
_MAY_BE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")
# What a spreadsheet leaves of a failed formula, or of a long code that it rounded.
_SPOILED = re.compile(r"#(?:N/A|(?:DIV/0|VALUE|REF|NUM|NULL)!|NAME\?)|\d[.,]\d+E\+[1-9]\d")
_STRAY = re.compile(
    r"(?i:n/?a|nan|-?inf(?:inity)?|null|none|(?:grand )?total:?|sum)|[-–—?]"
    r"|\(\d[\d.,]*\)|\d[\d.,]*-|-?[1-9]\d{0,2}(?:[.,' ]\d{3})+(?:[.,]\d+)?"
)


class ValueFile:
    """A file's rows. It is read once to count and check them, and again each time it is iterated."""

    def __init__(self, variable: str, path: str, columns: Sequence[str]) -> None:
        self._where, self._path, self._columns = f"vars.{variable}: {path}", path, columns
        surveys = {column: _ColumnSurvey() for column in columns}
        self.count = 0
        for line, row in self._rows():
            self.count += 1
            for column, survey in surveys.items():
                survey.add(line, row[column])
        if not self.count:
            raise RecipeError(f"{self._where} has no rows below its header")
        for column, survey in surveys.items():
            if problem := survey.problem():
                raise RecipeError(f'{self._where}: in the column "{column}", {problem}')
        self._numeric = {column for column, survey in surveys.items() if survey.is_numeric}

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for _, row in self._rows():
            yield {column: _number(cell) if column in self._numeric else cell for column, cell in row.items()}

    def _rows(self) -> Iterator[tuple[int, dict[str, str]]]:
        try:
            for line, row in read_records(self._path, self._columns, without_footers):
                for column in self._columns:
                    if not row.get(column):
                        raise InvalidValue(
                            f'line {line} has nothing under "{column}"; fill it in, or delete the row'
                        )
                yield line, row
        except InvalidValue as error:
            raise RecipeError(f"{self._where}: {error.detail}") from None


class _ColumnSurvey:
    def __init__(self) -> None:
        self._has_numbers = self._has_text = self._has_decimal_comma = False
        self._spoiled = self._stray = self._comma = ""  # the first such cell

    @property
    def is_numeric(self) -> bool:
        return not self._has_text and not self._stray

    def add(self, line: int, cell: str) -> None:
        if _NUMBER.fullmatch(plain := _plain(cell)):
            self._has_numbers = True
            if _MAY_BE_THOUSANDS.fullmatch(plain):
                self._comma = self._comma or cell
            elif "," in plain:
                self._has_decimal_comma = True
        elif _SPOILED.fullmatch(plain):
            self._spoiled = self._spoiled or f'line {line} has "{cell[:60]}"'
        elif _STRAY.fullmatch(plain):
            self._stray = self._stray or f'line {line} has "{cell[:60]}"'
        else:
            self._has_text = True

    def problem(self) -> str | None:
        if self._spoiled:
            return f"{self._spoiled}, where a spreadsheet has lost the value; write it in as text"
        if self._stray and self._has_numbers and not self._has_text:
            return f"{self._stray} among numbers; write it as in -1200.5, or delete the row"
        if self.is_numeric and self._comma and not self._has_decimal_comma:
            return (
                f"the comma of {self._comma} may mark thousands or decimals; "
                "save the file with a decimal point and no thousands marks"
            )
        return None


def _plain(cell: str) -> str:
    """With ASCII for wide digits, fixed spaces and the minus sign. Raised digits and fractions stay."""
    if cell.isascii():
        return cell
    cell = cell.replace("−", "-")
    return re.sub("[\uff01-\uff5e\xa0\u202f]", lambda found: normalize("NFKC", found[0]), cell)


def _number(cell: str) -> int | Decimal:
    plain = _plain(cell).replace(",", ".")
    if "e" in plain.lower():
        plain = f"{Decimal(plain).normalize():f}"
    return Decimal(plain) if "." in plain else int(plain)
