"""A recipe's own text with the edits made, and its comments and layout kept."""

import re
from collections.abc import Sequence
from functools import reduce
from operator import getitem
from typing import Any

import tomlkit
from tomlkit.items import InlineTable, String

from siftwell.inference.repair.findings import Edit
from siftwell.inference.writing import toml_line, toml_value

# tomlkit cannot rename a key, and a new one would lose the line's place and comment. So the old key is given
# a marked value, and the two are replaced in the finished text.
_MARK = "siftwell-replaced:"
_MARKED_PAIR = re.compile(rf"""["']?\b\w+["']?[ \t]*=[ \t]*"{_MARK}([0-9a-f]*)\"""")


def rewritten(text: str, edits: Sequence[Edit]) -> str:
    if not edits:
        return text
    document = tomlkit.parse(re.sub(r"\r\n?", "\n", text))
    for edit in edits:
        _apply(document, edit)
    result = _MARKED_PAIR.sub(lambda pair: bytes.fromhex(pair[1]).decode(), tomlkit.dumps(document))
    return result.replace("\n", "\r\n") if "\r\n" in text else result


def _apply(document: Any, edit: Edit) -> None:
    (*way, name), was, now = edit
    if isinstance(name, int) and not isinstance(reduce(getitem, way, document), list):
        name = way.pop()  # a list of one entry may be written as that entry
    owner = reduce(getitem, way, document)
    if not isinstance(owner[name], dict):
        value, *others = now.values() or [None]
        is_bare = not others and ("css" in now or isinstance(value, int) or isinstance(edit.table[-1], int))
        owner[name] = _item(value if is_bare else now, owner[name])
    elif isinstance(table := owner[name], InlineTable) and was.keys() != now.keys():
        owner[name] = _item(
            {**now, **{key: one for key, one in table.unwrap().items() if key not in was}}, table
        )
    else:
        dropped = [key for key in was if key not in now]
        for key, value in now.items():
            if key not in was and dropped:
                table[dropped.pop(0)] = _MARK + toml_line(key, value).encode().hex()
            elif value != was.get(key):
                table[key] = _item(value, table.get(key))
        for key in dropped:
            comment = table[key].trivia.comment
            del table[key]
            if comment:
                table.add(tomlkit.comment(comment.lstrip("# ")))


def _item(value: Any, was: object) -> Any:
    """The value as `suggest` would write it, but in single quotes if it had them."""
    has_literal = isinstance(was, String) and was.as_string().startswith("'")
    return tomlkit.value(toml_value(value, prefer_literal=has_literal))
