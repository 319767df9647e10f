"""Recognises a currency's sign, code or name beside a number, and gives its ISO code if that is certain."""

import re
import unicodedata
from enum import IntEnum
from functools import partial
from typing import NamedTuple

from siftwell.values import cldr
from siftwell.values.locales import territory_of
from siftwell.values.money import DOLLARS, POUNDS
from siftwell.values.page_languages import Languages
from siftwell.values.phrases import ANY_DASH, first_phrase, is_unspaced, key, last_phrase


def _pairs(text: str) -> dict[str, str]:
    return dict(pair.split("=") for pair in text.split())


# Signs that mean one currency wherever they stand, in any letter case.
_SURE = _pairs(
    "€=EUR £=GBP ₹=INR ₽=RUB ₴=UAH ₺=TRY ₪=ILS ₫=VND ₩=KRW ฿=THB ₱=PHP ₦=NGN ₸=KZT ₾=GEL ₼=AZN "
    "֏=AMD ₡=CRC ₲=PYG ₵=GHS ₭=LAK ₮=MNT ៛=KHR ৳=BDT ؋=AFN ₿=BTC zł=PLN zl=PLN kč=CZK kc=CZK грн=UAH лв=BGN "
    "円=JPY 원=KRW us$=USD $us=USD u$s=USD u$d=USD ca$=CAD can$=CAD cdn$=CAD $ca=CAD a$=AUD au$=AUD $au=AUD "
    "nz$=NZD hk$=HKD s$=SGD sg$=SGD nt$=TWD r$=BRL mx$=MXN rd$=DOP cn¥=CNY jp¥=JPY e£=EGP rmb=CNY rp=IDR "
    "rm=MYR tl=TRY sfr=CHF dkr=DKK nkr=NOK skr=SEK บาท=THB vnđ=VND đ=VND"
)
# Codes that need no look-up, and are taken in any letter case. ALL, TOP, TRY and the like need capitals.
_COMMON_CODES = (
    "EUR USD GBP CHF JPY CNY PLN CZK HUF RON BGN SEK NOK DKK ISK RUB UAH BYN KZT CAD AUD NZD SGD HKD INR "
    "BRL MXN ZAR AED ILS KRW THB IDR MYR VND RSD HRK LTL LVL BTC ETH USDT"
)
_SURE |= {code.lower(): code for code in _COMMON_CODES.split()}
# Signs that several countries use, and what each means in a territory or language. CLDR knows more.
_ROUBLES = _pairs("ru=RUB RU=RUB be=BYN BY=BYN")
_RUPEES = _pairs("IN=INR hi=INR PK=PKR ur=PKR LK=LKR NP=NPR ne=NPR MU=MUR")
_SHARED = {
    "$": DOLLARS,
    "¥": _pairs("ja=JPY JP=JPY zh=CNY CN=CNY"),
    "元": _pairs("zh=CNY CN=CNY TW=TWD HK=HKD"),
    "c$": _pairs("CA=CAD US=CAD NI=NIO"),
    "kr": _pairs("sv=SEK SE=SEK da=DKK DK=DKK no=NOK nb=NOK nn=NOK NO=NOK is=ISK IS=ISK"),
    "fr": _pairs("CH=CHF LI=CHF"),
    **dict.fromkeys(("lei", "leu"), _pairs("ro=RON RO=RON MD=MDL")),
    **dict.fromkeys(("руб", "р", "рубль", "рубля", "рублей"), _ROUBLES),
    **dict.fromkeys(("rs", "₨", "र", "रु", "रू", "rupee", "rupees"), _RUPEES),
}
_SHARED |= dict.fromkeys(("dollar", "dollars", "доллар", "доллара", "долларов", "долл"), DOLLARS)
# Abbreviations in local use, which count only as they are written here.
_LOCAL_SIGNS = """
    Af Afl Ar B/ BD Br Bs BsF BsS CF CFA CFP Cg D DA DB DH DM DT Db Dh Dhs Din E EMLC Esc F FBu FC FCFA FCFP
    FG FRw FT Fdj Ft G GH₵ Gs ID Ikr JD KD KM KSh Ks Ksh Kz L LD LE LL LS Le Lek Lekë Ls Lt MK MT MTn N
    NAf NAƒ NIS Nfk Nu P Php Pta Ptas Q QR R RF RO Re Rf S/ SM SR Sh ShSo Sk Ssh TSh Tk Tsh UF UM USh Ush VT
    Vt YR ZK den dh din fl kn kroner kronor lek so'm soʻm som ƒ ЅM КМ ден дин динар лева ман сом сум
    сўм тг тенге тңг уе դր ლ 块 圓 圆 नेरू টকা ரூ රු ብር ރ
    تومان ریال ريال درهم دينار جنيه دإ دأ رس دك دب دت دج دم دع دا دل رق رع ري جم لل لس جس أم
    שח ש"ח ש״ח
"""
_LOCAL = frozenset(_LOCAL_SIGNS.split())
_THOUSANDTHS_SIGNS = "BHD IQD JOD KWD LYD OMR TND BD KD JD DT LD RO دك دب دت دا دأ دل رع"
_THOUSANDTHS = frozenset(_THOUSANDTHS_SIGNS.split())
_FINELY_DIVIDED = frozenset(["BTC", "ETH", "USDT", "XAU", "XAG"])
_RUPEE_LIKE = re.compile("[A-Z]{1,2}R[sf]")
_DOLLAR_LIKE = re.compile(r"(?:[A-Z]{1,3}|Bds|Mex)[$£¥]|\$[A-Z]{1,2}")
_TRAILING_SIGN = re.compile(rf":?\s*([{ANY_DASH}+]?)(\s*)$")


