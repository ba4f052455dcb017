"""The demo's time zone and deadline."""

from datetime import datetime

from django.utils import timezone

from competitions.catalog.time_zones import AOE, instant_of

TIME_ZONE = AOE


def deadline() -> datetime:
    """At least half a year ahead, so that a demo that is left running stays open."""
    return instant_of(datetime(timezone.now().year + 1, 6, 30, 23, 59), TIME_ZONE)
