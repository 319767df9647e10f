"""Seeded redesigns of real pages. One seed changes every page of a site in the same way.

The data changes first, on the old markup, so that the old recipe can tell what the right rows are.
"""

import random
import re
import zlib

from siftwell.document import Document, Element, Text

KINDS = ("data only", "renamed", "hashed", "wrapped", "retagged", "reordered", "all")
_WORDS = "tile box unit info meta line part slot item cell block panel entry piece area view".split()  # noqa: SIM905
_TAGS = {"p": "div", "h1": "h2", "h2": "h4", "h3": "div", "h5": "h3", "article": "section", "b": "strong"}
_TAGS |= {"ol": "div", "ul": "div", "li": "div", "span": "em", "font": "span", "strong": "b"}
_WRAPPED = "p,h1,h2,h3,h5,article,table,ul,ol,div"
_WRAPPED_INSIDE = "td,li,span"


def html_of(document):
    return document.root.html


def other_text(text, rng):
    """Another value of the same form."""
    if re.search(r"\d", text):
        return re.sub(r"\d(?=\D*$)", lambda digit: str((int(digit[0]) + rng.randrange(8)) % 9 + 1), text)
    return re.sub(
        r"[^\W\d]{2,}", lambda word: word[0] + rng.choice("aeiou") + rng.choice("nrst"), text, count=1
    )


def change_value(element, attr, rng):
    if attr == "class":
        element.attrs["class"] = f"star-rating {rng.choice(['One', 'Two', 'Three', 'Four', 'Five'])}"
    elif attr:
        element.attrs[attr] = other_text(element.attr(attr) or "", rng)
    elif texts := [one for one in element.descendants if type(one) is Text and one.data.strip()]:
        numbers = [one for one in texts if re.search(r"\d", one.data)]
        node = (numbers or texts)[-1]
        label, colon, value = node.data.rpartition(": ")
        node.data = label + colon + other_text(value, rng)


class Redesign:
    def __init__(self, kind, seed, keep_classes=()):
        self._kinds = {"hashed", "wrapped", "retagged", "reordered"} if kind == "all" else {kind}
        self._seed = seed
        self._keep = keep_classes  # classes that are data, such as a number of stars

    def apply(self, html, groups):
        """`groups` selects the elements whose children are reordered."""
        document = Document(html)
        if "reordered" in self._kinds:
            for position, selector in enumerate(groups):
                for parent in document.select(selector):
                    self._reorder(parent, position)
        elements = document.select("body *")
        names = {
            element: f"{element.tag}.{(element.attr('class') or '').split()[:1]}" for element in elements
        }
        for element in elements:
            if "wrapped" in self._kinds and self._chance("wrap", names[element]) < 0.5:
                wrapper = Element("div" if element.matches(_WRAPPED) else "span")
                wrapper.attrs["class"] = self._name(f"wrap {names[element]}")
                if element.matches(_WRAPPED):
                    element.wrap(wrapper)
                elif element.matches(_WRAPPED_INSIDE) and element.text.strip() and element.find() is None:
                    element.wrap_children(wrapper)
            if self._kinds & {"renamed", "hashed"}:
                self._rename(element)
        html = html_of(document)
        if "retagged" in self._kinds:
            tags = {old: new for old, new in _TAGS.items() if self._chance("tag", old) < 0.7}
            html = re.sub(r"(</?)(\w+)(?=[\s>])", lambda tag: tag[1] + tags.get(tag[2], tag[2]), html)
        return html

    def _reorder(self, parent, salt):
        children = [child for child in parent if isinstance(child, Element)]
        if parent.tag == "tr" and (heading := parent.closest("table").select_one("tr:has(> th + th)")):
            # A short row is filled up, so that its cells stay under their headings.
            children += [Element("td") for _ in heading.select(":scope > *")[len(children) :]]
        places = sorted(range(len(children)), key=lambda place: self._chance("order", f"{salt} {place}"))
        for place in places:
            parent.append(children[place].extract())

    def _rename(self, element):
        if classes := (element.attr("class") or "").split():
            element.attrs["class"] = " ".join(
                one if one in self._keep else self._name(one) for one in classes
            )
        if name := element.attr("id"):
            stem, number = re.fullmatch(r"(.*?)(\d*)", name, re.S).groups()
            element.attrs["id"] = self._name(stem) + (number and f"_{number}")

    def _name(self, old):
        rng = random.Random(f"{self._seed} {old}")
        if "hashed" in self._kinds:
            return f"{rng.choice(['css-', '_', 'x'])}{rng.getrandbits(28):07x}"
        return "-".join(rng.sample(_WORDS, 3))

    def _chance(self, what, name):
        return random.Random(zlib.crc32(f"{self._seed} {what} {name}".encode())).random()
