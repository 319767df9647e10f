"""Ways to a value by the template's words around it: a label, a column's heading, the start of its line."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from siftwell.document import UNSEEN, Element, Selector, Text, tidy, visible_text
from siftwell.inference.names import affinity
from siftwell.inference.places import Example
from siftwell.inference.selectors import children_of, is_wording, label_of, text_before, xpath_string
from siftwell.recipe.field import Field

MARKED = 0.3  # the cost of a label that a colon or a heading cell shows to be one
_NEXT_TEXT = "following::text()[normalize-space()]"
_SPACES = " \t\r\n"  # all that XPath takes for space


class _Words(NamedTuple):
    steps: int  # how many texts before the value
    words: str
    is_label: bool
    node: Text


def by_label(example: Example, element: Element, node: Text | None) -> Iterator[tuple[float, Field]]:
    labels = [(MARKED, label)] if (label := label_of(element)) else []
    if node is not None and (opening := _opening(example, node)).endswith(":"):
        labels.append((MARKED, opening.rstrip(": ")))
    starts: list[Element | Text] = [element] if node is None else [node, element]
    for start in starts:
        before = text_before(start)
        if before and is_wording(words := before[1].rstrip(":： ")):
            is_set_off = isinstance(before[0], Element) and before[0].matches(
                "b,strong,td,h2,h3,h4,h5,h6,[class]"
            )
            unmarked = 1.8 if is_set_off else 6.5 + _looseness(words)
            labels.append((MARKED if words != before[1] else unmarked, words))
    return ((cost, Field(name="", label=label)) for cost, label in dict.fromkeys(labels))


def by_heading(element: Element) -> Iterator[tuple[float, Field]]:
    """A cell in the row below its heading, wherever the column stands."""
    row = element.parent
    if element.tag != "td" or not isinstance(row, Element) or (table := row.closest("table")) is None:
        return
    rows = table.select(":scope > * > tr")
    if rows[1:2] != [row] or len(headings := children_of(rows[0])) != len(cells := children_of(row)):
        return
    heading = headings[cells.index(element)]
    if len(cells) < 2 or not is_wording(words := visible_text(heading)):
        return
    crowding = 5 * (len(rows) > 2)  # the first of them may be only the oldest season
    if all(one.tag == "th" for one in headings):
        yield 1.5 + crowding, Field(name="", label=words.rstrip(": "))
    elif all(is_wording(visible_text(one)) for one in headings) and not label_of(element):
        named = f"(//td[normalize-space()={xpath_string(_spaced(heading.text))}])[1]"
        xpath = f"{named}/following::tr[1]/td[count({named}/preceding-sibling::td) + 1]"
        yield 3 + crowding, Field(name="", xpath=xpath)


def by_opening(example: Example, node: Text) -> Iterator[tuple[float, Field]]:
    """The line that starts as this one does, however many lines come before it."""
    address = re.match(r"https?://|www\.", _spaced(node.data)) if example.is_all_of(node.data) else None
    if address:
        start = xpath_string(address[0][:4])
        yield 5, Field(name="", xpath=f"//body//a[starts-with(normalize-space(), {start})]")
    elif len(opening := _opening(example, node)) > 3:
        yield (
            4,
            Field(name="", xpath=f"//body//text()[starts-with(normalize-space(), {xpath_string(opening)})]"),
        )


def by_closing(example: Example, node: Text) -> Iterator[tuple[float, Field]]:
    """The line that goes on as this one does after its number, as "5 in stock" does."""
    text = _spaced(node.data)
    closing = re.fullmatch(rf"{re.escape(example.text)}( [^\W\d]+(?: [^\W\d]+)?).*", text)
    if closing and example.text[-1].isdigit() and len(closing[1]) > 4:
        yield 4.5, Field(name="", xpath=f"//body//text()[contains(., {xpath_string(closing[1])})]")


def after_words(node: Text) -> Iterator[tuple[float, Field]]:
    """Where the markup ties no label to the value, the words or the icon before it may be the template's."""
    for steps, words, is_label, text in _earlier_words(node):
        cost = 3.0 if is_label else 2 * steps + (1 if words.endswith(":") else 4.5)
        yield (
            cost + (0 if is_label else _looseness(words) + 3 * _is_apart(text, node)),
            Field(name="", xpath=f"(//text()[{_says(words)}])[1]/{_NEXT_TEXT}[{steps}]"),
        )
    icon = next((one for one in node.previous_siblings if isinstance(one, Element) or one.text.strip()), None)
    if isinstance(icon, Element) and icon.tag == "img" and is_wording(alt := icon.attr("alt") or ""):
        yield 3, Field(name="", xpath=f"//img[@alt={xpath_string(alt)}]/{_NEXT_TEXT}[1]")


