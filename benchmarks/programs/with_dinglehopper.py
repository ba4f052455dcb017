"""Prints dinglehopper's error rates, pooled over two zips of PAGE files. Usage: TRUTH SUBMISSION.

It only scores. dinglehopper's own command also writes a report on each page, and is slower.
"""

import json
import sys
from collections import Counter
from zipfile import ZipFile

from dinglehopper.character_error_rate import character_error_rate_n
from dinglehopper.ocr_files import extract
from dinglehopper.word_error_rate import word_error_rate_n, words_normalized


def main(truth_path: str, submission_path: str) -> None:
    errors, lengths = Counter(), Counter()
    with ZipFile(truth_path) as truth, ZipFile(submission_path) as submission:
        for name in truth.namelist():
            texts = [extract(side.open(name), textequiv_level="line") for side in (truth, submission)]
            words = [list(words_normalized(text)) for text in texts]
            for key, (rate, length) in ("cer", character_error_rate_n(*texts)), ("wer", word_error_rate_n(*words)):
                errors[key] += round(rate * length)
                lengths[key] += length
    print(json.dumps({key: errors[key] / lengths[key] for key in lengths}))


if __name__ == "__main__":
    main(*sys.argv[1:])
