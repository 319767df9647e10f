"""Hides secrets: wherever a page or a value spells one out, the secret's name is put in its place."""

import re
from collections.abc import Mapping

# Each spelling of a secret, and its mask: `${TOKEN}` for a bare value, `key=${key}` for a URL's parameter.
Masks = Mapping[str, str]


def masked(text: str, masks: Masks) -> str:
    for spelling in sorted(filter(text.__contains__, masks), key=len, reverse=True):
        mask = masks[spelling]
        if mask.startswith("${"):
            text = text.replace(spelling, mask)
        else:  # "key=abc" must not be replaced in "key=abcd"
            text = re.sub(rf"{re.escape(spelling)}(?![\w%.~+-])", mask, text)
    return text


def masked_body(body: bytes, masks: Masks) -> bytes:
    """A body with its secrets masked. It is read as Latin-1, which keeps all other bytes as they are."""
    # PDF, zip, Office and gzip files record lengths and offsets, which a replacement would break.
    if not masks or body.startswith((b"%PDF", b"PK\x03\x04", b"\xd0\xcf", b"\x1f\x8b")):
        return body
    spelled = {_as_latin(spelling): _as_latin(mask) for spelling, mask in masks.items()}
    return masked(body.decode("latin-1"), spelled).encode("latin-1")


def _as_latin(text: str) -> str:
    return text.encode(errors="replace").decode("latin-1")
