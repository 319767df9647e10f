"""The request that submits a page's form, and the form that an ASP.NET link submits."""

from urllib.parse import quote, unquote

from siftwell.base.patterns import lazy_regex
from siftwell.base.urls import origin_of
from siftwell.document import Document, Form, find_form, read_form
from siftwell.steps.bodies import Pairs, form_body, inert, multipart_body
from siftwell.steps.request import HttpRequest
from siftwell.steps.scope import Scope, base_of

_STRING = r"""\s*\\?["']([^"'\\]*)\\?["']\s*"""
_POSTBACK = lazy_regex(rf"(?:__doPostBack|WebForm_PostBackOptions)\({_STRING},{_STRING}")
_LINE_BREAK = lazy_regex(r"\r\n?|\n")
_NUMBERED_PAGE = lazy_regex(r"Page\$\d+")


def submission(
    form: Form, ours: Pairs, url: str, document: Document, scope: Scope, *, may_be_multipart: bool = True
) -> HttpRequest:
    """What a browser at `url` would send, with `ours` in place of the fields of those names."""
    given = [(name, _value_for(form, name, value)) for name, value in ours]
    names = {name for name, _ in given}
    name_for = (lambda _: None) if form.is_multipart else scope.secrets.name_for
    own = ((inert(name), name_for(value) or inert(value)) for name, value in form.fields if name not in names)
    pairs = [(name, _LINE_BREAK.sub("\r\n", value)) for name, value in (*own, *given)]
    base = base_of(url, document) if form.action else url
    action = scope.normalise(base, form.action, document.encoding)
    if action is None:
        raise ValueError(f'the form is sent to "{form.action[:100]}", which is not an http or https URL')
    # A secret is filled in only where it can be escaped.
    is_multipart = form.is_multipart and may_be_multipart and not any("${" in value for _, value in given)
    body, content_type = (multipart_body if is_multipart else form_body)(pairs, document.encoding)
    if form.method == "GET":
        return HttpRequest(scope.normalise(action, f"?{body.decode()}", is_ours=True) or action)
    headers = {"Content-Type": content_type}
    if origin_of(action) == origin_of(url):
        headers |= {"Origin": origin_of(url), "Referer": url}
    return HttpRequest(action, "POST", body, tuple(sorted(headers.items())))


def _value_for(form: Form, name: str, value: str) -> str:
    """The value to send for a field. An option's caption stands for its value.

    A name that the form lacks is allowed, unless it looks like a misspelling of one that it has.
    """
    if name in form.controls:
        chosen: str = inert(form.controls[name][value]) if value in form.controls[name] else value
        return chosen
    for known in form.controls:
        if sorted(known.casefold()) == sorted(name.casefold()) or known.endswith(f"${name}"):
            raise ValueError(f'the form has no field "{name}" (did you mean "{known}"?)')
    return value


class Postback:
    """A link such as `javascript:__doPostBack('grid','Page$2')`."""

    def __init__(self, target: str, argument: str) -> None:
        self.pairs = [("__EVENTTARGET", inert(target)), ("__EVENTARGUMENT", inert(argument))]
        self.label = f"#{quote(target, '$')}" + (f"={quote(argument, '$')}" if argument else "")
        self.names_its_page = _NUMBERED_PAGE.fullmatch(argument) is not None

    def label_after(self, label: str, *, is_first: bool) -> str:
        """This postback's label, after the values of the search that it pages: "#year=2025;grid=Page$2"."""
        search = label if is_first else label.rpartition(";")[0]
        return f"{search};{self.label[1:]}" if search else self.label

    @classmethod
    def of(cls, href: str) -> "Postback | None":
        found = _POSTBACK.search(unquote(href)) if "PostBack" in href else None
        return found and cls(*found.groups())


def postback_form(document: Document) -> Form | None:
    for selector in ("[name=__VIEWSTATE],[name=__EVENTTARGET]", "form"):
        if (form := find_form(document, selector)) is not None:
            return read_form(document, form, submit=False)
    return None
