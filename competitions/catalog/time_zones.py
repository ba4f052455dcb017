"""A competition's time zone, and writing a time in it.

Times are stored as instants. A request about one competition makes its zone Django's current one, so whatever is
written during that request is in it. Elsewhere the current zone is UTC.
"""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo, available_timezones

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone

if TYPE_CHECKING:
    from competitions.catalog.models import Competition

AOE = "AoE"
# The sign is reversed in these names: it is 12 hours behind UTC.
AOE_ZONE = ZoneInfo("Etc/GMT+12")


@cache
def zone_labels() -> dict[str, str]:
    places = sorted(name for name in available_timezones() if "/" in name and not name.startswith("Etc/"))
    return {"UTC": "UTC", AOE: "Anywhere on Earth (UTC-12)"} | {name: name.replace("_", " ") for name in places}


def validate_zone(name: str) -> None:
    if name not in zone_labels():
        raise ValidationError(f'There is no time zone "{name}". Give UTC, {AOE}, or a name such as Europe/Paris.')


def zone_named(name: str) -> ZoneInfo:
    return AOE_ZONE if name == AOE else ZoneInfo(name)


def in_zone(value: datetime, competition: "Competition | None" = None) -> datetime:
    try:
        return timezone.localtime(value, competition.zone if competition else None)
    except OverflowError:
        # The last hours of the year 9999, which people type for "never", do not exist east of UTC.
        return value.astimezone(UTC)


def time_text(value: datetime, competition: "Competition | None" = None) -> str:
    """Such as "30 Jun 2027, 23:59 UTC+2". An offset has one meaning, while CST and IST each have three."""
    local = in_zone(value, competition)
    offset = f"{local:%z}"
    hours, minutes = int(offset[1:3]), offset[3:5]
    label = f"UTC{offset[0]}{hours}:{minutes}".removesuffix(":00").removesuffix("+0")
    return f"{local.day} {local:%b %Y, %H:%M} {AOE if local.tzinfo == AOE_ZONE else label}"


def at_offset(value: datetime, minutes: int) -> datetime:
    return value.astimezone(timezone.get_fixed_timezone(minutes))


def next_minute(value: datetime) -> datetime:
    """Rounded up, so that whoever comes back at the time shown is not refused again."""
    whole = value.replace(second=0, microsecond=0)
    return value if whole == value else whole + timedelta(minutes=1)


def instant_of(clock: datetime, name: str) -> datetime:
    """When the named zone's clocks show this, unless it has an offset. Raises ValidationError if never, or twice."""
    zone = clock.tzinfo or zone_named(name)
    try:
        first, second = (clock.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1))
    except OverflowError:
        raise ValidationError("This date is out of range. Check its year, or give no date.") from None
    if first == second:
        return first
    fault = "does not exist" if first > second else "comes twice"
    cause = f"the clocks go {'forward' if first > second else 'back'} then"
    raise ValidationError(
        f"{clock:%H:%M} on {clock.day} {clock:%b %Y} {fault} in {zone_labels()[name]}: {cause}. "
        "Choose a time before or after that hour."
    )


def reset_time_zone(get_response: Callable[[HttpRequest], HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    """Middleware. A thread serves many requests, and none may get the zone of the one before."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        with timezone.override(None):
            return get_response(request)

    return middleware
