"""A record set's key: an id or the link. Never a title, which two things may share."""

import re
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import parse_qsl

from msgspec.structs import replace

from siftwell.inference.cuts import escaped
from siftwell.inference.names import is_identifying
from siftwell.inference.trial import Trial
from siftwell.recipe.field import Field

# Parameters that name the search or the visit, and so change from one day to the next.
_TOKEN = re.compile(
    r"(?:search|sess(?:ion)?|query|req(?:uest)?|visit|track(?:ing)?|correlation)[_-]?(?:id|token|key)"
    r"|[sq]id|token|phpsessid",
    re.I,
)
_BEFORE_QUERY = "^[^?#]+"
_MOSTLY = 0.8


def link_of(fields: Iterable[Field]) -> Field | None:
    """The field that leads to the item's own page."""
    return next(
        (one for one in fields if one.type == "url" and one.name in ("link", "url") and not one.many), None
    )


def with_key(fields: Sequence[Field], trial: Trial) -> tuple[list[Field], tuple[str, ...]]:
    """The fields, with one more where the key must be cut from the link, and the key."""
    named = {field.name: field for field in fields}
    ids = [field for field in fields if is_identifying(field.name) and not field.many]
    link = link_of(fields)
    of_link = _keys_in(link, trial) if link else ()
    cuts = [one for one in of_link if link and (one.name == link.name or one.name not in named)]
    unique = [one for one in ids + cuts if _is_unique(one, fields, trial)]
    # A link is cut even where an id is the key, or each run would report that every link has changed.
    own_link = [one for one in unique if link and one.name == link.name][:1]
    named |= {one.name: one for one in own_link + unique[:1]}
    return list(named.values()), tuple(one.name for one in unique[:1])


def _keys_in(link: Field, trial: Trial) -> Iterator[Field]:
    """The link without its query, each parameter of the query, and last the whole link."""
    queries = (url.partition("#")[0].partition("?")[2] for url in trial.read(link).filled)
    names = dict.fromkeys(name for query in queries for name, _ in parse_qsl(query) if not link.regex)
    if names:
        has_token = any(map(_TOKEN.fullmatch, names))
        yield replace(link, regex=_BEFORE_QUERY, name=link.name if has_token else "permalink")
    for name in names if len(names) > 1 and not link.json else ():
        regex = f"[?&]{escaped(name)}=([^&#]+)"
        field = replace(link, name="id", type="id", attr=link.attr or "href", regex=regex)
        if not _TOKEN.fullmatch(name) and ("id" in name.lower() or not trial.read(field).counts_items):
            yield field
    yield link


def _is_unique(key: Field, fields: Sequence[Field], trial: Trial) -> bool:
    """Whether most items have a value of their own, and those that share one are the same in all else."""
    probe = trial.read(key)
    rows = zip(probe.values, *(trial.read(field).values for field in fields), strict=True)
    held: dict[object, object] = {}
    is_faithful = all(row[0] is None or held.setdefault(row[0], row) == row for row in rows)
    is_varied = 2 * len(held) * len(trial.samples) >= len(probe.filled)
    return is_faithful and is_varied and probe.fill >= _MOSTLY and not probe.unreadable
