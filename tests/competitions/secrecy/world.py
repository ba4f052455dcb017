"""A site full of secrets. Every entry that an address can name is the participant's."""

import io
import json
import re
from dataclasses import dataclass, field
from zipfile import ZipFile

import msgspec
from django.core.files.base import ContentFile
from PIL import Image

from competitions.accounts.models import User
from competitions.accounts.tokens import create_token
from competitions.catalog.models import Competition, Event, Task, TruthAudit, audit
from competitions.catalog.setups import Split, create_setup
from competitions.catalog.storage import store
from competitions.discussion import posting
from competitions.discussion.moderation import moderate
from competitions.leaderboards import certificates
from competitions.leaderboards.audits import request_audit, stored_audit
from competitions.organizing import moderation
from competitions.organizing.history.importing import import_entries
from competitions.organizing.rescoring import adopt
from competitions.participants.access import Viewer
from competitions.submissions.models import ProgramRun, Submission
from competitions.submissions.submitting import Entrant, submit
from evaluation.audit.suspects import Suspect
from tests.competitions.cast import drain, make_phase, make_team, make_user
from tests.competitions.organizing.test_logo import picture_file
from tests.competitions.secrecy.divisions import add_divisions
from tests.competitions.submissions.uploads import in_minutes

# Those who may see most come first, so that they fill the caches for the others.
ROLES = OWNER, PARTICIPANT, RIVAL, OTHER_ORGANIZER, STRANGER = "owner", "participant", "rival", "other", "stranger"
EVERYONE = set(ROLES)
SIGNED_IN = EVERYONE - {STRANGER}
INSIDERS = {OWNER, PARTICIPANT}
# The private ones come first, so that a page which ignores the split opens on one.
PRIVATE_SAMPLES, PUBLIC_SAMPLES = ["s1", "s2"], ["s3", "s4"]
SAMPLES = PRIVATE_SAMPLES + PUBLIC_SAMPLES
# The rival puts it in all that it types.
MARKUP = "<zqtag>"


@dataclass(frozen=True)
class Secret:
    meaning: str
    text: str
    # Each of them must come across it, and no one else.
    readers: frozenset


@dataclass
class World:
    users: dict = field(default_factory=dict)
    secrets: list = field(default_factory=list)
    entries: dict = field(default_factory=dict)
    # One row of each model that the admin lists.
    rows: dict = field(default_factory=dict)

    def secret(self, meaning, readers, text=None):
        """The text to plant: one word, which survives being made a name, a slug or a file's name."""
        text = text or "zq" + re.sub("[^a-z]", "", meaning) + "qz"
        self.secrets.append(Secret(meaning, text.lower(), frozenset(readers)))
        return text

    def secret_score(self, meaning, entry, subset, readers):
        """Real scores on four samples all look alike, so each is replaced by a number of its own."""
        shown = f"{700 + len(self.secrets)}.13"
        evaluation, exact = entry.evaluations.get(), float(shown + "2345")
        evaluation.metrics[subset] = dict.fromkeys(evaluation.metrics[subset], exact)
        evaluation.save()
        evaluation.scores.filter(subset=subset).update(sort_key=-float(shown), low=exact, high=exact)
        self.secret(meaning, readers, shown)
        self.secret(f"exact digits of the {meaning}", {OWNER}, shown + "2")

    def enter(self, phase, *, answers=("x", "x"), by=PARTICIPANT, method=None, **details):
        user = self.users[by]
        team = phase.task.competition.teams.get(memberships__user=user)
        method = method or self.anonymous_name
        details = {"visibility": "anonymous"} | details
        files = [words_file(*answers, name=self.upload_name if by == PARTICIPANT else f"{MARKUP}.json")]
        return submit(Entrant(user, team, phase), method=method, files=files, method_details=details)


def words_file(public_word, private_word, *, name="words.json", samples=SAMPLES):
    words = [private_word] * len(PRIVATE_SAMPLES) + [public_word] * len(PUBLIC_SAMPLES)
    rows = [
        {"text_id": sample, "transcription": word, "oov": row % 2 == 0}
        for row, (sample, word) in enumerate(zip(samples, words, strict=True))
    ]
    return ContentFile(json.dumps(rows).encode(), name=name)


