"""Builds tars and workbooks in memory."""

import io
import tarfile
from zipfile import ZipFile

from openpyxl import Workbook

from tests.evaluation.scenes import zipped


def entry(name, **attributes):
    info = tarfile.TarInfo(name)
    for key, value in attributes.items():
        setattr(info, key, value)
    return info


def tarred(files, compression="", *, before=(), **options):
    """`before` are entries with no content."""
    saved = io.BytesIO()
    with tarfile.open(fileobj=saved, mode=f"w:{compression}", **options) as archive:
        for info in before:
            archive.addfile(info)
        for name, content in files.items():
            data = content.encode() if isinstance(content, str) else content
            archive.addfile(entry(name, size=len(data)), io.BytesIO(data))
    return saved.getvalue()


def workbook(rows, *, cells=None, hidden=(), **other_sheets):
    book, saved = Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for name, value in (cells or {}).items():
        book.active[name] = value
    for title, other_rows in other_sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title in hidden else "visible"
        for row in other_rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()


def with_sheet_data(rows_xml, shared=()):
    """A workbook as Excel writes it, with a table of shared texts."""
    with ZipFile(io.BytesIO(workbook([]))) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    parts["xl/worksheets/sheet1.xml"] = f"<worksheet><sheetData>{rows_xml}</sheetData></worksheet>"
    parts["xl/sharedStrings.xml"] = f"<sst>{''.join(f'<si><t>{text}</t></si>' for text in shared)}</sst>"
    link = b'<Relationship Id="s" Target="sharedStrings.xml" Type="%b"/></Relationships>' % SHARED_STRINGS
    parts["xl/_rels/workbook.xml.rels"] = parts["xl/_rels/workbook.xml.rels"].replace(b"</Relationships>", link)
    return zipped(parts)


SHARED_STRINGS = b"http://schemas.openxmlformats.org/officeDocument/2006/relationships/sharedStrings"
