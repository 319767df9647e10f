"""Keeps the secrets that a site repeats out of rows, and notes them for when the page is passed on.

A page is read and stored as it came. Its rows show a secret by name, and so does every copy of the page that
leaves the state file, so that the copy gives the same rows:

    <a href="/item/7?api_key=4f9c2b">    is read and archived as    /item/7?api_key=${api_key}

A value that may be no secret, such as that of `key=`, is left alone where a field picks it up by itself.
"""

import html
import json
from collections.abc import Iterable
from typing import Any, NamedTuple
from urllib.parse import quote, quote_plus

from msgspec.structs import replace

from siftwell.base.masks import Masks, masked
from siftwell.extraction.results import PageResult
from siftwell.steps.url_keys import is_ordinary

_SHORTEST_IN_ROWS = 12


class Secret(NamedTuple):
    name: str
    value: str
    is_certain: bool  # it is named like a credential
    written: str | None = None  # in a URL, escapes and all
    parameter: str | None = None

    @property
    def spellings(self) -> list[str]:
        value, in_json = self.value, json.dumps(self.value)[1:-1]
        in_urls = (self.written or value, quote(value, ""), quote_plus(value), quote(quote(value, ""), ""))
        return list(
            dict.fromkeys((*in_urls, value, html.escape(value), in_json, in_json.replace("/", r"\/")))
        )


class Echoes:
    def __init__(self, secrets: Iterable[Secret]) -> None:
        self._in_pages: dict[str, str] = {}
        self._in_rows: dict[str, str] = {}
        for secret in secrets:
            name, is_rare = f"${{{secret.name}}}", not is_ordinary(secret.value)
            self._in_rows[f"$%7B{secret.name}%7D"] = name  # as a URL's path spells it
            for spelling in secret.spellings if secret.value else ():
                if is_rare:
                    self._in_pages[spelling] = name
                    before = "" if secret.is_certain and len(secret.value) >= _SHORTEST_IN_ROWS else "="
                    self._in_rows[before + spelling] = before + name
                    self._in_pages[before + spelling] = before + name
                elif secret.parameter:
                    pair = {f"{secret.parameter}={spelling}": f"{secret.parameter}={name}"}
                    self._in_rows |= pair
                    self._in_pages |= pair

    def __bool__(self) -> bool:
        return bool(self._in_rows)

    def hide_in(self, result: PageResult) -> None:
        for found in result.sets:
            text = repr(found.rows)
            if masks := {spelling: mask for spelling, mask in self._in_rows.items() if spelling in text}:
                found.rows = [_hidden(row, masks) for row in found.rows]
            found.rejections = [
                replace(
                    each, raw=_hidden(each.raw, self._in_pages), detail=masked(each.detail, self._in_pages)
                )
                for each in found.rejections
            ]

    def masks_for(self, result: PageResult, *sent: bytes) -> Masks:
        """The masks for the secrets in what the site `sent`, but for values that its rows still hold."""
        found = {
            spelling: mask
            for spelling, mask in self._in_pages.items()
            if any(spelling.encode(errors="replace") in each for each in sent)
        }
        rows = repr([each.rows for each in result.sets]) if found else ""
        held = {mask for spelling, mask in found.items() if spelling in rows and mask.startswith("${")}
        return {spelling: mask for spelling, mask in found.items() if mask not in held}


def _hidden(value: Any, masks: Masks) -> Any:
    if type(value) in (list, tuple):
        return type(value)(_hidden(member, masks) for member in value)
    if isinstance(value, dict):
        return {key: _hidden(member, masks) for key, member in value.items()}
    return masked(value, masks) if type(value) is str else value
