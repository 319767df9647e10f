"""Reads the types phone, as an E.164 number, and email. Either may be written as a link, such as "tel:"."""

import re
from urllib.parse import unquote

from siftwell.values import cldr
from siftwell.values.context import Context, Converter, Raw
from siftwell.values.locales import territory_of
from siftwell.values.refusals import Refusal, ambiguous, as_phrase, not_longer_than, quoting_refusals
from siftwell.values.settings import Settings

_LONGEST = 500
_LINK = re.compile(r"(?:tel|callto|sms|mailto):/{0,2}([^?]*).*", re.I)
# These languages have several countries whose numbers look alike, so the locale must name the region.
_OF_MANY_COUNTRIES = ("en", "ar", "pt")
_AT = re.compile(r" ?[\[({] ?(?:at|@|ät|eta|arroba) ?[\])}] ?| @ ", re.I)
_DOT = re.compile(r" ?[\[({] ?(?:dot|\.|punkt|point|punto) ?[\])}] ?", re.I)
_ADDRESS = re.compile(
    r"""(?<![\w.+%&'*=!#$~@-]) (?P<name>[\w][\w.+%&'=!#$~-]{0,63})
        @ (?P<host>(?:[^\W_](?:[\w-]{0,61}[^\W_])?\.)+(?:xn--[a-z0-9-]+|[^\W\d_]{2,}))
        (?![\w@*…-]|\.\w|\.\.\.)""",
    re.VERBOSE,
)
_PICTURE = re.compile(r"\.(?:png|jpe?g|gif|webp|svg|avif)$", re.I)  # "logo@2x.png"


def _contact_text(raw: Raw) -> str:
    text = not_longer_than(_LONGEST, as_phrase(raw))
    return unquote(link[1]) if (link := _LINK.fullmatch(text)) else text


def _only(found: set[str], what: str) -> str:
    if len(found) > 1:
        raise ambiguous(f"holds more than one {what}; pick one with regex, or add regex and many = true")
    return found.pop()


def phone_reader(settings: Settings) -> Converter:
    import phonenumbers

    locale = settings.languages(None).locale
    region = None
    if locale and (territory_of(locale) or locale not in _OF_MANY_COUNTRIES):
        region = cldr.likely_territory(locale)

    def numbers_in(text: str) -> set[str]:
        # 00 dials abroad from most of the world, so with no region it is taken for "+".
        text = text if region else re.sub(r"(?<![0-9+])(?<![0-9] )00(?=[1-9])", "+", text, count=1)
        matches = list(phonenumbers.PhoneNumberMatcher(text, region, max_tries=50))
        # Digits that run on, as in "555-0123/24", may be part of the number or its other ending.
        if len(matches) == 1 and re.match(r" ?[/-] ?[0-9]|[0-9x*X]|\.\.\.|…", text[matches[0].end :]):
            raise ambiguous("has more digits after its number; pick one with regex")
        return {
            phonenumbers.format_number(one.number, phonenumbers.PhoneNumberFormat.E164) for one in matches
        }

    def read_phone(raw: Raw, context: Context) -> str:
        text = _contact_text(raw)
        if found := numbers_in(text):
            return _only(found, "phone number")
        if region is None and "+" not in text and sum(map(str.isdecimal, text)) > 5:
            raise ambiguous('has no country code; set a locale with its region, such as "en-US"')
        raise Refusal(f"is not a phone number{f' of {region}' if region and '+' not in text else ''}")

    return quoting_refusals(read_phone)


def _read_email(raw: Raw, context: Context) -> str:
    text = _DOT.sub(".", _AT.sub("@", _contact_text(raw)))
    found = {
        f"{name}@{host.lower()}"
        for name, host in _ADDRESS.findall(text)
        if ".." not in name and name[-1] != "." and not _PICTURE.search(host)
    }
    if not found:
        raise Refusal("is not an e-mail address")
    return _only(found, "address")


def email_reader(settings: Settings) -> Converter:
    return quoting_refusals(_read_email)
