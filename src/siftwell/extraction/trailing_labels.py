"""Labels that stand below or after their values, as in "9 Food 1 Service".

One label alone does not show on which side its value is. The row of siblings that it stands in does: labels
and values take turns there, and the row starts with a value and ends with a label.
"""

from collections.abc import Sequence
from html import escape

from siftwell.base.patterns import lazy_regex
from siftwell.document import UNSEEN, Element, Scope, Text, fragment, tidy

_LONGEST_ROW = 100
_LONGEST_VALUE = 100
_LONGEST_TEXT = 400
_STARTS_WITH_NUMBER = lazy_regex(r"\s*\S{0,3}\s?\d")
_VALUE = r"[$£€]?\d+(?:[.,/]\d+)*[%+€]?"
_CAPTION = r"[^\W\d_]+(?:[ '’-][^\W\d_]+){0,2}"
_BETWEEN = r"(?: ?[|·•,;/] | )"
_VALUES_FIRST = lazy_regex(rf"({_VALUE}) ({_CAPTION})(?:{_BETWEEN}|$)")
_CAPTIONS_FIRST = lazy_regex(rf"({_CAPTION}) ({_VALUE})(?:{_BETWEEN}|$)")
_TWO_NUMBERS = lazy_regex(r"[^0-9]*+[0-9]\S*+\s[^0-9]++[0-9]")


def pairs_in_texts(nodes: Sequence[Text]) -> list[tuple[str, str]]:
    """Each caption with its value, where an element's whole text is two or more such pairs.

    The text starts with one kind and ends with the other, which shows on what side a caption's value is.
    """
    may_be = _TWO_NUMBERS.match
    return [pair for node in nodes if may_be(node.data, 0, _LONGEST_TEXT) for pair in _pairs_in(node)]


def _pairs_in(node: Text) -> list[tuple[str, str]]:
    text, holder = tidy(node.data[: 2 * _LONGEST_TEXT]), node.parent
    if len(text) > _LONGEST_TEXT or holder is None:
        return []
    for pattern in (_VALUES_FIRST, _CAPTIONS_FIRST):
        pairs = pattern.findall(text)
        if len(pairs) > 1 and not pattern.sub("", text) and tidy(holder.text) == text:
            is_shown = not (isinstance(holder, Element) and holder.tag in UNSEEN)
            return [pair[::-1] if pattern is _VALUES_FIRST else pair for pair in pairs] if is_shown else []
    return []


def look_alike(one: Scope, other: Scope | None) -> bool:
    if not (isinstance(one, Element) and isinstance(other, Element)):
        return False
    return one.tag == other.tag and one.attr("class") == other.attr("class")


def value_before(label: Text | Element) -> list[Element]:
    """The label's value if that comes first, or both neighbours if the row has values at both ends."""
    if label.parent is None or len(label.parent) > _LONGEST_ROW:
        return []
    tag = label.tag if isinstance(label, Element) else None
    if tag in ("a", "button", "option", "title") or (tag and label.select_one("a") is not None):
        return []
    shown = (
        node
        for node in label.parent
        if isinstance(node, Text) or (isinstance(node, Element) and node.tag not in UNSEEN)
    )
    row = [node for node in shown if node.text.strip()]
    if tag and label in row and (across := _in_other_row(label.parent, row, row.index(label))):
        return across
    if label not in row or not (at := row.index(label)):
        return []
    first = last = at
    while first > 1 and _is_label_like(label, row[first - 2]):
        first -= 2
    while last + 2 < len(row) and _is_label_like(label, row[last + 2]):
        last += 2
    if first == last and len(row) > 2:
        return []
    between = row[first + 1] if first < last else None

    def is_value(place: int) -> bool:
        if not 0 <= place < len(row) or len((node := row[place]).text.strip()) > _LONGEST_VALUE:
            return False
        if tag == "dt":
            return isinstance(node, Element) and node.tag == "dd"
        # Where labels and values look alike, only its digits show a value.
        if between is None or tag is None or look_alike(label, between):
            return _STARTS_WITH_NUMBER.match(node.text) is not None
        return look_alike(between, node) or type(between) is type(node) is Text

    # In a table or a `dl`, a value before the first label may as well end an earlier pair.
    is_strict = tag in ("td", "dt")
    if not is_value(first - 1) or (is_strict and (first > 1 or is_value(last + 1))):
        return []
    places = [at + 1, at - 1] if is_value(last + 1) else [at - 1]
    nodes = (row[place] for place in places)
    return [node if isinstance(node, Element) else fragment(escape(node.text)) for node in nodes]


def _in_other_row(holder: Scope, row: Sequence[Scope], at: int) -> list[Element]:
    """The value in the label's column, where a row of labels has just one row of numbers beside it."""
    if len(row) < 2 or not all(_is_label_like(row[at], node) for node in row):
        return []
    if holder.parent is None or len(holder.parent) > _LONGEST_ROW:
        return []
    others = [one for one in holder.parent.select(":scope > *") if one != holder]
    cells = others[0].select(":scope > *") if len(others) == 1 else []
    is_of_values = len(cells) == len(row) and all(_STARTS_WITH_NUMBER.match(cell.text) for cell in cells)
    return [cells[at]] if is_of_values else []


def _is_label_like(label: Scope, other: Scope) -> bool:
    is_alike = look_alike(label, other) or type(label) is type(other) is Text
    return is_alike and not any(map(str.isdecimal, other.text))
