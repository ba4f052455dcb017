"""Sets of images and other inputs, and how each fits the truth of the phases that use it."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.html import format_html
from django.views.decorators.http import require_POST

from competitions.catalog.images.archives import ImageArchive, list_zip, rows_of_shared
from competitions.catalog.images.indexing import LISTED_NAMES, current_index, current_report
from competitions.catalog.models import ImageIndex, ImageSet, Phase, lock_competition
from competitions.catalog.site_limits import allowed_path
from competitions.catalog.storage import store
from competitions.organizing.admin.base import ScopedAdmin, admin_url, show
from competitions.organizing.admin.forms import EditForm, file_in_words
from competitions.organizing.deleting import deleting_on_error
from competitions.submissions.programs import ingestion_of
from evaluation.findings import refuse

NO_IMAGE = (
    "holds no image; expected JPEG, PNG, TIFF, BMP, GIF, WebP, JPEG 2000 or PNM files, "
    "or files of a type that you tick under Other types"
)
PHASE_ORDER = ("task__position", "task", "position")


class ImageSetForm(EditForm[ImageSet]):
    upload = forms.FileField(
        label="Zip of inputs",
        required=False,
        help_text="Each file has its sample's name, in any folder. For an ingestion program: its input data.",
    )
    other_types = forms.MultipleChoiceField(
        choices=list(ImageSet.OTHER_TYPES.items()),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Programs get a sample's images, and its files of these types. PDFs lose their metadata, and InkML "
        "its annotations. JSON, XML and text go as they are, so they must hold no truth.",
    )
    field_order = ["title", "upload"]

    class Meta:
        model = ImageSet
        fields = ["title", "folder", "other_types", "by_folder", "shared_files"]
        widgets = {"shared_files": forms.Textarea({"rows": 2})}
        labels = {"folder": "Or a folder on the server"}
        help_texts = {"folder": "Its full path, within a folder that the site's operator allows."}

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        if self.instance.archive:
            self.fields["upload"].label = f"Zip to replace {self.instance.archive}"
        source = file_in_words(self.instance.archive) if self.instance.archive else self.instance.folder
        self.replaces |= {"upload": source, "folder": source}
        phases = Phase.objects.filter(task__competition=self.competition, continues=None)
        self.fields["phases"] = forms.ModelMultipleChoiceField(
            phases.select_related("task").order_by(*PHASE_ORDER),
            initial=[] if self.is_new else self.instance.phases.all(),
            required=False,
            widget=forms.CheckboxSelectMultiple,
            help_text="A phase has one set, so this one takes the place of any other.",
        )
        with_images = phases.exclude(images=None).select_related("task", "images").order_by(*PHASE_ORDER)
        self.replaces["phases"] = "; ".join(f"{phase} has {phase.images}" for phase in with_images)

    def clean_folder(self) -> str:
        folder: str = self.cleaned_data["folder"]
        if folder and not allowed_path(folder).is_dir():
            raise forms.ValidationError("This is a file. Give a folder, or upload the file if it is a zip.")
        return folder

    def clean(self) -> dict[str, Any]:
        cleaned = super().clean()
        if cleaned.get("upload") and cleaned.get("folder"):
            self.add_error("folder", "Give a zip or a folder, and not both.")
        elif not (self.errors or cleaned["upload"] or cleaned["folder"] or self.instance.archive):
            self.add_error("upload", "Choose a zip, or give a folder on the server.")
        return cleaned

    def commit(self) -> None:
        upload, chosen = self.cleaned_data["upload"], self.cleaned_data["phases"]
        # An ingestion program reads files of any type.
        is_input_data = any(ingestion_of(phase.task) for phase in chosen)
        if upload:
            archive = ImageArchive("", upload.name).as_set_in(self.instance)
            if not (list_zip(upload.name, upload.file, archive.holds).names or is_input_data):
                refuse(upload.name, "", NO_IMAGE)
            if archive.shared_names:
                rows_of_shared(archive, list_zip(upload.name, upload.file, archive.shared_part.holds).names)
        stored = store(upload) if upload else None
        if stored or self.cleaned_data["folder"]:
            self.instance.archive = stored
        with deleting_on_error([stored] if stored else []), lock_competition(self.competition.pk):
            super().commit()
            self.instance.phases.set(chosen)


def report_page(request: HttpRequest, image_set: ImageSet) -> HttpResponse:
    phases = image_set.phases.select_related("task", "images__archive", "image_report").order_by(*PHASE_ORDER)
    ingesting = [phase for phase in phases if ingestion_of(phase.task)]
    reports = [(phase, current_report(phase)) for phase in phases if phase not in ingesting]
    # An ingestion program's input data need not be images.
    holds_images = bool(reports) or not ingesting
    index = current_index(image_set) if holds_images else None
    is_indexing = holds_images and not index
    return show(
        request,
        "images",
        image_set,
        title=str(image_set),
        image_set=image_set,
        reports=reports,
        ingesting=ingesting,
        index=index,
        is_indexing=is_indexing,
        is_waiting=is_indexing or any(phase.setup_id and not report for phase, report in reports),
        listed_names=LISTED_NAMES,
    )


@require_POST
def scan_again(request: HttpRequest, image_set: ImageSet) -> HttpResponse:
    ImageSet.objects.filter(pk=image_set.pk).update(scanned_at=timezone.now())
    ImageIndex.objects.filter(image_set=image_set).exclude(problem="", unknown=0).delete()
    messages.success(request, "The files are being scanned again.")
    return redirect(admin_url(image_set, "report"))


@admin.register(ImageSet)
class ImageSetAdmin(ScopedAdmin[ImageSet]):
    edit_form = ImageSetForm
    empty_text = "Programs run on a phase's images, PDFs or pen strokes. Result pages show the images."
    list_display = ["title", "source", "fit"]
    list_select_related = ["archive"]
    row_views = {"report": report_page, "scan": scan_again}

    @admin.display(description="zip or folder")
    def source(self, image_set: ImageSet) -> str:
        return image_set.folder or str(image_set.archive)

    @admin.display(description="report")
    def fit(self, image_set: ImageSet) -> str:
        return format_html('<a href="{}">How it fits the truth</a>', admin_url(image_set, "report"))

    def url_after_saving(self, row: ImageSet) -> str:
        return admin_url(row, "report")
