"""Names for fields: from captions, units, looks, and the classes that a person wrote.

No rule tells every generated class from a written one, so a class must earn its use. It gives a name if it
has a word of `_NOUNS` (`review_count` of `c-tile__reviewCount`), or if it is one plain word on an element
that has no other kind of class (`wattage`).
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import count

from msgspec.structs import replace

from siftwell.inference.looks import SHORT, Look
from siftwell.inference.outline import Box
from siftwell.inference.scoring import FEW, mean
from siftwell.inference.selectors import names_of
from siftwell.recipe.field import Field
from siftwell.recipe.shape import columns_of
from siftwell.values import fold


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# What sites call the usual fields.
_USUAL = {
    "price": "price prices cost kaina cena preis kaufpreis prix precio precios preco prezzo prijs pris цена",
    "title": "title headline heading titel titre titulo titolo",
    "address": "address adress addr adresas adrese adresse",
    "description": "description desc excerpt summary teaser snippet",
    "author": "author byline",
    "date": "date published pubdate posted datum fecha",
    "availability": "availability stock",
    "rating": "rating stars",
    "rooms": "rooms room zimmer zi kambariai kamb istabas pokoje pieces комнат",
    "floor": "floor floors etage aukstas stavs pietro этаж",
    "tags": "tag tags",
    "phone": "phone tel telephone telefon telefono telefonas",
    **{name: name for name in _words("name location brand category company salary sku area status year")},
}
_MEANING = {word: name for name, words in _USUAL.items() for word in words.split()}
BY_LOOK = {Look.PRICE: "price", Look.DATE: "date", Look.AREA: "area"}
_NOUNS = _words(
    """age agency agent artist badge baths bathrooms beds bedrooms bonus caption city code colour comments
    condition contract count country court currency deadline dealer delivery department discount distance
    district downloads duration email employer engine experience features fee fuel genre id isbn language
    level likes maker manufacturer material merchant mileage model note offer parking points position postcode
    promo publisher quantity rank ref reference region review reviews saving score seller shipping shop size
    source speaker store subject subtitle summary team time topic town type unit user variants venue vendor
    version views votes weight"""
).union(_MEANING)
# These say which one is meant, as in `old-price` and `start-date`.
_QUALIFIERS = _words("old new sale regular start end min max short total net gross updated last change")
# Plain words of layout and style, which say nothing of what a value is.
_LAYOUT = _words(
    """item items list listing card product post entry result results cell wrap wrapper container inner outer
    content block field value info detail details meta span label link links main color data grid tile text
    body root font medium primary secondary bottom middle button icon style module component element widget
    section default regular light dark muted base line mobile desktop search header footer normal paragraph
    copy anchor display padding margin circle pointer modal strong highlight dynamic
    image picture thumbnail more"""
)
FORMER = _words(
    """old was before previous previously former formerly orig original originally rrp srp msrp uvp
    listprice compare strike strikethrough struck crossed oldprice wasprice statt vorher ancien avant
    antes sena buvo veca stara старая было"""
)
OTHER_COST = _words(
    "ship shipping delivery postage unit per tax vat save saving savings fee deposit discount bonus"
)
_WORD = re.compile(r"[A-Z]+(?![^\W\dA-Z_])|[^\W\d_][^\W\dA-Z_]*|\d+")
_IDENTIFYING = re.compile(
    r"(?:^|_)(?:id|uuid|sku|upc|ean|gtin|isbn|asin|mpn|vin|ref|reference|cert)(?:_?\d+)?$"
)
_NOT_A_QUANTITY = _words("zip postcode postal phone tel fax code version model title name")
# Names of one thing, of which a record often has more.
OFTEN_SEVERAL = _words(
    "actor artist author category cuisine director editor genre producer subject tag writer"
)
_SAYABLE = re.compile(
    r"(?=.{4})(?:[^aeiouy\d]|[bcfgkps][hlr]|s[ckmnptw]r?|[dtw][hrw]|kn)?(?:[aeiouy][^aeiouy\d]{0,3})+"
)
_STEM = 5  # letters, which "director" shares with "directed"


@lru_cache(maxsize=8192)
def words_of(name: str) -> tuple[str, ...]:
    return tuple(fold(word) for word in _WORD.findall(name))


def slug(text: str) -> str:
    """`price_excl_tax` for "Price (excl. tax)"."""
    name = "_".join(words_of(text.replace("#", " number ").replace("%", " percent ")))
    name = name.replace("²", "2").replace("³", "3")
    return name if len(name) <= SHORT else name[:SHORT].rpartition("_")[0] or name[:SHORT]


def meanings(words: Iterable[str]) -> set[str]:
    """The usual fields that the words name."""
    return {_MEANING[word] for word in words if word in _MEANING}


def usual(text: str) -> str:
    """A caption as a name: the usual one, if it is a single word that has one."""
    name = slug(text)
    return _MEANING[name] if _MEANING.get(name) in ("price", "rooms", "floor", "date", "phone") else name


def affinity(name: str, words: Iterable[str]) -> float:
    """The share of a field name's words that are among these."""
    present = " ".join(["", *(_MEANING.get(word, word) for word in words), ""])
    wanted = [_MEANING.get(word, word) for word in words_of(name)]
    stems = (word[:_STEM] if len(word) >= FEW else f" {word} " for word in wanted)
    return mean(stem in present for stem in stems)