def zipped(name, files):
    packed = io.BytesIO()
    with ZipFile(packed, "w") as archive:
        for member, content in files.items():
            archive.writestr(member, content)
    return ContentFile(packed.getvalue(), name=name)


def make_world():
    world = World()
    _add_people(world)
    _add_content(world)
    _add_threads(world)
    _add_phases(world)
    _add_trials(world)
    _add_draft(world)
    _add_presentation(world)
    _add_history(world)
    add_divisions(world, insiders=INSIDERS, rival_and_owner={RIVAL, OWNER}, markup=MARKUP)
    _add_rescoring(world)
    drain()
    _add_audit(world)
    _add_certificates(world)
    _plant_outcomes(world)
    world.entries["queued"] = world.enter(world.phases["split"])
    world.rows["submission"] = world.entries["split"]
    return world


def _add_people(world):
    users = world.users
    users[OWNER], users[OTHER_ORGANIZER] = make_user("owner", is_staff=True), make_user("other", is_staff=True)
    users[PARTICIPANT], users[RIVAL] = make_user(world.secret("username", INSIDERS)), make_user("rival")
    for role, user in users.items():
        address = world.secret(f"{role}'s address", {role, OWNER} if role in (PARTICIPANT, RIVAL) else {role})
        user.email = f"{address}@example.org"
        user.save()
    world.secret("API token", set(), create_token(users[PARTICIPANT], name=world.secret("token's name", {PARTICIPANT})))
    world.secret("password hash", set(), users[PARTICIPANT].password.rpartition("$")[2])

    signs = Competition.objects.create(title="Signs", slug="signs", published=True, registration="invitation")
    signs.organizers.add(users[OWNER])
    world.secret("competition's invitation code", {OWNER}, signs.invitation_code)
    other = Competition.objects.create(title="Other", slug="other", published=True, registration="open")
    other.organizers.add(users[OTHER_ORGANIZER])
    # All its listed methods are anonymous, so its name is a secret too.
    team = make_team(signs, world.secret("name of an anonymous team", INSIDERS), users[PARTICIPANT])
    team.affiliation = world.secret("affiliation of an anonymous team", INSIDERS)
    team.save()
    world.secret("team's invitation code", {PARTICIPANT}, team.invitation_code)
    make_team(signs, f"Rival team {MARKUP}", users[RIVAL])
    make_team(signs, world.secret("name of a waiting team", {OWNER}), status="pending")
    world.open_team = make_team(signs, "Open team")
    world.rows |= {"competition": signs, "team": team, "user": User.objects.get(pk=users[PARTICIPANT].pk)}
    world.anonymous_name = world.secret("name of an anonymous method", INSIDERS)
    world.upload_name = world.secret("name of an upload", INSIDERS) + ".json"


def _add_content(world):
    signs, teams = world.rows["competition"], {OWNER, PARTICIPANT, RIVAL}
    releases = {
        "public": ({}, EVERYONE),
        "registered": ({"audience": "registered"}, teams),
        "submitted": ({"audience": "submitted"}, teams),
        "unreleased": ({"release_at": in_minutes(60)}, {OWNER}),
    }
    for kind, (release, readers) in releases.items():
        title, body = (world.secret(f"{part} of a {kind} page", readers) for part in ("title", "body"))
        world.rows["page"] = signs.pages.create(slug=kind, title=title, body=body, **release)
        news = world.secret(f"{kind} announcement", readers)
        world.rows["announcement"] = signs.announcements.create(title=news, body=news, **release)
        content, name = (world.secret(f"{part} of a {kind} download", readers) for part in ("content", "name"))
        file = store(ContentFile(content.encode(), name=name))
        world.rows["download"] = signs.downloads.create(title=kind, description=name, file=file, **release)
    audit(signs.pk, world.users[OWNER], "Noted", world.secret("audit entry", {OWNER}))
    world.rows["auditentry"] = signs.audit_entries.get()


