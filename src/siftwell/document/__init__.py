"""A page's bytes as a tree, its text as a reader sees it, its links, forms and JSON."""

from turbohtml import Element, Text, __version__

from siftwell.document.decoding import standard_encoding
from siftwell.document.formats import Format
from siftwell.document.forms import Form, find_form, read_form
from siftwell.document.nesting import NO_ITEMS, ItemSet
from siftwell.document.node import Node
from siftwell.document.page import Document, fragment, postback_of
from siftwell.document.selectors import Scope, Selector, check_selector
from siftwell.document.selectors import compiled as compiled_selector
from siftwell.document.text import (
    BLOCKS,
    UNSEEN,
    is_hidden,
    is_struck,
    name_text,
    storable,
    tidy,
    value_text,
    visible_text,
)

PARSER = f"turbohtml {__version__}"

__all__ = [
    "BLOCKS",
    "NO_ITEMS",
    "PARSER",
    "UNSEEN",
    "Document",
    "Element",
    "Form",
    "Format",
    "ItemSet",
    "Node",
    "Scope",
    "Selector",
    "Text",
    "check_selector",
    "compiled_selector",
    "find_form",
    "fragment",
    "is_hidden",
    "is_struck",
    "name_text",
    "postback_of",
    "read_form",
    "standard_encoding",
    "storable",
    "tidy",
    "value_text",
    "visible_text",
]
