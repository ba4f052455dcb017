"""Made the files beside it. It runs only in a checkout of commit 52edff7, with bubblewrap and an empty RUBRIC_DATA:

rubric manage migrate && rubric manage shell --command="import runpy; runpy.run_path('PATH/make.py')"
"""

import io
import json
import random
import runpy
import subprocess
import sys
import zipfile
from datetime import UTC, datetime
from pathlib import Path

from django.conf import settings
from django.core.files.base import ContentFile
from django.db import connection
from PIL import Image, ImageDraw

from competitions.accounts.models import User
from competitions.accounts.tokens import create_token
from competitions.accounts.users import close_account
from competitions.catalog.models import Competition, Download, ImageSet, Page, Phase, Task
from competitions.catalog.setups import Split, create_setup
from competitions.catalog.storage import store
from competitions.organizing.moderation import baseline_team
from competitions.organizing.rescoring import adopt
from competitions.participants.models import Membership, Team
from competitions.submissions.models import ProgramRun, Submission
from competitions.submissions.submitting import Entrant, submit
from competitions.workers.tasks import work_once

HERE = Path(__file__).parent
PAST, LATER, FUTURE = (datetime(*day, tzinfo=UTC) for day in [(2026, 3, 1), (2026, 4, 1), (2099, 1, 1)])
ENTERED = datetime(2026, 2, 1, tzinfo=UTC)
WORDS = ["café", "€uro", "Straße", "naïve", "park", "gate", "ferry", "dock", "quay", "pier", "buoy", "mast"]
SCRIPTS = ["Eng", "Hin", "Ben"]


def file(name, content, encoding="utf-8"):
    return ContentFile(content.encode(encoding) if isinstance(content, str) else content, name=name)