def before_role(example: Example, node: Text) -> Iterator[tuple[float, Field]]:
    """A name that its label follows, as in the credits of a film."""
    later = (one for one in node.following if isinstance(one, Text) and one.data.strip(_SPACES))
    words = next((_spaced(one.data) for one in later), "")
    if len(words.split()) == 1 and not words.endswith(":") and affinity(example.name, words) == 1:
        role = f"starts-with(normalize-space(), {xpath_string(words.rstrip(',;'))})"
        xpath = f"(//body//text()[{role}][not(ancestor::a)])[1]/preceding::text()[normalize-space()][1]"
        yield 5, Field(name="", xpath=xpath)


def by_either_label(example: Example, elements: Sequence[Element]) -> Field | None:
    """For a value that is "Now:" on one page and "Price:" on another. The first element is the example's."""
    labels: dict[str, None] = {}
    for element in elements:
        texts = (one for one in element.descendants if isinstance(one, Text) and one.data.strip(_SPACES))
        earlier = [one for node in islice(texts, 1) for one in _earlier_words(node)]
        if not earlier or earlier[0].steps != 1 or not earlier[0].is_label:
            return None
        labels[earlier[0].words] = None
    if not 1 < len(labels) < 4 or not any(affinity(example.name, label) for label in labels):
        return None
    either = f"//text()[{' or '.join(map(_says, labels))}]"
    if any(len(Selector(either, xpath=True).find(element)) != 1 for element in elements):
        return None  # labels that share a page name different things
    return Field(name="", xpath=f"{either}/{_NEXT_TEXT}[1]")


def first_member(node: Text) -> Field | None:
    """The first of the names after a label, which may be in the plural where there are several."""
    for steps, words, is_label, _ in _earlier_words(node):
        is_set_off = steps == 1 and len(words.split()) <= 2
        if is_label or is_set_off:
            noun = words.rstrip(": \xa0")
            other = (noun[:-1] if noun.endswith("s") else f"{noun}s") + words[len(noun) :]
            may_be_plural = noun.isascii() and noun[-1:].islower() and not noun.lower().endswith(" by")
            test = f"{_says(words)} or {_says(other)}" if may_be_plural else _says(words)
            # Where the list is empty, what comes next is the next label.
            value = f"{_NEXT_TEXT}[{steps}][not(contains(., ':'))]"
            return Field(name="", xpath=f"(//text()[{test}][not(ancestor::a)])[1]/{value}")
    return None


def _earlier_words(node: Text) -> Iterator[_Words]:
    """The nearest texts that could be the template's."""
    earlier = (one for one in node.preceding if isinstance(one, Text) and one.data.strip(_SPACES))
    between = ""
    for steps, text in enumerate(islice(earlier, 3), 1):
        words = _spaced(text.data)
        is_shown = isinstance(text.parent, Element) and text.parent.tag not in UNSEEN
        if len(words) > 2 and is_wording(words) and is_shown:
            yield _Words(steps, words, between == ":" or (not between and tidy(words).endswith(":")), text)
        between += tidy(words)


def _looseness(words: str) -> float:
    """Unmarked words with a number may name this very record, and a run of them may be a sentence."""
    is_running = len(words.split()) > 2 and words.split()[-1].islower()
    return 4 * any(map(str.isdigit, words)) + 2 * is_running


def _is_apart(words: Text, value: Text) -> bool:
    """Whether the words end some other box, and only happen to come before the value."""
    return set(value.ancestors).isdisjoint(islice(words.ancestors, 5))


def _opening(example: Example, node: Text) -> str:
    """The words with which the node's text leads up to the example."""
    text = _spaced(node.data)
    before = next((text[:start] for start, _ in example.spans(text)), "")
    label, colon, _ = before.partition(":")
    opening = (label + colon).strip()
    return opening if is_wording(opening) else ""


def _says(words: str) -> str:
    return f"normalize-space()={xpath_string(words)}"


def _spaced(text: str) -> str:
    return re.sub(f"[{_SPACES}]+", " ", text).strip(" ")