class Certainty(IntEnum):
    """How sure it is that a sign or word means money, and which currency."""

    LOCAL = 1  # may as well be a unit or an initial: L, R, Ft
    SHARED = 2  # surely money, but of several countries: $, kr
    SURE = 3


class Currency(NamedTuple):
    name: str  # the ISO code, or else the sign as written
    certainty: Certainty


class Marked(NamedTuple):
    """A currency beside a number, and the rest of the gap that it stood in."""

    currency: Currency
    rest: str
    negative: bool = False  # as in "€ -5"
    glued: bool = False  # no space parts it from the number


def has_thousandths(name: str) -> bool:
    return name.replace(".", "") in _THOUSANDTHS


def is_finely_divided(name: str) -> bool:
    return name in _FINELY_DIVIDED


def _compact(phrase: str) -> str:
    return "".join(phrase.split()).replace(".", "")


def sure_sign(phrase: str) -> str | None:
    """The ISO code of a sign that means one currency wherever it stands."""
    return _SURE.get(_compact(phrase).lower())


def _in_locale(meanings: dict[str, str], langs: Languages) -> str | None:
    locale = langs.stated_locale
    return meanings.get(territory_of(locale) or locale) if locale else None


def _home_currency(sign: str, langs: Languages) -> str | None:
    """The code of the locale's own currency, if it is written with this sign."""
    if not (locale := langs.stated_locale):
        return None
    code = cldr.currency_symbols(locale).get(key(sign))
    return code if code in cldr.home_currencies(locale) else None


def is_sign(phrase: str, langs: Languages) -> bool:
    """Whether a word after a price is its currency, and so no scale word. K is Myanmar's kyat."""
    if len(phrase) == 1 and _home_currency(phrase, langs):
        return True
    return bool(sure_sign(phrase)) or (len(phrase) > 1 and _compact(phrase) in _LOCAL)


def _known_sign(phrase: str, langs: Languages) -> Currency | None:
    """The currency of a symbol or a code. No language's words are loaded for these."""
    sign = _compact(phrase)
    if code := _SURE.get(sign.lower()):
        # "5 A $" has no Australian dollar in it.
        if " " in phrase.strip() and len(sign) == 2:
            return None
        return Currency((sign == "£" and _in_locale(POUNDS, langs)) or code, Certainty.SURE)
    if len(sign) == 3 and sign == phrase.rstrip(".") and sign.isupper() and sign in cldr.currency_codes():
        return Currency(sign, Certainty.SURE)
    if (meanings := _SHARED.get(sign.lower())) is not None:
        code = _in_locale(meanings, langs) or _home_currency(sign, langs)
        return Currency(code or phrase, Certainty.SHARED)
    is_symbol = len(sign) == 1 and unicodedata.category(sign) == "Sc" and sign != "¢"
    if is_symbol or _DOLLAR_LIKE.fullmatch(phrase):
        if sign[:3] in cldr.currency_codes():
            return Currency(sign[:3], Certainty.SURE)
        return Currency(_home_currency(sign, langs) or phrase, Certainty.SHARED)
    return None


