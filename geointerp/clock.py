"""Times, which are held as seconds since 1970 in UTC."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from geointerp.errors import UsageError

HOUR, DAY = 3600.0, 86_400.0


def time_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise UsageError(
            f"--timezone {name!r} is not a zone name such as Europe/Berlin or UTC"
        ) from None


def to_datetime(seconds: float) -> datetime:
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=round(seconds))


def iso(seconds: float) -> str:
    return f"{to_datetime(seconds):%Y-%m-%dT%H:%M:%SZ}"


def file_stamp(seconds: float) -> str:
    return f"{to_datetime(seconds):%Y%m%dT%H%MZ}"