def is_title(name: str) -> bool:
    """Whether the field says what its record is called."""
    return slug(name) in ("title", "name", "model", "headline")


def is_identifying(name: str) -> bool:
    return bool(_IDENTIFYING.search(slug(name)))


def is_quantity(name: str) -> bool:
    """False for a field whose digits are not there to be counted with."""
    return not is_identifying(name) and _NOT_A_QUANTITY.isdisjoint(words_of(name))


def name_in_markup(boxes: Sequence[Box], item: Box) -> str | None:
    """What the boxes' attributes call their text, nearest first. A known noun comes before any other word."""
    ignored = _LAYOUT | set(words_of(" ".join(item.classes))) - _MEANING.keys()  # `shop` in a `shop-card`
    plain = None
    for box, written in ((one, name) for one in boxes for name in names_of(one)):
        last_part = written.strip("_-").rpartition("__")[2].partition("--")[0]
        words = [word for word in dict.fromkeys(words_of(last_part)) if word not in ignored]
        nouns = [word for word in words if word in _NOUNS or word in _QUALIFIERS][-2:]
        if _NOUNS.intersection(nouns):
            return _MEANING.get(name := "_".join(nouns), name)
        if len(words) == 1 and box.classes in ((), (written,)) and _SAYABLE.fullmatch(words[0]):
            plain = plain or words[0]
    return plain


def unit_of(texts: Sequence[str]) -> str | None:
    """`beds` for "1 bed" and "3 beds": the word that follows the number in all of them. A town is none."""
    matches = [re.fullmatch(r"(?!\d{4,5} [A-Z])[\d.,' ]*\d ?([^\W\d]{2,})\.?", text) for text in texts]
    units = [match[1] for match in matches if match]
    is_one = all(matches) and len({unit[:3].casefold() for unit in units}) == 1
    return usual(max(units, key=len)) if is_one else None


def with_unit(field: Field) -> Field:
    """A quantity's column holds bare numbers, so its name says what they count: `weight_kg`."""
    unit = slug(field.unit or "")
    return replace(field, name=f"{field.name}_{unit}") if unit and not field.name.endswith(unit) else field


def uniquely_named(fields: Iterable[Field]) -> list[Field]:
    """Each field with its name numbered until neither it nor any of its columns is taken."""
    named, taken = [], set[str]()
    for field in fields:
        name = f"{field.name}_value" if field.name in ("key", "each") else field.name  # else taken for a slip
        for number in count(1):
            renamed = replace(field, name=name if number == 1 else f"{name}_{number}")
            columns = {renamed.name.casefold(), *(one.name.casefold() for one in columns_of(renamed, {}))}
            if taken.isdisjoint(columns):
                break
        named.append(renamed)
        taken |= columns
    return named
