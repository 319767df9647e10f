"""Items in a JSON reply, or in the JSON of a page's scripts."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

from msgspec.structs import replace

from siftwell.document import Element, read_embedded_json
from siftwell.errors import InvalidValue
from siftwell.extraction.linked_data import is_linked_data, nodes_of
from siftwell.inference.kinds import main_look
from siftwell.inference.looks import PATTERNS, Look, is_wordy, look_of
from siftwell.inference.markers import css_string
from siftwell.inference.names import meanings, slug, words_of
from siftwell.inference.samples import Sample
from siftwell.inference.scoring import Choice, Features, Scored, mean
from siftwell.inference.selectors import field_selectors
from siftwell.inference.trial import Trial, spread
from siftwell.recipe.field import Field
from siftwell.recipe.plan import RecordSet

LINKED_DATA = "script[type='application/ld+json']"
# The schema.org types of which a page describes one.
_ARTICLES = ("NewsArticle", "BlogPosting", "Article")
_THINGS = (
    *("Product", "ProductGroup", "Car", "Vehicle", "Book", "Recipe", "JobPosting", "Event", "Movie"),
    *(
        "Course",
        "RealEstateListing",
        "Apartment",
        "House",
        "SoftwareApplication",
        "Restaurant",
        "Hotel",
        *_ARTICLES,
    ),
)
_FRAME = re.compile(
    r"menu|nav|breadcrumb|footer|header|locale|language|translat|route|facet|filter|countr|categor|track|analytic|config",
    re.I,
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
_WRAPPERS = ("offers", "item", "node", "attributes", "attribute", "aggregate", "fields", "value", "values")
_PAIR_NAMES = ("name", "label", "key", "code")
_ASSIGNMENT = re.compile(r"\s*(?:var |let |const )?[\w$.]+\s*=\s*(?:[{\[]|JSON)")
_DEEPEST = 12
_DEEPEST_LEAF = 5
_MOST_KEYS = 200
_MOST_PAIRS = 80
_MOST_FIELDS = 40
_SAMPLED = 12
_FULL_PAGE = 3000  # characters


def json_sources(sample: Sample) -> Iterator[Scored[RecordSet]]:
    """Each list of objects in the reply or the page's scripts, and each thing that its JSON-LD describes."""
    if not sample.is_markup:
        data = sample.document.json
        for path, members in _lists(data, ""):
            source = RecordSet(name=_set_name(path), json=path or "@", fields=())
            yield Choice.LIST.rate(source, {**_features(path, members), "reply": 1})
        if isinstance(data, dict):
            yield Choice.LIST.rate(RecordSet(name="items", json="@", fields=()), {"whole_reply": 1})
        return
    nodes: list[dict[str, Any]] = []
    in_script = {"script": 1, "beside_text": min(sample.outline.size(sample.outline.root) / _FULL_PAGE, 1)}
    for script, data in _blocks(sample):
        own = list(nodes_of(data)) if is_linked_data(script) else []
        nodes += own
        for node in own or [data]:
            kind = node.get("@type") if own else None
            for path, members in () if kind in ("BreadcrumbList", "FAQPage", *_THINGS) else _lists(node, ""):
                if len(members) > 1 and (selector := _script_selector(script, sample)):
                    written = (
                        f"[?\"@type\"=='{kind}'].{path}[]"
                        if path and isinstance(kind, str) and kind.isalpha()
                        else path
                    )
                    source = RecordSet(name=_set_name(path), script=selector, json=written or "@", fields=())
                    yield Choice.LIST.rate(source, {**_features(path, members), **in_script})
    yield from _things(nodes, sample, in_script)