def _add_threads(world):
    """The participant asks each question. Its team's name and its username must stay secret all the same."""
    owner = world.users[OWNER]
    asker, rival = (Viewer(world.users[role], world.rows["competition"]) for role in (PARTICIPANT, RIVAL))
    world.threads = {}
    for kind, readers in {"public": EVERYONE, "private": INSIDERS, "hidden": {OWNER}}.items():
        title, body = (world.secret(f"{part} of a {kind} question", readers) for part in ("title", "body"))
        world.threads[kind] = posting.ask(asker, title=title, body=body, is_private=kind == "private").thread
    moderate(world.threads["hidden"], "hide", actor=owner)
    public = world.threads["public"]
    moderate(posting.reply(rival, public, body=world.secret("hidden reply", {OWNER, RIVAL})), "hide", actor=owner)
    posting.delete(posting.reply(asker, public, body=world.secret("deleted reply", set())))
    posting.reply(rival, public, body=MARKUP, shows_team=True)
    world.threads["rival's"] = posting.ask(rival, title=MARKUP, body=MARKUP).thread
    world.secret("link that stops the owner's mail", set(), public.subscriptions.get(user=owner).code)


def _add_phases(world):
    signs = world.rows["competition"]
    task = Task.objects.create(competition=signs, title="Words", slug="words", protocol="oov-cropped-words")
    truth, answer = world.secret("truth", {OWNER}), world.secret("uploaded answer", INSIDERS)
    opened_truth = world.secret("truth that is opened to everyone", EVERYONE)
    opened_answer = world.secret("answer that is opened to everyone", EVERYONE)
    images = _image_set(world)

    def add(slug, public_truth=truth, *, samples=SAMPLES, **fields):
        files = [words_file(public_truth, truth, samples=samples)]
        return make_phase(task, slug, truth=files, daily_quota=None, images=images, **fields)

    private_list = store(ContentFile("\n".join(PRIVATE_SAMPLES).encode(), name=world.secret("split's list", {OWNER})))
    unopened = [world.secret("sample name of an unopened phase", {OWNER}) + sample for sample in SAMPLES]
    world.phases = phases = {
        "live": add("live"),
        "hidden": add("hidden", board="hidden", details="everyone"),
        "frozen": add("frozen", board="frozen", freeze_at=in_minutes(-1), details="everyone"),
        "unopened": add("unopened", samples=unopened, opens_at=in_minutes(60)),
        "split": add("split", opened_truth, details="everyone", split=Split(private_list=private_list)),
    }
    phases["later"] = make_phase(task, "later", continues=phases["split"], details="everyone")
    world.secret("split's seed", set(), phases["live"].setup.split_seed)
    world.rows |= {"task": task, "phase": phases["split"], "imageset": images}

    about = {name: world.secret(f"{name} of an anonymous method", INSIDERS) for name in ("description", "authors")}
    link = f"https://example.org/{world.secret('link of an anonymous method', INSIDERS)}"
    entries = world.entries
    entries["live"] = world.enter(phases["live"], answers=(answer, answer), paper_url=link, code_url=link, **about)
    entries["split"] = world.enter(phases["split"], answers=(opened_answer, answer))
    for name in ("hidden", "frozen"):
        entries[name] = world.enter(phases[name], answers=(answer, answer))
    # The rest are in a phase whose per-sample results are open.
    private_name = world.secret("name of a private method", INSIDERS)
    entries["private"] = world.enter(phases["split"], answers=(answer,) * 2, method=private_name, visibility="private")
    entries["disqualified"] = world.enter(phases["split"], answers=(answer, answer))
    entries["run"], entries["failed"] = (world.enter(phases["split"]) for _ in range(2))
    typed = dict.fromkeys(["method", "description", "authors"], MARKUP)
    world.rival_entry = world.enter(phases["split"], by=RIVAL, answers=(MARKUP, MARKUP), visibility="public", **typed)


