"""With no examples: the fields of a list's items.

Every route to every kind of spot is run on a sample of the items. The best candidate for each role
(title, price, date, link, image) is taken first. Then the rest are taken best first, each only if it reads
something that no earlier one does. So of `.price`, `.price b` and `span:nth-of-type(2)`, which read the same,
one is kept.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec.structs import replace

from siftwell.inference import looks, names
from siftwell.inference.candidates import Candidate
from siftwell.inference.looks import LONG, PATTERNS, PRICE, SHORT, Look, look_of
from siftwell.inference.routes import Route, is_sturdy, routes_to, routes_to_part
from siftwell.inference.samples import Item
from siftwell.inference.scoring import FEW, MANY, SAMPLED, SEVERAL, Choice, Features, mean, most, passing
from siftwell.inference.spots import Spot
from siftwell.inference.trial import Trial
from siftwell.recipe.field import Field

_TOOLTIP = re.compile(r"title|alt|aria-label|data-.*(?:price|date|title|name)")
_ID_ATTRIBUTE = re.compile(r"data-(?:\w+[-_]?)?(id|sku|asin)")
_CONTACT = re.compile(r"(?:mailto|tel):[^?]", re.I)
_ACTION = re.compile(r"(?i)share|intent/|login|sign-?in|wish|cart|basket|compare|favou?rite|\.(jpe?g|png)\b")
_RATE = re.compile(r"/ ?(?:[mм][²2]|kg)|^[-+]")
_ROUTES = 3
_MOST_LINKS = 3


def list_fields(trial: Trial, columns: Sequence[Field] = ()) -> list[Field]:
    """A table's `columns` come first, and only the roles that they lack are added to them."""
    found = [one for one in _candidates(trial) if one.texts]
    texts, urls = ([one for one in found if one.field.type == kind] for kind in ("text", "url"))
    titles = _for_role(texts, _as_title)[:1]
    links = _for_role((one for one in urls if one.spot.box.tag != "img"), lambda one: _as_link(one, titles))
    images = _for_role((one for one in urls if one.spot.box.tag == "img"), lambda one: _as_link(one, None))
    values = [one for one in texts if not _is_around_values(one)]
    prices, dates = _for_role(values, _as_price), _for_role(values, _as_date)
    roles = {"title": titles, "price": prices, "date": dates, "link": links, "image": images}
    cells = [trial.texts(field).filled for field in columns]
    present = {names.BY_LOOK.get(looks.main_look(own)) for own in cells}
    present |= {
        "title" for one in titles for own in cells if most(text in "".join(own) for text in one.texts)
    }
    in_role = {own[0]: _name_of(own[0], role) for role, own in roles.items() if own and role not in present}
    chosen = dict(in_role)
    # Tooltips and hidden texts repeat what is shown, so they serve only for a role.
    shown = [one for one in texts if not (one.spot.box.is_hidden or _TOOLTIP.fullmatch(one.spot.attr or ""))]
    for one in passing(Choice.FIELD.rank([] if columns else shown, _as_column)):
        if len(chosen) < SAMPLED and _is_new(one, chosen):
            chosen[one] = _name_of(one)
    for one in (one for one in links if one.spot.attr == "href" and _is_new(one, chosen)):
        inside = (chosen[text] for text in texts if text in chosen and text.spot.link == one.spot.box.element)
        chosen |= {one: f"{next(inside, 'other')}_link"} if len(chosen.keys() & links) < _MOST_LINKS else {}
    order = sorted(chosen, key=lambda one: -1 if one in titles else 2 if one in urls else _place(one.spot))
    # The roles are named first, so that it is a second price that becomes `price_2`.
    in_turn = list(dict.fromkeys([*in_role, *order]))
    named = names.uniquely_named(replace(one.field, name=chosen[one]) for one in in_turn)
    return [*columns, *(named[in_turn.index(one)] for one in order)]


def _candidates(trial: Trial) -> Iterator[Candidate]:
    """The fullest items propose routes. Of their spots that play the same part, only the first does."""
    seen: set[object] = set()
    for item in sorted(trial.items, key=Item.size, reverse=True)[:SEVERAL]:
        numbers: Counter[object] = Counter()
        for spot in trial.spots(item)[:MANY]:
            kind = (spot.box.path, spot.box.classes, spot.attr, spot.line is None, len(spot.lines) > 1)
            numbers[kind] += 1
            may_repeat = look_of(spot.text) in PATTERNS or names.meanings(spot.words) & {"title", "tags"}
            is_template = trial.share_with(spot.text) == 1 and not may_repeat
            if (key := (kind, numbers[kind], look_of(spot.text))) not in seen and not is_template:
                routes = [one for one in _routes(spot) if one.value not in seen]
                seen.update([key], (one.value for one in routes))
                yield from (one.or_list() for own in routes for one in Candidate(own, spot, trial).variants())


