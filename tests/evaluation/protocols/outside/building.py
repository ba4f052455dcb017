"""A scorer of words, as an organizer might write it: a table of id,text for truth and for results."""

import json

from tests.evaluation.programs.building import zipped

WORDS = """
import csv, json, os, sys

def load(path):
    with open(path) as stream:
        header, *rows = csv.reader(stream)
    return {name: text for name, text in rows}

print("Scoring")
truth, given = load(sys.argv[1]), load(sys.argv[2])
errors = [f"{name} is in capitals" for name, text in given.items() if text.isupper()]
errors += [f"{name} has no answer" for name in truth if given.get(name) == ""]
if errors:
    json.dump({"errors": errors}, open(sys.argv[3], "w"))
    sys.exit(1)
if "!" in given.values():
    raise Exception(f"Expected {sorted(truth.values())}")
rows = {}
for name, text in truth.items():
    wrong = sum(a != b for a, b in zip(text, given.get(name, "").ljust(len(text))))
    rows[name] = {"right": text == given.get(name), "letters": {"wrong": wrong, "all": list(text)}, "text": text}
accuracy = sum(row["right"] for row in rows.values()) / len(rows)
cer = sum(row["letters"]["wrong"] for row in rows.values()) / sum(map(len, truth.values()))
json.dump({"metrics": {"accuracy": accuracy, "text": {"cer": cer}}, "samples": rows}, open(sys.argv[3], "w"))
with open(os.path.join(sys.argv[4], "detailed_results.html"), "w") as page:
    page.write(f"<script>alert(1)</script><p>{' '.join(truth.values())}")
"""
OPTIONS = {
    "command": "python eval.py {truth} {submission} {scores} {output}",
    "columns": ["accuracy:Accuracy:higher", "text.cer:Character errors:lower:3"],
    "formulas": ["accuracy = mean(right)", "text.cer = sum(letters.wrong) / sum(len(letters.all))"],
}
SCORER = zipped({"eval.py": WORDS})


def table(texts):
    return "id,text\n" + "".join(f"{name},{text}\n" for name, text in texts.items())


def writing(document):
    """The command of a scorer that reports this."""
    return f"echo '{json.dumps(document)}' > {{scores}}"
