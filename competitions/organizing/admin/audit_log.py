from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import linebreaksbr

from competitions.catalog.formatting import in_utc
from competitions.catalog.models import AuditEntry
from competitions.organizing.admin.scoped import ScopedAdmin


@admin.register(AuditEntry)
class AuditLogAdmin(ScopedAdmin[AuditEntry]):
    empty_text = "What organizers do is recorded here, and no one can change the record."
    list_display = ["time", "actor", "action", "details"]
    list_display_links = None
    list_select_related = ["actor"]
    search_fields = ["action", "detail", "actor__username"]

    def edit(self, request: HttpRequest, row: AuditEntry, **context: Any) -> HttpResponse:
        return redirect(self.home_url(row))

    @admin.display(description="time", ordering="created_at")
    def time(self, entry: AuditEntry) -> str:
        return in_utc(entry.created_at)

    def details(self, entry: AuditEntry) -> str:
        return linebreaksbr(entry.detail)
