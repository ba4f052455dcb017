"""Tables of transcriptions, and the organizer's table of equivalences."""

import re
from pathlib import Path

from evaluation.findings import Findings, first_few, quoted
from evaluation.formats.files import InputFile
from evaluation.formats.json_objects import read_json
from evaluation.formats.table import NAME_HEADINGS, Body, Table, UnquotedTable, heading_key
from evaluation.formats.table_pairs import PairFormat, Pairs

OTHER_SEPARATOR = re.compile("[,;|]")
# Some programs quote every text, and spreadsheets only those that hold a comma or a quotation mark.
IN_QUOTES = re.compile('".*"')
IN_SPREADSHEET_QUOTES = re.compile(r'"[^",]*+(?:""|,)(?:[^"]|"")*+"')
EQUIVALENCE_HEADERS = (["from", "to"], ["string", "replacement"], ["original", "replacement"], ["source", "target"])


class TextFormat(PairFormat):
    def read_rows(self, table: Table, body: Body, pairs: Pairs) -> None:
        start = len(pairs.values)
        super().read_rows(table, body, pairs)
        if body.header:
            known = [cell for cell in body.header.cells if heading_key(cell) in self.value_headings]
            if unread := [cell for cell in known if cell != pairs.headings[1]]:
                read = f"Read the column {quoted(pairs.headings[1])} of {quoted(table.file)}"
                table.findings.warn(f"{read}, and not {first_few(unread)}.")
        elif isinstance(table, UnquotedTable):
            _check_separator(table)
        if isinstance(table, UnquotedTable):
            _check_texts(table, pairs.values[start:])


def _check_separator(table: Table) -> None:
    """Split at another place than its author meant, a line would have part of its text in its id."""
    if table.delimiter == " " and all(OTHER_SEPARATOR.search(row.cells[0]) for row in table.head):
        advice = 'expected a tab or a space after the id, or a table with the header "id,text"'
        table.refuse(table.head[0].line, f"found {quoted(table.head[0].cells[0])} as an id; {advice}")
    for number, line in enumerate(table.lines if table.delimiter == "\t" else (), 1):
        if "\t" not in line and " " in line.strip():
            table.refuse(number, f"found no tab in {quoted(line)}; expected one after the id, as on other lines")


def _check_texts(table: Table, texts: list[str]) -> None:
    """The rest of a line is its text, even where that holds a further column or quotes that a program added."""
    if 2 * sum("\t" in text for text in texts) > len(texts):
        advice = "If a further column follows it, such as a confidence, add a header that names id and text."
        table.findings.warn(f"Most texts in {quoted(table.file)} hold a tab. {advice}")
    marked = [text for text in texts if '"' in text]
    added = IN_QUOTES if len(marked) == len(texts) else IN_SPREADSHEET_QUOTES
    if marked and all(map(added.fullmatch, marked)):
        found = f"Quotation marks count as text in {quoted(table.file)}, as in {quoted(marked[0])}."
        table.findings.warn(f"{found} If a program added them, save the file as CSV or .xlsx.")


TEXTS = TextFormat(
    ("text", "transcription", "prediction", "pred", "label"),
    ("id", *NAME_HEADINGS),
    expected="an id and a text",
    blanks=True,
    lines=True,
)


def read_equivalences(path: Path, encoding: str, findings: Findings) -> dict[str, str]:
    """Each string's replacement. Spaces around a cell are dropped, unless they are all that it holds."""
    file = InputFile("option equivalences", path.stat().st_size, path.read_bytes, encoding=encoding)
    text = file.text()
    if re.match(r'\s*\{\s*"', text):
        return read_json(file, dict[str, str], findings)
    table = UnquotedTable(file, findings, "\t", has_header=True) if "\t" in text else Table(file, findings, ",;")
    replacements: dict[str, str] = {}
    for line, _, raw in table.split(0):
        cells = [cell.strip(" ") or cell for cell in raw]
        if not any(cells) or list(map(heading_key, cells[:2])) in EQUIVALENCE_HEADERS:
            continue
        if len(cells) < 2 or not cells[0] or any(cells[2:]):
            found = quoted(table.lines[line - 1])
            table.problem(line, f"found {found}; expected a string, a tab or a comma, and its replacement")
        elif replacements.setdefault(cells[0], cells[1]) != cells[1]:
            table.problem(line, f"found a second replacement for {quoted(cells[0])}; expected one")
    return replacements
