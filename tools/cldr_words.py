"""Write src/siftwell/values/languages/cldr.txt. Run it after an upgrade of Babel or unicode-rbnf.

Asking CLDR about every language takes many seconds, so the few words needed of each are kept in a file.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from babel import Locale
from unicode_rbnf import RbnfEngine

from siftwell.values import cldr
from siftwell.values.locales import known_locales, language_of
from siftwell.values.phrases import words_in
from siftwell.values.spelled import spell

TARGET = Path(__file__).parents[1] / "src/siftwell/values/languages/cldr.txt"
HEADER = (
    "# Made by tools/cldr_words.py from Unicode CLDR (Unicode License v3): a language, a section, its words."
)
NUMBERS = (*range(21), *range(30, 101, 10))


def short_scales(locale: str) -> Iterator[str]:
    """The short words and letters that follow a number, in their own letter case."""
    for by_plural in Locale.parse(locale).compact_decimal_formats.values():
        for pattern in (pattern for by_size in by_plural.values() for pattern in by_size.values()):
            words = words_in(pattern.pattern.rpartition("0")[2])
            yield from (word for word in words[:1] if len(word) < 5)


def main() -> None:
    words: dict[tuple[str, str], set[str]] = defaultdict(set)
    for locale in known_locales():
        for table in cldr.scale_words(locale):
            words[language_of(locale), "scales"].update(
                word for word in table if len(word) > 1 or word > "\u2e80"
            )
        words["*", "short"].update(short_scales(locale))
    for name in RbnfEngine.get_supported_languages():
        language = language_of(name)
        words[language, "numbers"].update(
            word for number in NUMBERS for word in spell(number, name, "cardinal")
        )
        sevens = sorted(spell(7, name, "cardinal"), key=len, reverse=True)
        for negative in spell(-7, name, "cardinal"):
            seven = next((word for word in sevens if word in negative), negative)
            words[language, "minus"].add(negative.replace(seven, ""))
    lines = [
        " ".join([*heading, *kept])
        for heading, found in sorted(words.items())
        if (kept := sorted(word for word in found if word[:1].isalpha()))
    ]
    TARGET.write_text("\n".join([HEADER, *lines, ""]), encoding="utf-8")


if __name__ == "__main__":
    main()
