"""An entry's result pages, with their images and files."""

from dataclasses import replace
from tempfile import TemporaryFile
from urllib.parse import urlencode

from csp.constants import NONE, SELF, UNSAFE_INLINE
from csp.decorators import csp
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.cache import cache_control
from django.views.decorators.clickjacking import xframe_options_sameorigin
from django.views.decorators.http import require_safe

from competitions.catalog.models import Phase, Subset
from competitions.catalog.versions import Upgrading, is_installed
from competitions.leaderboards.comparisons import entry_of, way_back
from competitions.leaderboards.paging import Address
from competitions.leaderboards.results.loading import report_on
from competitions.leaderboards.results.pictures import PhasePictures
from competitions.participants.access import Viewer, detail_subsets
from competitions.submissions.downloads import write_zip
from competitions.submissions.evaluations import current_evaluation
from competitions.submissions.lookups import submission_or_404
from competitions.submissions.models import Evaluation, Status, Submission
from evaluation.reports import pages
from evaluation.reports.report import Query

PICTURE_SECONDS = 3600
# A scorer's page may quote a submission beside the truth. With a script, that could send the truth elsewhere.
ISOLATED = {
    "sandbox": True,
    "default-src": [NONE],
    "img-src": ["data:"],
    "font-src": ["data:"],
    "style-src": [UNSAFE_INLINE],
    "base-uri": [NONE],
    "form-action": [NONE],
    "frame-ancestors": [SELF],
}


@require_safe
@cache_control(private=True, no_cache=True)
def page(
    request: HttpRequest, kind: str, submission: int, other: int | None = None, number: int | None = None
) -> HttpResponse:
    """The overview, the gallery or a sample, of one entry or of two side by side."""
    viewer, evaluations, subsets, subset = _evaluations_or_404(request, submission, other)
    report, phase = report_on(subset, *evaluations), evaluations[0].submission.phase
    entries = [entry_of(viewer, evaluation.submission) for evaluation in evaluations]
    methods = [entry.method for entry in entries]
    addresses = _addresses(evaluations, subset, PhasePictures(viewer, phase, report.samples.truth))
    # A gallery has a sort and a search of its own, so the board's address travels in one parameter.
    board = request.GET.get("board", "")
    addresses = replace(addresses, fixed={**addresses.fixed, "board": board}) if board else addresses
    back = replace(way_back(Address.of(QueryDict(board.removeprefix("?"))), phase), subset=subset.value)
    query = Query(*(request.GET.get(name, "") for name in ("sort", "show", "search")))
    if kind == "overview":
        body = pages.overview(report, addresses, methods)
    elif number is None:
        wanted = request.GET.get("page", "")[:9]
        body = pages.gallery(report, addresses, methods, query, int(wanted) if wanted.isdecimal() else 1)
    elif number < len(report.samples):
        body = pages.sample(report, addresses, methods, query, number)
    else:
        raise Http404
    context = {"viewer": viewer, "task": phase.task, "phase": phase, "subsets": subsets, "subset": subset}
    context |= {"entries": entries, "report": report, "overview": addresses.overview, "body": body}
    context["board_address"] = back
    is_own_overview = kind == "overview" and other is None
    context["is_detailed"] = is_own_overview and _sees_every_sample(phase, subsets) and bool(report.detailed_results)
    return render(request, "results/result.html", context)


@require_safe
@cache_control(private=True, max_age=PICTURE_SECONDS)
def image(request: HttpRequest, submission: int, number: int, name: str) -> HttpResponse:
    viewer, [evaluation], _, subset = _evaluations_or_404(request, submission)
    report = report_on(subset, evaluation)
    if number >= len(report.samples):
        raise Http404
    pictures = PhasePictures(viewer, evaluation.submission.phase, report.samples.truth)
    index = int(report.samples.indexes[number])
    if name == "picture" and not report.sides[0].crop(index):
        content, media_type = pictures.picture(index) or (None, "")
    elif name in pages.PICTURE_SIZES:
        content, media_type = pages.image(report, pictures, number, name), "image/jpeg"
    elif pictures.may_trace(index):
        content, media_type = pages.image(report, pictures, number, name), "image/png"
    else:
        raise Http404
    if not content:
        raise Http404
    return HttpResponse(content, content_type=media_type)


