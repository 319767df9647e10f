"""CSS and XPath, kept inside the element that they start from."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import turbohtml
from turbohtml import Element, XPath

from siftwell.base.patterns import lazy_regex
from siftwell.document.formats import HTML_TAGS
from siftwell.document.nesting import ItemSet

if TYPE_CHECKING:
    from siftwell.document.axes import SidewaysStep

Scope = turbohtml.Node  # an element, or a whole page

FULL_NAME = "xml-name"  # the attribute in which an XML element keeps its name with the prefix

_QUOTED = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
_CSS_TOKEN = lazy_regex(rf"{_QUOTED}|\\[0-9a-fA-F]{{1,6}}\s?|\\.|\s*[>+~,]\s*|\s+|.", re.S)
_XPATH_LITERAL = lazy_regex(r""""[^"]*"|'[^']*'""")
_XPATH_CALL = lazy_regex(r"(?<![\w.:-])([A-Za-z][\w.-]*(?::[\w.-]+)?)\s*\(")
_XPATH_OPERATORS = ("and", "or", "div", "mod")
_CONTAINS = lazy_regex(rf"({_QUOTED})|:(?:-soup-)?contains\(\s*({_QUOTED}|[^()\"']*?)\s*\)")
_TEXT_MARK, _SELF_MARK = "siftwell-text", "siftwell-self"
_CSS_PREFIXED = lazy_regex(rf"{_QUOTED}|\[[^\]]*\]|(?<![\w.#\\-])([\w-]+|\*)(?:\||\\:)([\w-]+)")
_CSS_WITH_COLON = lazy_regex(rf"{_QUOTED}|\[[^\]]*\]|(?<![\w.#:\\-])([\w-]+):([\w-]++)(?!\()")
_JQUERY_WORDS = ("first", "last", "even", "odd", "visible", "hidden", "parent", "text")
_XPATH_PREFIXED = lazy_regex(
    r""""[^"]*"|'[^']*'|(@?)(?<![\w.-])([A-Za-z_][\w.-]*+):([A-Za-z_][\w.-]*+)(?!\s*\()"""
)
_ROW_OF_TABLE = lazy_regex(
    r"(\btable\b(?:[.#:][\w-]+|\[[^\]]*\]|\([^)]*\))*|[.#][\w-]+|\])\s*([>/])\s*(?=tr\b)"
)
_MANY_SCOPES = 16  # for fewer, indexing their siblings costs more than it saves
_CSS_HINTS = {
    "::text": "leave out ::text, since a field reads the text by itself",
    "::attr": 'in place of ::attr(name) write attr = "name"',
    ":eq(": "in place of :eq(0) write :nth-child(1), or use an XPath",
    ":gt(": "in place of :gt(0) write :nth-child(n+2)",
    ":lt(": "in place of :lt(2) write :nth-child(-n+2)",
    ":first": "in place of :first write :first-child, or first = true in a field",
    ":last": "in place of :last write :last-child, or an XPath such as (.//li)[last()]",
    "!=": "in place of [a!=b] write :not([a=b])",
}


class _SelectorStep(NamedTuple):
    combinator: str  # " ", ">", "+" or "~"
    compound: str


