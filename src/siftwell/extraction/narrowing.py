"""The third step of a field: `replace`, `nulls`, `pattern` and `regex`, applied to what was read."""

import re

from siftwell.errors import InvalidValue, Reason
from siftwell.extraction.outcomes import AbsentValue, Unmatched, quoted
from siftwell.extraction.reading import Raw, as_text
from siftwell.recipe.field import Field
from siftwell.values import MachineText


class Narrower:
    def __init__(self, field: Field, description: str) -> None:
        self._field = field
        self._subject = f'the attribute "{field.attr}"' if field.attr else description
        self._replacements = [(re.compile(regex), text) for regex, text in field.replace]
        self._regex = re.compile(field.regex) if field.regex is not None else None
        self._pattern = re.compile(field.pattern) if field.pattern is not None else None
        self._nulls = frozenset(map(_null_key, field.nulls))
        self.only_trims = not (self._regex or self._pattern or self._nulls or self._replacements)

    def pieces(self, raw: Raw) -> list[Raw]:
        """What is left to convert: one piece, or with `many` each that the regex finds."""
        if not isinstance(raw, str):
            if self.only_trims:
                return [raw]
            if not (self._regex or self._replacements):  # a number stays one, so that 1.234 needs no evidence
                self.pieces(as_text(raw))
                return [raw]
            raw = MachineText(as_text(raw))
        # A description in JSON-LD is written for people, though its coordinates and prices are not.
        kind = type(raw) if type(raw) is MachineText and (not self._regex or raw.count(" ") < 2) else str
        text = self._filled(raw)
        for regex, replacement in self._replacements:
            raw = regex.sub(replacement, raw)
        if self._replacements:
            text = self._filled(raw)
        if self._pattern and not self._pattern.fullmatch(raw):
            raise InvalidValue(
                f"{quoted(raw)} does not match the pattern {self._pattern.pattern}", Reason.NO_MATCH
            )
        if self._regex is None:
            return [kind(text)]
        if self._field.many:
            found = (_kept(match).strip() for match in self._regex.finditer(text))
            return [kind(piece) for piece in found if piece and _null_key(piece) not in self._nulls]
        if match := self._regex.search(text):
            return [kind(self._filled(_kept(match)))]
        why = f"the regex {self._regex.pattern} finds nothing in {quoted(text)}"
        if not self._field.required or self._field.default is not None:
            why += '; to give null, add that text to nulls or set on_invalid = "null"'
        raise Unmatched(why, Reason.NO_MATCH)

    def _filled(self, raw: str) -> str:
        text = raw.strip()
        if not text:
            raise AbsentValue(f"{self._subject} is empty", Reason.EMPTY)
        if self._nulls and _null_key(text) in self._nulls:
            raise AbsentValue(f"{quoted(text)} means empty; add required = false to allow that", Reason.EMPTY)
        return text


def _null_key(text: str) -> str:
    return " ".join(text.casefold().split())


def _kept(match: re.Match[str]) -> str:
    """The first group that took part, or the whole match of a regex with none."""
    if not match.re.groups:
        return match[0]
    return match[1] or next((group for group in match.groups() if group is not None), "")
