"""Each sample queries all the others, and should find those of its own class first."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta

from evaluation.arrays import Bools, Floats
from evaluation.findings import Findings, first_few
from evaluation.formats.distance_matrices import Distances
from evaluation.formats.files import InputFile
from evaluation.formats.names import SampleIndex
from evaluation.formats.table import DELIMITERS, SUFFIXES, whole_number_plain
from evaluation.formats.table_pairs import PairFormat
from evaluation.labels.labelling import LABEL_HEADINGS, LabelTruth
from evaluation.limits import ON_TABLES, Limits, total
from evaluation.options import Options
from evaluation.protocol import Metric, Part, Protocol, Ranking, Scored
from evaluation.protocols.retrieval.distances import cosine_distances, given_distances
from evaluation.protocols.retrieval.reading import RetrievalReader, Vectors
from evaluation.retrieval import mean_over_queries, tally_queries
from evaluation.tallies import SplitTallies, Tallies, Totals

# How many of each query's nearest samples are kept for its page.
NEAREST = 10
NO_CLASS = ("nan", "n/a", "na", "none", "null", "unknown", "-1", "?")
MAP = Metric("map", "mAP", counted_by="queries")
TRUTH_FORMAT = PairFormat(
    (*LABEL_HEADINGS, "class_id", "writer", "writer_id", "author", "scribe", "page", "page_id"),
    expected="a name and a class",
    labels=True,
    delimiters=DELIMITERS + " ",
    known_headers_only=True,
)


class RetrievalOptions(Options, frozen=True):
    answers: Annotated[
        Literal["distances", "vectors"],
        Meta(
            title="Answers",
            description="What a row holds: the sample's distance to each sample, or a vector for cosine distance.",
        ),
    ] = "distances"


class RetrievalLimits(Limits, frozen=True):
    total_numbers: Annotated[int, total("numbers in vectors")] = 50_000_000


class Retrieval(Protocol[RetrievalOptions, LabelTruth, Distances | Vectors, Scored]):
    title = "Retrieval"
    submission_help = """\
A CSV file with a row for every sample, its name first. The option "Answers" says what follows the name.

**Distances**: its distance to each sample, in the order of the header or, with none, of the rows. Smaller is nearer.

```
id,a.jpg,b.jpg,c.jpg
a.jpg,0,0.2,0.9
b.jpg,0.2,0,0.7
c.jpg,0.9,0.7,0
```

**Vectors**: equally many numbers in each row, which are compared by cosine distance.

```
a.jpg,0.9,-0.1,0.3,0.5
b.jpg,0.8,0.2,0.1,0.4
c.jpg,-0.3,0.7,0,0.1
```

Among equal distances, samples of the query's own class come last. An `.xlsx` sheet will do as well, and so will JSON
such as `{"a.jpg": [0.9, -0.1]}`.
"""
    truth_help = """\
A CSV file of each sample's name and class, such as its writer. A header is optional, and must have usual headings such
as `filename,writer` or `id,class`. An `.xlsx` sheet or JSON such as `{"a.jpg": "writer 1"}` will do as well.
"""
    options_type = RetrievalOptions
    limits_type = RetrievalLimits
    truth_type = LabelTruth
    explanation = "evaluation.protocols.retrieval.explanation:RetrievalExplanation"
    parts = (Part("Distances or vectors", SUFFIXES),)
    truth_parts = (Part("Classes", SUFFIXES),)
    content_limits = ON_TABLES
    metrics = (MAP, Metric("top1", "Top-1", counted_by="queries"))
    rankings = (Ranking("map", "mAP"),)

    def read_truth(self, files: Sequence[InputFile], findings: Findings) -> LabelTruth:
        names, given = TRUTH_FORMAT.read_truth(files, findings)
        labels = list(map(whole_number_plain, given))
        codes = {label: code for code, label in enumerate(sorted(set(labels)))}
        if len(codes) == len(names):
            findings.warn("No two samples share a class, so every entry will score 0.")
        if len({label.casefold() for label in codes}) < len(codes):
            findings.warn("Some classes differ only in letter case. They count as different.")
        if unknown := [label for label in codes if label.lower() in NO_CLASS]:
            findings.warn(f"{first_few(unknown)} counts as a class. Give each sample of unknown class one of its own.")
        if self.options.answers == "distances" and len(names) ** 2 > self.limits.total_cells:
            findings.warn("A distance matrix of so many samples is past the limit on table cells. Ask for vectors.")
        return LabelTruth(samples=names, classes=list(codes), codes=np.array([codes[label] for label in labels]))

    def read_submission(
        self, files: Sequence[InputFile], truth: LabelTruth | None, findings: Findings
    ) -> Distances | Vectors:
        reader = RetrievalReader(SampleIndex(truth.samples, truth.dropped_samples) if truth else None, findings)
        return reader.vectors(files) if self.options.answers == "vectors" else reader.distances(files)

    def score(self, truth: LabelTruth, answers: Distances | Vectors) -> Scored:
        """A query's score depends on the other samples of its split, so `score_split` does the work."""
        return Scored(Tallies({}))

    def score_split(self, truth: LabelTruth, answers: Distances | Vectors, chosen: Bools) -> SplitTallies:
        # In the truth's order, so that the order of a file's rows changes nothing.
        samples = np.flatnonzero(chosen)
        rows, codes = np.argsort(answers.samples)[samples], truth.codes[samples].astype(np.int32)
        distances = cosine_distances if isinstance(answers, Vectors) else given_distances

        def bands() -> Iterator[tuple[Any, Bools]]:
            done = 0
            for band in distances(answers.values, rows):
                yield band, codes[done : done + len(band), None] == codes
                done += len(band)

        return tally_queries(chosen, samples, bands(), nearest=NEAREST)

    def compute(self, totals: Totals) -> dict[str, Floats]:
        return {"map": mean_over_queries(totals, "average_precision"), "top1": mean_over_queries(totals, "top1")}

    def summarize(self, truth: LabelTruth) -> dict[str, int | str]:
        sizes = np.bincount(truth.codes)
        return {
            "Samples": len(truth.samples),
            "Classes": len(truth.classes),
            "Samples in the largest class": int(sizes.max()),
            "Samples alone in their class, which are no queries": int((sizes == 1).sum()),
        }

    def labels(self, truth: LabelTruth) -> list[str]:
        return [truth.classes[code] for code in truth.codes.tolist()]
