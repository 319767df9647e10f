"""A plan as the TOML that a person would have typed."""

import re
from collections.abc import Mapping
from typing import Any

import tomlkit

from siftwell.recipe.crawl_loader import crawl_to_dict
from siftwell.recipe.item_source import ItemSource
from siftwell.recipe.recipe import Recipe
from siftwell.recipe.set_loader import set_to_dict

_NO_START = '# start = ["https://..."]  # or give --start'
_CAUTION = "# A few pages cannot show which fields are always there. Require those that are."
_UNFIT_FOR_LITERAL = re.compile("['\x00-\x1f\x7f]")
# TOML allows these in a string, but a terminal or an editor would act on them.
_UNPRINTABLE = re.compile("[\x80-\xa0\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def recipe_text(recipe: Recipe, *, is_cautious: bool = False) -> str:
    """Comments hold only our own words, so nothing from a page can escape one."""
    crawl, (found,) = crawl_to_dict(recipe.crawl), recipe.records
    follow = [
        one if "json" in one or "header" in one else one.get("css") or one["xpath"]
        for one in crawl.pop("follow", ())
    ]
    remark = "the next page" if follow else "add the selectors of links to follow"
    start = toml_line("start", crawl.pop("start")) if recipe.crawl.start else _NO_START
    onward = [] if "paginate" in crawl else [f"{toml_line('follow', follow)}  # {remark}"]
    heading, keys = f"records.{tomlkit.key(found.name).as_string()}", set_to_dict(found)
    usual = {ItemSource.JSON: "json", ItemSource.TABLE: None}.get(found.source, "css")
    fields, detail = keys.pop("fields"), keys.pop("detail", None)
    keys |= {"key": found.key[0]} if found.key else {}
    parts = [
        _lines({"locale": recipe.locale} if recipe.locale else {}),
        ["[crawl]", start, *onward, *_lines(crawl)],
        [f"[{heading}]", *_lines(keys)] if keys else [],
        [f"[{heading}.fields]", *[_CAUTION] * is_cautious, *_lines(fields, usual)],
    ]
    if detail:
        link = {key: value for key, value in detail["link"].items() if key != "type"}
        parts.append([f"[{heading}.detail]", *_lines({"link": link}, usual)])
        parts.append([f"[{heading}.detail.fields]", _CAUTION, *_lines(detail["fields"], "css")])
    return "\n\n".join("\n".join(lines) for lines in parts if lines) + "\n"


def _lines(table: Mapping[str, Any], usual: str | None = None) -> list[str]:
    """A field is a bare string where it is found in the `usual` way, and that is all."""
    bare = {name for name in table.keys() - {"key", "each"} if usual and list(table[name]) == [usual]}
    return [toml_line(name, value[usual] if name in bare else value) for name, value in table.items()]


def toml_line(key: str, value: Any) -> str:
    return f"{tomlkit.key(key).as_string()} = {toml_value(value)}"


def toml_value(value: Any, *, prefer_literal: bool = False) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(toml_line(*pair) for pair in value.items())} }}" if value else "{}"
    if isinstance(value, list):
        return f"[{', '.join(map(toml_value, value))}]"
    if not isinstance(value, str):
        return str(tomlkit.item(value).as_string())
    is_plain = not (_UNFIT_FOR_LITERAL.search(value) or _UNPRINTABLE.search(value))
    wants_literal = prefer_literal or "\\" in value or '"' in value
    written = tomlkit.string(value, literal=is_plain and wants_literal).as_string()
    # \e is TOML 1.1, which Python's own parser does not read.
    written = re.sub(r"\\.", lambda escape: r"\u001b" if escape[0] == r"\e" else escape[0], written)
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", written)
