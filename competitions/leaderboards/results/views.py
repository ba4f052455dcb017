from collections.abc import Callable
from tempfile import TemporaryFile
from urllib.parse import urlencode
from zipfile import ZIP_DEFLATED, ZipFile

from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from competitions.leaderboards.results.lookups import Reading, reading_or_404
from competitions.leaderboards.results.pictures import PhasePictures
from evaluation.reports.pages import Addresses, Pages
from evaluation.reports.pictures import THUMBNAIL
from evaluation.reports.report import Query

PICTURE_SECONDS = 3600
asked_each_time = cache_control(private=True, no_cache=True)


@require_safe
@asked_each_time
def overview(request: HttpRequest, submission: int, other: int | None = None) -> HttpResponse:
    return _page(request, reading_or_404(request, submission, other), Pages.overview)


@require_safe
@asked_each_time
def gallery(request: HttpRequest, submission: int, other: int | None = None) -> HttpResponse:
    reading = reading_or_404(request, submission, other)
    page = request.GET.get("page", "")[:9]
    return _page(request, reading, lambda pages: pages.gallery(_query(request), int(page) if page.isdecimal() else 1))


@require_safe
@asked_each_time
def sample(request: HttpRequest, submission: int, number: int, other: int | None = None) -> HttpResponse:
    reading = reading_or_404(request, submission, other)
    reading.sample_or_404(number)
    return _page(request, reading, lambda pages: pages.sample(number, _query(request)))


@require_safe
@cache_control(private=True, max_age=PICTURE_SECONDS)
def picture(request: HttpRequest, submission: int, number: int) -> HttpResponse:
    reading = reading_or_404(request, submission)
    found = _pictures(reading).picture(reading.sample_or_404(number))
    if not found:
        raise Http404
    return HttpResponse(found.content, content_type=found.media_type)


@require_safe
@cache_control(private=True, max_age=PICTURE_SECONDS)
def thumbnail(request: HttpRequest, submission: int, number: int) -> HttpResponse:
    reading = reading_or_404(request, submission)
    content = _pictures(reading).as_jpeg(reading.sample_or_404(number), THUMBNAIL)
    if not content:
        raise Http404
    return HttpResponse(content, content_type="image/jpeg")


@require_safe
@asked_each_time
def files(request: HttpRequest, submission: int) -> FileResponse:
    reading = reading_or_404(request, submission)
    if not reading.report.has_files:
        raise Http404
    stream = TemporaryFile()  # noqa: SIM115 - The response closes it.
    with ZipFile(stream, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in reading.report.files():
            archive.writestr(name, content)
    stream.seek(0)
    return FileResponse(stream, as_attachment=True, filename=f"submission-{submission}-{reading.subset}-reports.zip")


def _page(request: HttpRequest, reading: Reading, draw: Callable[[Pages], str]) -> HttpResponse:
    pictures = _pictures(reading)
    names = [names.method for _, names in reading.entries]
    pages = Pages(reading.report, _addresses(reading, pictures.version), names, pictures)
    context = {"viewer": reading.viewer, "task": reading.phase.task, "reading": reading, "body": draw(pages)}
    return render(request, "results/result.html", context | {"overview": pages.addresses.overview})


def _pictures(reading: Reading) -> PhasePictures:
    return PhasePictures(reading.viewer, reading.phase, reading.report.samples.truth)


def _query(request: HttpRequest) -> Query:
    return Query(*(request.GET.get(name, "") for name in ("sort", "show", "search")))


def _addresses(reading: Reading, version: str) -> Addresses:
    """A sample's number holds within one subset, so every address of a split phase names it."""
    ids = [submission.pk for submission in reading.submissions]
    own, first = reverse("result", args=ids), reverse("result", args=ids[:1])
    fixed = {"subset": reading.subset.value} if reading.phase.has_split else {}
    query = urlencode(fixed | {"version": version})
    return Addresses(
        overview=own,
        gallery=own + "samples/",
        sample=own + "samples/{}/",
        picture=first + "samples/{}/picture?" + query,
        thumbnail=first + "samples/{}/thumbnail?" + query,
        fixed=fixed,
    )
