"""With no examples: the fields of a list's items.

Every route to every spot of a few unlike items is run on a sample of them. The best candidate for each role
(title, price, date, link, image) is taken first. Then the rest are taken best first, each only if it reads
something that no earlier one does. So of `.price`, `.price b` and `span:nth-of-type(2)`, which read the same,
one is kept.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from siftwell.document import Format
from siftwell.inference.candidates import Candidate
from siftwell.inference.looks import PATTERNS, PRICE, Look, has_digit, is_range, is_wordy, look_of, main_look
from siftwell.inference.names import (
    BY_LOOK,
    OTHER_COST,
    meanings,
    name_in_markup,
    uniquely_named,
    unit_of,
    usual,
    words_of,
)
from siftwell.inference.routes import Route, routes_to, routes_to_part
from siftwell.inference.samples import Item
from siftwell.inference.scoring import Choice, Features, mean, passing
from siftwell.inference.spots import Spot
from siftwell.inference.trial import Trial
from siftwell.recipe.field import Field

_ROUTES = 3
_MODELS = 5  # items whose spots are proposed
_MOST_SPOTS = 250
_MOST_FIELDS = 20
_MORE_LINKS = 2
_SHORT = 40  # characters
_TOOLTIP = re.compile(r"title|alt|aria-label|data-.*(?:price|date|title|name)")
_ID_ATTRIBUTE = re.compile(r"data-(?:\w+[-_]?)?(?:id|sku|asin)")
_CONTACT = re.compile(r"(?:mailto|tel):[^?]", re.I)
_NO_ITEM_PAGE = re.compile(
    r"share|intent/|login|sign-?in|wishlist|cart|basket|compare|favou?rite|\.(?:jpe?g|png|webp|gif)\b", re.I
)


def list_fields(trial: Trial, columns: Sequence[Field] = ()) -> list[Field]:
    """A table's `columns` come first, and only what they lack is added to them."""
    candidates = [one for one in _candidates(trial) if one.texts]
    texts = [one for one in candidates if one.field.type != "url"]
    links = [one for one in candidates if one.field.type == "url" and one.spot.box.tag != "img"]
    pictures = [one for one in candidates if one.field.type == "url" and one.spot.box.tag == "img"]
    title = _for_role(Choice.TITLE, texts, _as_title)[:1]
    roles = {
        "title": title,
        "price": _for_role(Choice.PRICE, texts, _as_price),
        "date": _for_role(Choice.DATE, texts, _as_date),
        "link": _for_role(Choice.LINK, links, lambda one: _as_link(one, title)),
        "image": _for_role(Choice.LINK, pictures, lambda one: {"variety": one.probe.variety}),
    }
    cover, chosen = _Cover(trial, columns), dict[Candidate, str]()
    present = {BY_LOOK.get(main_look(trial.texts(field).filled)) for field in columns}
    for name, best in roles.items():
        if best and name not in present and cover.takes(best[0], even_within=not columns or name != "title"):
            chosen[best[0]] = _name_in_role(best[0], name)
    in_role = list(chosen)
    shown = [one for one in texts if not columns and not _is_echo(one.spot)]
    for one in passing(Choice.COLUMN.rank(shown, lambda one: one.as_column)):
        if len(chosen) < _MOST_FIELDS and cover.takes(one):
            chosen[one] = _name_of(one, has_price="price" in chosen.values())
    for one in [one for one in roles["link"] if one.spot.attr == "href" and cover.takes(one)][:_MORE_LINKS]:
        inside = (chosen[text] for text in texts if text in chosen and text.spot.link == one.spot.box.element)
        chosen[one] = f"{next(inside, 'other')}_link"
    order = {"title": -1, "link": 1, "image": 3}
    placed = sorted(chosen, key=lambda one: (order.get(chosen[one], 2 * (one in links)), one.spot.place))
    # The roles are named first, so that it is a second price that becomes `price_2`.
    in_turn = list(dict.fromkeys([*in_role, *placed]))
    named = uniquely_named(replace(one.field, name=chosen[one]) for one in in_turn)
    return [*columns, *(named[in_turn.index(one)] for one in placed)]


def unlike_items(items: Sequence[Item], count: int) -> list[Item]:
    """A few that between them have most of the kinds of box: the one on sale, the one with a badge."""
    insides = ((item, item.sample.outline.inside(item.box)[:_MOST_SPOTS]) for item in items)
    kinds = {item: {(box.path, box.classes) for box in inside} for item, inside in insides}
    worth = Counter(kind for own in kinds.values() for kind in own)
    chosen: list[Item] = []
    while len(chosen) < count and worth and kinds:
        chosen.append(max(kinds, key=lambda item: sum(map(worth.__getitem__, kinds[item]))))
        for kind in kinds.pop(chosen[-1]):
            del worth[kind]
    return chosen


