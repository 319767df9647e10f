"""Puts a secret's name where a page or a value spells it out."""

import re
from collections.abc import Mapping

# What stands for each spelling: `${TOKEN}` for a bare value, or `key=${key}` for a parameter with its value.
Masks = Mapping[str, str]


def masked(text: str, masks: Masks) -> str:
    for spelling in sorted(filter(text.__contains__, masks), key=len, reverse=True):
        mask = masks[spelling]
        if mask.startswith("${"):
            text = text.replace(spelling, mask)
        else:  # it may be the start of another value
            text = re.sub(rf"{re.escape(spelling)}(?![\w%.~+-])", mask, text)
    return text


def masked_body(body: bytes, masks: Masks) -> bytes:
    """Latin-1 maps bytes one to one, so all else in the page stays as it is, whatever its encoding."""
    if not masks or body.startswith((b"%PDF", b"PK\x03\x04", b"\xd0\xcf", b"\x1f\x8b")):  # these count bytes
        return body
    spelled = {_as_latin(spelling): _as_latin(mask) for spelling, mask in masks.items()}
    return masked(body.decode("latin-1"), spelled).encode("latin-1")


def _as_latin(text: str) -> str:
    return text.encode(errors="replace").decode("latin-1")