def json_fields(trial: Trial) -> list[Field]:
    """A field for each path that the items fill with a text, a number or a list of texts."""
    is_linked = trial.source.script == LINKED_DATA
    fields = []
    for path, keys in paths_of(trial).items():
        if "@" in path or "__" in path or (is_linked and keys[0] in _ASIDES):
            continue
        name = slug(" ".join([key for key in keys if key not in _WRAPPERS] or keys[-1:])) or "value"
        name = re.sub(r"(?<=.)_name$|^aggregate_rating_", "", name) if is_linked else name
        probe = trial.read(Field(name=name.replace("price_currency", "currency"), json=path))
        if probe.fill > 1 / _SAMPLED and not probe.unreadable:
            field = _typed(probe.field, [value for found in probe.found for value in found], trial)
            is_usual = (
                bool(meanings(words_of(name)))
                or name in ("id", "url")
                or main_look(trial.texts(field).filled[:1] * (not field.many)) in PATTERNS
            )
            fields.append(((probe.variety == 0, not is_usual, len(keys) > 2, name.count("_")), field))
    kept = {field for _, field in sorted(fields, key=lambda pair: pair[0])[:_MOST_FIELDS]}
    return [field for _, field in fields if field in kept]


def paths_of(trial: Trial) -> dict[str, tuple[str, ...]]:
    """The JMESPath to each plain value of the items, with the words that name it."""
    is_linked = trial.source.script == LINKED_DATA
    return {
        path: keys
        for item in spread(trial.items, 5 * _SAMPLED)
        for path, keys, _ in leaves(item.member, is_linked)
    }


def leaves(
    data: Any, is_linked: bool = False, path: str = "", keys: tuple[str, ...] = ()
) -> Iterator[tuple[str, tuple[str, ...], Any]]:
    """In JSON-LD a list of one object is that object. Name and value pairs are told by their names."""
    if isinstance(data, dict):
        for key, value in islice(data.items(), _MOST_KEYS) if len(keys) < _DEEPEST_LEAF else ():
            yield from leaves(value, is_linked, _step(path, key), (*keys, key))
    elif isinstance(data, list) and data:
        first = data[0]
        if isinstance(first, dict) and (
            held := next((key for key in ("value", "values") if key in first), None)
        ):
            for at, pair in enumerate(one for one in data[:_MOST_PAIRS] if isinstance(one, dict)):
                key = next(
                    (key for key in _PAIR_NAMES if re.fullmatch(r"\w[\w .()/²-]*", str(pair.get(key) or ""))),
                    None,
                )
                is_named = key is not None and isinstance(pair[key], str)
                step = f"[?{key}=='{pair[key]}'].{held}[]" if is_named else f"[{at}].{held}"
                if not isinstance(pair.get(held), dict):
                    yield from leaves(
                        pair.get(held), is_linked, path + step, (pair[key],) if is_named else keys
                    )
        elif not isinstance(first, list) and (is_linked or not isinstance(first, dict)):
            yield from leaves(first, is_linked, path, keys)
    elif data is not None and data != [] and path:
        yield path, keys, data


def _features(path: str, members: list[Any]) -> dict[str, float]:
    """In the terms that describe a list of elements, as far as they apply."""
    rows = [{path: str(value) for path, _, value in leaves(one)} for one in spread(members, _SAMPLED)]
    counts = Counter(key for row in rows for key in row)
    usual = {key for key, count in counts.items() if 2 * count > len(rows)}
    varying = {key: texts for key in usual if len(texts := {row[key] for row in rows if key in row}) > 1}
    phrases = [
        mean(len(text) for text in texts)
        for texts in varying.values()
        if all(" " in text and is_wordy(text) for text in list(texts)[:2])
    ]
    named = meanings(word for key in varying for word in words_of(key))
    return {
        "count": math.log(min(len(members), 60)),
        "few": len(members) < 4,
        "parts": math.log(1 + min(len(varying), 8)),
        "one_part": len(varying) < 2,
        "title_length": math.log(1 + min(max(phrases, default=0), 40)),
        "even": mean(len(usual & row.keys()) / max(len(usual | row.keys()), 1) for row in rows),
        "links": any(look_of(min(texts)) is Look.URL for texts in varying.values()),
        "headings": bool(named & {"title", "name"}),
        "prices": "price" in named,
        "maybe_frame": bool(_FRAME.search(path)),
    }


