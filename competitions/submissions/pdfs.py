"""A PDF as the answer to a field of the fact sheet."""

import subprocess
import sys
import threading
from dataclasses import dataclass
from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.urls import reverse

from evaluation.limits import MEGABYTE

PDF_MEGABYTES = 10
# Readers look this far for the marks that open and end a PDF.
MARGIN_BYTES = 1024
# For each web process.
RUNNING = threading.BoundedSemaphore(2)


def pdf_url(submission: int, key: str) -> str:
    return reverse("submission_pdf", args=[submission, key])


@dataclass(frozen=True)
class StoredPdf:
    """What a form shows of the file that an entry has."""

    name: str
    url: str

    def __str__(self) -> str:
        return self.name


class PdfInput(forms.ClearableFileInput):
    template_name = "forms/pdf.html"


class PdfField(forms.FileField):
    """It cleans to an upload, to the stored file's name if that stays, or to None."""

    widget = PdfInput
    default_error_messages = {"required": "Attach a PDF file."}

    def clean(self, data: Any, initial: Any = None) -> UploadedFile | str | None:
        cleaned = super().clean(data, initial)
        return cleaned.name if isinstance(cleaned, StoredPdf) else cleaned or None

    def validate(self, value: UploadedFile | None) -> None:
        super().validate(value)
        if value and (problem := _problem_of(value)):
            raise forms.ValidationError(problem)


def _problem_of(file: UploadedFile) -> str:
    if (file.size or 0) > PDF_MEGABYTES * MEGABYTE:
        return f"This file is larger than the limit of {PDF_MEGABYTES} MB."
    content = b"".join(file.chunks())
    if b"%PDF-" not in content[:MARGIN_BYTES]:
        return "This file is not a PDF. Export or print the document as one."
    if b"%%EOF" not in content.rstrip(b"\0")[-MARGIN_BYTES:]:
        return "This PDF is cut short. Save it again."
    command = [sys.executable, "-P", "-m", "competitions.submissions.pdf_process"]
    with RUNNING:
        ended = subprocess.run(command, input=content, capture_output=True)
    return "This PDF could not be read in time, or is damaged." if ended.returncode else ended.stdout.decode()
