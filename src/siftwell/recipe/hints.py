"""What the writer of an unknown key or name most likely meant."""

from collections.abc import Iterable, Sequence

from siftwell.recipe.crawl_plan import Browser, Crawl, Login, Paginate
from siftwell.recipe.field import FIELD_KEYS
from siftwell.recipe.plan import SET_KEYS, Checks

_HOMES = {
    "at the top of the recipe, before any [table]": (
        "locale",
        "timezone",
        "crawl",
        "records",
        "vars",
        "words",
    ),
    "under [crawl]": Crawl.__struct_fields__,
    "under [records.NAME]": SET_KEYS,
    "inside a field's { }, under [records.NAME.fields]": FIELD_KEYS,
    "under [records.NAME.checks]": Checks.__struct_fields__,
    "under [records.NAME.detail]": ("link",),
    "inside a record set's from = { }": ("set", "form", "submit"),
    "under [crawl.login]": Login.__struct_fields__,
    "under [crawl.browser]": Browser.__struct_fields__,
    "inside paginate = { }": Paginate.__struct_fields__,
}

# What other tools and languages call our keys and types, where spelling would not find them.
_ELSEWHERE = {
    "allowed_domains": ["hosts"],
    "bool": ["boolean"],
    "columns": ["fields"],
    "currency": ["money"],
    "decimal": ["number"],
    "depth": ["max_depth"],
    "domains": ["hosts"],
    "download_delay": ["delay"],
    "enum": ["choice"],
    "exclude": ["deny"],
    "float": ["number"],
    "href": ["url"],
    "include": ["allow"],
    "int": ["integer"],
    "item": ["each"],
    "items": ["each", "records"],
    "lang": ["locale"],
    "language": ["locale"],
    "limit": ["max_pages"],
    "link": ["url"],
    "list": ["many"],
    "multiple": ["many"],
    "next": ["follow"],
    "optional": ["required"],
    "price": ["money"],
    "attribute": ["attr"],
    "rows": ["each"],
    "parent": ["from", "set"],
    "variables": ["vars"],
    "selector": ["css", "each"],
    "start_url": ["start"],
    "start_urls": ["start"],
    "str": ["text"],
    "string": ["text"],
    "timestamp": ["datetime"],
    "unique": ["key"],
    "url": ["start"],
    "urls": ["start"],
    "user_agent": ["headers"],
}


def nearest(word: str, options: Iterable[str]) -> str | None:
    from difflib import get_close_matches

    by_folded = {option.casefold(): option for option in options}
    folded = word[:80].casefold().replace("-", "_")
    candidates = [folded, *_ELSEWHERE.get(folded, ()), *get_close_matches(folded, by_folded, n=1)]
    return next((by_folded[candidate] for candidate in candidates if candidate in by_folded), None)


def unknown(what: str, word: str, options: Sequence[str]) -> str:
    if close := nearest(word, options):
        return f'unknown {what} "{word[:80]}" (did you mean "{close}"?)'
    return f'unknown {what} "{word[:80]}" (choose from: {", ".join(options)})'


def unknown_key(key: str, known: Sequence[str]) -> str:
    homes = [home for home, keys in _HOMES.items() if key in keys]
    if homes and not set(_ELSEWHERE.get(key, ())) & set(known):
        return f'"{key}" does not belong here; it goes {" or ".join(homes)}'
    return unknown("key", key, known)
