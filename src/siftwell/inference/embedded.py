"""Items in a JSON reply, or in the JSON of a page's scripts."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from msgspec.structs import replace

from siftwell.document import Document, Element, read_embedded_json
from siftwell.errors import InvalidValue
from siftwell.extraction.linked_data import is_linked_data, nodes_of
from siftwell.inference.markers import css_string
from siftwell.inference.names import slug, words_of
from siftwell.inference.selectors import field_selectors, root_of
from siftwell.inference.trial import Trial, spread
from siftwell.recipe.field import Field
from siftwell.recipe.plan import RecordSet

LINKED_DATA = "script[type='application/ld+json']"
# The schema.org types of which a page describes one, best first.
_THINGS = (
    *("Product", "ProductGroup", "Car", "Vehicle", "Book", "Recipe", "JobPosting", "Event", "Movie"),
    *("Course", "RealEstateListing", "Apartment", "House", "SoftwareApplication", "Restaurant", "Hotel"),
    *("NewsArticle", "BlogPosting", "Article"),
)
_NO_DATA = re.compile(
    r"menu|nav|breadcrumb|footer|header|locale|language|translat|route|facet|filter|countr", re.I
)
_ASIDES = (
    "review",
    "reviews",
    "publisher",
    "mainEntityOfPage",
    "potentialAction",
    "isRelatedTo",
    "isSimilarTo",
)
_WRAPPERS = ("offers", "item", "node", "attributes", "aggregate", "fields")
_URL = re.compile(r"(?:https?:)?/\S+")
_NEXT_KEY = re.compile(r"(?:^|\.)next(?:_?page)?(?:_?(?:url|link))?(?:\.(?:href|url))?$", re.I)
_DEEPEST = 12
_MOST_FIELDS = 30


class Listed(NamedTuple):
    source: RecordSet
    rating: float


def reply_source(document: Document) -> RecordSet | None:
    data = document.json
    best = max(_lists(data, ""), key=lambda found: found[1], default=None)
    if best is None and not isinstance(data, dict):
        return None
    return RecordSet(name=_set_name(best[0] if best else ""), json=(best and best[0]) or "@", fields=())


def reply_next(document: Document) -> str | None:
    """The JMESPath to the URL of a reply's next page."""
    found = (path for path, value in leaves(document.json) if _NEXT_KEY.search(path) and _is_url(value))
    return next(found, None)


def script_list(document: Document) -> Listed | None:
    """The best list of objects in the page's scripts."""
    found = [
        (rating, path, script)
        for script, data in blocks_of(document)
        for node in (nodes_of(data) if is_linked_data(script) else [data])
        if not (isinstance(node, dict) and node.get("@type") in ("BreadcrumbList", *_THINGS))
        for path, rating in _lists(node, "")
    ]
    if not found:
        return None
    rating, path, script = max(found, key=lambda one: one[0])
    selector = _script_selector(script)
    if is_linked_data(script) and path == "itemListElement":
        path = "[?\"@type\"=='ItemList'].itemListElement[]"
    source = RecordSet(name=_set_name(path), script=selector, json=path or "@", fields=())
    return Listed(source, rating) if selector else None


def described_thing(document: Document) -> RecordSet | None:
    """The one product, job or article that the page's JSON-LD describes."""
    nodes = [
        node for script, data in blocks_of(document) if is_linked_data(script) for node in nodes_of(data)
    ]
    for kind in _THINGS:
        same = [node for node in nodes if node.get("@type") == kind]
        listed = [node for node in nodes if isinstance(node.get("@type"), list) and kind in node["@type"]]
        things = same or listed
        if things and (kind == "Product" or any(_is_in_title(thing, document) for thing in things)):
            test = f"\"@type\"=='{kind}'" if same else f"contains(to_array(\"@type\"), '{kind}')"
            is_one = len({str(thing.get("name")) for thing in things}) == 1
            fullest = max(range(len(things)), key=lambda at: len(things[at]))
            path = f"[?{test}]" + (f" | [{fullest}]" if is_one and len(things) > 1 else "")
            return RecordSet(name=f"{slug(kind)}s", script=LINKED_DATA, json=path, fields=())
    return None


def _is_in_title(thing: dict[str, Any], document: Document) -> bool:
    """A site may declare its own sale as an event on every page."""
    own = set(words_of(str(thing.get("name") or thing.get("headline") or thing.get("title") or "")))
    shown = set(words_of(" ".join(one.text for one in document.root.select("head > title,h1"))))
    return not shown or len(own & shown) * 3 >= len(own) * 2