def _is_echo(spot: Spot) -> bool:
    """Tooltips and hidden texts repeat what is shown, so they serve only for a role."""
    return bool(_TOOLTIP.fullmatch(spot.attr)) if spot.attr else spot.box.is_hidden


def _name_in_role(one: Candidate, role: str) -> str:
    if role == "title" and "address" in meanings(words_of(" ".join(one.spot.names + one.spot.outer_names))):
        return "address"
    return _name_of(one) if role == "date" and one.spot.label and one.steady_caption else role


def _name_of(one: Candidate, *, has_price: bool = False) -> str:
    """From its caption, or else its look, unit or markup. "text" where nothing tells."""
    spot, look = one.spot, main_look(one.texts)
    if spot.item.sample.document.format is Format.XML and not spot.attr:
        return usual(spot.box.tag.rpartition(":")[2]) or "text"
    if _ID_ATTRIBUTE.fullmatch(spot.attr or ""):
        return "sku" if "sku" in (spot.attr or "") else "id"
    caption, written = usual(one.steady_caption or ""), name_in_markup(spot.wrappers, spot.item.box)
    if caption and (spot.label or look is not Look.WORDS or not written):
        return caption
    if look is Look.PRICE and has_price:
        return "old_price" if one.former > 0.5 else written or "price"
    if look in BY_LOOK:
        return written if written and BY_LOOK[look] in meanings(words_of(written)) else BY_LOOK[look]
    outer = name_in_markup([box for box in spot.outer_boxes if box.count < 3], spot.item.box)
    return written or unit_of(one.texts) or outer or ("number" if look is Look.NUMBER else "text")


def _candidates(trial: Trial) -> Iterator[Candidate]:
    seen: set[object] = set()
    tried: set[Field] = set()
    for item in unlike_items(trial.items, _MODELS):
        numbers: Counter[object] = Counter()
        for spot in trial.spots(item)[:_MOST_SPOTS]:
            kind = (spot.box.path, spot.box.classes, spot.attr, spot.line is None, spot.end - spot.start > 1)
            numbers[kind] += 1
            may_repeat = look_of(spot.text) in PATTERNS or bool(meanings(spot.words) & {"title", "tags"})
            is_template = trial.share_with(spot.text) == 1 and not may_repeat
            if (key := (kind, numbers[kind], look_of(spot.text))) in seen or is_template:
                continue
            seen.add(key)
            for route in _routes(spot):
                if route.value not in tried and "neighbour" not in route.features:
                    tried.add(route.value)
                    candidate = Candidate(route, spot, trial)
                    yield from [candidate.as_list() or candidate, *candidate.refined()]


def _routes(spot: Spot) -> Iterator[Route]:
    text, attr = spot.text, spot.attr or ""
    is_own = attr == "href" or (attr == "src" and spot.box.tag == "img")
    is_id = _ID_ATTRIBUTE.fullmatch(attr) and spot.box.depth - spot.item.box.depth < 2
    if is_id or (attr == "href" and _CONTACT.match(text)):
        yield from routes_to(spot, _ROUTES)
    elif is_own or (attr.startswith("data-") and look_of(text) is Look.URL):
        for score, field, features in routes_to(spot, _ROUTES + 1):
            yield Route(score, replace(field, type="url", attr=None if is_own else attr), features)
    elif attr in ("", "content", "datetime") or _TOOLTIP.fullmatch(attr):
        yield from routes_to(spot, _ROUTES)
        for span in _values_in(spot):
            yield from (one for one in routes_to_part(spot, span, _ROUTES - 1) if "typed" in one.features)


def _values_in(spot: Spot) -> list[tuple[int, int]]:
    """Where its text has its first price, area and date, or an amount of a unit."""
    # One end of a range is no value.
    text, lines = spot.text, [] if spot.attr else spot.outline.lines[spot.start : spot.end]
    if not has_digit(text) or len(lines) > 4 or (look_of(text) in PATTERNS and is_range(text)):
        return []
    found = [one for pattern in PATTERNS.values() if (one := pattern.search(text, 0, 8 * _SHORT))]
    if len(lines) > 1:  # a whole line has a spot of its own, and what runs across lines may be two values
        return [one.span() for one in found if any(one[0] in line.text != one[0] for line in lines)]
    return [one.span() for one in found] or [(0, len(text))] * bool(unit_of([text]))


def _for_role(
    role: Choice, candidates: list[Candidate], describe: Callable[[Candidate], Features | None]
) -> list[Candidate]:
    def features(one: Candidate) -> Features | None:
        own = None if one.field.many else describe(one)
        return own and {**own, "column": Choice.COLUMN.score(one.as_column), "fill": one.probe.fill}

    return passing(role.rank(candidates, features))


