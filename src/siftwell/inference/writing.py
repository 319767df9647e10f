"""A plan as the TOML that a person would have typed."""

import re
from typing import Any

import tomlkit
from msgspec.structs import replace

from siftwell.recipe.crawl_loader import crawl_to_dict
from siftwell.recipe.field import Field
from siftwell.recipe.field_loader import field_to_dict
from siftwell.recipe.item_source import ItemKeys, ItemSource
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.recipe import Recipe

_CAUTION = "# A few pages cannot show which fields are always there. Require those that are."
_UNFIT_FOR_LITERAL = re.compile("['\x00-\x1f\x7f]")
# TOML allows these in a string, but a terminal or an editor would act on them.
_UNPRINTABLE = re.compile("[\x80-\xa0\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def recipe_text(recipe: Recipe, *, is_cautious: bool = False) -> str:
    """Comments hold only our own words, so nothing from a page can escape one."""
    parts = [[toml_line("locale", recipe.locale)]] if recipe.locale else []
    crawl = recipe.crawl
    no_start = '# start = ["https://..."]  # or give --start'
    start = toml_line("start", list(crawl.start)) if crawl.start else no_start
    follow = [
        {"json": one.json} if one.json else {"header": one.header} if one.header else str(one)
        for one in crawl.follow or ()
    ]
    remark = "the next page" if follow else "add the selectors of links to follow"
    others = {key: value for key, value in crawl_to_dict(crawl).items() if key not in ("start", "follow")}
    onward = [] if crawl.paginate and not follow else [f"{toml_line('follow', follow)}  # {remark}"]
    parts.append(["[crawl]", start, *onward, *(toml_line(*pair) for pair in others.items())])
    for record_set in recipe.records:
        heading = f"records.{tomlkit.key(record_set.name).as_string()}"
        if settings := _settings(record_set):
            parts.append([f"[{heading}]", *settings])
        usual = {ItemSource.JSON: "json", ItemSource.TABLE: None}.get(record_set.source, "css")
        lines = [toml_line(field.name, _written(field, usual)) for field in record_set.fields]
        parts.append([f"[{heading}.fields]", *[_CAUTION] * is_cautious, *lines])
        if detail := record_set.detail:
            parts.append(
                [f"[{heading}.detail]", toml_line("link", _written(replace(detail.link, type="text"), usual))]
            )
            lines = [toml_line(field.name, _written(field, "css")) for field in detail.fields]
            parts.append([f"[{heading}.detail.fields]", _CAUTION, *lines])
    return "\n\n".join("\n".join(lines) for lines in parts) + "\n"


def _settings(record_set: RecordSet) -> list[str]:
    keys = (*ItemKeys.__struct_fields__, "empty")
    lines = [toml_line(key, value) for key in keys if (value := getattr(record_set, key))]
    if total := record_set.total:
        lines.append(toml_line("total", _written(replace(total, type="text"), None)))
    return lines + [toml_line("key", name) for name in record_set.key]


def _written(field: Field, usual: str | None) -> Any:
    """A bare string where it is found in the usual way, and that is all."""
    data = field_to_dict(field)
    return data[usual] if usual and list(data) == [usual] and field.name not in ("key", "each") else data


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
