"""Checks and normalises the names of locales and time zones, without loading any locale's data."""

import os
import re
from datetime import tzinfo
from functools import cache, lru_cache
from importlib.util import find_spec

from siftwell.errors import UsageError

_TAG = re.compile(r"([a-z]{2,3})(?:_([a-z]{4}))?(?:_([a-z]{2}|[0-9]{3}))?(?:[_.@].*)?")
_RENAMED = {"tl": "fil", "iw": "he", "in": "id", "mo": "ro"}
# Country codes that people write where the language is meant.
_MISTAKEN = {
    "cz": "cs",
    "dk": "da",
    "gr": "el",
    "jp": "ja",
    "cn": "zh",
    "ua": "uk",
    "us": "en-US",
    "gb": "en-GB",
}


@cache
def _data_folder() -> str:
    """Where Babel keeps a file for each locale, found without importing Babel or pathlib."""
    spec = find_spec("babel")
    assert spec is not None and spec.submodule_search_locations
    return f"{spec.submodule_search_locations[0]}/locale-data"


@cache
def known_locales() -> frozenset[str]:
    names = os.listdir(_data_folder())  # noqa: PTH208
    return frozenset(name.removesuffix(".dat") for name in names if name.endswith(".dat")) - {"root"}


def _is_known(name: str) -> bool:
    return os.access(f"{_data_folder()}/{name}.dat", os.F_OK)


@lru_cache(maxsize=256)
def find_locale(tag: str | None) -> str | None:
    """The nearest CLDR locale to a tag such as "en-GB" or "lt_LT.UTF-8"; None if its language is unknown."""
    match = _TAG.fullmatch(tag.strip().lower().replace("-", "_")) if tag else None
    if not match:
        return None
    language = _RENAMED.get(match[1], match[1])
    script, territory = (match[2] or "").title(), (match[3] or "").upper()
    if _is_known(whole := "_".join(filter(None, (language, script, territory)))):
        return whole
    if territory and not script:
        script = _likely_script(language, territory)
    nearest = (f"{language}_{script}_{territory}", f"{language}_{script}", language)
    return next(filter(_is_known, nearest), None)


def _likely_script(language: str, territory: str) -> str:
    from babel.core import get_global

    likely = get_global("likely_subtags")
    return str(likely.get(f"{language}_{territory}") or likely.get(language, "_")).split("_")[1]


def language_of(tag: str) -> str:
    language = re.split("[-_]", tag.strip().lower())[0]
    return "no" if language in ("nb", "nn") else language


def territory_of(locale: str) -> str | None:
    last = locale.rpartition("_")[2]
    return last if last.isupper() else None


def unknown_locale(tag: object) -> UsageError:
    from difflib import get_close_matches

    names = [name.replace("_", "-") for name in known_locales()]
    written = str(tag)
    nearest = _MISTAKEN.get(written.lower()) or next(
        iter(get_close_matches(written, names, 1) or get_close_matches(written[:2].lower(), names, 1)), None
    )
    hint = f' (did you mean "{nearest}"?)' if nearest else ""
    return UsageError(f'unknown locale "{written}"{hint}; give a language code such as "lt" or "en-GB"')


def find_zone(name: object) -> tzinfo:
    """The zone of an IANA name such as "America/Chicago"."""
    from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

    try:
        return ZoneInfo(str(name))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        from difflib import get_close_matches

        names = {one.lower(): one for one in sorted(available_timezones())}
        names |= {one.rpartition("/")[2].lower(): one for one in names.values() if "/" in one}
        nearest = get_close_matches(str(name).lower(), names, 1, 0.8)
        hint = f' (did you mean "{names[nearest[0]]}"?)' if nearest else ""
        raise UsageError(f'unknown timezone "{name}"{hint}; give a name such as "Europe/Berlin"') from None