def _routes(spot: Spot) -> list[Route]:
    """To a link, an id or a text, and to a price, area, date or amount within a text."""
    text, attr = spot.text, spot.attr or ""
    is_own = (attr == "href" and not _CONTACT.match(text)) or (attr == "src" and spot.box.tag == "img")
    if is_own or (attr.startswith("data-") and look_of(text) is Look.URL):
        keys = {"type": "url", "attr": None if is_own else attr}
        return [Route(score, replace(field, **keys), {}) for score, field, _ in routes_to(spot, FEW)]
    is_id = _ID_ATTRIBUTE.fullmatch(attr) and spot.item.box in (spot.box, spot.box.parent)
    if not (is_id or attr in ("", "href", "content", "datetime") or _TOOLTIP.fullmatch(attr)):
        return []
    # One end of a range is no value, what runs across lines may be two, and a line has its own spot.
    may_be_cut = len(spot.lines) <= FEW and not looks.is_range(text)
    lines = [one.text for one in spot.lines] or [text]
    found = filter(None, (pattern.search(text, 0, LONG) for pattern in PATTERNS.values() if may_be_cut))
    spans = [one.span() for one in found if any(one[0] in own != one[0] or own == text for own in lines)]
    routes = routes_to(spot, _ROUTES)
    for span in spans or [(0, len(text))] * bool(names.unit_of([text])):
        routes += [one for one in routes_to_part(spot, span, 2) if ".+" not in (one.value.regex or ".+")]
    return [one for one in routes if is_sturdy(one) or not (one.value.label or one.value.xpath)]


def _for_role(
    among: Iterable[Candidate], describe: Callable[[Candidate], Features | None]
) -> list[Candidate]:
    def features(one: Candidate) -> Features | None:
        own = None if one.field.many else describe(one)
        return own and {**_as_column(one), **own, "role": 1, "role_absent": 1 - one.probe.fill}

    return passing(Choice.FIELD.rank(among, features))


def _as_column(one: Candidate) -> Features:
    is_wording = mean(text.endswith(":") or not any(map(str.isalnum, text)) for text in one.texts)
    # Texts that every item has, though not in the same place, are captions.
    is_caption = most(one.trial.share_with(text) == 1 for text in one.texts) and not one.field.many
    is_idle = (is_caption and one.probe.variety > 0) or one.spot.box.is_in("button") or _is_around_values(one)
    kinds = Counter((look_of(text), (names.unit_of([text]) or "").rstrip("s")) for text in one.texts)
    mixed, frail = 1 - max(kinds.values()) / kinds.total(), (1 - one.probe.fill) * (not is_sturdy(one.route))
    return {**one.features, "no_value": max(is_wording, is_idle), "mixed": mixed + frail}


def _is_around_values(one: Candidate) -> bool:
    """Whether it is no more than a box around several boxes with values of their own."""
    boxes = [line.box for line in one.spot.lines if 2 * one.trial.share_with(line.text) <= 1]
    is_one = one.field.regex or one.spot.is_heading or PRICE.fullmatch(one.spot.text)
    return len(boxes) > 1 and one.spot.box not in boxes and not is_one


def _place(spot: Spot) -> float:
    """From 0 at the start of its item to 1 at the end."""
    return min((spot.start - spot.item.box.start) / max(spot.item.box.count, 1), 1)


def _as_title(one: Candidate) -> Features | None:
    if one.look is not Look.WORDS or _CONTACT.match(one.spot.text):
        return None
    spot, length, named = one.spot, mean(map(len, one.texts)), names.meanings(one.spot.words)
    is_named = bool(named & {"title", "name"})
    return {
        "repeats": 1 - one.probe.variety,
        "heading": mean(spot.is_heading for spot in one.spots),
        "in_link": spot.link is not None,
        "named": is_named - bool(named - {"title", "name", "address"}),
        "unfit": max(math.log(SHORT / length), 0) + 1 - mean(map(looks.is_wordy, one.texts)),
        "prose": max(math.log(2 * length / LONG), mean(text.endswith(("…", "...")) for text in one.texts)),
        "labelled": bool(one.caption),
        "in_pieces": _is_around_values(one) * (spot.link is not None or is_named),
        "late": _place(spot) + math.log(len(spot.lines) or 1) * (not spot.is_heading) / 2,
    }


