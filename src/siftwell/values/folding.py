"""Spellings that differ only in case, diacritics or spacing, made equal."""

import re
import unicodedata

# Letters that Unicode does not split into a base and a mark, apostrophes, and marks that show nothing.
_PLAIN = {
    **str.maketrans("łøđħŧıðɂ’‘ʼʻ`´", "lodhtid'''''''"),
    **str.maketrans({"æ": "ae", "œ": "oe", "þ": "th"}),
    **dict.fromkeys([0xAD, 0x61C, 0x2060, 0xFEFF, *range(0x200B, 0x2010), *range(0x202A, 0x202F)]),
    **dict.fromkeys([*range(0x2066, 0x206A), 0xFE0E, 0xFE0F]),
    # Accents, and the optional vowel points of Hebrew and Arabic. Other scripts' marks spell the word.
    **dict.fromkeys([*range(0x300, 0x370), *range(0x5B0, 0x5BE), *range(0x64B, 0x656)]),
}
_KEPT_APART = re.compile("([²³¹⁰-⁹¼-¾⅐-⅞]+)")


def fold(text: str) -> str:
    """Fold case, diacritics and spacing, so that "ŠIAURĖ " matches "siaure". Superscripts stay."""
    if not text.isascii():
        # Decomposing would turn 120¹ into 1201, so superscripts and fractions go round it.
        parts = _KEPT_APART.split(text)
        parts[::2] = [unicodedata.normalize("NFKD", part) for part in parts[::2]]
        text = "".join(parts).casefold().translate(_PLAIN)
    return " ".join(text.lower().split())
