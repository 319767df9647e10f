"""What a browser would send for a form."""

from msgspec import Struct
from turbohtml import Element

from siftwell.document.page import Document

_CONTROLS = "input,button,select,textarea"
_SUBMITS = "input[type=submit i],input[type=image i],button:not([type=button i],[type=reset i])"


class Form(Struct, frozen=True):
    action: str  # as written; empty means the page's own URL
    method: str  # "GET" or "POST"
    fields: list[tuple[str, str]]


def read_form(document: Document, selector: str) -> Form | None:
    """The first form at, around or inside a match, as it is sent when the user presses Enter."""
    forms = (found.closest("form") or found.select_one("form") for found in document.select(selector))
    form = next(filter(None, forms), None)
    if form is None:
        return None
    controls = _controls(document, form)
    fields = [pair for control in controls for pair in _sent_by(control)]
    action, method = form.attr("action"), form.attr("method")
    button = next((each for each in controls if each.matches(_SUBMITS)), None)
    if button is not None:
        fields += _sent_by_button(button)
        action, method = button.attr("formaction", action), button.attr("formmethod", method)
    return Form(action or "", "POST" if (method or "").strip().upper() == "POST" else "GET", fields)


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
