"""How a time is written, by Django's admin and by Rubric alike."""

DATETIME_FORMAT = r"j M Y, H:i \U\T\C"
