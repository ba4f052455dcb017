"""A competition.yaml, under Codabench's names and with its defaults. CodaLab's version 1.5 is recast as version 2."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, TypeVar

import msgspec
import yaml
from dateutil import parser
from msgspec import Meta, Struct, field, structs

from evaluation.findings import quoted, refuse
from evaluation.formats.yaml_text import Loader, load_yaml

YAML_NAME = "competition.yaml"
DEFAULT_IMAGE = "codalab/codalab-legacy:py37"
# They change nothing that a participant would notice.
UNIMPORTANT = {"color", "competition_type", "is_public", "show_datasets_from_yaml", "solutions", "start_date"}
# Rubric does what they ask for when they are true. Any other setting that it lacks is missed only if it is set.
ALWAYS_ON = {"auto_run_submissions", "can_participants_make_submissions_public"}
ISO_OFFSET = re.compile(r":[\d.]+ ?[+-][\d:]+$")
# Aliases let a short file stand for a huge one.
Few = Meta(max_length=200)
Count = Annotated[int, Meta(ge=0, lt=2**31)]
T = TypeVar("T")


class Programs(Struct, kw_only=True):
    """Each is the path of a folder or a zip."""

    scoring_program: str = ""
    reference_data: str = ""
    ingestion_program: str = ""
    input_data: str = ""


class Task(Programs):
    index: int
    name: str = ""
    description: str = ""
    ingestion_only_during_scoring: bool = False
    # From version 1.5, where a submission without an ingestion program may state its own command.
    is_scoring_only: bool = True
    # Names a task that is stored on a Codabench site.
    key: str = ""


class PhaseSettings(Struct, kw_only=True):
    description: str = ""
    # 0 means no limit.
    max_submissions_per_day: Count = 5
    max_submissions: Count = 100
    execution_time_limit: Count = 600
    public_data: str = ""
    starting_kit: str = ""
    hide_output: bool = False
    hide_score_output: bool = False
    hide_prediction_output: bool = False
    leaderboard_management_mode: str = ""


class Phase(PhaseSettings):
    name: str
    tasks: Annotated[list[int], Few]
    index: int = 0
    start: str = ""
    end: str = ""
    auto_migrate_to_this_phase: bool = False


class Column(Struct):
    key: str
    title: str = ""
    index: int = 0
    sorting: Literal["asc", "desc"] = "desc"
    precision: Count = 2
    hidden: bool = False
    computation: Literal["", "avg", "sum", "min", "max"] = ""
    computation_indexes: Annotated[list[str], Few] | str = []


class Leaderboard(Struct):
    columns: Annotated[list[Column], Few]
    primary_index: int = 0
    hidden: bool = False
    submission_rule: str = "Add"


class Page(Struct):
    title: str
    file: str
    # From version 1.5, which shows its data page only to those who take part.
    is_for_participants: bool = False


class Solution(Struct):
    tasks: Annotated[list[int], Few]
    path: str = ""


class Fact(Struct):
    title: str = ""
    type: Literal["text", "checkbox", "select"] = "text"
    selection: Annotated[list[str | bool], Few] | str = []
    is_required: bool = False
    is_on_leaderboard: bool = False


class Dataset(Struct):
    name: str = ""
    url: str = ""
    description: str = ""


class Settings(Struct, kw_only=True):
    title: str
    version: str = ""
    description: str = ""
    image: str = ""
    contact_email: str = ""
    reward: str = ""
    enable_detailed_results: bool = False
    show_detailed_results_in_submission_panel: bool = True
    make_programs_available: bool = False
    make_input_data_available: bool = False


class Competition(Settings):
    tasks: Annotated[list[Task], Few]
    phases: Annotated[list[Phase], Few]
    leaderboards: Annotated[list[Leaderboard], Few]
    pages: Annotated[list[Page], Few] = []
    solutions: Annotated[list[Solution], Few] = []
    fact_sheet: Annotated[dict[str, Fact], Few] = {}
    terms: str = ""
    docker_image: str = DEFAULT_IMAGE
    registration_auto_approve: bool = False
    # From version 1.5: links to data that lies elsewhere.
    datasets: Annotated[list[Dataset], Few] = []


class OldPhase(PhaseSettings):
    phasenumber: int
    label: str
    start_date: str = ""
    scoring_program: str = ""
    reference_data: str = ""
    ingestion_program: str = ""
    input_data: str = ""
    ingestion_program_only_during_scoring: bool = False
    is_scoring_only: bool = True
    auto_migration: bool = False
    is_parallel_parent: bool = False
    parent_phasenumber: int | None = None
    datasets: Annotated[dict[str, Dataset], Few] = {}


class OldBoard(Struct):
    label: str = ""


class OldColumn(Struct):
    leaderboard: OldBoard = field(default_factory=OldBoard)
    label: str = ""
    rank: int = 1
    sort: Literal["asc", "desc"] = "desc"
    numeric_format: Count = 2
    hidden: bool = False
    selection_default: bool = False
    computed: dict[str, Any] = {}


class OldLeaderboard(Struct):
    columns: Annotated[dict[str, OldColumn], Few]
    leaderboards: Annotated[dict[str, OldBoard], Few] = {}


class OldCompetition(Settings):
    phases: Annotated[dict[str, OldPhase], Few]
    leaderboard: OldLeaderboard
    html: Annotated[dict[str, str], Few] = {}
    end_date: str = ""
    competition_docker_image: str = DEFAULT_IMAGE
    has_registration: bool = True
    force_submission_to_leaderboard: bool = False


class _Loader(Loader):
    """Numbers and dates stay text until their field is known, so a title may be 2027. An empty value is left out."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        given = super().construct_mapping(node, deep)
        # An empty quota is no limit, where a missing one has a default.
        quotas = dict.fromkeys(given.keys() & {"max_submissions", "max_submissions_per_day"}, 0)
        return quotas | {key: value for key, value in given.items() if value not in (None, "")}


