"""The process that opens a PDF from its standard input, under caps. It prints what is wrong with it, if anything."""

import io
import sys

import pikepdf

from competitions.jobs.isolation import run_isolated

SECONDS = 10
MEGABYTES = 500


def problem_of(content: bytes) -> str:
    try:
        with pikepdf.open(io.BytesIO(content)) as pdf:
            return "" if len(pdf.pages) else "This PDF has no pages."
    except pikepdf.PasswordError:
        return "This PDF has a password. Save it without one."
    except pikepdf.PdfError:
        return "This PDF is damaged. Save it again."


if __name__ == "__main__":
    document = sys.stdin.buffer.read()
    sys.stdout.buffer.write(run_isolated(lambda: problem_of(document).encode(), seconds=SECONDS, megabytes=MEGABYTES))
