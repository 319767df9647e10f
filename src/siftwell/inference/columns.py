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
from siftwell.inference.kinds import main_look
from siftwell.inference.looks import DATE, PATTERNS, PRICE, RANGE_MARK, Look, has_digit, is_wordy, look_of
from siftwell.inference.names import OTHER_COST, meanings, name_in_markup, unit_of, usual, words_of
from siftwell.inference.routes import Route, routes_to, routes_to_part
from siftwell.inference.samples import Item
from siftwell.inference.scoring import Choice, Features, mean, ranked
from siftwell.inference.spots import Spot
from siftwell.inference.trial import Trial
from siftwell.recipe.field import Field

_ROUTES = 3
_MODELS = 5
_MOST_SPOTS = 250
_MOST_FIELDS = 20
_MORE_LINKS = 2
_SHORT = 40  # characters
_TEXT_ATTRIBUTES = re.compile(r"title|alt|aria-label|datetime|content|data-.*(?:price|date|title|name)")
_ID_ATTRIBUTE = re.compile(r"data-(?:\w+[-_]?)?(?:id|sku|asin)")
_PICTURE = re.compile(r"\.(?:jpe?g|png|webp|avif|gif)\b", re.I)
_ACTION = re.compile(
    r"share|intent/|login|sign-?in|wishlist|cart|basket|compare|favou?rite|^(?:mailto|tel|javascript):", re.I
)
_NAMES_BY_LOOK = {Look.PRICE: "price", Look.DATE: "date", Look.AREA: "area"}


def list_fields(trial: Trial, columns: Sequence[Field] = ()) -> list[Field]:
    """A table's `columns` come first, and only what they lack is added to them."""
    candidates = list(_candidates(trial))
    texts = [one for one in candidates if one.field.type != "url"]
    links = [one for one in candidates if one.field.type == "url"]
    cover = _Cover(trial, columns)
    title = _best(Choice.TITLE, texts, _as_title)
    roles = {
        "title": title,
        "price": _best(Choice.PRICE, texts, _as_price),
        "date": _best(Choice.DATE, texts, _as_date),
        "link": _best(Choice.LINK, links, lambda one: _as_link(one, title)),
        "image": _best(Choice.IMAGE, links, _as_image),
    }
    present = {_NAMES_BY_LOOK.get(main_look(trial.texts(field).filled)) for field in columns}
    chosen = {
        one: name
        for name, one in roles.items()
        if one and name not in present and cover.takes(one, even_within=not columns or name != "title")
    }
    if (date := roles["date"]) in chosen and date.spot.label and date.steady_caption:
        chosen[date] = name_of(date)
    others = ranked(Choice.COLUMN.rate(one, one.as_column) for one in (() if columns else texts))
    for score, one, _ in others:
        if score > 0 and len(chosen) < _MOST_FIELDS and _is_shown(one) and cover.takes(one):
            chosen[one] = name_of(one, is_extra="price" in chosen.values())
    further = ranked(Choice.LINK.rate(one, features) for one in links if (features := _as_link(one, None)))
    for one in [
        one for score, one, _ in further if score > 0 and one.spot.attr == "href" and cover.takes(one)
    ][:_MORE_LINKS]:
        inside = (
            name
            for other, name in chosen.items()
            if other.spot.link == one.spot.box.element and other.field.type != "url"
        )
        chosen[one] = f"{next(inside, None) or name_in_markup(one.spot.names) or 'other'}_link"
    order = {"title": -1, "link": 1, "image": 3}
    placed = sorted(
        chosen, key=lambda one: (order.get(chosen[one], 2 * (one.field.type == "url")), one.place)
    )
    if title in chosen and "address" in meanings(
        words_of(" ".join(title.spot.names + title.spot.outer_names))
    ):
        chosen[title] = "address"
    return [*columns, *(replace(one.field, name=chosen[one]) for one in placed)]


def unlike_items(items: Sequence[Item], count: int) -> list[Item]:
    """A few that between them have most of the kinds of box: the one on sale, the one with a badge."""
    kinds = {
        item: {(box.path, box.classes) for box in item.sample.outline.inside(item.box)[:_MOST_SPOTS]}
        for item in items
    }
    worth = Counter(kind for own in kinds.values() for kind in own)
    chosen: list[Item] = []
    while len(chosen) < count and worth and kinds:
        chosen.append(max(kinds, key=lambda item: sum(map(worth.__getitem__, kinds[item]))))
        for kind in kinds.pop(chosen[-1]):
            del worth[kind]
    return chosen