def _named(phrase: str, langs: Languages) -> Currency | None:
    """The currency of a name, or of a sign that only some places use."""
    if code := langs.find("currencies", phrase):
        return Currency(code, Certainty.SURE)
    wanted = key(phrase)
    if langs.find("money", phrase):
        return Currency(_home_named(wanted, langs) or phrase, Certainty.SHARED)
    if code := _home_currency(phrase, langs):
        return Currency(code, Certainty.SHARED if len(wanted) > 1 else Certainty.LOCAL)
    if _compact(phrase) in _LOCAL or _RUPEE_LIKE.fullmatch(phrase):
        return Currency("HUF" if wanted == "ft" else phrase, Certainty.LOCAL)
    if langs.locale and wanted not in _SHARED:
        code = cldr.currency_names(langs.locale).get(wanted) if len(wanted) > 3 else None
        if not code and len(wanted) > 1 and not wanted.isascii():
            code = cldr.currency_symbols(langs.locale).get(wanted)
        if code:
            return Currency(code, Certainty.SURE)
        is_noun = len(wanted) > 3 and wanted in cldr.currency_nouns(langs.locale)
        if is_noun and not langs.find("savings", phrase):  # a coupon was Moldova's money
            return Currency(phrase, Certainty.LOCAL)
        # "svenske kr", "Singapore dollar": a country as some currency's name has it, and a noun for money
        country, _, noun = phrase.partition(" ")
        if len(country) > 4 and (key(noun) in _SHARED or langs.find_near("money", noun)):
            names = (*cldr.currency_names(langs.locale), *cldr.currency_names("en"))
            if any(name.startswith(key(country)) for name in names):
                return Currency(phrase, Certainty.SHARED)
    return None


def _home_named(noun: str, langs: Languages) -> str | None:
    """The locale's own currency, if the noun is in its name: "pesos" in Mexico."""
    if not (locale := langs.stated_locale):
        return None
    home, names = cldr.home_currencies(locale), cldr.currency_names(locale)
    return next((code for name, code in names.items() if code in home and noun in name), None)


def _identify(phrase: str, langs: Languages, by_name: bool) -> Currency | None:
    return _known_sign(phrase, langs) or (_named(phrase, langs) if by_name else None)


def _may_be_name(gap: str, edge: str, langs: Languages) -> bool:
    """Whether a language's words must be loaded to read the gap. `edge` is its end nearest the number."""
    return edge not in "€£$" and any(map(str.isalpha, gap)) and not _known_sign(gap.strip(), langs)


def _as_written(currency: Currency, written: str) -> Currency:
    """Keep the full stop of a sign that stays as it was written: "руб."."""
    abbreviated = written == currency.name + "." and currency.name[-1].islower()
    return currency._replace(name=written) if abbreviated else currency


def currency_after(gap: str, langs: Languages, by_name: bool = True) -> Marked | None:
    """The currency at the start of the text that follows a number."""
    by_name = by_name and _may_be_name(gap, gap.lstrip()[:1], langs)
    identify = partial(_identify, langs=langs, by_name=by_name)
    found = first_phrase(gap, identify)
    # "45 millones de euros", "2 millions d'euros". A capital D is a scale word in Hausa.
    link = first_phrase(gap, partial(langs.find_near, "links")) if by_name else None
    if link and link.written != "D" and (linked := first_phrase(link.rest.lstrip("'"), identify)):
        found = linked if not found or len(linked.rest) < len(found.rest) else found
    if not found:
        return None
    return Marked(_as_written(found.value, found.written), found.rest, glued=not gap[0].isspace())


def currency_before(gap: str, langs: Languages, by_name: bool = True) -> Marked | None:
    """The currency at the end of the text that leads up to a number."""
    sign = _TRAILING_SIGN.search(gap[-8:])
    assert sign is not None
    lead = gap[: len(gap) - len(sign[0])]
    # The dash of "€ - 5" belongs to a range or a label.
    if sign[1] and sign[2] and sign[0][0].isspace():
        return None
    by_name = by_name and _may_be_name(lead, lead[-1:], langs)
    found = last_phrase(lead, partial(_identify, langs=langs, by_name=by_name))
    # "A-12" is a code, whatever A may be short for.
    if not found or (sign[1] and found.value.certainty is Certainty.LOCAL):
        return None
    if len(found.written) == 1 and is_unspaced(found.written) and found.rest[-1:].isalpha():
        return None  # the last character of another word
    return Marked(found.value, found.rest, negative=sign[1] not in ("", "+"), glued=not sign[0])
