from competitions.accounts.models import User
from competitions.catalog.models import AuditEntry


def record(competition_id: int, actor: User | None, action: str, detail: str = "") -> None:
    AuditEntry.objects.create(competition_id=competition_id, actor=actor, action=action, detail=detail)
