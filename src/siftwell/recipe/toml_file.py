"""A recipe's file as a table of values, with errors that say how to mend the text."""

import re
import tomllib
from decimal import Decimal
from pathlib import Path
from typing import Any

from siftwell.errors import RecipeError

MAX_RECIPE_BYTES = 4 * 1024 * 1024


def read_toml(file: Path) -> dict[str, Any]:
    return _parse_toml(read_text(file))


def read_text(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_RECIPE_BYTES + 1)
    except FileNotFoundError:
        raise RecipeError("there is no such recipe file; `siftwell demo` writes one to start from") from None
    except OSError as error:
        raise RecipeError(f"cannot read the recipe: {error.strerror}") from None
    if len(content) > MAX_RECIPE_BYTES:
        raise RecipeError(f"is over {MAX_RECIPE_BYTES // 2**20} MiB, too large to be a recipe")
    try:
        # Windows PowerShell's ">" writes UTF-16.
        written = content.decode("utf-16" if content.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig")
    except UnicodeDecodeError:
        written = "\0"
    if "\0" in written:
        raise RecipeError("is not UTF-8 text; a recipe is a TOML file, saved as UTF-8")
    if not written.strip():
        raise RecipeError("the recipe is empty; `siftwell demo` writes one to start from")
    return re.sub(r"\r\n?", "\n", written)


def _parse_toml(written: str) -> dict[str, Any]:
    try:
        # With a last line break, an error in the last line has its number.
        return tomllib.loads(f"{written}\n", parse_float=Decimal)
    except RecursionError:
        raise RecipeError("is nested too deeply to be a recipe") from None
    except ValueError as error:
        raise RecipeError(f"not valid TOML: {error}{_toml_mend(written, str(error))}") from None


def _toml_mend(written: str, complaint: str) -> str:
    if written.lstrip().startswith("<"):
        return ". This looks like a page; the recipe comes first, then the pages"
    if complaint.startswith(("Cannot overwrite", "Cannot declare", "Duplicate")):
        return ". That name is given twice"
    place = re.search(r"at line (\d+)", complaint)
    line = f"{written}\n".split("\n")[int(place[1]) - 1 if place else -1]
    if line.startswith("```"):
        return ". Remove the lines of backticks that came with the copied text"
    if "\xa0" in line:
        return ". The line has a no-break space; type an ordinary one"
    if "\\" in line and '"' in line:
        return ". Write a regex or a Windows path in 'single quotes', where a backslash is itself"
    if re.search("[“”‘’„]", line):
        return ". Use straight quotes, not curly ones"
    if re.search(r"=\s*(True|False)\b", line):
        return ". Write true and false in lower case"
    if line.count("{") > line.count("}"):
        return ". A { ... } table must end on the line where it starts"
    if complaint.startswith("Invalid value"):
        return ". Text goes in quotes"
    return ""