class Selector:
    """A compiled CSS selector or XPath. Raises ValueError, with the reason, if it is neither."""

    def __init__(self, text: str, *, xpath: bool | None = None) -> None:
        self.text = text
        self.is_xpath = text.lstrip().startswith(("/", "./", "../", "(")) if xpath is None else xpath
        self._inside = ""  # the alternatives that stay inside an element
        self._anywhere = ""  # the same, for a whole page
        self._sideways: list[list[_SelectorStep]] = []
        self._wants_self = False
        self._plain_css = ""  # `_inside`, if the parser can select it with no help
        if self.is_xpath:
            text = _XPATH_PREFIXED.sub(_xpath_name_test, text)
            self._xpath = XPath(text)
            self._traced_xpath = XPath(text, smart_strings=True)
            self._sideways_step = _sideways_step(text) if "following" in text or "preceding" in text else None
        else:
            text = _CONTAINS.sub(_text_test, text) if "contains" in text else text
            text = _CSS_WITH_COLON.sub(_with_prefix_mark, text) if ":" in text else text
            self._compile_css(_CSS_PREFIXED.sub(_css_name_test, text) if {*"|\\"} & {*text} else text)

    def find(self, scope: Scope, items: Collection[Element] = ()) -> list[Element | str]:
        """The matches: elements, or an XPath's strings. A sibling selector stops at the next of `items`."""
        if self.is_xpath:
            return _xpath_matches(self._xpath(scope))
        return [*self._select(scope, items)]

    def find_in_each(self, scopes: list[Element], items: Collection[Element]) -> list[list[Element | str]]:
        if css := self._plain_css:
            if len(scopes) == 1:
                return [scopes[0].select(css)]  # type: ignore[list-item]
            return [scope.select(css) for scope in scopes]  # type: ignore[misc]
        if self.is_xpath and self._sideways_step and len(scopes) >= _MANY_SCOPES:
            return list(map(_xpath_matches, self._sideways_step.evaluate(scopes)))
        return [self.find(scope, items) for scope in scopes]

    def find_own(self, scope: Element, items: ItemSet) -> list[Element | str]:
        """As `find`, less whatever lies in one of `items` that is nested in the scope."""
        if not self.is_xpath:
            return [*items.outside_nested(self._select(scope, items), scope)]
        result = self._traced_xpath(scope)
        if isinstance(result, list) and "descendant" not in self.text:  # a named axis asks for them
            result = [found for found in result if not items.is_nested(_element_of(found), scope)]
        return _xpath_matches(result)

    def is_at_or_in(self, scope: Scope, items: ItemSet) -> bool:
        """Whether the scope matches, or holds a match outside the items nested in it."""
        is_nested = items.nests and isinstance(scope, Element)
        found = self.find_own(scope, items) if is_nested else self.find(scope, items)  # type: ignore[arg-type]
        if found not in ([], ["false"]):
            return True
        return isinstance(scope, Element) and bool(self._anywhere) and _matches(scope, self._anywhere)

    def elements(self, scope: Scope) -> list[Element]:
        if self.is_xpath:
            return [found for found in self.find(scope) if isinstance(found, Element)]
        return self._select(scope, ())

    def _compile_css(self, text: str) -> None:
        inside, anywhere = [], []
        for steps in _alternatives(text):
            _BLANK_PAGE.select(_spelled(steps).removeprefix(" ").lstrip(">+~"))
            if steps[0] == (" ", ":scope"):
                steps = steps[1:]
            if not steps:
                self._wants_self = True
                anywhere.append(":root")
            elif steps[0].combinator in "+~":
                self._sideways.append(steps)
            else:
                first, *rest = steps
                anywhere.append(_spelled(steps) if first.combinator == " " else f":root{_spelled(steps)}")
                is_simple = not rest and first.combinator == " "
                inside.append(first.compound if is_simple else f":scope{_spelled(steps)}")
                if rest and first.combinator == " " and rest[0].combinator in " >":
                    inside.append(f":scope:is({first.compound}){_spelled(rest)}")  # it names the item first
        self._inside, self._anywhere = ",".join(inside), ",".join(anywhere)
        if _TEXT_MARK in text:
            _select(_BLANK_PAGE.select("body")[0], self._inside or self._anywhere or "a")
        elif not (self._sideways or self._wants_self):
            self._plain_css = self._inside

    def _select(self, scope: Scope, items: Collection[Element]) -> list[Element]:
        if not isinstance(scope, Element):
            return _select(scope, self._anywhere) if self._anywhere else []
        found = _select(scope, self._inside) if self._inside else []
        if self._wants_self:
            found.insert(0, scope)
        for steps in self._sideways:
            found = list(dict.fromkeys([*found, *_beside(scope, steps, items)]))
        return found


compiled = lru_cache(maxsize=512)(Selector)
_BLANK_PAGE = turbohtml.parse("")


def _sideways_step(xpath: str) -> "SidewaysStep | None":
    from siftwell.document.axes import SidewaysStep

    try:
        return SidewaysStep(xpath)
    except ValueError:
        return None


def check_selector(selector: str, *, xpath: bool) -> None:
    """Raise ValueError, with the reason, unless the selector can be used."""
    try:
        Selector(selector, xpath=xpath).find(_BLANK_PAGE)
    except ValueError as error:
        hints = [hint for sign, hint in _CSS_HINTS.items() if sign in selector and not xpath]
        raise ValueError("; ".join([str(error), *hints])) from None
    if xpath:
        _check_xpath_names(_XPATH_LITERAL.sub("''", selector))


def _check_xpath_names(expression: str) -> None:
    """Raise ValueError for an unknown function, which XPath would report only when a page reaches it."""
    if "$" in expression:
        raise ValueError("an XPath in a recipe has no variables")
    for name in _XPATH_CALL.findall(expression):
        try:
            if name not in _XPATH_OPERATORS:
                XPath(f"{name}()")(_BLANK_PAGE)
        except (ValueError, TypeError) as error:
            if "unknown function" in str(error):
                raise ValueError(str(error)) from None


def with_table_body(selector: str) -> str | None:
    """The selector with the `tbody` that it may have missed: "table > tr" finds nothing in a parsed page."""
    mended = _ROW_OF_TABLE.sub(
        lambda found: found[1] + (" > tbody > " if found[2] == ">" else "/tbody/"), selector
    )
    return None if mended == selector else mended


