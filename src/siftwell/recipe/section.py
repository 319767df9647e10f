"""One table of a recipe as it was written, read key by key with errors that say where and what to do."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from siftwell.base.terminal import printable
from siftwell.errors import RecipeError
from siftwell.recipe.hints import nearest, unknown_key

T = TypeVar("T")

# Takes a value as written and gives it as the plan holds it. Its ValueError says what to write instead.
Reader = Callable[[Any], T]

MAX_NESTING = 32
GOES_AT_THE_TOP = "this line goes at the top of the recipe, before any [table]"


class Section:
    def __init__(self, data: object, path: str = "") -> None:
        self.path = path
        if not isinstance(data, Mapping):
            self.fail(None, f"expected a table, not {shown(data)}")
        for key in data:
            if not isinstance(key, str):
                self.fail(None, f"keys must be text, not {shown(key)}")
        # TOML has no null, so a None from Python or JSON means that the key was left out.
        self.data: dict[str, Any] = {key: value for key, value in data.items() if value is not None}

    def __contains__(self, key: str) -> bool:
        return key in self.data

    def __iter__(self) -> Iterator[str]:
        return iter(self.data)

    def where(self, key: str | None) -> str:
        if key is None:
            return self.path
        written = key if re.fullmatch(r"[\w-]+", key) else shown(key)
        return f"{self.path}.{written}" if self.path else written

    def fail(self, key: str | None, problem: str, kind: type[RecipeError] = RecipeError) -> NoReturn:
        raise kind(printable(f"{where}: {problem}" if (where := self.where(key)) else problem)) from None

    def allow(self, keys: Iterable[str], hint: str = "") -> None:
        known = list(keys)
        for key in self.data:
            if key not in known:
                if key == "extends":  # a line added at the end of a file lands in its last table
                    self.fail(key, GOES_AT_THE_TOP)
                self.fail(key, unknown_key(key, known) + hint)

    def given(self, *keys: str) -> list[str]:
        return [key for key in keys if key in self.data]

    def at_most_one(self, *keys: str, because: str) -> None:
        if len(given := self.given(*keys)) > 1:
            self.fail(None, f"{given[0]} and {given[1]} cannot go together: {because}")

    def require(self, key: str, example: str) -> None:
        if key not in self.data:
            self.fail(None, f"{key} is missing; add one like {key} = {example}")

    def get(self, key: str, reader: Reader[T]) -> T:
        try:
            return reader(self.data[key])
        except RecipeError:
            raise
        except ValueError as error:
            self.fail(key, str(error))

    def read(self, readers: Mapping[str, Reader[Any]]) -> dict[str, Any]:
        """Apply each reader to the value of its key. Keys that were left out are skipped."""
        return {key: self.get(key, reader) for key, reader in readers.items() if key in self.data}

    def only(self, readers: Mapping[str, Reader[Any]]) -> dict[str, Any]:
        """Like `read`, but any other key is an error."""
        self.allow(readers)
        return self.read(readers)

    def table(self, key: str) -> "Section":
        return Section(self.data.get(key, {}), self.where(key))


def shown(value: object) -> str:
    """A value as a message quotes it."""
    match value:
        case bool():
            return str(value).lower()
        case str():
            return json.dumps(value if len(value) <= 80 else f"{value[:77]}...", ensure_ascii=False)
        case Mapping():
            return "a table"
        case list() | tuple():
            return "a list"
    return str(value)[:80]


def any_text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError(f"expected text in quotes, not {shown(value)}")
    return str(value)


def text(value: object) -> str:
    if not (written := any_text(value)).strip():
        raise ValueError("is empty; give it a value or leave the key out")
    return written


def flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"expected true or false, without quotes, not {shown(value)}")
    return value


def number(value: object) -> Decimal:
    if isinstance(value, int | float | Decimal | str) and not isinstance(value, bool):
        with suppress(InvalidOperation):
            exact = Decimal(str(value))
            if exact.is_finite() and abs(exact.adjusted()) < 100:
                return exact
    raise ValueError(f"expected a number such as 2 or 0.5, not {shown(value)}")


def whole(least: int) -> Reader[int]:
    def read(value: object) -> int:
        with suppress(ValueError):
            if (exact := number(value)) == int(exact) >= least:
                return int(exact)
        raise ValueError(f"expected a whole number of {least} or more, not {shown(value)}")

    return read


def one_of(*options: str) -> Reader[str]:
    def read(value: object) -> str:
        for option in options:
            if isinstance(value, str) and value.casefold() == option.casefold():
                return option
        close = nearest(value, options) if isinstance(value, str) else None
        guess = f' (did you mean "{close}"?)' if close else ""
        raise ValueError(f"expected {' or '.join(map(shown, options))}, not {shown(value)}{guess}")

    return read


def several(reader: Reader[T]) -> Reader[tuple[T, ...]]:
    """A reader of a list of such values. A single value needs no brackets."""
    return lambda value: tuple(map(reader, value if isinstance(value, list | tuple) else [value]))


def plain(value: object, depth: int = 0) -> Any:
    """A copy made of JSON values alone."""
    if depth > MAX_NESTING:
        raise ValueError(f"is nested more than {MAX_NESTING} deep")
    match value:
        case None | bool() | int() | str():
            return value
        case float() | Decimal():
            return float(number(value))
        case Mapping():
            return {any_text(key): plain(member, depth + 1) for key, member in value.items()}
        case list() | tuple():
            return [plain(member, depth + 1) for member in value]
    raise ValueError(f"{shown(value)} is no JSON value; write it as text in quotes")


def file_path(value: object, folder: Path) -> str:
    written = text(os.fspath(value) if isinstance(value, os.PathLike) else value)
    if re.match(r"(?i)https?://", written):
        raise ValueError("expected a file's name; a list of URLs on the web goes under sitemaps")
    return str((folder / os.path.expanduser(written)).absolute())  # noqa: PTH111 (Path's raises for ~$a.csv)