def zipped(name, members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for member, content in members.items():
            archive.writestr(member, content)
    return file(name, packed.getvalue())


def picture(boxes, size=(96, 64)):
    image, packed = Image.new("L", size), io.BytesIO()
    for box in boxes:
        ImageDraw.Draw(image).rectangle(box, fill=255)
    image.save(packed, "PNG")
    return packed.getvalue()


def noisy(values, skill, wrong, seed):
    lots = random.Random(f"{seed} {skill}")
    return [value if lots.random() < skill else wrong for value in values]


def cropped(skill, tag, encoding="utf-8"):
    texts = noisy([word + tag for word in WORDS], skill, "x", tag)
    rows = [{"text_id": f"{tag}{number}", "transcription": text} for number, text in enumerate(texts)]
    return file("words.json", json.dumps(rows, ensure_ascii=False), encoding)


def quads(skill):
    texts = noisy(WORDS[4:], skill, "x", "quads")
    corners = [[[5 + 30 * n, 10], [30 + 30 * n, 10], [30 + 30 * n, 30], [5 + 30 * n, 30]] for n in range(2)]
    return [list(zip(corners, texts[2 * image : 2 * image + 2], strict=True)) for image in range(4)]


def end_to_end(skill):
    images = [
        {"image_id": number, "text": [{"transcription": t, "vertices": v, "oov": t < "g"} for v, t in words]}
        for number, words in enumerate(quads(skill))
    ]
    return [file("images.json", json.dumps(images))]


def icdar(skill, with_text):
    prefix, members = "gt" if skill == 1 else "res", {}
    for number, words in enumerate(quads(skill), start=1):
        kept = [([*sum(corners, []), text], text) for corners, text in words if with_text or text != "x"]  # noqa: RUF017
        lines = [",".join(map(str, line if with_text or skill == 1 else line[:8])) for line, _ in kept]
        members[f"{prefix}_img_{number}.txt"] = "\n".join(lines)
    return [zipped(f"{prefix}.zip", members)]


def clamm(skill, fuzzy):
    labels = noisy([1 + number % 3 for number in range(9)], skill, 4, "clamm")
    names = [f"page{number}.tif" for number in range(9)]
    if skill == 1:
        return [file("truth.csv", "".join(f"{name},{label}\n" for name, label in zip(names, labels, strict=True)))]
    cells = [",".join(str(int(label == n)) for n in range(1, 13)) if fuzzy else label for label in labels]
    apart = [[0 if a == b else 1 + 2 * (labels[a] != labels[b]) for b in range(9)] for a in range(9)]
    matrix = "".join(f"{name},{','.join(map(str, row))}\n" for name, row in zip(names, apart, strict=True))
    rows = "".join(f"{name},{cell}\n" for name, cell in zip(names, cells, strict=True))
    return [file("labels.csv", rows), file("distances.csv", f"FILENAME,{','.join(names)}\n{matrix}")]


def evaltex(skill, as_masks):
    shift = round(20 * (1 - skill))
    boxes = {f"img_{n}": [(5 + shift, 5, 40 + n + shift, 20), (10, 35 + shift // 2, 70, 55)] for n in range(1, 5)}
    if as_masks:
        return [zipped("masks.zip", {f"{name}.png": picture(found) for name, found in boxes.items()})]
    texts = {f"{name}.txt": "\n".join(",".join(map(str, box)) for box in found) for name, found in boxes.items()}
    return [zipped("boxes.zip", texts)]


def cvsi(skill):
    return [file("scripts.txt", "".join(f"{n}.jpg | {s}\n" for n, s in enumerate(noisy(SCRIPTS * 3, skill, "Tam", 1))))]


def labels(skill):
    rows = enumerate(noisy(["reçu", "lettre", "carte"] * 3, skill, "carte", "labels"))
    return [file("labels.csv", "id,label\n" + "".join(f"s{n},{label}\n" for n, label in rows), "cp1252")]


def drain():
    while work_once("programs") or work_once("scoring"):
        pass


def team(name, username):
    user = User.objects.create_user(username, f"{username}@example.org", None)
    found = Team.objects.create(competition=competition, name=name, status="approved")
    Membership.objects.create(team=found, competition=competition, user=user)
    return user, found


def task(slug, protocol, **fields):
    return Task.objects.create(competition=competition, title=slug.title(), slug=slug, protocol=protocol, **fields)


def phase(owner, slug, truth, *, split=None, **fields):
    quotas = {"daily_quota": None, "total_quota": None}
    made = Phase.objects.create(task=owner, title=slug.title(), slug=slug, **quotas, **fields)
    if truth:
        adopt(made, create_setup(made, truth_files=truth, split=split))
    return made


def enter(who, where, method, files, *, at=ENTERED, final=False, program=None, **details):
    entrant = Entrant(*who, Phase.objects.get(pk=where.pk))
    entry = submit(entrant, method=method, files=files, method_details=details, program=program)
    drain()
    Submission.objects.filter(pk=entry.pk).update(started_at=at, received_at=at, is_final=final)


def settle(where, **fields):
    Phase.objects.filter(pk=where.pk).update(**fields)


def images(title, members):
    return ImageSet.objects.create(competition=competition, title=title, archive=store(zipped("images.zip", members)))


organizer = User.objects.create_user("organizer", "organizer@example.org", None, is_staff=True)
competition = Competition.objects.create(title="Signs", slug="signs", published=True, registration="open")
competition.organizers.add(organizer)
Page.objects.create(competition=competition, title="Règles", slug="rules", body="Écrivez en français.")
Download.objects.create(competition=competition, title="Training", file=store(file("train.txt", "café\n" * 500)))
first, second, third, gone = (team(*names) for names in [("Équipe", "a"), ("équipe", "b"), ("C", "c"), ("D", "d")])

for slug, protocol, make in [
    ("end-to-end", "oov-end-to-end", end_to_end),
    ("localization", "icdar2015-localization", lambda skill: icdar(skill, False)),
    ("spotting", "icdar2015-end-to-end", lambda skill: icdar(skill, True)),
    ("crisp", "clamm-crisp", lambda skill: clamm(skill, False)),
    ("fuzzy", "clamm-fuzzy", lambda skill: clamm(skill, True)),
    ("boxes", "evaltex", lambda skill: evaltex(skill, False)),
    ("masks", "evaltex", lambda skill: evaltex(skill, True)),
    ("scripts", "cvsi", cvsi),
    ("labels", "classification", labels),
]:
    test = phase(task(slug, protocol), "test", make(1), details="everyone")
    enter(first, test, "Good", make(0.8))
    enter(second, test, "Weak", make(0.4))
    enter(third, test, "Copy", make(0.8))

vocabulary = store(file("vocabulary.txt", "".join(f"{w}{tag}\n" for w in WORDS[::2] for tag in "éfghjk"), "cp1252"))
words = task("words", "oov-cropped-words", options={"alphabet": "", "vocabulary": vocabulary.key})

# Windows-1252 in the truth, the word list, the private list and an entry. Each team has another kind of final.
private = Split(store(file("private.txt", "".join(f"é{number}\n" for number in range(4, 12)), "cp1252")))
final = phase(words, "final", [cropped(1, "é", "cp1252")], split=private, details="everyone")
enter(first, final, "Good", [cropped(0.9, "é", "cp1252")])
enter(first, final, "Picked", [cropped(0.5, "é")], final=True)
enter(second, final, "Weak", [cropped(0.4, "é")])
enter(second, final, "Unnamed", [cropped(0.7, "é")], visibility="anonymous")
enter(third, final, "Copy", [cropped(0.6, "é")])
enter(third, final, "Kept back", [cropped(0.95, "é")], visibility="private", final=True)
enter(gone, final, "Left behind", [cropped(0.3, "é")])
enter(gone, final, "Left behind", [file("words.json", "{not JSON")])
enter((organizer, baseline_team(competition)), final, "Baseline", [cropped(0.2, "é")])
settle(final, closes_at=PAST, reveal_at=LATER)
late = phase(words, "late", None, continues=final)
enter(third, late, "Later", [cropped(0.85, "é")], at=datetime(2026, 5, 1, tzinfo=UTC))

for slug, tag, fields in [
    ("hidden", "f", {"board": "hidden", "closes_at": FUTURE}),
    ("frozen", "g", {"board": "frozen", "freeze_at": PAST}),
    ("live", "h", {"freeze_at": PAST, "reveal_at": FUTURE}),
    ("revealed", "j", {"board": "hidden", "closes_at": PAST, "reveal_at": LATER}),
    ("corrected", "k", {}),
]:
    made = phase(words, slug, [cropped(1, tag)])
    enter(first, made, "Good", [cropped(0.8, tag)])
    enter(second, made, "Weak", [cropped(0.4, tag)], at=ENTERED if "closes_at" in fields else LATER)
    settle(made, **fields)

closed = task("closed", "cvsi", accepts="programs")
shown = {f"c{number}.png": picture([(0, 0, number, number)]) for number in range(4)}
truth = file("truth.txt", "".join(f"{name} | {script}\n" for name, script in zip(shown, SCRIPTS * 2, strict=False)))
test = phase(closed, "test", [truth], images=images("Closed", shown))
script = '#!/bin/sh\nwhile read -r image; do echo "$image | Eng"; done < "$1" > "$2"\n'
enter(first, test, "Program", [file("entry.sh", script)], program=ProgramRun())

close_account(gone[0])
rubric = Path(sys.executable).with_name("rubric")
subprocess.run([rubric, "export", "signs", HERE / "bundle.zip", "--with-truth", "--with-data"], check=True)

# A rescoring that the organizer has not decided on.
adopt(made, create_setup(Phase.objects.get(pk=made.pk), truth_files=[cropped(0.7, "k")]))
drain()

token = create_token(organizer, name="Test")
addresses = [
    f"/api/v1/competitions/signs/tasks/{each.task.slug}/leaderboard?phase={each.slug}&subset={subset}&ranking={key}"
    for each in Phase.objects.order_by("pk")
    for subset in (["public", "private"] if each.has_split else ["public"])
    for key in [ranking.metric for ranking in each.active_setup.rankings]
]
boards = runpy.run_path(HERE.parent / "boards.py")["read_boards"](token, addresses)
statuses = dict(Submission.objects.values_list("pk", "status"))
lines = [f"{json.dumps(address)}: {json.dumps(board, ensure_ascii=False)}" for address, board in boards.items()]
heading = json.dumps({"token": token, "statuses": statuses}).removesuffix("}")
(HERE / "expected.json").write_text(f'{heading}, "boards": {{\n' + ",\n".join(lines) + "\n}}\n", encoding="utf-8")

connection.close()
subprocess.run([rubric, "backup", HERE / "backup.zip"], check=True)
with zipfile.ZipFile(HERE / "data-folder.zip", "w", zipfile.ZIP_DEFLATED) as archive:
    for path in sorted(settings.DATA_FOLDER.rglob("*")):
        if path.is_file() and path.parent.name != "broker":
            archive.write(path, path.relative_to(settings.DATA_FOLDER))