@require_safe
@cache_control(private=True, no_cache=True)
def files(request: HttpRequest, submission: int) -> FileResponse:
    _, [evaluation], _, subset = _evaluations_or_404(request, submission)
    report = report_on(subset, evaluation)
    if not report.has_files:
        raise Http404
    stream = TemporaryFile()  # noqa: SIM115 - The response closes it.
    write_zip(report.files(), stream)
    stream.seek(0)
    return FileResponse(stream, as_attachment=True, filename=f"submission-{submission}-{subset}-reports.zip")


@require_safe
@cache_control(private=True, no_cache=True)
@csp(ISOLATED)  # type: ignore[arg-type]  # Its annotation admits no view with arguments.
@xframe_options_sameorigin
def detailed_results(request: HttpRequest, submission: int) -> HttpResponse:
    _, [evaluation], subsets, subset = _evaluations_or_404(request, submission)
    content = report_on(subset, evaluation).detailed_results
    if not (content and _sees_every_sample(evaluation.submission.phase, subsets)):
        raise Http404
    return HttpResponse(content)


def _sees_every_sample(phase: Phase, subsets: list[Subset]) -> bool:
    return Subset.PRIVATE in subsets or not phase.has_split


def _addresses(evaluations: list[Evaluation], subset: Subset, pictures: PhasePictures) -> pages.Addresses:
    """A sample's number holds within one subset, so every address of a split phase names it."""
    fixed = {"subset": subset.value} if evaluations[0].submission.phase.has_split else {}
    own = reverse("result", args=[each.submission_id for each in evaluations])
    roots = [reverse("result", args=[each.submission_id]) for each in evaluations]

    def to_image(side: int, number: int, name: str) -> str:
        # The version keeps a browser from showing what it stored before a rescoring or a change of the images.
        query = urlencode(fixed | {"version": f"{evaluations[side].pk}-{pictures.version}"})
        return f"{roots[side]}samples/{number}/{name}?{query}"

    return pages.Addresses(own, own + "samples/", own + "samples/{}/", to_image, pictures, fixed)


def _evaluations_or_404(
    request: HttpRequest, *ids: int | None
) -> tuple[Viewer, list[Evaluation], list[Subset], Subset]:
    """The viewer, each submission's evaluation, the subsets whose samples the viewer may see, and the one asked for.

    With no `subset` in the query, that is the private one if the viewer may see it.
    """
    found = [submission_or_404(request.user, submission=pk) for pk in ids if pk is not None]
    allowed = [detail_subsets(viewer, each) for viewer, each in found]
    subsets = [subset for subset in allowed[0] if subset in allowed[-1]]
    wanted = request.GET.get("subset")
    if not subsets or (wanted and wanted not in subsets):
        raise Http404
    evaluations = [_scored_or_404(submission) for _, submission in found]
    if evaluations[0].setup_id != evaluations[-1].setup_id:
        raise Http404
    return found[0][0], evaluations, subsets, Subset(wanted or subsets[-1])


def _scored_or_404(submission: Submission) -> Evaluation:
    """Only under the phase's setup, which access goes by: an earlier one may have split the samples otherwise."""
    evaluation, setup = current_evaluation(submission), submission.phase.active_setup
    if not (evaluation and setup and evaluation.status == Status.SCORED):
        raise Http404
    # Another version would draw what was stored by rules that did not score it.
    if not is_installed(setup):
        raise Upgrading(setup)
    if evaluation.setup_id != setup.pk:
        raise Http404
    evaluation.setup, evaluation.submission = setup, submission
    return evaluation