def _with_prefix_mark(found: re.Match[str]) -> str:
    """Read `dc:creator` as a name with a prefix, as XML spells it, unless CSS has such a pseudo-class."""
    prefix, name = found.groups()
    if name is None or prefix.lower() in HTML_TAGS or name in _JQUERY_WORDS:
        return found[0]
    try:
        _BLANK_PAGE.select(f":{name}")
    except ValueError:
        return f"{prefix}|{name}"
    return found[0]


def _css_name_test(found: re.Match[str]) -> str:
    """`dc|title` and `dc\\:title` name an element with its prefix, which XML trees keep in an attribute."""
    prefix, name = found.groups()
    if name is None or prefix == "*":
        return name or found[0]
    return f':is({prefix}\\:{name},[{FULL_NAME}="{prefix}:{name}"])'


def _xpath_name_test(found: re.Match[str]) -> str:
    at, prefix, name = found.groups()
    if name is None:
        return found[0]
    return f"{at}*[name()='{prefix}:{name}' or @{FULL_NAME}='{prefix}:{name}']"


def _text_test(found: re.Match[str]) -> str:
    """`:contains("x")` as a test of a made-up attribute, which `_as_xpath` turns into a test of the text."""
    if found[1]:
        return found[1]
    quoted = found[2] if found[2].startswith(("'", '"')) else f'"{found[2]}"'
    return f"[{_TEXT_MARK}*={quoted}]"


@lru_cache(maxsize=512)
def _as_xpath(css: str) -> XPath:
    from turbohtml.convert import css_to_xpath

    # The translation writes names in lower case, which is right for HTML alone.
    spelt = {name.lower(): name for name in re.findall(r"[\w-]+", re.sub(_QUOTED, "", css))}
    path = re.sub(
        r"name\(\) = '([\w-]+)'",
        lambda found: f"({found[0]} or name() = '{spelt.get(found[1], found[1])}')",
        css_to_xpath(css.replace(":scope:is(", f"[{_SELF_MARK}]:is(")),
    )
    path = path.replace(f"descendant-or-self::*[@{_SELF_MARK} and ", "self::*[")
    return XPath(path.replace(f"@{_TEXT_MARK}", "normalize-space(translate(., '\xa0', ' '))"))


def _select(scope: Scope, css: str) -> list[Element]:
    if _TEXT_MARK not in css:
        return scope.select(css)
    return [
        found
        for found in _xpath_matches(_as_xpath(css)(scope))
        if isinstance(found, Element) and found != scope
    ]


def _matches(element: Element, compound: str) -> bool:
    if _TEXT_MARK not in compound:
        return element.matches(compound)
    return bool(_as_xpath(f":scope:is({compound})")(element))


def _alternatives(css: str) -> Iterator[list[_SelectorStep]]:
    """Split a selector list at its top-level commas and combinators."""
    steps: list[_SelectorStep] = []
    combinator, compound, depth = " ", "", 0
    for token in [*_CSS_TOKEN.findall(css.strip()), None]:
        mark = "," if token is None else token.strip() or " "
        if token is not None and (depth or mark not in (" ", ">", "+", "~", ",")):
            depth += (token in "([") - (token in ")]")
            compound += token
            continue
        if compound:
            steps.append(_SelectorStep(combinator, compound))
        elif steps or mark == "," or combinator != " ":
            raise ValueError(f'invalid CSS selector "{css}": a part of it is missing')
        combinator, compound = mark, ""
        if mark == ",":
            yield steps
            steps, combinator = [], " "


def _spelled(steps: list[_SelectorStep]) -> str:
    return "".join(combinator + compound for combinator, compound in steps)


def _beside(scope: Element, steps: list[_SelectorStep], items: Collection[Element]) -> list[Element]:
    reached = [scope]
    for index, step in enumerate(steps):
        if step.combinator not in "+~":
            rest = f":scope{_spelled(steps[index:])}"
            return [found for sibling in reached for found in _select(sibling, rest)]
        reached = list(dict.fromkeys(found for start in reached for found in _siblings(start, step, items)))
    return reached


def _siblings(start: Element, step: _SelectorStep, items: Collection[Element]) -> Iterator[Element]:
    for sibling in start.next_siblings:
        if isinstance(sibling, Element):
            if sibling in items:  # from here on the values are a neighbour's
                return
            if _matches(sibling, step.compound):
                yield sibling
            if step.combinator == "+":
                return


def _element_of(found: Scope | str) -> Scope | None:
    if isinstance(found, turbohtml.XPathString):
        return found.getparent()
    return None if isinstance(found, str) else found


def _xpath_matches(result: list[Scope | str] | float | bool | str) -> list[Element | str]:
    if isinstance(result, list):
        return [found if isinstance(found, Element) else _string_of(found) for found in result]
    if isinstance(result, bool):
        return [str(result).lower()]
    if isinstance(result, float):
        return [] if result != result else [repr(result).removesuffix(".0")]
    return [result]


def _string_of(found: Scope | str) -> str:
    if isinstance(found, str):
        return str(found)
    return found.data if isinstance(found, turbohtml.Comment) else found.text
