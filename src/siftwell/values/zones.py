"""Resolves time zone abbreviations, which differ from place to place, and applies a field's `timezone`."""

from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache

from siftwell.values import cldr
from siftwell.values.locales import find_zone
from siftwell.values.refusals import ambiguous

# Hours from UTC of the abbreviations that have one meaning, unless the place has its own: PST in Manila.
_OFFSETS = """
    z=0 ut=0 utc=0 gmt=0 wet=0 west=1 cet=1 cest=2 mez=1 mesz=2 eet=2 eest=3 msk=3 мск=3 jst=9 kst=9
    aest=10 aedt=11 acst=9.5 acdt=10.5 awst=8 nzst=12 nzdt=13 sast=2 pkt=5 pht=8 wib=7 wita=8 myt=8 ict=7
    est=-5 edt=-4 cdt=-5 mst=-7 mdt=-6 pst=-8 pdt=-7 akst=-9 akdt=-8 hst=-10 brt=-3 hkt=8 sgt=8
"""
_USUAL = {name: float(hours) for name, hours in (pair.split("=") for pair in _OFFSETS.split())}
# North America also names its zones without saying whether it is summer time.
_ALL_YEAR = {"et": "New_York", "ct": "Chicago", "mt": "Denver", "pt": "Los_Angeles"}
_BY_PLACE = ("cst", "bst", "ist", "idt", "ast", "adt", "nst", "ndt", "wat", "cat", "eat", "wit")
ABBREVIATIONS = (*_USUAL, *_ALL_YEAR, *_BY_PLACE)


def _abbreviations(zone: tzinfo) -> dict[str, timedelta | None]:
    """What the zone calls itself in winter and in summer."""
    moments = (datetime(2025, month, 15, tzinfo=zone) for month in (1, 7))
    return {str(moment.tzname()).lower(): moment.utcoffset() for moment in moments}


@lru_cache(maxsize=256)
def zone_named(abbreviation: str, home: tzinfo | None, locale: str | None) -> tzinfo:
    """What an abbreviation means in the field's zone, else in that zone's or the locale's country."""
    if abbreviation in ("z", "ut", "utc", "gmt"):
        return UTC
    if home and abbreviation in _ALL_YEAR and f"{abbreviation[0]}st" in _abbreviations(home):
        return home
    countries = [cldr.territory_of_zone(str(home))] if home else []
    countries += [cldr.likely_territory(locale)] if locale and locale != "en" else []
    if abbreviation in _ALL_YEAR and {"US", "CA"} & set(countries):
        return find_zone(f"America/{_ALL_YEAR[abbreviation]}")
    for zones in ([home] if home else [], *(map(find_zone, cldr.zones_in(country)) for country in countries)):
        offsets = {_abbreviations(zone).get(abbreviation) for zone in zones} - {None}
        if len(offsets) == 1:
            return timezone(offsets.pop() or timedelta(0))
    if abbreviation not in _USUAL or (abbreviation in ("est", "edt") and "AU" in countries):
        mend = 'set timezone, as in timezone = "America/Chicago", or a locale with its region'
        raise ambiguous(f'has "{abbreviation.upper()}", which names more than one zone; {mend}')
    return timezone(timedelta(hours=_USUAL[abbreviation]))


def fixed(moment: datetime) -> datetime:
    """The same moment with a plain offset, which every output can hold."""
    return moment.replace(tzinfo=timezone(moment.utcoffset() or timedelta(0)), fold=0)


def in_zone(moment: datetime, home: tzinfo | None) -> datetime:
    """Give a moment a plain offset: that of its own zone, or else of `home`, which is the field's zone."""
    if type(moment.tzinfo) is timezone or not (zone := moment.tzinfo or home):
        return moment
    moment = moment.replace(tzinfo=zone)
    if moment.utcoffset() != moment.replace(fold=1).utcoffset():
        raise ambiguous(f"is in the hour that {zone} skips or repeats when its clocks change")
    return fixed(moment)
