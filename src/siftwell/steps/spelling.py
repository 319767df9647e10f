"""One spelling for the URLs that mean one page.

`/caf%c3%a9/%7Ejo;jsessionid=A1F3?utm_source=mail&page=2` becomes `/caf%C3%A9/~jo?page=2`. Escapes are
normalised as in RFC 3986, section 6.2.2, and the parameters that track a visitor or a session are dropped.
"""

import fnmatch
import re
from collections.abc import Iterable
from urllib.parse import unquote_plus

from siftwell.base.patterns import lazy_regex
from siftwell.recipe.crawl_plan import Crawl

_TRACKING = ("utm_*", "gclid", "gbraid", "wbraid", "dclid", "fbclid", "msclkid", "yclid", "ttclid", "twclid")
# What server frameworks call a session. A plain `sid` or `session_id` in a query may be a shop or a talk.
_SESSIONS = ("jsessionid*", "phpsessid", "aspsessionid*", "cfid", "cftoken", "oscsid", "zenid", "cgisessid")
_SESSION_IN_PATH = lazy_regex(r";(?:sid|\w*sess(?:ion)?_?id)=[^;/]{16}", re.I)
_PATH_PARAMETER = lazy_regex(r";([^;/=]+)=[^;/]*")
# Decoding one just after a stray % could make a new escape.
_ODD_ESCAPE = lazy_regex(
    r"%(?<!%%)(?<!%.%)(?:(2[Dd]|3\d|[46][1-9A-Fa-f]|[57][\dAa]|5[Ff]|7[Ee])|[a-f][\dA-Fa-f]|[\dA-F][a-f])"
)
# A signature may cover the URL's very characters.
_SIGNED = lazy_regex(r"[?&~;](?:[\w-]*(?:signature|hmac|token|hash)|sig|sign|md5)=|/s--", re.I)
_NAMES_REMEMBERED = 4096


class Speller:
    def __init__(self, crawl: Crawl) -> None:
        # A sign-in or a search lives in the session, and the site may have no cookie for it.
        self._drops_sessions = not (
            crawl.login or crawl.post or any(each.form for each in crawl.follow or ())
        )
        dropped = [name for name in crawl.ignore_params if not name.startswith("!")]
        self._dropped = _any_of([*_TRACKING, *(_SESSIONS if self._drops_sessions else ()), *dropped])
        self._kept = _any_of(name[1:] for name in crawl.ignore_params if name.startswith("!"))
        self._ignored: dict[str, bool] = {}

    def spell(self, url: str) -> str:
        """The one spelling of a URL that is absolute and has no fragment."""
        if "%" in url and _ODD_ESCAPE.search(url) and not _SIGNED.search(url):
            url = _ODD_ESCAPE.sub(_normal_escape, url)
        if ";" in url:
            address, question, query = url.partition("?")
            url = _PATH_PARAMETER.sub(self._unless_ignored, address) + question + query
        return self.without_ignored(url) if "?" in url else url

    def spell_whole(self, link: str) -> str:
        """Like `spell`, for a link that may have a fragment or not be HTTP."""
        address, mark, fragment = link.partition("#")
        return self.spell(address) + mark + fragment if link.startswith(("http://", "https://")) else link

    def without_ignored(self, text: str) -> str:
        """A URL or a hash route, less the parameters that are no part of a page's identity."""
        address, _, query = text.partition("?")
        kept = [pair for pair in query.split("&") if not self._is_ignored(pair)]
        return f"{address}?{'&'.join(kept)}" if any(kept) else address

    def _is_ignored(self, pair: str) -> bool:
        """Whether to drop a parameter. One that holds a secret's name came from the recipe, and stays."""
        written, _, value = pair.partition("=")
        if (is_ignored := self._ignored.get(written)) is None:
            name = unquote_plus(written)
            is_ignored = bool(self._dropped.match(name)) and not self._kept.match(name)
            if len(self._ignored) < _NAMES_REMEMBERED:
                self._ignored[written] = is_ignored
        return is_ignored and "${" not in value

    def _unless_ignored(self, parameter: re.Match[str]) -> str:
        written = parameter[0]
        is_session = self._drops_sessions and _SESSION_IN_PATH.match(written) and "${" not in written
        return (
            ""
            if self._is_ignored(written[1:]) or (is_session and not self._kept.match(parameter[1]))
            else written
        )


def _any_of(names: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, names)) or "(?!)", re.I)


def _normal_escape(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else escape[0].upper()