def _add_history(world):
    signs = world.rows["competition"]
    world.rows["factfield"] = signs.fact_fields.create(label=f"Lab {MARKUP}", key="lab", on_leaderboard=True)
    reference, problem = (world.secret(f"{part} of a runtime", {OWNER}) for part in ("reference", "failure"))
    world.rows["runtime"] = signs.runtimes.create(name="tools", reference=reference, problem=f"{problem} {MARKUP}")
    live = world.entries["live"]
    live.facts = {"lab": world.secret("answer to the fact sheet of an anonymous method", INSIDERS)}
    live.save(update_fields=["facts"])
    team, method, lab = (world.secret(f"imported anonymous {part}", {OWNER}) for part in ("team", "method", "lab"))
    table = f"team,method,date,visibility,lab,oov_crw\n{team},{method},2019-01-01,anonymous,{lab},50\n"
    table += f"{MARKUP},{MARKUP},2019-01-01,public,{MARKUP},40\n"
    import_entries(signs, ContentFile(table.encode(), name="old.csv"), actor=world.users[OWNER], phase=live.phase)
    world.entries["reported"] = live.phase.submissions.get(method__name=method)


def _image_set(world):
    pictures = {}
    for samples, readers in [(PUBLIC_SAMPLES, EVERYONE), (PRIVATE_SAMPLES, {OWNER})]:
        # The pixels spell the secret, and a palette's are stored as they are.
        pixels = world.secret(f"{'public' if readers == EVERYONE else 'private'} image", readers).encode()
        image, picture = Image.frombytes("P", (len(pixels), 1), pixels), io.BytesIO()
        image.putpalette(bytes(range(256)) * 3)
        image.save(picture, "PNG", compress_level=0)
        pictures |= {f"{sample}.png": picture.getvalue() for sample in samples}
    return world.rows["competition"].image_sets.create(title="Crops", archive=store(zipped("crops.zip", pictures)))


def _add_trials(world):
    """All three phases take their inputs from one set."""
    signs, teams = world.rows["competition"], {OWNER, PARTICIPANT, RIVAL}
    task = signs.tasks.create(title="Programs", slug="programs", protocol="classification", accepts="both", position=1)
    readers = {"test": ({OWNER}, {OWNER}), "kept": (teams, {OWNER}), "offered": (teams, teams)}
    files = {f"{slug}.txt": world.secret(f"input of the {slug} phase", readers[slug][0]) for slug in readers}
    inputs = signs.image_sets.create(title="Texts", archive=store(zipped("texts.zip", files)), other_types=["txt"])
    for slug in readers:
        label = world.secret(f"label in the {slug} phase", readers[slug][1])
        truth = [ContentFile(f"id,label\n{slug},{label}\n".encode(), name="truth.csv")]
        make_phase(task, slug, truth=truth, images=inputs, is_trial=slug != "test", offers_truth=slug == "offered")


def _add_draft(world):
    """It was withdrawn after the participant had entered it."""
    title = world.secret("unpublished competition", {OWNER})
    draft = Competition.objects.create(title=title, slug="draft", description=title, terms=title, registration="open")
    draft.logo = store(picture_file())
    draft.save()
    # A logo is drawn anew and so holds no planted text: the status of its address stands in.
    world.secret("unpublished logo", {OWNER}, "200 /c/draft/logo.png")
    draft.organizers.add(world.users[OWNER])
    draft.pages.create(slug="public", title=title, body=title)
    make_team(draft, title, world.users[PARTICIPANT])
    task = Task.objects.create(competition=draft, title=title, slug="words", protocol="oov-cropped-words")
    phase = make_phase(task, "live", truth=[words_file(title, title)], details="everyone")
    world.entries["draft"] = world.enter(phase, method=title, visibility="public")


def _add_audit(world):
    """The teams agree on nothing, so a suspect is planted on a sample that the audit lists."""
    request_audit(world.phases["split"])
    drain()
    row = TruthAudit.objects.get()
    stored, agreed = stored_audit(row), world.secret("answer that methods agree on", {OWNER})
    stored.names[0] = PRIVATE_SAMPLES[0]
    stored.result.suspects = [Suspect(0, MARKUP, agreed + MARKUP, [str(world.rival_entry.pk)], 0, 1.0)]
    row.result = msgspec.json.encode(stored).decode()
    row.save()
    # A picture is drawn anew and so holds no planted text: the status of its address stands in.
    world.secret("picture of a suspect", {OWNER}, f"200 /admin/catalog/phase/{row.phase_id}/picture/")


