"""A "Next" or "Load more" that runs a script. A recipe cannot follow it, but it shows that there is more."""

from collections.abc import Sequence
from itertools import islice

from siftwell.inference import pager_words as words
from siftwell.inference.samples import Item
from siftwell.values import fold

_SCRIPTED = "button, [role=button], a:not([href]), a[href^='#'], a[href^='javascript:' i], a[href='']"
_UNUSABLE = "[disabled], [aria-disabled=true], [class*=disabled i], aside, footer, dialog"
_LINES_AFTER = 20  # past the last item; a pager's numbers may come first
_NEAR = 5  # boxes around it, whose names count
_MOST_WORDS = 4


def script_button(items: Sequence[Item]) -> str | None:
    """Its words, if one stands just after the first page's items."""
    sample = items[0].sample
    if not sample.is_markup:
        return None
    end = max(item.box.end for item in items if item.sample is sample)
    for line in sample.outline.lines[end : end + _LINES_AFTER]:
        said, element = fold(line.text[:100]).strip(" .…»›>"), line.box.element
        says_so = words.MORE.fullmatch(said) or (
            words.NEXT.search(said) and not words.NEXT_OTHER.search(said)
        )
        if (says_so or said == "2") and len(said.split()) <= _MOST_WORDS and not line.box.is_hidden:
            around = " ".join(box.element.attr("class") or "" for box in islice(line.box.lineage(), _NEAR))
            is_usable = element.closest(_UNUSABLE) is None and not words.NAMED_OTHER.search(around)
            if is_usable and element.closest(_SCRIPTED) is not None:
                return line.text
    return None
