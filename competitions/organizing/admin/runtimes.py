"""A competition's own runtimes. They are added and deleted, and never edited: scores depend on them."""

from functools import partial
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from competitions.accounts.models import User
from competitions.accounts.views import signed_in_user
from competitions.catalog.models import Runtime, audit, lock_competition
from competitions.catalog.runtime_building import BUILD_JOB, offer_of, request_builds
from competitions.catalog.storage import store
from competitions.jobs.models import Job, Queue
from competitions.jobs.queueing import stalled_queues
from competitions.organizing.admin.base import ScopedAdmin, admin_url, form_data, run_if_valid, show
from competitions.organizing.deleting import deleting_on_error
from evaluation.programs.package_indexes import package_indexes
from evaluation.sandbox.container_archives import HEAD_BYTES, is_image_archive
from evaluation.sandbox.registries import registry_names

EXPLANATION = "A runtime gives programs and scorers their interpreter and libraries. It cannot be changed later."
NO_WORKER = "No worker is taking it. The site's operator starts one with `rubric run programs`."


class RuntimeForm(forms.ModelForm[Runtime]):
    upload = forms.FileField(
        label="A container image",
        required=False,
        help_text="The archive that docker save writes, or an OCI archive. It may be gzipped.",
    )
    field_order = ["name", "upload"]

    class Meta:
        model = Runtime
        fields = ["name", "packages", "reference"]
        labels = {"packages": "Or Python packages", "reference": "Or an image in a registry"}
        help_texts = {"packages": "One a line, as in requirements.txt. They are installed for the system's Python."}
        widgets = {"packages": forms.Textarea({"rows": 5})}

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        allowed = registry_names(settings.REGISTRIES)
        self.fields["reference"].help_text = f"Such as ghcr.io/lab/ocr:1.2. This site's operator allows: {allowed}."
        self.fields["reference"].disabled = not settings.REGISTRIES
        if not package_indexes():
            self.fields["packages"].help_text = "This site's operator has named no package index."
            self.fields["packages"].disabled = True

    def clean_upload(self) -> Any:
        upload = self.cleaned_data["upload"]
        if upload and not is_image_archive(upload.read(HEAD_BYTES)):
            raise forms.ValidationError("This is no image. Write one with: docker save NAME --output image.tar")
        return upload

    def clean(self) -> dict[str, Any]:
        sources = [name for name in ("upload", "packages", "reference") if self.cleaned_data.get(name)]
        if len(sources) != 1 and not self.errors:
            raise forms.ValidationError("Give exactly one of these: an image, packages, or an image in a registry.")
        return self.cleaned_data

    def commit(self, actor: User) -> None:
        runtime, upload = self.instance, self.cleaned_data["upload"]
        runtime.archive = store(upload) if upload else None
        with deleting_on_error([runtime.archive] if runtime.archive else []), lock_competition(runtime.competition_id):
            if runtime.name in runtime.competition.own_runtimes():
                raise forms.ValidationError(f'The name "{runtime.name}" is taken. Choose another.')
            runtime.save()
            request_builds([runtime])
            audit(runtime.competition_id, actor, "Added runtime", runtime.name)


@require_POST
def try_again(request: HttpRequest, runtime: Runtime) -> HttpResponse:
    with lock_competition(runtime.competition_id):
        if Runtime.objects.filter(pk=runtime.pk).exclude(problem="").update(problem=""):
            request_builds([runtime])
    return redirect(admin_url(runtime, "change"))


@admin.register(Runtime)
class RuntimeAdmin(ScopedAdmin[Runtime]):
    empty_text = "Add a container image or a list of Python packages for programs and scorers to run on."
    list_display = ["name", "source", "state"]
    list_select_related = ["archive"]
    row_views = {"retry": try_again}

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.has_module_permission(request)

    def source(self, runtime: Runtime) -> str:
        return "Python packages" if runtime.packages else runtime.reference or str(runtime.archive)

    def state(self, runtime: Runtime) -> str:
        return "Ready" if runtime.is_ready else "Failed" if runtime.problem else "Being prepared"

    def edit(self, request: HttpRequest, row: Runtime, **context: Any) -> HttpResponse:
        if not row._state.adding:
            note = Job.objects.filter(kind=BUILD_JOB, target=row.pk).values_list("note", flat=True).first()
            obstacle = NO_WORKER if Queue.PROGRAMS in stalled_queues() else (note or "").strip().rpartition("\n")[2]
            return show(request, "runtime", row, title=str(row), runtime=row, offer=offer_of(row), obstacle=obstacle)
        form = RuntimeForm(**form_data(request), instance=row)
        if run_if_valid(form, partial(form.commit, signed_in_user(request))):
            return redirect(admin_url(row, "change"))
        page = {"title": "Add runtime", "explanation": EXPLANATION, "button": "Add"}
        return show(request, "form", row, form=form, back=self.home_url(row), **page)
