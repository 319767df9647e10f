"""The converters of the types that need no language: text, id, choice, url, and a user's own function."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from siftwell.errors import InvalidValue, Reason, UsageError
from siftwell.values.context import Context, Converter, Raw
from siftwell.values.folding import fold
from siftwell.values.refusals import as_text, empty, invalid, quote
from siftwell.values.settings import Settings

_SCRIPT_SCHEMES = ("javascript:", "vbscript:")
_ANY_BASE = "https://base.invalid/"
_WWW = r"(?i)www\.[\w-]+(?:\.[\w-]+)*\.(?!html?\b|php\b|aspx?\b|jpe?g\b|png\b|pdf\b)[a-z]{2,}(?:[:/?#]|$)"
_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]*:"


def read_text(raw: Raw, context: Context) -> str:
    text = raw if type(raw) is str else str(as_text(raw))
    if not text or text.isspace():
        raise empty()
    return text


def read_id(raw: Raw, context: Context) -> str:
    return read_text(raw, context).strip()


def text_reader(settings: Settings) -> Converter:
    return read_text


def id_reader(settings: Settings) -> Converter:
    return read_id


def url_reader(settings: Settings) -> Converter:
    from ada_url import join_url

    def read_url(raw: Raw, context: Context) -> str:
        href = read_id(raw, context)
        # A browser would take "www.x.com" for a path, which nobody who writes it means.
        if href[:4].lower() == "www." and re.match(_WWW, href):
            href = f"https://{href}"
        base = context.base_url
        try:
            url: str = join_url(base or _ANY_BASE, href)
        except ValueError:
            raise invalid(href, "is not a link that a browser could open") from None
        if url.startswith(_SCRIPT_SCHEMES):
            raise invalid(href, "is a script, not a link")
        return url if base or re.match(_SCHEME, href) else href

    return read_url


def choice_reader(choices: object) -> Converter:
    if isinstance(choices, list | tuple):
        choices = {str(text): text for text in choices}
    if not choices or not isinstance(choices, Mapping):
        raise UsageError('type "choice" needs choices: a list of texts, or a table of text to value')
    exact = {str(text): value for text, value in choices.items()}
    alike: dict[str, list[str]] = {}
    for text in exact:
        alike.setdefault(fold(text), []).append(text)
    listed = ", ".join(map(quote, list(exact)[:12])) + (", ..." if len(exact) > 12 else "")

    def read_choice(raw: Raw, context: Context) -> Any:
        text = as_text(raw)
        if text in exact or (text := text.strip()) in exact:
            return exact[text]
        if not text:
            raise empty()
        matches = alike.get(fold(text))
        if not matches:
            raise invalid(text, f"is not one of the choices ({listed})")
        if any(exact[match] != exact[matches[0]] for match in matches):
            rivals = " or ".join(map(quote, matches))
            raise InvalidValue(f"{quote(text)} could be {rivals}; add it to choices", Reason.AMBIGUOUS)
        return exact[matches[0]]

    return read_choice


def own_reader(function: Callable[[str], Any]) -> Converter:
    """A converter that calls the user's function, and turns whatever it raises into an InvalidValue."""
    name = getattr(function, "__name__", "the type's function")

    def read_own(raw: Raw, context: Context) -> Any:
        text = read_text(raw, context)
        try:
            return function(text)
        except InvalidValue:
            raise
        except ValueError as error:
            raise invalid(text, f"was refused by {name}: {error}") from error
        except Exception as error:
            detail = f"{name} raised {type(error).__name__} on {quote(text)}: {error}"
            raise InvalidValue(detail, Reason.ERROR) from error

    return read_own
