"""The secrets and the routes of divisions, of an entry's answers, and of overall rankings."""

from django.core.files.base import ContentFile

from competitions.catalog.storage import store
from competitions.submissions.facts import attach_pdfs
from tests.competitions.submissions.test_answers import pdf as pdf_file

# With these, a board's routes are walked too.
BOARD_QUERIES = ("phase=hidden&division=extra:no", "phase=live&division=extra:no", "phase=live&fact.lab=zq")


def add_divisions(world, *, insiders, rival_and_owner, markup):
    signs, live = world.rows["competition"], world.entries["live"]
    add = signs.fact_fields.create
    add(label=f"Extra {markup}", key="extra", kind="yes_no", has_divisions=True)
    add(label="Report", key="report", kind="pdf", on_leaderboard=True)
    add(label="Budget", key="budget", organizers_only=True, on_leaderboard=True)
    add(label="Invoice", key="invoice", kind="pdf", organizers_only=True)
    world.entries["hidden"].facts = {"extra": False}
    live.facts |= {"extra": False, "report": world.secret("name of an anonymous method's PDF", insiders)}
    world.rival_entry.facts = {"budget": world.secret("answer for organizers", rival_and_owner), "invoice": markup}
    for entry in (world.entries["hidden"], live, world.rival_entry):
        entry.save(update_fields=["facts"])
    pdfs = [
        (live, "report", "of an anonymous method", insiders),
        (world.rival_entry, "invoice", "for organizers", rival_and_owner),
    ]
    for entry, key, whose, readers in pdfs:
        attach_pdfs(entry, [key], [store(ContentFile(world.secret(f"PDF {whose}", readers).encode(), name="a.pdf"))])
    programs = signs.tasks.get(slug="programs").phases.get(slug="test")
    for slug in ("live", "hidden", "frozen", "split"):
        world.rows["overallranking"] = signs.overall_rankings.create(title=f"Overall {markup}", slug=slug)
        world.rows["overallranking"].set_boards({world.phases[slug]: "", programs: ""})


def division_routes(world, route, teams):
    entries = {"submission": [world.entries["live"].pk, world.rival_entry.pk]}
    rankings = {"ranking": ["live", "hidden", "frozen", "split"]}
    table = route(queries=("", "subset=private", "view=full"), values=rankings)
    pdf = route(values=entries | {"key": ["report", "invoice"]})
    correction = route({"POST": {"fact.extra": "yes", "fact.report": pdf_file()}}, teams, values=entries)
    return {
        **dict.fromkeys(["overall", "overall-export", "api:overall"], table),
        **dict.fromkeys(["submission_pdf", "api:download_pdf"], pdf),
        **dict.fromkeys(["submission_answers", "api:correct_facts"], correction),
        "api:list_overall": route(),
    }
