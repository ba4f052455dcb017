"""A backup is a zip of backup.json, a file of JSON rows for each table, and the stored files."""

from datetime import datetime

from click import ClickException
from msgspec import Struct

CONTENTS_NAME = "backup.json"
# In format 1, no stored file was compressed or shared. It is read in the same way.
FORMAT_VERSION = 2


class BackupError(ClickException):
    """The text tells the operator what is wrong."""


class Versioned(Struct):
    format: int


class SavedTable(Struct):
    columns: list[str]
    rows: int


class Contents(Versioned):
    release: str
    created_at: datetime
    # The schema that the rows fit. A later release loads them into that schema, and migrates from there.
    migrations: list[tuple[str, str]]
    tables: dict[str, SavedTable]
    # The SHA-256 of each stored file's bytes, by its location.
    files: dict[str, str]
    # A demo stays one when it is restored, so that its accounts never pass for a real site's.
    demo_logins: str = ""


def table_member(table: str) -> str:
    return f"tables/{table}.jsonl"


def file_member(location: str) -> str:
    return f"files/{location}"
