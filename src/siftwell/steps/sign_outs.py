"""Tells a link that ends the session from a page that is about signing out, or signing something off.

A part of the URL must say "sign out" and nothing else, but for words that programmers put beside it:
`/user_logout.php` and `?action=doSignOut` are ways out, and `/d/budget-sign-off` is a page.
"""

import re
from urllib.parse import unquote_plus

from siftwell.base.patterns import lazy_regex

_SIGN_OUT = lazy_regex(
    r"(?:log|sign)[-_ ]?(?:me[-_ ]?)?(?:out|off)|abmelden|abmeldung|ausloggen|(?:se )?d[eé]connecter"
    r"|d[eé]connexion|atsijungti|wyloguj(?: si[eę])?|iziet|выйти|выход",
    re.I,
)
_BESIDE = lazy_regex(
    r"\d+|[a-z]|do|my|me|and|the|of|from|now|all|everywhere|devices?|global|single|force|full|auto|confirm"
    r"|(?:user|account|customer|member|client|session)s?|admin|portal|site|app|web|api|ajax|secure|security"
    r"|o?auth|sso|cas|saml|oidc|openid|idp|wp|spring|action|cmd|handler|servlet|controller|process|perform"
    r"|submit|request|redirect|return|page|form|link|button|btn|url|php|aspx?|jsp"
)
_WORD = lazy_regex(r"[^\W\d_]+|\d+")
_HUMP = lazy_regex(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_HINT = lazy_regex(rf"{_SIGN_OUT.pattern}|[%+]", re.I)
_SEARCH = lazy_regex(r"(?<=[?&])(?:q|query|search|tag|status)=[^&]*")
# A folder of this name holds approvals.
_APPROVALS = lazy_regex(r"/sign[-_]?off/(?=[^?])", re.I)
_CAPTION = lazy_regex(r"\w(?:.*\w)?")


def is_sign_out_path(path: str) -> bool:
    """Whether a path, with its query, looks like a way to sign out."""
    if not _HINT.search(path):
        return False
    path = _APPROVALS.sub("/", _SEARCH.sub("", path))
    return any(map(_is_command, re.split(r"[/?&=.;:!,]", unquote_plus(path))))


def _is_command(part: str) -> bool:
    spaced = " ".join(_WORD.findall(_HUMP.sub(" ", part))).lower()
    if (found := _SIGN_OUT.search(spaced)) is None:
        return False
    before, after = spaced[: found.start()].split(), spaced[found.end() :].split()
    if not found[0].startswith("sign") and (" " not in found[0] or _HUMP.search(part)):
        before = before[1:]  # may be the site's own name, as in acme_logout
    return all(map(_BESIDE.fullmatch, before + after))


def is_sign_out_caption(caption: str | None) -> bool:
    """Whether a link's text is like "Log out", "Log out (ona)" or "Log out »", and not "How to log out"."""
    words = _CAPTION.search((caption or "").partition("(")[0])
    return words is not None and _SIGN_OUT.fullmatch(words[0]) is not None
