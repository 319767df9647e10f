"""Time zones by name."""

from datetime import tzinfo

from siftwell.errors import UsageError


def find_zone(name: object) -> tzinfo:
    """The zone of an IANA name such as "America/Chicago"."""
    from difflib import get_close_matches
    from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

    try:
        return ZoneInfo(str(name))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        names = {one.lower(): one for one in sorted(available_timezones())}
        names |= {one.rpartition("/")[2].lower(): one for one in names.values() if "/" in one}
        nearest = get_close_matches(str(name).lower(), names, 1, 0.8)
        hint = f' (did you mean "{names[nearest[0]]}"?)' if nearest else ""
        raise UsageError(f'unknown timezone "{name}"{hint}; give a name such as "Europe/Berlin"') from None