def _add_presentation(world):
    """Figures are drawn anew and so hold no planted text: the status of an address stands in."""
    signs, draft = world.rows["competition"], Competition.objects.get(slug="draft")
    draft.event = world.rows["event"] = Event.objects.create(
        title=world.secret("event of an unpublished competition", {OWNER}), slug="conference"
    )
    draft.save()
    draft.figures.create(slug="banner", title="Banner", role="banner", file=store(picture_file()))
    world.secret("unpublished banner", {OWNER}, "200 /c/draft/pages/figures/banner.webp")
    for kind, readers in [("public", EVERYONE), ("registered", {OWNER, PARTICIPANT, RIVAL}), ("unreleased", {OWNER})]:
        page = signs.pages.get(slug=kind)
        page.body += f" ![](figures/{kind})"
        page.save()
        world.rows["figure"] = signs.figures.create(slug=kind, title=kind, file=store(picture_file()))
        world.secret(f"figure of a {kind} page", readers, f"200 /c/signs/pages/figures/{kind}.webp")
    for slug in ("split", "hidden"):
        signs.tasks.get(slug="words").phases.filter(slug=slug).update(example_sample=PRIVATE_SAMPLES[0])


def _add_rescoring(world):
    """It awaits the owner's decision."""
    phase = world.phases["rescored"] = make_phase(world.rows["task"], "rescored", truth=[words_file("x", "x")])
    world.enter(phase)
    note = world.secret("note on corrected truth", {OWNER})
    adopt(phase, create_setup(phase, truth_files=[words_file("x", "y")], note=note))


def _add_certificates(world):
    """For the participant's anonymous method and the rival's named one. A third is for a place that is gone."""
    signs, phase = world.rows["competition"], make_phase(world.rows["task"], "ended", truth=[words_file("y", "y")])
    world.enter(phase)
    world.enter(phase, by=RIVAL, method=MARKUP, visibility="public")
    drain()
    phase.closes_at = in_minutes(0)
    phase.save(update_fields=["closes_at"])
    signs.refresh_from_db()
    awards = [key for key in certificates.awards_of(signs) if "balanced_crw" in key]
    assert certificates.issue(signs, awards, actor=world.users[OWNER]) == 2
    world.entries["private"].certificates.create(board="gone", rank=1)
    world.certificates = certificates.certificates_of(signs)


def _plant_outcomes(world):
    entries = world.entries
    world.secret_score("live score", entries["live"], "public", EVERYONE)
    world.secret_score("public-split score", entries["split"], "public", EVERYONE)
    world.secret_score("private-split score", entries["split"], "private", {OWNER})
    world.secret_score("hidden score", entries["hidden"], "public", {OWNER})
    world.secret_score("score after the freeze", entries["frozen"], "public", {OWNER})
    world.secret_score("private method's score", entries["private"], "public", INSIDERS)
    world.secret_score("disqualified score", entries["disqualified"], "public", INSIDERS)
    world.secret_score("unpublished score", entries["draft"], "public", {OWNER})
    # A thumbnail is drawn anew and so holds no planted text: the status of its address stands in.
    thumbnail = f"200 /submissions/{entries['split'].pk}/result/samples/0/thumbnail?subset=private"
    world.secret("private thumbnail", {OWNER}, thumbnail)
    entries["live"].evaluations.update(warnings=[world.secret("warning", INSIDERS)])
    reason = world.secret("reason for a disqualification", INSIDERS)
    moderation.disqualify(entries["disqualified"], reason=reason, actor=world.users[OWNER])

    entries["failed"].evaluations.update(status="failed", fault=world.secret("traceback", {OWNER}))
    Submission.objects.filter(pk=entries["failed"].pk).update(status="failed")

    log, output = world.secret("closed run's log", {OWNER}), world.secret("closed run's output", {OWNER})
    run = ProgramRun.objects.create(submission=entries["run"], cause="finished", log=log, has_output=True)
    run.output.add(store(zipped("output.zip", {"results.json": output})))
    entries["run"].evaluations.update(warnings=[output])
    Submission.objects.filter(pk=entries["run"].pk).update(is_program=True)