def _as_title(one: Candidate) -> Features | None:
    if main_look(one.texts) is not Look.WORDS or _CONTACT.match(one.spot.text):
        return None
    spot, length, named = one.spot, mean(map(len, one.texts)), meanings(one.spot.words)
    is_named = bool(named & {"title", "name"})
    return {
        "variety": one.probe.variety,
        "heading": mean(spot.is_heading for spot in one.spots),
        "in_link": spot.link is not None,
        "named": is_named - bool(named - {"title", "name", "address"}),
        # It grows up to the length of a headline, and falls again for a paragraph.
        "length": math.log(min(length, _SHORT)) - 2.5 * max(0, math.log(length / (3 * _SHORT))),
        "wordy": mean(map(is_wordy, one.texts)),
        "cut_short": mean(text.endswith(("…", "...")) for text in one.texts),
        "labelled": bool(one.steady_caption),
        "lines": 0 if spot.attr else math.log(spot.end - spot.start),
        "in_pieces": one.as_column["several_values"] * (spot.link is not None or is_named),
        "late": spot.place,
    }


def _as_price(one: Candidate) -> Features | None:
    spot, priced = one.spot, mean(look_of(text) is Look.PRICE for text in one.texts)
    named = 1 if "price" in meanings(spot.words) else ("price" in "".join(spot.outer_names).lower()) / 3
    if priced < 0.5 and not (named and (main_look(one.texts) is Look.NUMBER or unit_of(one.texts))):
        return None
    doubled = mean(len(PRICE.findall(text)) > 1 and not is_range(text) for text in one.texts)
    is_rate = re.search(r"/ ?(?:[mм][²2]|kg)|^[-+]", spot.text)
    return {
        "currency": priced,
        "named": named,
        "former": one.former,
        "other_cost": bool(OTHER_COST & spot.words or is_rate),
        "not_one": math.sqrt(max(mean(map(_is_piece, one.spots)), doubled)),
    }


def _is_piece(spot: Spot) -> bool:
    """Whether its digits go on in the line beside it, as where the cents have a box of their own."""
    around = spot.wrappers[-1].parent
    if spot.attr or around is None or not spot.text[-1:].isdecimal():
        return False
    before = spot.before.text if spot.before and spot.start > around.start else ""
    after = spot.after.text if spot.after and spot.end < around.end else ""
    return any(
        re.search(r"[\d.,] (?:[.,]\d*|\d\d)$", pair)
        for pair in (f"{before} {spot.text}", f"{spot.text} {after}")
    )


def _as_date(one: Candidate) -> Features | None:
    dated = mean(look_of(text) is Look.DATE for text in one.texts)
    is_iso = mean(bool(re.match(r"\d{4}-\d\d-\d\d", text)) for text in one.texts)
    return {"machine": is_iso} if dated > 0.5 else None


def _as_link(one: Candidate, title: Sequence[Candidate]) -> Features:
    title_links = {spot.link.attr("href") for own in title for spot in own.spots if spot.link is not None}
    return {
        "variety": one.probe.variety,
        "of_title": mean(spot.text in title_links for spot in one.spots),
        "action": mean(bool(_NO_ITEM_PAGE.search(text)) for text in one.texts),
    }


class _Cover:
    """What the fields taken so far read from each item."""

    def __init__(self, trial: Trial, columns: Sequence[Field]) -> None:
        rows = ([trial.texts(field).values[at] for field in columns] for at in range(len(trial.items)))
        self._read: list[list[tuple[str, Spot | None]]] = [
            [(one, None) for one in row if one] for row in rows
        ]

    def takes(self, one: Candidate, *, even_within: bool = False) -> bool:
        """Note the candidate as taken, if most of what it reads is new."""
        read = [(own, *pair) for own, pairs in zip(self._read, one.readings, strict=True) for pair in pairs]
        even_within = even_within or one.field.type == "url"
        rests = [(text, _unread(text, spot, own, even_within)) for own, text, spot in read]
        # The same rest in most items is only wording around what is taken already.
        wording = max(Counter(rest for text, rest in rests if rest != text).values(), default=0)
        if (
            2 * wording > len(rests)
            or mean(2 * _letters(rest) > _letters(text) for text, rest in rests) <= 0.5
        ):
            return False
        for own, text, spot in read:
            own.append((text, spot))
        return True


def _unread(text: str, spot: Spot | None, taken: list[tuple[str, Spot | None]], even_within: bool) -> str:
    """What is left of the text without what has been taken. With `even_within`, only equal texts count."""
    rest, look = text, look_of(text)
    for other, place in taken:
        is_same_price = look is look_of(other) is Look.PRICE and _digits(text) == _digits(other)
        may_overlap = not even_within and (
            not (spot and place) or spot.overlaps(place) or len(text) > _SHORT / 2
        )
        is_part = (
            may_overlap and text.rstrip(".…") in other and (look not in PATTERNS or look is look_of(other))
        )
        if text == other or is_same_price or is_part:
            return ""
        rest = rest.replace(other, "") if may_overlap else rest
    return rest


def _letters(text: str) -> int:
    return sum(map(str.isalnum, text))


def _digits(text: str) -> str:
    return "".join(filter(str.isdecimal, text))
