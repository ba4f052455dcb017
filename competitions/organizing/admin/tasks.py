"""Adding a task takes two steps: a protocol, and then the form that the protocol gives."""

import logging
from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse

from competitions.catalog.models import Phase, Task
from competitions.organizing.admin.pages import admin_url, show
from competitions.organizing.admin.scoped import ScopedAdmin
from competitions.organizing.admin.task_form import TaskForm
from competitions.submissions.finals import record_finals
from competitions.submissions.models import Submission
from evaluation.registry import protocol_class, protocol_names

logger = logging.getLogger(__name__)


@admin.register(Task)
class TaskAdmin(ScopedAdmin[Task]):
    edit_form = TaskForm
    list_display = ["title", "protocol", "competition"]
    list_select_related = ["competition"]

    def has_delete_permission(self, request: HttpRequest, obj: Task | None = None) -> bool:
        return obj is not None and not Submission.objects.filter(phase__task=obj).exists()

    def edit(self, request: HttpRequest, row: Task, **context: Any) -> HttpResponse:
        protocol = request.GET.get("protocol", row.protocol)
        if protocol not in protocol_names():
            return show(request, "protocols", row, title="How is it scored?", protocols=_titles())
        # Default finals go by the main ranking. Record those that are due now, so that this edit cannot change them.
        for phase in row.phases.all() if row.pk and request.method == "POST" else []:
            record_finals(phase)
        if protocol != row.protocol:
            row.protocol, row.options, row.rankings = protocol, {}, []
        button = "Save" if row.pk else "Save, and add a phase"
        return super().edit(request, row, protocol_title=protocol_class(protocol).title, button=button)

    def url_after_saving(self, row: Task) -> str:
        if not row.phases.exists():
            return admin_url(Phase, "add", task=row.pk)
        rescored = row.phases.exclude(next_setup=None)
        return admin_url(rescored[0], "rescoring") if len(rescored) == 1 else self.home_url(row)


def _titles() -> dict[str, str]:
    titles = {}
    for name in protocol_names():
        try:
            titles[name] = protocol_class(name).title
        except Exception:
            logger.exception("The protocol %s is installed, but does not load", name)
    return dict(sorted(titles.items(), key=lambda named: named[1].casefold()))