def name_of(one: Candidate, *, is_extra: bool = False) -> str:
    """From its caption, or else its markup, look or unit."""
    spot, look = one.spot, main_look(one.texts)
    if spot.item.sample.document.format is Format.XML and not spot.attr:
        return usual(spot.box.tag.rpartition(":")[2]) or "text"
    caption = usual(one.steady_caption or "")
    if caption and (
        spot.label or look is not Look.WORDS or not meanings(spot.words - set(words_of(caption)))
    ):
        return caption
    if _ID_ATTRIBUTE.fullmatch(spot.attr or ""):
        return "sku" if "sku" in (spot.attr or "") else "id"
    written = name_in_markup(spot.names, spot.item.box.classes)
    if look is Look.PRICE and is_extra and one.former > 0.5:
        return "old_price"
    if look in _NAMES_BY_LOOK:
        is_apt = written and _NAMES_BY_LOOK[look] in meanings(words_of(written))
        return written if written and (is_apt or (is_extra and look is Look.PRICE)) else _NAMES_BY_LOOK[look]
    named = (written if written and meanings(words_of(written)) else None) or unit_of(one.texts) or written
    return (
        named
        or name_in_markup(spot.outer_names, spot.item.box.classes)
        or ("number" if look is Look.NUMBER else "text")
    )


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
                    if candidate.texts:
                        yield from [candidate.as_list() or candidate, *candidate.refined()]


def _routes(spot: Spot) -> Iterator[Route]:
    text, attr = spot.text, spot.attr
    if attr and (attr in ("href", "src") or (attr.startswith("data-") and look_of(text) is Look.URL)):
        is_own = attr == "href" or (attr == "src" and spot.box.tag == "img")
        for score, field, features in routes_to(spot, _ROUTES + 1):
            yield Route(score, replace(field, type="url", attr=None if is_own else attr), features)
    elif (
        not attr
        or _TEXT_ATTRIBUTES.fullmatch(attr)
        or (_ID_ATTRIBUTE.fullmatch(attr) and spot.box.depth - spot.item.box.depth < 2)
    ):
        yield from routes_to(spot, _ROUTES)
        if has_digit(text) and (spot.end - spot.start < 5 or attr):
            spans = [
                found.span()
                for pattern in PATTERNS.values()
                for found in pattern.finditer(text, 0, 8 * _SHORT)
            ]
            lines = {line.text for line in spot.outline.lines[spot.start : spot.end]} - {text}
            if look_of(text) in (Look.PRICE, Look.AREA) and RANGE_MARK.search(text):
                return  # one end of a range is not the value
            for span in spans[:3] or [(0, len(text))] * bool(unit_of([text])):
                part = text[slice(*span)]
                # A whole line has a spot of its own, and what runs across lines may be two values.
                if attr or not lines or (part not in lines and any(part in line for line in lines)):
                    yield from (
                        one for one in routes_to_part(spot, span, _ROUTES - 1) if "typed" in one.features
                    )


def _best(
    role: Choice, candidates: list[Candidate], describe: Callable[[Candidate], Features | None]
) -> Candidate | None:
    described = ((one, describe(one)) for one in candidates if not one.field.many)
    best = ranked(role.rate(one, features) for one, features in described if features)
    return best[0].value if best and best[0].score > 0 else None


def _as_title(one: Candidate) -> Features | None:
    if main_look(one.texts) is not Look.WORDS:
        return None
    length = mean(map(len, one.texts))
    is_named = bool(meanings(one.spot.words) & {"title", "name"})
    return {
        **one.as_role,
        "variety": one.probe.variety,
        "heading": mean(spot.is_heading for spot in one.spots),
        "in_link": one.spot.link is not None,
        "named": is_named,
        "named_otherwise": bool(meanings(one.spot.words) - {"title", "name", "address"}),
        "length": math.log(min(length, _SHORT)),
        "prose": max(0, math.log(length / (3 * _SHORT))),
        "wordy": mean(map(is_wordy, one.texts)),
        "cut_short": mean(text.endswith(("…", "...")) for text in one.texts),
        "labelled": bool(one.steady_caption),
        "lines": math.log(max(one.spot.end - one.spot.start, 1)) * (not one.spot.attr),
        "in_pieces": one.as_column["several_values"] * (one.spot.link is not None or is_named),
        "late": one.place,
    }


def _as_price(one: Candidate) -> Features | None:
    words = one.spot.words
    is_named = "price" in meanings(words) or any("price" in word for word in words)
    is_in_named = any("price" in name.lower() for name in one.spot.outer_names)
    priced = mean(look_of(text) is Look.PRICE for text in one.texts)
    if priced < 0.5 and not (
        (is_named or is_in_named) and (main_look(one.texts) is Look.NUMBER or unit_of(one.texts))
    ):
        return None
    return {
        **one.as_role,
        "currency": priced,
        "named": is_named,
        "in_named": is_in_named,
        "former": one.former,
        "other_cost": not OTHER_COST.isdisjoint(words)
        or bool(re.search(r"/ ?(?:[mм][²2]|kg)|^[-+]", one.spot.text)),
        "two_prices": math.sqrt(
            mean(len(PRICE.findall(text)) > 1 and not RANGE_MARK.search(text) for text in one.texts)
        ),
        "piece": math.sqrt(mean(map(_is_piece, one.spots))),
        "later_price": bool(one.field.regex)
        and mean(
            PRICE.search(spot.text, 0, spot.text.find(text)) is not None
            for pairs in one.readings
            for text, spot in pairs
            if spot
        ),
        "amid_words": bool(one.field.regex) and look_of(one.spot.text) is Look.WORDS,
        "late": one.place,
    }


