"""A recipe's own text with the mended parts changed, and its comments and layout kept."""

import re
from collections.abc import Sequence
from typing import Any

import tomlkit
from tomlkit.items import InlineTable, String, Table

from siftwell.inference.repair.fields import FINDING_KEYS
from siftwell.inference.writing import toml_line, toml_value
from siftwell.recipe.crawl_plan import Follow
from siftwell.recipe.field import Field
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.recipe import Recipe

_RENAMED = "siftwell-renamed:"
_RENAMED_PAIR = re.compile(rf"""["']?\b\w+["']?[ \t]*=[ \t]*"{_RENAMED}([0-9a-f]+)\"""")


def rewritten(text: str, old: Recipe, new: Recipe) -> str:
    if old == new:
        return text
    document: Any = tomlkit.parse(re.sub(r"\r\n?", "\n", text))
    _rewrite_follows(document.get("crawl"), old.crawl.follow or (), new.crawl.follow or ())
    for before, after in zip(old.records, new.records, strict=True):
        _rewrite_set(document["records"][before.name], before, after)
    result = _RENAMED_PAIR.sub(lambda pair: bytes.fromhex(pair[1]).decode(), tomlkit.dumps(document))
    return result.replace("\n", "\r\n") if "\r\n" in text else result


def _rewrite_follows(owner: Any, old: Sequence[Follow], new: Sequence[Follow]) -> None:
    for position, (was, now) in enumerate(zip(old, new, strict=True)):
        if was != now and isinstance(entries := owner["follow"], list):
            entries[position] = _item(str(now), entries[position])
        elif was != now:
            owner["follow"] = _item(str(now), entries)


def _rewrite_set(table: Any, old: RecordSet, new: RecordSet) -> None:
    _set_keys(table, old, new, ("table", "each", "empty"))
    for was, now in zip(old.fields, new.fields, strict=True):
        _rewrite_field(table["fields"], was.name, was, now)
    if old.from_ and new.from_:
        _rewrite_follows(table["from"], old.from_.follow or (), new.from_.follow or ())
        if old.from_.link and new.from_.link:
            _rewrite_field(table["from"], "link", old.from_.link, new.from_.link)
    if old.detail and new.detail:
        _rewrite_field(table["detail"], "link", old.detail.link, new.detail.link)
        for was, now in zip(old.detail.fields, new.detail.fields, strict=True):
            _rewrite_field(table["detail"]["fields"], was.name, was, now)


def _rewrite_field(owner: Any, name: str, old: Field, new: Field) -> None:
    if old == new:
        return
    written = owner[name]
    steps = {key: value for key in FINDING_KEYS if (value := getattr(new, key)) is not None}
    if not isinstance(written, dict):
        is_bare = steps.keys() == {"css"} or (steps.keys() == {"column"} and isinstance(new.column, int))
        owner[name] = _item((new.css or new.column) if is_bare else steps, written)
    elif isinstance(written, InlineTable) and steps.keys() != written.keys() & set(FINDING_KEYS):
        kept = {key: value for key, value in written.unwrap().items() if key not in FINDING_KEYS}
        owner[name] = _item({**steps, **kept}, written)
    else:
        _set_keys(written, old, new, FINDING_KEYS)


def _set_keys(table: Any, old: object, new: object, keys: tuple[str, ...]) -> None:
    changed = [key for key in keys if getattr(new, key) != getattr(old, key)]
    dropped = [key for key in changed if getattr(new, key) is None]
    for key in changed:
        if (value := getattr(new, key)) is None:
            continue
        if key not in table and dropped:
            # tomlkit cannot rename a key, and a new one would lose the line's place and comment.
            table[dropped.pop(0)] = f"{_RENAMED}{toml_line(key, value).encode().hex()}"
        else:
            table[key] = _item(value, table.get(key))
    for key in dropped:
        line: Any = table.item(key) if isinstance(table, Table) else None
        comment = line.trivia.comment if line is not None else ""
        del table[key]
        if comment:
            table.add(tomlkit.comment(comment.lstrip("# ")))


def _item(value: Any, was: object) -> Any:
    """The value as `suggest` would write it, but in single quotes if it had them."""
    has_literal = isinstance(was, String) and was.as_string().startswith("'")
    return tomlkit.value(toml_value(value, prefer_literal=has_literal))