def json_fields(trial: Trial) -> list[Field]:
    """A field for each path that the items fill with a text, a number or a list of texts."""
    is_linked = trial.source.script == LINKED_DATA
    paths = Counter(path for item in spread(trial.members, 60) for path in dict(leaves(item, is_linked)))
    fields = []
    for path in paths:
        keys = re.findall(r"\w+", path)
        if "@" in path or "__" in path or len(keys) > 3 or (is_linked and keys and keys[0] in _ASIDES):
            continue
        name = slug(" ".join([key for key in keys[:-1] if key not in _WRAPPERS] + keys[-1:]))
        name = re.sub(r"(?<=.)_name$|^aggregate_rating_", "", name) if is_linked else name
        reading = trial.read(Field(name=name.replace("price_currency", "currency") or "value", json=path))
        if reading.coverage >= 0.15 and not reading.unreadable:
            fields.append(_typed(reading.field, [value for found in reading.found for value in found], trial))
    return sorted(fields, key=lambda field: (field.json or "").count(".") > 1)[:_MOST_FIELDS]


def leaves(data: Any, is_linked: bool = False, path: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Each plain value with its JMESPath. In JSON-LD a list of one object is that object."""
    if isinstance(data, dict):
        for key, value in islice(data.items(), 200) if depth < 5 else ():
            yield from leaves(value, is_linked, _step(path, key), depth + 1)
    elif isinstance(data, list):
        first = data[0] if data else None
        if first is not None and not isinstance(first, list) and (is_linked or not isinstance(first, dict)):
            yield from leaves(first, is_linked, path, depth + 1)
    elif data is not None and path:
        yield path, data


def blocks_of(document: Document) -> Iterator[tuple[Element, Any]]:
    for script in document.root.select("script:not([src])"):
        is_data = "json" in (script.attr("type") or "").lower()
        if is_data or re.match(r"\s*(?:var |let |const )?[\w$.]+\s*=\s*(?:[{\[]|JSON)", script.text[:200]):
            try:
                yield from ((script, data) for data in read_embedded_json(script.text))
            except InvalidValue:
                continue


def _typed(field: Field, values: list[Any], trial: Trial) -> Field:
    values = [value for value in values if value not in (None, "")]
    if all(isinstance(value, bool) for value in values):
        field = replace(field, type="boolean")
    elif all(map(_is_url, values)) and "schema.org" not in str(values[0]):
        field = replace(field, type="url")
    if trial.read(replace(field, many=True)).several:
        is_repeated = all(len(set(map(str, found))) <= 1 for found in trial.read(field).found)
        return field if is_repeated else replace(field, many=True)
    return field


def _is_url(value: Any) -> bool:
    return isinstance(value, str) and bool(_URL.fullmatch(value))


def _step(path: str, key: str) -> str:
    quoted = key if re.fullmatch(r"[A-Za-z_]\w*", key, re.A) else json.dumps(key)
    return f"{path}.{quoted}" if path else quoted


def _lists(data: Any, path: str, depth: int = 0) -> Iterator[tuple[str, float]]:
    """Each list of objects, rated by its length and by how many of their values vary."""
    if depth > _DEEPEST:
        return
    if isinstance(data, dict):
        for key, value in data.items():
            if isinstance(value, dict | list) and not _NO_DATA.search(key):
                yield from _lists(value, _step(path, key), depth + 1)
    elif isinstance(data, list):
        objects = [one for one in spread(data, 12) if isinstance(one, dict)]
        values = [dict(leaves(one)) for one in objects]
        keys = {key for one in values for key in one}
        varied = sum(
            len({str(one[key]) for one in values if key in one}) * 2 > len(values) + 1 for key in keys
        )
        if len(objects) > 1 and varied:
            yield path, len(data) ** 0.6 * min(varied, 10) ** 1.5
        elif objects and depth < 2 and not path.endswith("]"):
            yield path, 0
        if len(data) <= 3:  # a list that only wraps
            for index, member in enumerate(data):
                yield from _lists(member, f"{path}[{index}]", depth + 2)


def _script_selector(script: Element) -> str | None:
    if is_linked_data(script):
        return LINKED_DATA
    if name := script.attr("id"):
        return f"script[id={css_string(name)}]" if re.search(r"[^\w-]|^\d", name) else f"script#{name}"
    if "json" in (kind := script.attr("type") or ""):
        return f"script[type={css_string(kind)}]"
    page = root_of(script)
    return next((css for css in field_selectors(script, None) if len(page.select(css)) == 1), None)


def _set_name(path: str) -> str:
    last = slug(re.findall(r"\w*", path.rpartition(".")[2])[0])
    return last if last.endswith("s") and last.isascii() else "items"
