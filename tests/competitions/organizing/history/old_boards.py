"""Tables and archives of an old leaderboard, imported into the cast's competition."""

import pytest
from django.core.files.base import ContentFile

from competitions.organizing.history.importing import import_entries
from evaluation.findings import Refusal
from tests.competitions.cast import drain, result_file
from tests.competitions.secrecy.world import zipped

HEADER = "team,method,date,Balanced CRW\n"
TABLE = HEADER + "Old lab,CRNN,2017-03-25,71.5\nOther lab,ASTER,2018-06-01,80.25\n"


def bring(cast, content=TABLE, name="old.csv", **options):
    file = content if isinstance(content, ContentFile) else ContentFile(_bytes(content), name=name)
    return import_entries(cast.competition, file, actor=cast.organizer, **options)


def problems(cast, content, name="old.csv", **options):
    with pytest.raises(Refusal) as refusal:
        bring(cast, content, name, **options)
    return [str(problem) for problem in refusal.value.problems]


def bring_files(cast, *rows, **options):
    """Each row is a team, a method and the words that it reads correctly. Returns once they are scored."""
    lines = [f"{team},{method},2019-01-01,{number}.json\n" for number, (team, method, _) in enumerate(rows)]
    files = {f"{number}.json": result_file(row[2]).read() for number, row in enumerate(rows)}
    imported = bring(
        cast, zipped("old.zip", {"index.csv": "team,method,date,file\n" + "".join(lines), **files}), **options
    )
    drain()
    return imported


def _bytes(content):
    return content.encode() if isinstance(content, str) else content
