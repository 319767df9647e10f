"""A page's bytes as a tree, its text as a reader sees it, its links, forms and JSON."""

from turbohtml import Element, Text, __version__

from siftwell.document.forms import Form, read_form
from siftwell.document.node import Node
from siftwell.document.page import Document, fragment
from siftwell.document.selectors import Scope, Selector, check_selector
from siftwell.document.text import value_text, visible_text

PARSER = f"turbohtml {__version__}"

__all__ = [
    "PARSER",
    "Document",
    "Element",
    "Form",
    "Node",
    "Scope",
    "Selector",
    "Text",
    "check_selector",
    "fragment",
    "read_form",
    "value_text",
    "visible_text",
]