def _things(nodes: list[dict[str, Any]], sample: Sample, in_script: Features) -> Iterator[Scored[RecordSet]]:
    shown = set(words_of(" ".join(one.text for one in sample.document.select("head > title,h1"))))
    for kind in _THINGS:
        same = [node for node in nodes if node.get("@type") == kind]
        things = same or [
            node for node in nodes if isinstance(node.get("@type"), list) and kind in node["@type"]
        ]
        if not things:
            continue
        test = f"\"@type\"=='{kind}'" if same else f"contains(to_array(\"@type\"), '{kind}')"
        names = {
            str(thing.get("name") or thing.get("headline") or thing.get("title") or "") for thing in things
        }
        fullest = max(range(len(things)), key=lambda at: len(things[at]))
        path = f"[?{test}]" + (f" | [{fullest}]" if len(names) == 1 < len(things) else "")
        source = RecordSet(name=f"{slug(kind)}s", script=LINKED_DATA, json=path, fields=())
        offers = things[fullest].get("offers")
        features = {
            "thing": 1,
            "article": kind in _ARTICLES,
            "in_title": mean(word in shown for word in words_of(min(names))) if shown else 1,
            "summary": isinstance(offers, dict) and "price" not in offers and "sku" not in things[fullest],
        }
        yield Choice.LIST.rate(
            source, features if len(names) == 1 else {**_features("", things), **in_script}
        )


def _blocks(sample: Sample) -> Iterator[tuple[Element, Any]]:
    for script in sample.document.select("script:not([src])"):
        if "json" in (script.attr("type") or "").lower() or _ASSIGNMENT.match(script.text[:200]):
            try:
                yield from ((script, data) for data in read_embedded_json(script.text))
            except InvalidValue:
                continue


def _typed(field: Field, values: list[Any], trial: Trial) -> Field:
    values = [value for value in values if value not in (None, "")]
    if all(isinstance(value, bool) for value in values):
        field = replace(field, type="boolean")
    elif all(
        isinstance(value, str) and look_of(value) is Look.URL and "schema.org" not in value
        for value in values
    ):
        field = replace(field, type="url")
    is_list = any(len(set(map(str, found))) > 1 for found in trial.read(field).found)
    return replace(field, many=is_list)


def _step(path: str, key: str) -> str:
    quoted = key if re.fullmatch(r"[A-Za-z_]\w*", key, re.A) else json.dumps(key)
    return f"{path}.{quoted}" if path else quoted


def _lists(data: Any, path: str, depth: int = 0) -> Iterator[tuple[str, list[Any]]]:
    if isinstance(data, dict) and depth < _DEEPEST:
        for key, value in data.items():
            if isinstance(value, dict | list):
                yield from _lists(value, _step(path, key), depth + 1)
    elif isinstance(data, list) and data and isinstance(data[0], dict) and depth < _DEEPEST:
        yield path, data
        for index, member in enumerate(data if len(data) <= 3 else ()):  # a list that only wraps
            yield from (pair for pair in _lists(member, f"{path}[{index}]", depth + 2) if len(pair[1]) > 3)


def _script_selector(script: Element, sample: Sample) -> str | None:
    if is_linked_data(script):
        return LINKED_DATA
    if name := script.attr("id"):
        return f"script[id={css_string(name)}]" if re.search(r"[^\w-]|^\d", name) else f"script#{name}"
    if "json" in (kind := script.attr("type") or ""):
        return f"script[type={css_string(kind)}]"
    box = sample.outline.box_of.get(script)
    found = (one.css for one in field_selectors(box, sample.outline.root)) if box else ()
    return next((css for css in found if len(sample.document.select(css)) == 1), None)


def _set_name(path: str) -> str:
    last = slug(re.findall(r"\w*", path.rpartition(".")[2])[0])
    return last if last.endswith("s") and last.isascii() else "items"
