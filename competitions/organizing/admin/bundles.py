"""Starting a competition from a template or a bundle, and exporting one."""

from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse

from competitions.accounts.models import User
from competitions.accounts.views import signed_in_user
from competitions.catalog.models import Competition, audit
from competitions.catalog.site_limits import site_runtimes
from competitions.organizing.admin.base import admin_url, form_data, run_if_valid, show
from competitions.organizing.admin.dates import TimeZoneField
from competitions.organizing.admin.forms import SLUG_HELP, SLUG_LENGTH, free_slug
from competitions.organizing.bundles.exporting import export_bundle
from competitions.organizing.bundles.importing import create_from_template, import_notes, template_labels
from competitions.organizing.bundles.opening import import_any_bundle

# The browser waits while a solution runs.
CHECK_SECONDS = 60


class StartForm(forms.Form):
    title = forms.CharField(max_length=200)
    slug = forms.SlugField(label="Short name", max_length=SLUG_LENGTH, required=False, help_text=SLUG_HELP)
    time_zone = TimeZoneField()
    template = forms.ChoiceField(
        label="Start from",
        choices=template_labels,
        initial="blank",
        widget=forms.RadioSelect,
        help_text="A template sets tasks, phases, options and rankings. You can change them all.",
    )

    def clean_slug(self) -> str:
        title = self.cleaned_data.get("title", "")
        return free_slug(self.cleaned_data["slug"], title=title, taken=Competition.objects.all())

    def create(self, actor: User) -> None:
        key, slug, title = (self.cleaned_data[name] for name in ("template", "slug", "title"))
        self.competition = create_from_template(key, slug=slug, title=title, organizer=actor)
        self.competition.time_zone = self.cleaned_data["time_zone"]
        self.competition.save(update_fields=["time_zone"])
        audit(self.competition.pk, actor, "Created the competition", f"Template: {template_labels()[key]}")


class ImportForm(forms.Form):
    bundle = forms.FileField(help_text="A zip from Export, or a Codabench or CodaLab bundle with its competition.yaml.")
    slug = forms.SlugField(
        label="Short name", max_length=SLUG_LENGTH, required=False, help_text="Empty: the one in the bundle."
    )
    runtime = forms.ChoiceField(
        required=False,
        choices=lambda: [("", "None: the system's Python"), *((name, name) for name in site_runtimes())],
        help_text="For a Codabench bundle. It stands in for the Docker image, so it needs the same libraries.",
    )
    solution = forms.FileField(
        required=False, help_text="For a Codabench bundle: a submission to check it with. Empty: the bundle's own."
    )

    def create(self, actor: User) -> None:
        bundle, solution = self.cleaned_data["bundle"], self.cleaned_data["solution"]
        with TemporaryDirectory(dir=settings.FILE_UPLOAD_TEMP_DIR) as folder:
            # Error messages show the file's name, so give it a plain one.
            self.imported = import_any_bundle(
                _saved(bundle, Path(folder, "bundle.zip")),
                organizer=actor,
                slug=self.cleaned_data["slug"] or None,
                runtime=self.cleaned_data["runtime"],
                solutions=[_saved(solution, Path(folder, "solution", solution.name))] if solution else [],
                most_seconds=CHECK_SECONDS,
            )
        self.competition = self.imported.competition
        audit(self.competition.pk, actor, "Created the competition", f"Bundle: {bundle.name}")


def _saved(upload: UploadedFile, path: Path) -> Path:
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as target:
        target.writelines(upload.chunks())
    return path


class ExportForm(forms.Form):
    with_truth = forms.BooleanField(
        label="Include truth and splits", required=False, help_text="Keep such a bundle secret. The audit log notes it."
    )
    with_data = forms.BooleanField(label="Include downloads and inputs", required=False)


def start(request: HttpRequest) -> HttpResponse:
    return _create(request, StartForm(**form_data(request)), title="New competition", button="Create")


def upload(request: HttpRequest) -> HttpResponse:
    return _create(request, ImportForm(**form_data(request)), title="Import a competition", button="Import")


def export(request: HttpRequest, competition: Competition) -> HttpResponseBase:
    form = ExportForm(**form_data(request))
    if not form.is_valid():
        return show(
            request,
            "form",
            competition,
            title="Export",
            explanation="A zip of the settings and the pages, which you can keep in git or import into another site.",
            form=form,
            button="Download",
            is_download=True,
            back=admin_url(competition, "control"),
        )
    # The response closes it.
    target = TemporaryFile(dir=settings.FILE_UPLOAD_TEMP_DIR)  # noqa: SIM115
    export_bundle(competition, target, **form.cleaned_data)
    if form.cleaned_data["with_truth"]:
        audit(competition.pk, signed_in_user(request), "Downloaded truth", "In a bundle of the whole competition")
    target.seek(0)
    return FileResponse(target, as_attachment=True, filename=f"{competition.slug}.zip")


def _create(request: HttpRequest, form: StartForm | ImportForm, **context: Any) -> HttpResponse:
    if not run_if_valid(form, lambda: form.create(signed_in_user(request))):
        return show(request, "form", None, form=form, back=reverse("admin:index"), **context)
    competition = form.competition
    messages.success(request, f"{competition} was created. Only organizers see it until you publish it.")
    if isinstance(form, ImportForm) and form.imported.checks:
        back = admin_url(competition, "control")
        return show(request, "imported", competition, title="Imported", imported=form.imported, back=back)
    for note in import_notes(competition):
        messages.warning(request, note)
    if competition.tasks.exists():
        return redirect(admin_url(competition, "control"))
    return redirect(f"{reverse('admin:catalog_task_add')}?competition={competition.pk}")
