"""Who runs a competition, how to reach them, and how to cite it."""

import re
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.core.validators import EmailValidator, URLValidator

# A name, and then an affiliation after a comma, a semicolon or a tab, or in brackets.
LINE = re.compile(r"([^,;\t(]*)(?:[,;\t](.*)|\((.*)\)\s*)")


class Person(NamedTuple):
    name: str
    affiliation: str


def people_in(text: str) -> list[Person]:
    people = []
    for line in filter(str.strip, text.splitlines()):
        parts = LINE.fullmatch(line.strip())
        name, affiliation = (parts[1], parts[2] or parts[3] or "") if parts else (line, "")
        people.append(Person(name.strip(), affiliation.strip()))
    return people


def is_website(contact: str) -> bool:
    return contact.lower().startswith(("http://", "https://"))


def validate_contact(contact: str) -> None:
    message = "Give a mail address, or a web address that starts with https://."
    (URLValidator(message=message) if is_website(contact) else EmailValidator(message))(contact)


def validate_bibtex(text: str) -> None:
    if not re.search(r"@\w+\s*\{\s*[^\s,{}]+\s*,", text):
        raise ValidationError("Found no BibTeX entry; expected one that starts like @inproceedings{key,")
    if text.count("{") != text.count("}"):
        raise ValidationError(f"Found {text.count('{')} opening and {text.count('}')} closing braces.")