def _as_price(one: Candidate) -> Features | None:
    named = mean("price" in names.meanings(words) for words in (one.spot.words, one.spot.outer_words))
    if one.look is not Look.PRICE and not (named and (one.look is Look.NUMBER or names.unit_of(one.texts))):
        return None
    doubled = mean(len(PRICE.findall(own.text)) > 1 and not looks.is_range(own.text) for own in one.spots)
    return {
        "currency": one.look is Look.PRICE,
        "named": named,
        "former": mean(spot.is_former for spot in one.spots),
        "other_cost": bool(names.OTHER_COST & one.spot.words or _RATE.search(one.spot.text)),
        "not_one": math.sqrt(max(mean(map(_is_piece, one.spots)), doubled)),
    }


def _is_piece(spot: Spot) -> bool:
    """Whether its digits go on in the line beside it, as where the cents have a box of their own."""
    around = spot.wrappers[-1].parent or spot.box
    before, after = (one.text if one and around.holds(one.box) else "" for one in (spot.before, spot.after))
    is_split = re.search(r"(?m)[\d.,] (?:[.,]\d*|\d\d)$", f"{before} {spot.text}\n{spot.text} {after}")
    return bool(is_split) and spot.text[-1:].isdecimal()


def _as_date(one: Candidate) -> Features | None:
    return {"machine": bool(re.match(r"\d{4}-\d\d-\d\d", one.texts[0]))} if one.look is Look.DATE else None


def _as_link(one: Candidate, titles: Sequence[Candidate] | None) -> Features:
    """A picture is chosen in the same way, with no `titles`."""
    own = {spot.link.attr("href") for title in titles or () for spot in title.spots if spot.link is not None}
    return {
        "repeats": 1 - one.probe.variety,
        "of_title": mean(spot.text in own for spot in one.spots),
        "action": titles is not None and mean(bool(_ACTION.search(text)) for text in one.texts),
    }


def _name_of(one: Candidate, role: str | None = None) -> str:
    """From its role or caption, or else its look, unit or markup. "text" where nothing tells."""
    spot, look, caption = one.spot, one.look, names.usual(one.caption or "")
    if role and not (role == "date" and spot.label and caption):
        return "address" if role == "title" and "address" in names.meanings(spot.outer_words) else role
    if identifier := _ID_ATTRIBUTE.fullmatch(spot.attr or ""):
        return identifier[1]
    if spot.item.sample.document.format.is_data and not spot.attr:
        return names.usual(spot.box.tag.rpartition(":")[2]) or "text"
    written = names.name_in_markup(spot.wrappers, spot.item.box)
    if caption and (spot.label or look is not Look.WORDS or not written):
        return caption
    if look is Look.PRICE:
        return "old_price" if most(spot.is_former for spot in one.spots) else written or "price"
    if usual := names.BY_LOOK.get(look):
        return written if written and usual in names.meanings(names.words_of(written)) else usual
    return written or names.unit_of(one.texts) or ("number" if look is Look.NUMBER else "text")


def _is_new(one: Candidate, taken: Iterable[Candidate]) -> bool:
    """Whether most of what it reads is left, once what the others read from the same item is cut out."""
    rests = []
    for at, (text, spot) in ((at, pair) for at, own in enumerate(one.readings) for pair in own):
        rest, is_long = text, 2 * len(text) > SHORT and one.field.type == "text"
        for other, place in (pair for own in taken for pair in own.readings[at]):
            if text == other or is_long or not (spot and place) or spot.overlaps(place):
                is_part = text.rstrip(".…") in other and (
                    one.look not in PATTERNS or one.look is look_of(other)
                )
                rest = "" if is_part else rest.replace(other, "")
        rests.append((text, rest))
    # The same rest in most items is only wording around what is taken already.
    wording = max(Counter(rest for text, rest in rests if rest != text).values(), default=0)
    return 2 * wording <= len(rests) and most(2 * len(rest) > len(text) for text, rest in rests)
