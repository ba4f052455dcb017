from competitions.catalog.models.audits import TruthAudit
from competitions.catalog.models.competitions import (
    AuditEntry,
    Competition,
    Email,
    Registration,
    ShownOnBoards,
    audit,
    lock_competition,
    new_secret,
)
from competitions.catalog.models.content import Announcement, Audience, Download, Page, Released
from competitions.catalog.models.facts import FactField, FactKind
from competitions.catalog.models.files import ImageIndex, ImageReport, ImageSet, StoredFile
from competitions.catalog.models.overall import CountedBoard, Mean, MissingTask, OverallRanking
from competitions.catalog.models.phases import BoardMode, DetailsAudience, Phase, State
from competitions.catalog.models.presentation import Event, Figure, FigureRole
from competitions.catalog.models.runtimes import Runtime
from competitions.catalog.models.setups import ScoringSetup, Subset, TruthVersion
from competitions.catalog.models.slugs import FormerSlug
from competitions.catalog.models.tasks import Accepts, BoardRows, Task
from competitions.catalog.models.uploads import Upload

__all__ = [
    "Accepts",
    "Announcement",
    "Audience",
    "AuditEntry",
    "BoardMode",
    "BoardRows",
    "Competition",
    "CountedBoard",
    "DetailsAudience",
    "Download",
    "Email",
    "Event",
    "FactField",
    "FactKind",
    "Figure",
    "FigureRole",
    "FormerSlug",
    "ImageIndex",
    "ImageReport",
    "ImageSet",
    "Mean",
    "MissingTask",
    "OverallRanking",
    "Page",
    "Phase",
    "Registration",
    "Released",
    "Runtime",
    "ScoringSetup",
    "ShownOnBoards",
    "State",
    "StoredFile",
    "Subset",
    "Task",
    "TruthAudit",
    "TruthVersion",
    "Upload",
    "audit",
    "lock_competition",
    "new_secret",
]