def _is_piece(spot: Spot) -> bool:
    """Whether the digits go on in the next line, as the cents of a price may."""
    around = spot.wrappers[-1].parent
    if spot.attr or around is None or not spot.text[-1:].isdecimal():
        return False
    is_cents = (
        spot.before
        and spot.start > around.start
        and re.search(r"\d[.,]?$|^[.,]$", spot.before.text)
        and re.fullmatch(r"[.,]?\d\d", spot.text)
    )
    return bool(
        is_cents or (spot.after and spot.end < around.end and re.fullmatch(r"[.,]\d*|\d\d", spot.after.text))
    )


def _as_date(one: Candidate) -> Features | None:
    dated = mean(look_of(text) is Look.DATE for text in one.texts)
    features = {
        "dated": dated,
        "machine": mean(bool(re.match(r"\d{4}-\d\d-\d\d", text)) for text in one.texts),
        "amid_words": bool(one.field.regex) and not DATE.fullmatch(one.spot.text),
        "late": one.place,
    }
    return {**one.as_role, **features} if dated > 0.5 else None


def _as_link(one: Candidate, title: Candidate | None) -> Features | None:
    if one.spot.attr == "src" or one.spot.box.tag in ("img", "source"):
        return None
    item, href = one.spot.item, one.spot.text
    titles = title.spots if title else []
    title_links = {spot.link.attr("href") for spot in titles if spot.link is not None}
    return {
        **one.as_role,
        "variety": one.probe.variety,
        "of_title": mean(spot.text in title_links for spot in one.spots),
        "repeated": min(sum(spot.text == href for spot in one.trial.spots(item)) - 1, 2),
        "action": mean(bool(_ACTION.search(text)) for text in one.texts),
        "to_picture": mean(bool(_PICTURE.search(text)) for text in one.texts),
        "not_href": one.spot.attr != "href",
        "late": one.place,
    }


def _as_image(one: Candidate) -> Features | None:
    features = {"variety": one.probe.variety, "late": one.place}
    return {**one.as_role, **features} if one.spot.box.tag == "img" else None


def _is_shown(one: Candidate) -> bool:
    """Tooltips and the like repeat what is shown, so they serve only for a role."""
    return one.spot.attr in (None, "content", "datetime") or bool(
        _ID_ATTRIBUTE.fullmatch(one.spot.attr or "")
    )


class _Cover:
    """What the fields taken so far read from each item."""

    def __init__(self, trial: Trial, columns: Sequence[Field]) -> None:
        self._read: list[list[tuple[str, Spot | None]]] = [[] for _ in trial.items]
        for field in columns:
            for own, text in zip(self._read, trial.texts(field).values, strict=True):
                own += [(text, None)] if text else []

    def takes(self, one: Candidate, *, even_within: bool = False) -> bool:
        """Note the candidate as taken, if most of what it reads is new."""
        readings = [
            (own, pair) for own, pairs in zip(self._read, one.readings, strict=True) for pair in pairs
        ]
        rests = [_unread(*pair, own, even_within or one.field.type == "url") for own, pair in readings]
        changed = Counter(rest for rest, (_, (text, _)) in zip(rests, readings, strict=True) if rest != text)
        adds_wording = 2 * max(changed.values(), default=0) > len(rests)  # to what is taken already
        if (
            adds_wording
            or mean(
                2 * _letters(rest) > _letters(pair[0])
                for rest, (_, pair) in zip(rests, readings, strict=True)
            )
            <= 0.5
        ):
            return False
        for own, pair in readings:
            own.append(pair)
        return True


def _unread(text: str, spot: Spot | None, taken: list[tuple[str, Spot | None]], even_within: bool) -> str:
    """What is left of the text without what has been taken."""
    rest = text
    for other, place in taken:
        if text == other or (
            _digits(text) == _digits(other) and look_of(text) is look_of(other) is Look.PRICE
        ):
            return ""
        may_overlap = not even_within and (
            spot is None or place is None or spot.overlaps(place) or len(text) > _SHORT / 2
        )
        if (
            may_overlap
            and text.rstrip(".…") in other
            and (look_of(text) not in PATTERNS or look_of(other) is look_of(text))
        ):
            return ""
        if may_overlap:
            rest = rest.replace(other, "")
    return rest


def _letters(text: str) -> int:
    return sum(map(str.isalnum, text))


def _digits(text: str) -> str:
    return "".join(filter(str.isdecimal, text))