# CodaLab's own dumps mark text as Python 2's.
for _tag in ("int", "float", "timestamp", "python/unicode", "python/str"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", Loader.construct_scalar)


def read_competition(text: str, notes: list[str]) -> Competition:
    """Adds to `notes` what it leaves out. Raises Refusal."""
    try:
        document = _converted(load_yaml(text, _Loader), dict[str, Any])
    except ValueError as error:
        refuse(YAML_NAME, "", f"is not valid YAML: {error}")
    version = _converted(document.get("version", "2" if "tasks" in document else "1.5"), str)
    if version in ("2", "2.0"):
        competition = _converted(document, Competition)
        parts = [(document, Competition), *((each, Phase) for each in document["phases"])]
        parts += [(each, Task) for each in document["tasks"]]
    elif version in ("1", "1.0", "1.5", "1.8"):
        competition = _recast(_converted(document, OldCompetition), notes)
        parts = [(document, OldCompetition), *((each, OldPhase) for each in document["phases"].values())]
    else:
        refuse(YAML_NAME, "version", f"is {quoted(version)}; expected 1.5 or 2")
    unread = [(key, given[key]) for given, kind in parts for key in given if key not in kind.__struct_fields__]
    if missed := {key for key, value in unread if bool(value) != (key in ALWAYS_ON)} - UNIMPORTANT:
        notes.append(f"Settings that have no counterpart here: {', '.join(sorted(missed))}.")
    return competition


def items(given: list[Any] | str) -> list[str]:
    """Of a list, or of a text with commas."""
    parts = given.split(",") if isinstance(given, str) else given
    return list(dict.fromkeys(filter(None, (str(part).strip() for part in parts))))


def moment(text: str, where: str) -> datetime | None:
    """As Codabench reads it: the month before the day, and in UTC. An ISO time keeps its offset. Raises Refusal."""
    if text.lower() in ("", "null", "none"):
        return None
    try:
        # A part that is left out would otherwise be today's. Zones in words are ambiguous, and UTC+2 is read as UTC-2.
        parsed = parser.parse(text, default=datetime(2000, 1, 1), ignoretz=not ISO_OFFSET.search(text))
        return parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        refuse(YAML_NAME, where, f"found {quoted(text)}; expected a date such as 2027-06-30 23:59")


def _converted(value: Any, kind: type[T]) -> T:
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        message, _, place = str(error).partition(" - at ")
        refuse(YAML_NAME, place.strip("`$."), message[0].lower() + message[1:])


def _shared(source: Struct, base: type[Struct]) -> dict[str, Any]:
    return {name: getattr(source, name) for name in base.__struct_fields__}


def _recast(old: OldCompetition, notes: list[str]) -> Competition:
    """Each phase has one task, or else those of its parallel children. It ends as the next one starts."""
    ordered = sorted(old.phases.values(), key=lambda phase: phase.phasenumber)
    tops = [phase for phase in ordered if phase.parent_phasenumber is None]
    tasks: list[Task] = []
    phases = []
    starts = [moment(phase.start_date, phase.label) for phase in tops]
    for position, phase in enumerate(tops):
        scored = [each for each in ordered if each.parent_phasenumber == phase.phasenumber] or [phase]
        indexes = list(range(len(tasks), len(tasks) + len(scored)))
        tasks += map(_old_task, indexes, scored)
        # Phases that start together, or out of order, ran side by side.
        start = starts[position]
        later = (str(each) for each in starts[position + 1 :] if each and (not start or each > start))
        dates: dict[str, Any] = {"start": phase.start_date, "end": next(later, old.end_date)}
        settings = _shared(phase, PhaseSettings) | dates | {"auto_migrate_to_this_phase": phase.auto_migration}
        phases.append(Phase(name=phase.label, tasks=indexes, **settings))
    datasets = {structs.astuple(each): each for phase in ordered for each in phase.datasets.values()}
    html = dict(old.html)
    terms = html.pop("terms", "")
    return Competition(
        **_shared(old, Settings),
        tasks=tasks,
        phases=phases,
        leaderboards=[_old_leaderboard(old, notes)],
        pages=[Page(name.replace("_", " "), file, name == "data") for name, file in html.items()],
        terms=terms,
        docker_image=old.competition_docker_image,
        registration_auto_approve=not old.has_registration,
        datasets=list(datasets.values()),
    )


def _old_task(index: int, phase: OldPhase) -> Task:
    return Task(
        **_shared(phase, Programs),
        index=index,
        name=phase.label,
        ingestion_only_during_scoring=phase.ingestion_program_only_during_scoring,
        is_scoring_only=phase.is_scoring_only,
    )


def _old_leaderboard(old: OldCompetition, notes: list[str]) -> Leaderboard:
    board = Leaderboard([], submission_rule="Force_Last" if old.force_submission_to_leaderboard else "Add")
    # As on Codabench, the first leaderboard decides the ranking.
    places = {each.label.lower(): place for place, each in enumerate(old.leaderboard.leaderboards.values())}
    columns = old.leaderboard.columns
    keys = sorted(columns, key=lambda key: (places.get(columns[key].leaderboard.label.lower(), 0), columns[key].rank))
    for index, key in enumerate(keys):
        column = columns[key]
        if column.computed:
            notes.append(f"The column {quoted(column.label or key)} was an average of ranks, and is left out.")
            continue
        board.columns.append(Column(key, column.label, index, column.sort, column.numeric_format, column.hidden))
        if column.selection_default and not places.get(column.leaderboard.label.lower()):
            board.primary_index = index
    return board
