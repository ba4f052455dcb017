"""What a file is, by its name or its first bytes."""

import re

HEAD_BYTES = 512
CLUTTER = {"__macosx", ".ds_store", "thumbs.db", "desktop.ini", ".git", ".ipynb_checkpoints"}
CLUTTER_PREFIXES = ("._", "~$", ".~lock.")
NOTE_WORDS = {
    *("read", "me", "license", "licence", "description", "explanation", "note", "notes", "requirements", "info"),
    *("method", "system", "log", "run", "train", "training", "stdout", "stderr"),
}
UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
ZIP = re.compile(rb"PK\x03\x04|PK\x05\x06")
TAR = re.compile(rb".{257}ustar[\x00 ][0 ][0\x00]", re.DOTALL)
# By the module that reads each.
COMPRESSIONS = {"gzip": rb"\x1f\x8b", "bz2": rb"BZh[1-9]1AY", "lzma": rb"\xfd7zXZ"}
TAR_NAME = re.compile(r"\.(tar(\.(gz|bz2|xz))?|tgz|tbz2?|txz)$", re.IGNORECASE)
# A browser saves a second download as "results.json (1).gz".
ARCHIVE_NAME = re.compile(r"( ?\(\d+\))?\.(zip|tar|tgz|tbz2?|txz|gz|gzip|bz2|xz)$", re.IGNORECASE)
JSON = re.compile(rb"""\s*+(\[\s*+[{\]]|\{\s*+["'])""")
REPACK = "which is not read; send a zip or the bare files"
EXPORT = "which is not read; save or export it as plain text"
OFFICE_DOCUMENT = f"an Excel workbook or another office document, {EXPORT}"
OFFICE_SUFFIXES = (".xlsx", ".xlsm", ".ods", ".numbers", ".docx", ".odt")
FOREIGN_FORMATS = {
    rb"\x28\xb5\x2f\xfd": f"a zstd archive, {REPACK}",
    rb"Rar!\x1a": f"a RAR archive, {REPACK}",
    rb"7z\xbc\xaf": f"a 7z archive, {REPACK}",
    rb"\xd0\xcf\x11\xe0": f"an old or password-protected Excel workbook or Word document, {EXPORT}",
    rb"PK\x03\x04.{26}(\[Content_Types\]|_rels/|docProps/|xl/|mimetype)": OFFICE_DOCUMENT,
    rb"\{\\rtf|%PDF-": f"an RTF or PDF document, {EXPORT}",
    rb"\x93NUMPY|\x80[\x04\x05]\x95": f"a NumPy or pickle file, {EXPORT}",
    rb"version https://git-lfs": "a Git LFS pointer, and not the file that it stands for; run git lfs pull",
}


def tidy_name(name: str) -> str:
    return UNPRINTABLE.sub("\ufffd", name).replace("\\", "/")


def compression(head: bytes) -> str:
    return next((module for module, sign in COMPRESSIONS.items() if re.match(sign, head)), "")


def is_archive(head: bytes) -> bool:
    return bool(ZIP.match(head) or TAR.match(head) or compression(head))


def is_json(head: bytes) -> bool:
    # Without a byte order mark and NULs, the brackets of UTF-16 are those of ASCII.
    return JSON.match(head.translate(None, b"\0\xef\xbb\xbf\xfe\xff")) is not None


def foreign_kind(name: str, head: bytes) -> str:
    """What a file is that people send by mistake, and what to send instead. Empty for any other."""
    if name.lower().endswith(OFFICE_SUFFIXES) and ZIP.match(head):
        return OFFICE_DOCUMENT
    return next((kind for sign, kind in FOREIGN_FORMATS.items() if re.match(sign, head, re.DOTALL)), "")


def is_zip_name(name: str) -> bool:
    return name.lower().endswith(".zip")


def is_clutter(name: str) -> bool:
    return any(part in CLUTTER or part.startswith(CLUTTER_PREFIXES) for part in name.lower().split("/"))


def is_note_name(stem: str) -> bool:
    """All of the name must say so: `log_reg.txt` and `license_7.txt` are results."""
    words = re.split(r"[\W_]+", stem.lower())
    return words[0] == "readme" or NOTE_WORDS.issuperset(words)
