"""How Django's admin writes a time."""

DATETIME_FORMAT = "j M Y, H:i T"
