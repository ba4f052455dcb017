"""Typing a date in the competition's time zone."""

from datetime import datetime
from typing import Any

from django import forms
from django.utils.safestring import SafeString

from competitions.catalog.models import Competition
from competitions.catalog.time_zones import in_zone, instant_of, time_text, zone_labels
from competitions.participants.schedule import schedule_of

ZONE_SUFFIX = "-zone"


class TimeZoneField(forms.ChoiceField):
    def __init__(self, help_text: str = "") -> None:
        help_text = f"You type dates in it, and readers see them in it first. {help_text}"
        super().__init__(choices=zone_labels, initial="UTC", help_text=help_text)


class ZonedInput(forms.DateTimeInput):
    """It sends back the zone that it was shown in, which another organizer may change meanwhile."""

    def __init__(self, zone: str) -> None:
        super().__init__({"type": "datetime-local", "max": "9999-12-31T23:59"}, format="%Y-%m-%dT%H:%M")
        self.zone = zone

    def render(self, name: str, *args: Any, **options: Any) -> SafeString:
        return super().render(name, *args, **options) + forms.HiddenInput().render(name + ZONE_SUFFIX, self.zone)


class ZonedDateTimeField(forms.DateTimeField):
    """Stands in for a model's own field, `plain`, whose value is `stored`."""

    def __init__(self, plain: forms.Field, *, competition: Competition, stored: datetime | None) -> None:
        super().__init__(
            label=f"{plain.label} ({competition.time_zone.replace('_', ' ')})",
            help_text=plain.help_text,
            required=plain.required,
            widget=ZonedInput(competition.time_zone),
        )
        self.competition, self.stored = competition, stored

    def prepare_value(self, value: Any) -> Any:
        return in_zone(value, self.competition).replace(tzinfo=None) if isinstance(value, datetime) else value

    def to_python(self, value: Any) -> datetime | None:
        # A time that was not touched keeps its seconds, and its place in an hour that comes twice.
        if self.stored and value == self.widget.format_value(self.prepare_value(self.stored)):
            return self.stored
        if not value:
            return None
        try:
            return instant_of(datetime.fromisoformat(value.strip()), self.competition.time_zone)
        except ValueError:
            raise forms.ValidationError("Give a date and a time, such as 2027-06-30 23:59.") from None


def zone_change_notice(competition: Competition) -> str:
    notice = "The time zone has changed, and no date has moved: each is the same moment, written in the new zone."
    if deadline := schedule_of(competition).next_deadline:
        notice += f" The next deadline now reads {time_text(deadline, competition)}. To move it, edit its phase."
    return notice
