"""Tables of transcriptions, and the organizer's table of equivalences."""

import re
from pathlib import Path

from evaluation.findings import Findings, quoted
from evaluation.formats.files import InputFile
from evaluation.formats.json_objects import read_json
from evaluation.formats.table import NAME_HEADINGS, Body, Table, UnquotedTable, heading_key
from evaluation.formats.table_pairs import PairFormat, Pairs

IN_SPREADSHEET_QUOTES = re.compile(r'"[^",]*+(?:""|,)(?:[^"]|"")*+"')
EQUIVALENCE_HEADERS = (["from", "to"], ["string", "replacement"], ["original", "replacement"], ["source", "target"])


class TextFormat(PairFormat):
    def read_rows(self, table: Table, body: Body, pairs: Pairs) -> None:
        """A line's text is taken as it is, so a warning names the two usual ways in which more gets into it."""
        start = len(pairs.values)
        super().read_rows(table, body, pairs)
        if not isinstance(table, UnquotedTable):
            return
        texts = pairs.values[start:]
        if 2 * sum("\t" in text for text in texts) > len(texts):
            advice = "If a further column follows it, such as a confidence, add a header that names id and text."
            table.findings.warn(f"Most texts in {quoted(table.file)} hold a tab. {advice}")
        if (marked := [text for text in texts if '"' in text]) and all(map(IN_SPREADSHEET_QUOTES.fullmatch, marked)):
            found = f"Quotation marks count as text in {quoted(table.file)}, as in {quoted(marked[0])}."
            table.findings.warn(f"{found} If a spreadsheet added them, save the file as CSV or .xlsx.")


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
