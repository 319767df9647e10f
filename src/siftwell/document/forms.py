"""What a browser would send for a form."""

from collections import Counter

from msgspec import Struct
from turbohtml import Element

from siftwell.document.page import Document
from siftwell.document.text import tidy, visible_text

_CONTROLS = "input,button,select,textarea"
_SUBMITS = "input[type=submit i],input[type=image i],button:not([type=button i],[type=reset i])"


class Form(Struct, frozen=True):
    action: str  # as written; empty means the page's own URL
    method: str  # "GET" or "POST"
    fields: list[tuple[str, str]]
    is_multipart: bool = False
    # By the name of each control, the values of a <select>'s options by their captions.
    controls: dict[str, dict[str, str]] = {}


def find_form(document: Document, selector: str, item: Element | None = None) -> Element | None:
    """The form at, around or inside a match. Where there are several, the one in or around `item`."""
    found = (match.closest("form") or match.select_one("form") for match in document.select(selector))
    forms = [form for form in found if form is not None]
    if item is not None and len(forms) > 1:
        own = (item.closest("form"), *item.select("form"))
        return next((form for form in own if form in forms), None)
    return forms[0] if forms else None


def read_form(document: Document, form: Element, submit: str | bool = True) -> Form | None:
    """The form as it is sent by a button, or None where it has no such button that can be pressed.

    `submit` is the button's selector, name or caption. True presses Enter, and False is a script's submit().
    """
    controls = _controls(document, form)
    fields = [pair for control in controls for pair in _sent_by(control)]
    action, method, kind = form.attr("action"), form.attr("method"), form.attr("enctype")
    buttons = [each for each in controls if each.matches(_SUBMITS)] if submit else []
    if isinstance(submit, str) and not (buttons := _named(document, buttons, submit)):
        return None
    for button in buttons[:1]:
        fields += _sent_by_button(button)
        action, method = button.attr("formaction", action), button.attr("formmethod", method)
        kind = button.attr("formenctype", kind)
    is_post = (method or "").strip().upper() == "POST"
    named = {name: _options(each) for each in controls if (name := each.attr("name"))}
    is_multipart = is_post and "multipart" in (kind or "").lower()
    return Form(action or "", "POST" if is_post else "GET", fields, is_multipart, named)


def _options(control: Element) -> dict[str, str]:
    """A `select`'s values by their captions, less the captions that could mean two options."""
    options = control.select("option[value]") if control.tag == "select" else []
    pairs = {(tidy(each.text), each.attr("value") or "") for each in options}
    uses = Counter(text for pair in pairs for text in pair)
    return {caption: value for caption, value in pairs if caption and uses[caption] == 1}


def _named(document: Document, buttons: list[Element], written: str) -> list[Element]:
    try:
        matches = document.select(written)
    except ValueError:  # a name or a caption need not be a selector too
        matches = []
    wanted = " ".join(written.casefold().split())

    def names(button: Element) -> list[str]:
        texts = (button.attr("name"), button.attr("id"), button.attr("value"), visible_text(button))
        return [" ".join(text.casefold().split()) for text in texts if text]

    return [each for each in buttons if each in matches] or [
        each for each in buttons if wanted in names(each)
    ]


def _controls(document: Document, form: Element) -> list[Element]:
    # A form opened between a table's rows is left empty by the parser, yet owns the controls after it.
    holder = form if len(form) else form.closest("table") or form
    inside = set(holder.select(_CONTROLS))
    return [
        control
        for control in document.root.select(_CONTROLS)
        if (control in inside if control.attr("form") is None else control.attr("form") == form.attr("id"))
        and not control.matches(":disabled")
    ]


def _sent_by(control: Element) -> list[tuple[str, str]]:
    alone = Document(f"<form>{control.html}</form>")
    for copy in alone.select("[form]"):
        del copy.attrs["form"]
    return alone.select("form")[0].form_data()


def _sent_by_button(button: Element) -> list[tuple[str, str]]:
    name = button.attr("name")
    if button.matches("[type=image i]"):
        return [(f"{name}.{axis}" if name else axis, "0") for axis in "xy"]
    unlabelled = "Submit" if button.tag == "input" else ""
    return [(name, button.attr("value", unlabelled) or "")] if name else []
