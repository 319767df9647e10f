"""Picks a floor or a number of rooms out of a headline: "Helle 3-Zimmer-Wohnung in Mitte", "3 bed 2 bath".

Exactly one number must stand with the noun, and nothing around the two may change it.
"""

import re
from functools import partial

from siftwell.values.lexicon import JOINTS, phrases_in
from siftwell.values.page_languages import Languages
from siftwell.values.phrases import ANY_DASH, DASHES, TOKEN, first_phrase, key, last_phrase, words_in
from siftwell.values.surroundings import read_surroundings
from siftwell.values.words import Words

_NUMBER = re.compile(r"(?<![0-9.,])[0-9]{1,3}(?:[.,]5)?(?:/[0-9]{1,3})?(?![0-9])")
_ENDING = re.compile(rf"\.?[º°ª]|\.|[{ANY_DASH}]?[^\W\d]{{1,4}}\b")
_JOINED_BEFORE = re.compile(rf"[0-9][^\W\d]{{0,3}}\.? ?[{ANY_DASH}/+x×&~]\s*$|[0-9] ?,? ?$|[{ANY_DASH}+]$")
_JOINED_AFTER = re.compile(rf"\s*[+&]|\s*/(?! ?[0-9.]+ ?[^\W\d]{{2}})|\s*[{ANY_DASH}]\s*[0-9]")
_ASIDE = re.compile(r"([^()]*[0-9][^()]*)\(([^()0-9]+)\)")
_ROOM_WORD = re.compile(r"\b(?P<word>[^\W\d]+)(?:(?<=\b[A-Z])(?P<digit>[1-9])\b|(?=[ -](?P<noun>[^\W\d]+)))")
_OTHERS = {"rooms": ("studio",), "floor": ("ground", "basement")}


def part_compound(word: re.Match[str], words: Words) -> str:
    """Cut "двухкомнатная" and "Dreizimmerwohnung" after their number."""
    whole = key(word[0])
    for cut in range(2, len(whole)):
        if whole[:cut] in words["cardinals"] and len(whole) - cut > 2 and whole[cut:] in words["rooms"]:
            return f"{whole[:cut]} {whole[cut:]}"
    return word[0]


def _rooms_in_digits(text: str, words: Words) -> str:
    """Write "two bedroom", "Dreizimmerwohnung" and "T3" as digits with a noun."""

    def digits(match: re.Match[str]) -> str:
        if match["digit"]:
            return f"{match['digit']} rooms" if key(match["word"]) in words["rooms"] else match[0]
        number = words["cardinals"].get(key(match["word"]))
        return str(number) if number and key(match["noun"]) in words["rooms"] else match[0]

    return _ROOM_WORD.sub(digits, TOKEN.sub(partial(part_compound, words=words), text))


def counted_part(noun: str, text: str, langs: Languages) -> str | None:
    """The part of a text that is one number with its noun, "floor" or "rooms"; None if it is uncertain."""

    def is_noun(phrase: str) -> object:
        # One letter is a noun only in a text that holds nothing else.
        return langs.find(noun, phrase) if len(key(phrase)) > 1 else None

    if noun == "rooms":
        text = _rooms_in_digits(text, langs.near[0])
    aside = _ASIDE.fullmatch(text)  # "5 (mansarda)"
    if aside and not _says_more(aside[2], langs, _OTHERS[noun]):
        is_limit = read_surroundings("", f" {aside[2]}", langs, money=False).end
        return None if is_limit else aside[1].strip()
    places = []
    for number in _NUMBER.finditer(text):
        before, after = text[: number.start()], text[number.end() :]
        ending = _ENDING.match(after)
        is_ending = ending and (ending[0] == "." or langs.find("ordinal_endings", ending[0]))
        rests = [after[ending.end() :], after] if ending and is_ending else [after]
        found = next(filter(None, (first_phrase(rest.lstrip(DASHES), is_noun) for rest in rests)), None)
        if noun == "floor" and first_phrase(after.lstrip(DASHES), langs.finder("storeys")):
            continue
        if found:
            places.append((before, text[len(before) : len(text) - len(found.rest)], found.rest))
            continue
        found = last_phrase(before.rstrip(": "), is_noun) if noun == "floor" else None
        if found and not re.search(r"[0-9]\S* ?$", found.rest):  # else that noun is the last number's
            places.append((found.rest, text[len(found.rest) : len(text) - len(rests[0])], rests[0]))
    if len(places) != 1:
        return None
    before, part, after = places[0]
    lead, tail = re.split("[0-9]", before)[-1], re.split("[0-9]", after)[0]
    if _JOINED_BEFORE.search(before) or _JOINED_AFTER.match(after):
        return None
    # "2 bed and 1 bath" is two things, but "1 and 2 bed" is not.
    for gap, is_last, joints in ((lead, before == lead, JOINTS), (tail, after == tail, JOINTS - {"and"})):
        phrases = phrases_in(gap, langs, after=False)
        if not is_last and len(phrases) == 1 and phrases[0].roles & joints:
            return None
    if _says_more(f"{before} , {after}", langs, (*_OTHERS[noun], noun)):
        return None
    around = read_surroundings(lead, f" {tail.lstrip(DASHES)}", langs, money=False, last=after == tail)
    return None if around.end or around.negative else part


def _says_more(text: str, langs: Languages, sections: tuple[str, ...]) -> bool:
    """Whether other words bear on the count too: a second floor, a basement, a studio."""
    return any(len(word) > 1 and langs.finder(*sections, "minus")(word) for word in words_in(text))
