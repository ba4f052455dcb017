"""The BibTeX entry for a competition."""

import math
import re
from collections.abc import Callable
from functools import partial

from django.conf import settings

from competitions.catalog.latex import latex_text
from competitions.catalog.models import Competition


def bibtex(competition: Competition) -> str:
    """The organizers' own, or else an entry for the website."""
    if competition.citation:
        return "\n".join(competition.citation.strip().splitlines())
    return website_entry(competition, partial(latex_text, width=math.inf))


def website_entry(competition: Competition, escaped: Callable[[str], str]) -> str:
    year = competition.created_at.year
    fields = {
        "title": f"{{{escaped(competition.title)}}}",
        "author": " and ".join(_author(person.name, escaped) for person in competition.named_organizers if person.name),
        "year": year,
        "howpublished": f"\\url{{{settings.SITE_URL}{competition.get_absolute_url()}}}",
        "note": escaped(competition.event.title) if competition.event else "",
    }
    # Styles sort an entry that has no author by its key.
    fields["key"] = "" if fields["author"] else escaped(competition.title)
    lines = [f"  {name} = {{{value}}}," for name, value in fields.items() if value]
    return "\n".join([f"@misc{{{competition.slug},", *lines, "}"])


def _author(name: str, escaped: Callable[[str], str]) -> str:
    """BibTeX would take "Library and Archive" for two people."""
    return f"{{{escaped(name)}}}" if re.search(r"\band\b|,", name, re.IGNORECASE) else escaped(name)
