"""Prints jiwer's error rates for two files of an id, a tab and a text on each line. Usage: TRUTH SUBMISSION."""

import json
import sys
from pathlib import Path

import jiwer


def main(truth_path: str, submission_path: str) -> None:
    truth, given = _texts(truth_path), _texts(submission_path)
    texts, answers = list(truth.values()), [given[name] for name in truth]
    print(json.dumps({"cer": jiwer.cer(texts, answers), "wer": jiwer.wer(texts, answers)}))


def _texts(path: str) -> dict[str, str]:
    return dict(line.split("\t", 1) for line in Path(path).read_text(encoding="utf-8").splitlines())


if __name__ == "__main__":
    main(*sys.argv[1:])
