"""CVSI's scripts, tasks and triplets."""

import re
from itertools import combinations, product
from typing import NamedTuple

INDIAN_THIRDS = ("Ben", "Ori", "Guj", "Pun", "Kan", "Tam", "Tel", "Arb", "Mam")
ORIENTAL = ("Chi", "Tha", "Jap", "Kor")
SCRIPTS = ("Eng", "Hin", *INDIAN_THIRDS, *ORIENTAL)
CODES = {script.lower(): code for code, script in enumerate(SCRIPTS)}

_ANY_SCRIPT = "|".join(CODES)
# Codes that touch come first, so that the "ori" of "EngHinBen_original" is no fourth script.
_RUNS_OF_SCRIPTS = (f"(?:{_ANY_SCRIPT})+", rf"(?:(?:{_ANY_SCRIPT})[\s_+.,-]*)+")


class Task(NamedTuple):
    """In a task with triplets, each has its own command: `command` and then the triplet."""

    command: str
    scripts: tuple[str, ...]
    triplets: tuple[str, ...] = ()


TASKS = {
    1: Task("Classify", ("Eng", "Hin", *INDIAN_THIRDS), tuple(f"EngHin{third}" for third in INDIAN_THIRDS)),
    2: Task("Classify", ("Eng", *ORIENTAL), tuple("Eng" + "".join(pair) for pair in combinations(ORIENTAL, 2))),
    3: Task("ClassifyNorthIndianScripts", ("Eng", "Hin", "Ben", "Ori", "Guj", "Pun", "Arb")),
    4: Task("ClassifySouthIndianScripts", ("Eng", "Hin", "Kan", "Tam", "Tel", "Mam")),
    5: Task("ClassifyOrientalScripts", ("Eng", *ORIENTAL)),
    6: Task("ClassifyAllScripts", SCRIPTS),
}


def triplet_in(path: str) -> str:
    """The triplet in a file's name, or else in its nearest folder's, as in `EngHinBen`. Empty if there is none."""
    for part, pattern in product(reversed(path.lower().split("/")), _RUNS_OF_SCRIPTS):
        runs = (re.findall(_ANY_SCRIPT, run) for run in re.findall(pattern, part))
        triplets = ["".join(map(str.capitalize, run)) for run in runs if len(run) == len(set(run)) == 3]
        if len(triplets) == 1:
            return triplets[0]
    return ""


def scripts_of(triplet: str) -> frozenset[str]:
    """A triplet is the same in any order."""
    return frozenset(re.findall("...", triplet))
