"""Readers for the small languages inside a recipe: CSS, XPath, regexes, JMESPath and URLs."""

import re
from typing import Any

from siftwell.base.patterns import lazy_regex
from siftwell.recipe.hints import unknown
from siftwell.recipe.section import shown, text

_XPATH_START = lazy_regex(r"[\s(]*\.{0,2}/|\s*@")
_XPATH_TOKEN = lazy_regex(r""""[^"]*"|'[^']*'|\S""")


def looks_like_xpath(selector: str) -> bool:
    return bool(_XPATH_START.match(selector))


def css(value: object) -> str:
    selector = text(value).strip()
    if looks_like_xpath(selector):
        raise ValueError(f"expected a CSS selector, but {shown(selector)} is XPath")
    return _checked(selector, xpath=False)


def xpath(value: object) -> str:
    return _checked(text(value).strip(), xpath=True)


def css_or_xpath(value: object) -> str:
    selector = text(value).strip()
    if selector.startswith(("/", "./", "(")):
        return xpath(selector)
    return css(selector)


def _checked(selector: str, *, xpath: bool) -> str:
    from siftwell.document import check_selector

    try:
        check_selector(selector, xpath=xpath)
    except ValueError as error:
        why = str(error).removeprefix(f'invalid CSS selector "{selector}": ')
        raise ValueError(f"bad {'XPath' if xpath else 'CSS selector'} {shown(selector)}: {why}") from None
    return selector


def starts_at_root(path: str) -> bool:
    """Whether an XPath selects from the whole page. Inside a predicate it may look anywhere."""
    depth, previous = 0, "("
    for token in _XPATH_TOKEN.findall(path):
        if token == "/" and depth == 0 and previous in "(|,":
            return True
        depth += (token == "[") - (token == "]")
        previous = token
    return False


def regex(value: object) -> str:
    pattern = text(value) if value != " " else " "
    if "\b" in pattern:
        raise ValueError("in double quotes \\b is a backspace; write the regex in 'single quotes'")
    try:
        re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        mend = "; a named group is written (?P<name>...)" if re.search(r"\(\?<\w", pattern) else ""
        mend += "; this is no wildcard pattern, so write .* for *" if pattern.startswith("*") else ""
        raise ValueError(f"bad regex {shown(pattern)}: {error}{mend}") from None
    return pattern


def json_path(value: object) -> str:
    import jmespath
    from jmespath.exceptions import JMESPathError

    path = text(value).strip()
    try:
        _check_functions(jmespath.compile(path).parsed)
    except (JMESPathError, RecursionError) as error:
        why = str(error).splitlines()[0].removesuffix(":").removesuffix(", for expression")
        mend = "a key with other signs than letters and digits goes in double quotes: '\"@type\"'"
        if path.startswith("$"):
            mend = 'leave out the "$." of JSONPath; the whole document is "@"'
        raise ValueError(f"bad JMESPath {shown(path)}: {why}; {mend}") from None
    return path


def _check_functions(node: Any) -> None:
    """Refuse a misspelt function now. JMESPath itself would notice it only on the first page."""
    from jmespath.functions import Functions

    if not isinstance(node, dict):
        return
    known = getattr(Functions, "FUNCTION_TABLE")  # noqa: B009 (absent from the type stubs)
    if node["type"] == "function_expression" and node["value"] not in known:
        raise ValueError(unknown("JMESPath function", node["value"], sorted(known)))
    for child in node["children"]:
        _check_functions(child)


def web_url(value: object) -> str:
    from ada_url import check_url

    url = text(value).strip()
    if not re.match(r"(?i)[a-z][a-z0-9+.-]*://", url):
        if re.match(r"(?i)https?\b:?/|/(?!/)|\.", url):
            raise ValueError(f'{shown(url)} is not a whole URL; write it like "https://example.com/page"')
        scheme = "http" if re.match(r"localhost\b|127\.", url) else "https"
        raise ValueError(f"{shown(url)} has no scheme; write {shown(f'{scheme}://' + url.lstrip('/'))}")
    if not re.match(r"(?i)https?:", url):
        raise ValueError(f"{shown(url)} must start with http:// or https://")
    if re.search(r"(?i)[\r\n]|[\s,;]\s*https?://", url.partition("?")[0]):
        raise ValueError(f'{shown(url)} is several URLs; write a list: ["https://...", "https://..."]')
    if not check_url(url):
        raise ValueError(f"{shown(url)} is not a valid URL; check its host and port")
    return url


def url_or_path(value: object) -> str:
    """A URL that may be relative to the first start URL."""
    url = text(value).strip()
    return web_url(url) if re.match(r"(?i)[a-z][a-z0-9+.-]*://|www\.", url) else url
