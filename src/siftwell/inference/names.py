"""Names for fields, from labels, item properties and classes."""

import re
from collections.abc import Collection, Iterator
from itertools import count, islice

from msgspec.structs import replace

from siftwell.document import Element
from siftwell.inference.shapes import named_classes
from siftwell.recipe.field import Field
from siftwell.recipe.shape import columns_of
from siftwell.values import fold

# What sites call the usual fields.
_USUAL = {
    "price": "price prices cost kaina cena preis prix precio prezzo prijs pris цена",
    "title": "title headline heading titel titre titulo",
    "address": "address adress addr adresas adrese adresse",
    "description": "description desc excerpt summary teaser snippet",
    "author": "author byline",
    "date": "date published pubdate posted",
    "availability": "availability stock",
    "rating": "rating stars",
    "rooms": "rooms room roomnum",
    "floor": "floor floors",
    "tags": "tag tags",
}
_USUAL |= {
    name: name
    for name in (
        "name",
        "location",
        "brand",
        "category",
        "company",
        "salary",
        "sku",
        "area",
        "status",
        "year",
    )
}
_MEANING = {word: name for name, words in _USUAL.items() for word in words.split()}
_FILLER = frozenset(
    """item items list listing card product post entry result results row cell col box wrap wrapper container
    inner outer content block field value info detail details meta js el td span div label link main color
    overall data views grid tile pod""".split()  # noqa: SIM905
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\dA-Z_]*|\d+")
_IDENTIFYING = re.compile(
    r"(?:^|_)(?:id|uuid|sku|upc|ean|gtin\d*|isbn\d*|asin|mpn|vin|ref|reference|cert)(?:_?\d\d)?$"
)
_NOT_A_QUANTITY = re.compile(
    r"(?:^|_)(?:zip|postcode|postal|phone|tel|fax|code|version|model|title|name)(?:_|$)"
)
_OFTEN_SEVERAL = frozenset(
    "actor artist author category cuisine director editor genre producer subject tag writer".split()  # noqa: SIM905
)
_LONGEST = 40


def words_of(name: str) -> list[str]:
    return [fold(word) for word in _WORD.findall(name)]


def slug(text: str) -> str:
    """`price_excl_tax` for "Price (excl. tax)"."""
    name = "_".join(words_of(text.replace("#", " number ").replace("%", " percent ")))
    return name if len(name) <= _LONGEST else name[:_LONGEST].rpartition("_")[0] or name[:_LONGEST]


def meanings(text: str) -> set[str]:
    """The usual fields that the text's words name."""
    return {_MEANING[word] for word in words_of(text) if word in _MEANING}


def affinity(name: str, text: str) -> float:
    """The share of a field name's words that a label or a selector has too."""
    wanted = {_MEANING.get(word, word) for word in words_of(name)}
    present = {_MEANING.get(word, word) for word in words_of(text)}
    shared = [word for word in wanted if word in present or (len(word) > 3 and word in fold(text))]
    return len(shared) / max(len(wanted), 1)


def may_be_several(name: str) -> bool:
    """Whether the name is of one thing, of which a record often has more."""
    return not _OFTEN_SEVERAL.isdisjoint(words_of(name))


def is_title(name: str) -> bool:
    """Whether the field says what its record is called."""
    return slug(name) == "model" or bool(meanings(name) & {"title", "name"})


def is_identifying(name: str) -> bool:
    return bool(_IDENTIFYING.search(slug(name)))


def is_quantity(name: str) -> bool:
    """False for a field whose digits are not there to be counted with."""
    return not (is_identifying(name) or _NOT_A_QUANTITY.search(slug(name)))


def name_of(element: Element, item: Element | None) -> str | None:
    """What the markup calls the element, or the wrapper that holds nothing else."""
    names = list(_names_at(element, item))
    usual = (name for name in names if meanings(name))
    return next(usual, None) or next(iter(names), None)


def _names_at(element: Element, item: Element | None) -> Iterator[str]:
    text = element.text.strip()
    for node in (element, *islice(element.ancestors, 2)):
        if node == item or not isinstance(node, Element) or node.text.strip() != text:
            return
        declared = [node.attr(name) for name in ("itemprop", "data-testid", "data-label", "data-field")]
        for written in [*filter(None, declared), *named_classes(node)]:
            last_part = written.strip("_-").rpartition("__")[2].partition("--")[0]
            words = [word for word in words_of(last_part) if word not in _FILLER and len(word) > 1]
            words = [word for word in words if not word.isdigit() and word != "num"]
            if len(words) == 1 and words[0] in _MEANING:
                yield _MEANING[words[0]]
            elif len("".join(words)) > 2:
                yield "_".join(words[-3:])


def unused(field: Field, taken: Collection[str]) -> Field:
    """The field, with its name numbered until none of its columns is taken."""
    name = f"{field.name}_value" if field.name in ("key", "each") else field.name  # else taken for a slip
    numbered = (replace(field, name=name if number == 1 else f"{name}_{number}") for number in count(1))
    return next(one for one in numbered if not any(column.name in taken for column in columns_of(one, {})))
