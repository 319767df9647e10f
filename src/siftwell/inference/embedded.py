"""Items in a JSON reply, or in the JSON of a page's scripts."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from msgspec.structs import replace

from siftwell.document import Element
from siftwell.document.app_data import flight_rows, script_values
from siftwell.document.scripts import NamedValue
from siftwell.inference.lists import shared_features
from siftwell.inference.looks import PATTERNS, Look, look_of
from siftwell.inference.names import meanings, slug, words_of
from siftwell.inference.samples import Sample
from siftwell.inference.scoring import Choice, Features, Scored, mean
from siftwell.inference.trial import Probe, Trial, spread
from siftwell.recipe.field import Field
from siftwell.recipe.plan import RecordSet

LINKED_DATA = "script[type='application/ld+json']"
# The schema.org types of which a page describes one.
_ARTICLES = ("NewsArticle", "BlogPosting", "Article")
_THINGS = """Product ProductGroup Car Vehicle Book Recipe JobPosting Event Movie Course RealEstateListing
    Apartment House SoftwareApplication Restaurant Hotel"""
_FRAME = re.compile(
    r"menu|nav|crumb|footer|header|locale|lang|route|facet|filter|countr|categor|track|analytic|config"
)
_ASIDES = re.compile(r"reviews?|publisher|mainEntityOfPage|potentialAction|is(?:Related|Similar)To")
_WRAPPERS = ("offers", "item", "node", "attributes", "attribute", "aggregate", "fields", "value", "values")
_PAIR_NAMES = ("name", "label", "key", "code")
_DEEPEST = 30
_DEEPEST_LEAF = 5
_MOST_KEYS = 200
_MOST_PAIRS = 80
_MOST_FIELDS = 40
_SAMPLED = 12
_FULL_PAGE = 3000  # characters


def json_sources(sample: Sample, *, with_code: bool = False) -> Iterator[Scored[RecordSet]]:
    """Each list of objects in the reply or the page's scripts, and each thing that its JSON-LD describes.

    Scripts that are not JSON are read only `with_code`.
    """
    if not sample.is_markup:
        data = sample.document.json
        for path, members in _lists(data, ""):
            source = RecordSet(name=_set_name(path), json=path or "@", fields=())
            yield Choice.LIST.rate(source, {**_features(path, members), "reply": 1})
        if isinstance(data, dict):
            yield Choice.LIST.rate(RecordSet(name="items", json="@", fields=()), {"whole_reply": 1})
        return
    in_script = {"script": 1, "beside_text": min(sample.outline.size(sample.outline.root) / _FULL_PAGE, 1)}
    yield from _things(sample, in_script)
    scripts = sample.document.select(f"script:not([src],{LINKED_DATA})")
    scripts = [one for one in scripts if with_code or "json" in (one.attr("type") or "")]
    for root, data in _all_values(scripts):
        for path, members in islice(_lists(data, "".join(map(str, root[-1:]))), _MOST_KEYS):
            if len(members) > 1 and (name := re.search(r"(?:\w+\.){0,3}\w+$", path)):
                source = RecordSet(name=_set_name(path), variable=name[0], fields=())
                yield Choice.LIST.rate(source, {**_features(path, members), **in_script})


def json_fields(trial: Trial) -> list[Field]:
    """A field for each path that the items fill with a text, a number or a list of texts."""
    is_linked, fields = _is_linked(trial), []
    for path, keys in paths_of(trial).items():
        if "@" in path or "__" in path or (is_linked and _ASIDES.fullmatch(keys[0])):
            continue
        name = slug(" ".join([key for key in keys if key not in _WRAPPERS] or keys[-1:])) or "value"
        name = re.sub(r"(?<=.)_name$|^aggregate_rating_", "", name) if is_linked else name
        name, probe = name.replace("price_currency", "currency"), trial.read(Field(name="", json=path))
        if probe.fill > 1 / _SAMPLED and not probe.unreadable:
            field = _typed(probe, Field(name=name, json=path))
            is_usual = (
                meanings(words_of(name)) or name in ("id", "url") or look_of(str(probe.filled[0])) in PATTERNS
            )
            fields.append(((probe.variety == 0, not is_usual, len(keys) > 2, name.count("_")), field))
    kept = {field for _, field in sorted(fields, key=lambda pair: pair[0])[:_MOST_FIELDS]}
    return [field for _, field in fields if field in kept]


def paths_of(trial: Trial) -> dict[str, tuple[str, ...]]:
    """The JMESPath to each plain value of the items, with the words that name it."""
    items = spread(trial.items, 5 * _SAMPLED)
    return {path: keys for item in items for path, keys, _ in leaves(item.member, _is_linked(trial))}


def _is_linked(trial: Trial) -> bool:
    return bool(trial.source.schema) or trial.source.script == LINKED_DATA


def leaves(
    data: Any, is_linked: bool = False, path: str = "", keys: tuple[str, ...] = ()
) -> Iterator[tuple[str, tuple[str, ...], Any]]:
    """In JSON-LD a list of one object is that object. Name and value pairs are told by their names."""
    if isinstance(data, dict):
        for key, value in islice(data.items(), _MOST_KEYS) if len(keys) < _DEEPEST_LEAF else ():
            yield from leaves(value, is_linked, _step(path, key), (*keys, key))
    elif not isinstance(data, list):
        yield from [(path, keys, data)] if data is not None and path else []
    elif not data:
        return
    elif isinstance(data[0], dict) and (held := min(data[0].keys() & {"value", "values"}, default="")):
        for at, pair in enumerate(data[:_MOST_PAIRS]):
            if isinstance(pair, dict) and not isinstance(pair.get(held), dict):
                key = next((one for one in _PAIR_NAMES if _is_name(pair.get(one))), None)
                step = f"[?{key}=='{pair[key]}'].{held}[]" if key else f"[{at}].{held}"
                yield from leaves(pair.get(held), is_linked, path + step, (pair[key],) if key else keys)
    elif not isinstance(data[0], list) and (is_linked or not isinstance(data[0], dict)):
        yield from leaves(data[0], is_linked, path, keys)


def _is_name(value: Any) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"\w[\w .()/²-]*", value))


def _features(path: str, members: list[Any]) -> dict[str, float]:
    """In the terms that describe a list of elements, as far as they apply."""
    rows = [{path: str(value) for path, _, value in leaves(one)} for one in spread(members, _SAMPLED)]
    varying = {key: text for key, text in rows[0].items() if any(row.get(key, text) != text for row in rows)}
    named = meanings(word for key in varying for word in words_of(key))
    shared = shared_features(len(members), rows)
    return {
        **shared,
        # Settings have long texts too, but those are paths and codes, with no space in them.
        "title_length": shared["title_length"] * any(" " in text for text in varying.values()),
        "links": Look.URL in map(look_of, varying.values()),
        "headings": bool(named & {"title", "name"}),
        "prices": "price" in named,
        "maybe_frame": bool(_FRAME.search(path.lower())),
    }


def _things(sample: Sample, in_script: Features) -> Iterator[Scored[RecordSet]]:
    declared = " ".join(one.text for one in sample.document.select(LINKED_DATA))
    shown = set(words_of(" ".join(one.text for one in sample.document.select("head > title,h1"))))
    for kind in (one for one in (*_THINGS.split(), *_ARTICLES) if f'{one}"' in declared):
        # `schema` also finds the things that lie inside others, such as a product's related ones.
        test = f"[?contains(to_array(\"@type\"), '{kind}')]"
        sources = [RecordSet(name=f"{slug(kind)}s", schema=kind, fields=())]
        sources.append(replace(sources[0], schema=None, script=LINKED_DATA, json=f"{test} | [0]"))
        for source in sources:
            things = [item.member for item in Trial([sample], source).items]
            if len(things) > 1 and source.schema:
                yield Choice.LIST.rate(source, {**_features("", things), **in_script})
            elif len(things) == 1 and isinstance(thing := things[0], dict):
                name = thing.get("name") or thing.get("headline") or thing.get("title")
                offers = thing.get("offers")
                features = {
                    "thing": 1,
                    "article": kind in _ARTICLES,
                    "in_title": mean(word in shown for word in words_of(str(name))) if shown else 1,
                    "summary": isinstance(offers, dict) and "price" not in offers and "sku" not in thing,
                }
                yield Choice.LIST.rate(source, features)
                break


def _typed(probe: Probe, field: Field) -> Field:
    values = [value for found in probe.found for value in found if value not in (None, "")]
    if all(isinstance(value, bool) for value in values):
        field = replace(field, type="boolean")
    elif all(look_of(text) is Look.URL and "schema.org" not in text for text in map(str, values)):
        field = replace(field, type="url")
    return replace(field, many=any(len(set(map(str, found))) > 1 for found in probe.found))


def _step(path: str, key: str) -> str:
    quoted = key if re.fullmatch(r"[A-Za-z_]\w*", key, re.A) else json.dumps(key)
    return f"{path}.{quoted}" if path else quoted


def _all_values(scripts: Sequence[Element]) -> Iterator[NamedValue]:
    chunks = [script for script in scripts if "__next_f" in script.text[:200]]
    yield from (NamedValue((), row) for row in flight_rows(chunks))
    for script in scripts:
        if script not in chunks and re.search(r"\[\s*\{|^\s*\[", script.text):
            yield from script_values(script)[0]


def _lists(data: Any, path: str, depth: int = 0) -> Iterator[tuple[str, list[Any]]]:
    if isinstance(data, dict) and depth < _DEEPEST:
        for key, value in data.items():
            if isinstance(value, dict | list):
                yield from _lists(value, _step(path, key), depth + 1)
    elif isinstance(data, list) and data and depth < _DEEPEST:
        is_of_objects = isinstance(data[0], dict)
        yield from [(path, data)] * is_of_objects
        only_wraps = len(data) <= (3 if is_of_objects else 8)
        for index, member in enumerate(data if only_wraps else ()):
            yield from (pair for pair in _lists(member, f"{path}[{index}]", depth + 1) if len(pair[1]) > 3)


def _set_name(path: str) -> str:
    last = slug(re.findall(r"\w*", path.rpartition(".")[2])[0])
    return last if last.endswith("s") and last.isascii() else "items"
