"""A line of text as the roles that its words have in a statement of a total."""

import re
import tomllib
from collections.abc import Iterator
from enum import StrEnum
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

from siftwell.base.patterns import lazy_regex
from siftwell.values.folding import fold, tidy

ELEMENT_EDGE = "\ue000"  # stands in a line where an inline element starts or ends


class Role(StrEnum):
    """total_words.toml explains those that words have. Each is a letter, for a regex to match."""

    ELSEWHERE = "z"
    HEDGE = "h"
    PAGE = "p"
    OTHERS = "x"
    RESULTS = "r"
    THINGS = "t"
    FOUND = "f"
    TOTAL = "a"
    SHOWING = "s"
    OF = "o"
    TO = "u"
    DASH = "d"
    ABOUT = "b"
    FILLER = "l"
    BOAST = "v"
    NUMBER = "n"
    WORD = "w"  # an unknown one
    COLON = "c"
    BREAK = "k"
    EDGE = "e"  # an element starts or ends beside an unknown word


class Lexeme(NamedTuple):
    role: Role
    text: str
    kind: str = ""  # its section of the data file


PARTS = "parts"
KINDS = ("goods", "jobs", "homes", "texts", "events", "cars", "others", PARTS)

_ROLES = (
    {role.name.lower(): role for role in Role} | dict.fromkeys(KINDS[:-2], Role.THINGS) | {PARTS: Role.OTHERS}
)
# Of a word's meanings in several languages, the one that is first here counts.
_PRECEDENCE = [Role.OF, *Role]
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # each such letter is a token
_TOKEN = lazy_regex(
    r"(?:\d{1,3}(?:([,.' ])\d{3})(?:\1\d{3})*|\d{1,2}(?:,\d\d)+,\d{3}|\d+)(?![.,:]?\d)|\d[\d.,:]*"
    rf"|[{_UNSPACED}]|(?:[^\W\d_{_UNSPACED}]|[\u0900-\u0963])+|\(s\)|[^\s'_]"
)
_SIGNS = {
    **dict.fromkeys("-–—‒−‑", Role.DASH),
    **dict.fromkeys("~〜", Role.TO),
    **dict.fromkeys("+%<>≈≥$€£¥₽₹#", Role.HEDGE),
    **dict.fromkeys(":(【", Role.COLON),
    "/": Role.OF,
    ELEMENT_EDGE: Role.EDGE,
}
_LONGEST_PHRASE = 10  # tokens
_SHORTEST_STEM = 4


class _Vocabulary:
    def __init__(self) -> None:
        languages = tomllib.loads(files(__package__).joinpath("total_words.toml").read_text("utf-8"))
        sections = [entry for language in languages.values() for entry in language.items()]
        self.terms: dict[str, Lexeme] = {}
        self.starts: set[str] = set()  # the beginnings of phrases
        for section, words in sorted(sections, key=lambda entry: _PRECEDENCE.index(_ROLES[entry[0]])):
            for word in fold(words).split():
                tokens = (
                    [word] if word.endswith("*") or (word.isascii() and word.isalpha()) else _tokens(word)
                )
                self.terms.setdefault(" ".join(tokens), Lexeme(_ROLES[section], word.rstrip("*"), section))
                self.starts.update(" ".join(tokens[:end]) for end in range(1, len(tokens)))

    def longest(self, tokens: list[str], start: int) -> tuple[Lexeme, int]:
        """The term that starts there, and where it ends."""
        phrase, found = tokens[start], (term_of(tokens[start]), start + 1)
        for end in range(start + 1, min(start + _LONGEST_PHRASE, len(tokens))):
            if phrase not in self.starts:
                break
            if tokens[end] != ELEMENT_EDGE and (phrase := f"{phrase} {tokens[end]}") in self.terms:
                found = self.terms[phrase], end + 1
        return found


_vocabulary = cache(_Vocabulary)


def _tokens(folded: str) -> list[str]:
    return [found[0] for found in _TOKEN.finditer(folded) if found[0] != "(s)"]


@lru_cache(maxsize=4096)
def term_of(token: str) -> Lexeme:
    """`token` is one folded word, number or sign."""
    if token[0].isdecimal():
        is_whole = len(token) < 14 and re.fullmatch(r"(?:0|[1-9]\d*)(?:(?:\D\d\d)*\D\d{3})*", token)
        return Lexeme(Role.NUMBER if is_whole else Role.HEDGE, token)
    terms = _vocabulary().terms
    stems = (f"{token[:end]}*" for end in range(min(len(token), 20), _SHORTEST_STEM - 1, -1))
    if known := terms.get(token) or next(filter(None, map(terms.get, stems)), None):
        return known._replace(text=token)
    return Lexeme(Role.WORD if token[0].isalpha() else _SIGNS.get(token, Role.BREAK), token)


@lru_cache(maxsize=1024)  # the pages of a site repeat their lines
def terms_of(line: str) -> tuple[Lexeme, ...]:
    terms = list(_every_term(_tokens(fold(tidy(line)))))
    kept: list[Lexeme] = []
    for term, following in zip(terms, [*terms[1:], None], strict=False):
        beside = (kept[-1].role if kept else None, following and following.role)
        if term.role is not Role.EDGE or (Role.WORD in beside and beside[1] is not Role.EDGE):
            kept.append(term)
    return tuple(kept)


def _every_term(tokens: list[str]) -> Iterator[Lexeme]:
    at = 0
    while at < len(tokens):
        term, at = _vocabulary().longest(tokens, at)
        yield term


def words_in(name: str) -> list[str]:
    """The words of a key or a class, such as totalCount or result-count."""
    return re.findall(r"[^\W\d_]+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def singular(word: str) -> str:
    """Enough to tell that two English words are the same."""
    return re.sub(r"(?:ies|y|e?s|e)$", "", word)
