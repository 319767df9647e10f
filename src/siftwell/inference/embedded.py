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
from siftwell.inference.lists import setting_of, shared_features
from siftwell.inference.looks import Look, look_of
from siftwell.inference.names import meanings, slug, words_of
from siftwell.inference.samples import Sample
from siftwell.inference.scoring import FEW, MANY, SAMPLED, Choice, Features, Scored, mean
from siftwell.inference.trial import Trial, spread
from siftwell.recipe.field import Field
from siftwell.recipe.plan import RecordSet

LINKED_DATA = "script[type='application/ld+json']"
# The schema.org types of which a page describes one.
_ARTICLES = ("NewsArticle", "BlogPosting", "Article")
_THINGS = """Product ProductGroup Car Vehicle Book Recipe JobPosting Event Movie Course RealEstateListing
    Apartment House SoftwareApplication Restaurant Hotel"""
_SETTINGS = re.compile(r"header|locale|lang|route|countr|categor|track|analytic|config", re.I)
_ASIDES = re.compile(r"reviews?|publisher|mainEntityOfPage|potentialAction|is(?:Related|Similar)To")
_WRAPPERS = ("offers", "item", "node", "attributes", "attribute", "aggregate", "fields", "value", "values")
_PAIR_NAMES = ("name", "label", "key", "code")
_RARE = 0.1  # of the items
_MOST_FIELDS = 40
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
        for path, members in islice(_lists(data, "".join(map(str, root[-1:]))), MANY):
            if len(members) > 1 and (name := re.search(r"(?:\w+\.){0,3}\w+$", path)):
                source = RecordSet(name=_set_name(path), variable=name[0], fields=())
                yield Choice.LIST.rate(source, {**_features(path, members), **in_script})


def path_fields(trial: Trial) -> list[Field]:
    """A field for the JMESPath to each plain value of the items, named by its keys."""
    is_linked, fields = bool(trial.source.schema) or trial.source.script == LINKED_DATA, []
    items = spread(trial.items, MANY)
    paths = {path: keys for item in items for path, keys, _ in leaves(item.member, is_linked)}
    for path, keys in paths.items():
        name = slug(" ".join([key for key in keys if key not in _WRAPPERS] or keys[-1:])) or "value"
        name = re.sub(r"(?<=.)_name$|^aggregate_rating_", "", name) if is_linked else name
        if not ("@" in path or "__" in path or (is_linked and _ASIDES.fullmatch(keys[0]))):
            fields.append(Field(name=name.replace("price_currency", "currency"), json=path))
    return fields


def json_fields(trial: Trial) -> Iterator[Field]:
    """The paths that the items fill. Of too many, those that vary and have a usual or a short name."""
    probes = {field: trial.read(field) for field in path_fields(trial)}
    filled = [one for one, probe in probes.items() if probe.fill > _RARE and not probe.unreadable]

    def order(field: Field) -> tuple[bool, bool, int]:
        is_usual = meanings(words_of(field.name)) or field.name in ("id", "url")
        return probes[field].variety == 0, not is_usual, field.name.count("_")

    for field in sorted(sorted(filled, key=order)[:_MOST_FIELDS], key=filled.index):
        found = probes[field].found
        is_flag = all(value is None or isinstance(value, bool) for own in found for value in own)
        many = any(len(set(map(str, own))) > 1 for own in found)
        yield replace(field, type="boolean" if is_flag else "text", many=many)


def leaves(
    data: Any, is_linked: bool = False, path: str = "", keys: tuple[str, ...] = ()
) -> Iterator[tuple[str, tuple[str, ...], Any]]:
    """In JSON-LD a list of one object is that object. Name and value pairs are told by their names."""
    if isinstance(data, dict):
        for key, value in islice(data.items(), MANY) if len(keys) <= FEW else ():
            yield from leaves(value, is_linked, _step(path, key), (*keys, key))
    elif not isinstance(data, list):
        yield from [(path, keys, data)] if data is not None and path else []
    elif data and isinstance(data[0], dict) and data[0].keys() & {"value", "values"}:
        held = "value" if "value" in data[0] else "values"
        for at, pair in enumerate(data[:MANY]):
            if isinstance(pair, dict) and not isinstance(pair.get(held), dict):
                key = next((one for one in _PAIR_NAMES if _is_name(pair.get(one))), None)
                step = f"[?{key}=='{pair[key]}'].{held}[]" if key else f"[{at}].{held}"
                yield from leaves(pair.get(held), is_linked, path + step, (pair[key],) if key else keys)
    elif data and not isinstance(data[0], list) and (is_linked or not isinstance(data[0], dict)):
        yield from leaves(data[0], is_linked, path, keys)


def _is_name(value: Any) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"\w[\w .()/²-]*", value))


def _features(path: str, members: list[Any]) -> dict[str, float]:
    """In the terms that describe a list of elements, as far as they apply."""
    rows = [{path: str(value) for path, _, value in leaves(one)} for one in spread(members, SAMPLED)]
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
        "maybe_frame": bool(setting_of(path) - {"side_dish"} or _SETTINGS.search(path)),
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


def _step(path: str, key: str) -> str:
    quoted = key if re.fullmatch(r"[A-Za-z_]\w*", key, re.A) else json.dumps(key)
    return f"{path}.{quoted}" if path else quoted


def _all_values(scripts: Sequence[Element]) -> Iterator[NamedValue]:
    chunks = [script for script in scripts if "__next_f" in script.text[:MANY]]
    yield from (NamedValue((), row) for row in flight_rows(chunks))
    for script in scripts:
        if script not in chunks and re.search(r"\[\s*\{|^\s*\[", script.text):
            yield from script_values(script)[0]


def _lists(data: Any, path: str, depth: int = 0) -> Iterator[tuple[str, list[Any]]]:
    if isinstance(data, dict) and depth < SAMPLED:
        for key, value in data.items():
            if isinstance(value, dict | list):
                yield from _lists(value, _step(path, key), depth + 1)
    elif isinstance(data, list) and data and depth < SAMPLED:
        yield from [(path, data)] * isinstance(data[0], dict)
        only_wraps = len(data) <= FEW
        for index, member in enumerate(data if only_wraps else ()):
            yield from (pair for pair in _lists(member, f"{path}[{index}]", depth + 1) if len(pair[1]) >= FEW)


def _set_name(path: str) -> str:
    last = slug(re.findall(r"\w*", path.rpartition(".")[2])[0])
    return last if last.endswith("s") and last.isascii() else "items"
