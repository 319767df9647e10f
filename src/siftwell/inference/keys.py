"""A record set's key: an id or the link.

Two things may well share a title, and a key would drop the second.
"""

import re
from collections.abc import Sequence
from urllib.parse import parse_qsl

from msgspec.structs import replace

from siftwell.inference.cuts import escaped
from siftwell.inference.names import is_identifying
from siftwell.inference.trial import Trial
from siftwell.recipe.field import Field

# Parameters that name the search or the visit, and so change from one day to the next.
_TOKEN = re.compile(
    r"(?:search|session|sess|query|request|req|visit|tracking|track|correlation)[_-]?(?:id|token|key)|[sq]id|token|phpsessid",
    re.I,
)
_BEFORE_QUERY = "^[^?#]+"
_MOSTLY = 0.8


def with_key(fields: Sequence[Field], trial: Trial) -> tuple[list[Field], tuple[str, ...]]:
    """The fields, with one more where the key must be cut from the link, and the key."""
    fields = list(fields)
    keys = [field for field in fields if is_identifying(field.name) and not field.many]
    link = next(
        (
            field
            for field in fields
            if field.type == "url" and field.name in ("link", "url") and not field.many
        ),
        None,
    )
    if link is not None:
        queries = [
            dict(parse_qsl(url.partition("#")[0].partition("?")[2])) for url in trial.read(link).filled
        ]
        names = list(dict.fromkeys(name for query in queries for name in query))
        bare = replace(link, regex=_BEFORE_QUERY)
        if not names or link.regex or len(set(trial.read(link).filled)) < 2:
            keys.append(link)
        elif not _is_unique(bare, fields, trial):
            by_id = [
                replace(
                    link,
                    name="id",
                    type="id",
                    attr=link.attr or "href",
                    regex=f"[?&]{escaped(name)}=([^&#]+)",
                )
                for name in names
                if not _TOKEN.fullmatch(name)
            ]
            by_id = [
                one for one in by_id if "id" in (one.regex or "").lower() or not trial.read(one).counts_items
            ]
            keys += [*(by_id if len(names) > 1 and not link.json else ()), link]
        elif any(map(_TOKEN.fullmatch, names)):
            fields[fields.index(link)] = bare
            keys.append(bare)
        else:  # the query may tell the way that the item was found, or its place in the list
            keys.append(replace(bare, name="permalink"))
    taken = {field.name for field in fields}
    key = next(
        (one for one in keys if (one in fields or one.name not in taken) and _is_unique(one, fields, trial)),
        None,
    )
    return (list(dict.fromkeys([*fields, key])), (key.name,)) if key else (fields, ())


def _is_unique(key: Field, fields: Sequence[Field], trial: Trial) -> bool:
    """Whether items that share its value are the same in all else."""
    probe = trial.read(key)
    rows = zip(*(trial.read(field).values for field in fields), strict=True)
    held: dict[object, object] = {}
    is_faithful = all(
        value is None or held.setdefault(value, row) == row
        for value, row in zip(probe.values, rows, strict=True)
    )
    return (
        is_faithful
        and probe.fill >= _MOSTLY
        and len(held) * len(trial.samples) * 2 >= len(probe.filled)
        and not probe.unreadable
    )
