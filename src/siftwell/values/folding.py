"""Normalises text before it is read or compared: its case, diacritics, digits and spacing."""

import unicodedata

from siftwell.base.patterns import lazy_regex

_INVISIBLE = dict.fromkeys(
    [0xAD, 0x61C, 0x2060, 0xFE0E, 0xFE0F, 0xFEFF, *range(0x200B, 0x2010), *range(0x202A, 0x202F)]
) | dict.fromkeys(range(0x2066, 0x206A))
_PLAIN = {
    **_INVISIBLE,
    # Letters that Unicode does not split into a base and a mark, and the look-alikes of the apostrophe.
    **str.maketrans("łøđħŧıð’‘ʼʻ", "lodhtid''''"),
    **str.maketrans({"æ": "ae", "œ": "oe", "þ": "th"}),
    # Accents, and the optional vowel points of Hebrew and Arabic. Other scripts' marks spell the word.
    **dict.fromkeys([*range(0x300, 0x370), *range(0x5B0, 0x5BE), *range(0x64B, 0x656)]),
}
_KEPT_APART = lazy_regex("([²³¹⁰-⁹¼-¾⅐-⅞]+)")
_FOREIGN_DIGIT = lazy_regex(r"(?![0-9])\d")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_TIDY = _INVISIBLE | _FULL_WIDTH | str.maketrans("’ʼ￥￡￦", "''¥£₩")
# Latin, Greek and Cyrillic text with a euro sign is the usual case, and needs no translating.
_UNTIDY = lazy_regex(r"[^\x00-\xac\xae-\u02bb\u02bd-\u05ff\u202f€]")
_FOOTNOTE = lazy_regex(r"(?i) ?\[(?:[0-9]{1,3}|[a-z*†]|(?:note|nb|n) ?[0-9]{1,3}|citation needed)\]")
_HAS_UNIT = lazy_regex("[mмMМtdrs][ ^.]?2")
_METRES = r"(?:(?<=[mм])|(?<=[\d /][MМ])|(?<=[mM]t[sr])|(?<=[mM]trs)|(?<=[mM]ts)\.)"
# "5 ft 2" is a height, so a space may part only "m" from its 2.
_SQUARED = lazy_regex(rf"(?:{_METRES}(?:\^| (?=2$))?|(?<=ft|yd|mt)\^?)2(?![0-9])")


def fold(text: str) -> str:
    """Fold case, diacritics and spacing, so that "ŠIAURĖ " matches "siaure". Superscripts stay."""
    if not text.isascii():
        # Decomposing would turn 120¹ into 1201, so superscripts and fractions go round it.
        parts = _KEPT_APART.split(text)
        parts[::2] = [unicodedata.normalize("NFKD", part) for part in parts[::2]]
        text = unicodedata.normalize("NFC", "".join(parts).casefold().translate(_PLAIN))
    return " ".join(text.lower().split())


def tidy(text: str) -> str:
    """The same text with ASCII digits and single spaces, and no invisible marks or bracketed footnotes."""
    if not text.isascii() and _UNTIDY.search(text):
        text = _FOREIGN_DIGIT.sub(lambda digit: str(int(digit[0])), text.translate(_TIDY))
    text = " ".join(text.split())
    return _FOOTNOTE.sub("", text).lstrip() if "[" in text else text


def raise_squares(text: str) -> str:
    """Write m2 as m², so that the unit's digit is never taken for a number."""
    return _SQUARED.sub("²", text) if "2" in text and _HAS_UNIT.search(text) else text
