"""Reads the type duration, in seconds: "PT1H30M", "1:20:05", "1 hr 20 min".

The first two forms are handled here. The last is a quantity like any other, which quantities.py reads.
"""

import re
from decimal import Decimal

from siftwell.errors import UsageError
from siftwell.values.amounts import (
    AmountReader,
    without_end_zeros,
)
from siftwell.values.context import Context, Converter, Raw
from siftwell.values.machine import POINT
from siftwell.values.quantities import measure_amounts
from siftwell.values.refusals import Refusal, ambiguous
from siftwell.values.settings import Settings
from siftwell.values.units import UNITS, Unit, unit_at, wanted_unit

_PART = "([0-9]{1,20}(?:[.,][0-9]{1,9})?)"
_ISO_DURATION = re.compile(
    rf"P(?=.*[0-9])(?:0+Y)?(?:0+M)?(?:{_PART}W)?(?:{_PART}D)?(?:T(?:{_PART}H)?(?:{_PART}M)?(?:{_PART}S)?)?",
    re.I,
)
_STOPWATCH = re.compile(
    r"(?<![0-9.,:])([0-9]{1,6}):([0-5][0-9])(?::([0-5][0-9]))?([.,][0-9]{1,9})?(?![0-9:])"
)
_SECONDS_IN = (604800, 86400, 3600, 60, 1)


def duration_amounts(settings: Settings) -> AmountReader:
    return measure_amounts(settings, UNITS["second"], _bare_duration(settings))


def _bare_duration(settings: Settings) -> Unit | None:
    """The unit in which the field counts a number that names none."""
    if settings.unit is None:
        return None
    unit = wanted_unit(settings.unit, settings.languages(None), "duration")
    if unit.dimension != "duration":
        raise UsageError(
            f'the unit of a duration says what a bare number counts, such as "minute", not "{unit.name}"'
        )
    return unit


def _shows_hours(text: str) -> list[str]:
    return ["hours" for match in _STOPWATCH.finditer(text[:200]) if match[3]]


def duration_reader(settings: Settings) -> Converter:
    amounts, bare = duration_amounts(settings), _bare_duration(settings)
    read = amounts.converter()

    def spell_out(watch: re.Match[str], context: Context) -> str:
        """Rewrite "1:20:05" as seconds. "1:20" needs a unit, or a time with three parts on the same page."""
        first, second, third, fraction = watch.groups("")
        named = unit_at(watch.string[watch.end() :], settings.languages(context.lang), "duration")
        leading = "hour" if third else named.value if named else bare.name if bare else None
        if leading not in ("hour", "minute"):
            # Lists of videos and laps write the hours only where there are some.
            if not (fraction or leading == "second" or context.shown_by_peers("hours", _shows_hours)):
                raise ambiguous('may count hours or minutes; set unit = "hour" or "minute"')
            leading = "minute"
        parts = zip((first, second, third), (3600, 60, 1) if leading == "hour" else (60, 1, 0), strict=True)
        seconds = sum(int(part or 0) * size for part, size in parts)
        if fraction and leading == "hour" and not third:
            raise Refusal("has a fraction of a minute")
        rest = named.rest if named else watch.string[watch.end() :]
        return f"{watch.string[: watch.start()]}{seconds}{fraction and POINT}{fraction[1:]} second {rest}"

    def read_duration(raw: Raw, context: Context) -> object:
        if isinstance(raw, str):
            if iso := _ISO_DURATION.fullmatch(raw.strip()):
                parts = zip(iso.groups("0"), _SECONDS_IN, strict=True)
                return without_end_zeros(
                    sum((Decimal(n.replace(",", ".")) * size for n, size in parts), Decimal(0))
                )
            if ":" in raw and (watch := _STOPWATCH.search(raw)):
                try:
                    return amounts.finish_single(*amounts.measure(spell_out(watch, context), context))
                except Refusal as refusal:
                    raise refusal.of(raw) from None
        return read(raw, context)

    return read_duration


def is_one_duration(text: str) -> bool:
    """Whether a text is all one duration in a form that has no units to cut at: "PT1H30M" or "1:20:05"."""
    return any(form.fullmatch(text.strip()) for form in (_ISO_DURATION, _STOPWATCH))
