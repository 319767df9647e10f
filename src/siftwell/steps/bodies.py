"""Encodes a request's body, and sets one value in a query or a body that is encoded already."""

import json
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any
from urllib.parse import parse_qsl, quote, quote_plus
from uuid import uuid4

from siftwell.base.patterns import lazy_regex
from siftwell.extraction.links import codec_for
from siftwell.recipe.templates import as_text
from siftwell.steps.request import FORM, JSON, MULTIPART

Pairs = Iterable[tuple[str, str]]

# Stands for the $ of a "${" that came from a page, until the body is encoded and can spell it otherwise.
_DOLLAR = f"x{uuid4().hex}"
_SPELLED_DOLLAR = lazy_regex(r"(?<!\\)((?:\\\\)*)\\u0024")
_BOUNDARY = "----siftwell-7b1c0e5a93d64f28"


def inert(value: Any) -> Any:
    """A scraped value, made so that no "${NAME}" in it is taken for a secret."""
    if isinstance(value, dict):
        return {inert(key): inert(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return list(map(inert, value))
    return value.replace("${", _DOLLAR + "{") if isinstance(value, str) else value


def json_body(value: Any) -> tuple[bytes, str]:
    """A value as a JSON body, and the body's content type."""
    return json.dumps(value, default=_plain).replace(_DOLLAR, "\\u0024").encode(), JSON


def parsed_json(body: bytes) -> Any:
    return json.loads(_SPELLED_DOLLAR.sub(rf"\g<1>{_DOLLAR}", body.decode()))


def _plain(value: Any) -> Any:
    if isinstance(value, Decimal):
        return int(value) if value.as_tuple().exponent == 0 else float(value)
    return as_text(value)


def form_body(pairs: Pairs, encoding: str | None = None) -> tuple[bytes, str]:
    return "&".join(encoded_pair(name, value, encoding) for name, value in pairs).encode(), FORM


def encoded_pair(name: str, value: str, encoding: str | None = None) -> str:
    pair = "=".join(quote_plus(as_bytes(text, encoding)) for text in (name, value))
    return re.sub(r"%24%7B(\w+)%7D", r"${\1}", pair).replace(_DOLLAR, "%24") if "%7B" in pair else pair


def multipart_body(pairs: Pairs, encoding: str | None = None) -> tuple[bytes, str]:
    texts = [(name.replace(_DOLLAR, "$"), value.replace(_DOLLAR, "$")) for name, value in pairs]
    boundary = _BOUNDARY  # not a random one, so that equal forms are equal requests
    while any(boundary in value for _, value in texts):
        boundary += "0"
    parts = (
        f'--{boundary}\r\nContent-Disposition: form-data; name="{_part_name(name)}"\r\n\r\n{value}\r\n'
        for name, value in texts
    )
    return as_bytes(f"{''.join(parts)}--{boundary}--\r\n", encoding), f"{MULTIPART}; boundary={boundary}"


def _part_name(name: str) -> str:
    return re.sub(r'["\r\n]', lambda sign: quote(sign[0]), name)


def as_bytes(text: str, encoding: str | None) -> bytes:
    """Text in a page's own encoding, as a browser sends it."""
    codec = "utf-8" if text.isascii() else codec_for(encoding)
    return text.encode(codec, "surrogatepass" if codec == "utf-8" else "xmlcharrefreplace")


def with_pair(encoded: str, name: str, pair: str) -> str:
    """A query or a form's body with `pair` in place of that name's, or else at its end."""
    pairs = encoded.split("&") if encoded else []
    for place, old in enumerate(pairs):
        if name in dict(parse_qsl(old, keep_blank_values=True)):
            return "&".join([*pairs[:place], pair, *pairs[place + 1 :]])
    return "&".join([*pairs, pair])
